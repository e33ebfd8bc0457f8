"""Indications in views of the solved specimens, each with the truth about its cracks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eddyscope.core._settings import MM
from eddyscope.core.bench._known import PIXEL_TOLERANCE, WIDEST_PIXEL_TOLERANCE
from eddyscope.core.cracks._crack import Crack
from eddyscope.inspection.building._augmentation import AugmentedView, drawn_view, log_uniform
from eddyscope.inspection.detection._contrast import contrast_of
from eddyscope.inspection.detection._crack_rows import FEWEST_IN_A_ROW
from eddyscope.inspection.detection._patches import Patch
from eddyscope.inspection.detection._survey import CrackSurvey, survey, survey_with
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.model._profile import ACROSS, BenchPrior, Profile, along_bands, profile_of
from eddyscope.inspection.model._source import LAYERS, SOURCE_UNIT, level_around
from eddyscope.inspection.preprocessing._course import Images, Mask
from eddyscope.inspection.preprocessing._resampled import Resampled
from eddyscope.inspection.sizing._estimate import LEAST_SPREAD
from eddyscope.simulation._step_responses import Solve, sampled

_MOST_PATCHES = 3  # of one view
_NONE = 0.01 * MM  # a depth


@dataclass(frozen=True)
class Viewing:
    """How the specimens of a study are viewed."""

    lengths: tuple[float, float]  # the range of the diffusion length
    spread: float  # half the range of its logarithm, over the steels that the model takes

    def view(
        self, solve: Solve, load: int, random: Generator, perturbation: float
    ) -> AugmentedView:
        length = log_uniform(random, *self.lengths)
        usual = length * math.exp(self.spread * _towards_the_ends(random))
        spacing, cracks = None, solve.cracks
        if len(cracks) >= FEWEST_IN_A_ROW:
            spacing = np.ptp([c.centre @ cracks[0].axes[0] for c in cracks]) / (len(cracks) - 1)
        return drawn_view(solve, load, length, usual, random, perturbation, spacing)


@dataclass(frozen=True, kw_only=True)
class Sighting:
    view: AugmentedView
    seen: CrackSurvey
    patch: Patch
    detected: CrackFrame
    apart: Mask
    cracks: tuple[Crack, ...]  # those that the patch takes in
    frame: CrackFrame  # of the part that shows of the one that is nearest to the patch's trace
    deepest: Crack
    depth: float  # of the deepest place of the open part, under what shows
    slant: float  # of the trunk there

    def profile(self, frame: CrackFrame, reach: float) -> Profile:
        return profile_of(self.view.course, frame, reach, self.apart, self.patch)

    def knowledge(self, viewing: Viewing, random: Generator) -> tuple[BenchPrior, float]:
        """Some true facts, each as a range that holds the truth, and the pixel size as stated."""
        view, tolerance = self.view, PIXEL_TOLERANCE
        if random.random() < 0.3:
            tolerance = random.uniform(0, WIDEST_PIXEL_TOLERANCE)
        pixel = view.camera.pixel_size * math.exp(tolerance * random.uniform(-1, 1))
        reach, spread = view.course.reach, viewing.spread
        if random.random() < 0.68:
            spread = LEAST_SPREAD if random.random() < 0.6 else random.uniform(LEAST_SPREAD, spread)
            reach = view.diffusion_length / pixel * math.exp(spread * _towards_the_ends(random))
        known = BenchPrior(reach=reach, reach_spread=spread, pixel_spread=tolerance)
        if random.random() < 0.4:
            ends = random.uniform(0.1, 1.5) * (random.uniform(-1.1, 1.1) + np.array([-1, 1]))
            low, high = view.solve.skin_depths[view.load] / pixel * np.exp(ends)
            known = replace(known, skin=(low, high))
        if random.random() < 0.35:
            known = replace(known, current=self._current + math.radians(random.normal(0, 5)))
        return known, pixel

    @property
    def _current(self) -> float:
        return math.radians(self.view.solve.current_directions[self.view.load]) + self.view.turn

    @property
    def length(self) -> float:
        return 2 * self.frame.half_length * self.view.camera.pixel_size

    def answers(self, frame: CrackFrame, reach: float, pixel: float) -> Images:
        """The regressor's targets, for a profile that was read in this frame and scale."""
        view, crack, unit = self.view, self.deepest, reach * pixel
        sizes = np.log(
            np.array([self.depth, self.slant, self.length, view.diffusion_length]) / unit
        )
        descent = math.radians(crack.dip_direction_deg) + view.turn - frame.heading
        current = 2 * (self._current - frame.heading)
        turn = (self.frame.heading - frame.heading + math.pi / 2) % math.pi - math.pi / 2
        physics = np.array([view.solve.skin_depths[view.load], crack.limbs[0].width]) / unit
        traits = crack.profile != "rectangular", crack.branches, crack.buried, self.cracks[1:]
        patches = [contact for contact in crack.contacts if contact.along_mm]
        return np.r_[
            np.insert(sizes, 1, crack.dip_deg / 45),
            frame.local(self.frame.middle) / reach,
            (turn, math.cos(current), math.sin(current)),
            np.log(physics) + 3,
            math.log(view.solve.permeabilities[view.load] / 100),
            math.log(view.solve.saturations[view.load]) - 1,
            math.copysign(min((90 - crack.dip_deg) / 3, 1), math.cos(descent)),
            [1 if trait else -1 for trait in (*traits, patches)],
        ].astype(np.float32)

    def source(self, frame: CrackFrame, reach: float) -> Images:
        """The true one, in the bands and layers of this frame."""
        view, voxels = self.view, self.view.solve.voxels
        bands = np.stack(np.meshgrid(ACROSS, along_bands(frame.half_length / reach)), axis=-1)
        places = voxels.camera.pixel(view.positions(frame.pixels(bands * reach)))
        heat = sampled(view.solve.source[view.load].astype(np.float32), places, 0.5)
        faces = LAYERS * reach * view.camera.pixel_size
        shares = [
            np.interp(faces, voxels.depths, above)
            for above in np.tri(len(heat) + 1, len(heat), -1).T
        ]
        layers = np.tensordot(np.diff(shares).T / np.diff(LAYERS)[:, None], heat, 1)
        level = level_around(view.heating, view.course.hidden, frame, reach)
        return np.asarray(layers / SOURCE_UNIT / level, np.float32)


def _towards_the_ends(random: Generator) -> float:
    """From -1 to 1. An interval must hold for a steel at either end of its range too."""
    return math.sin(random.uniform(-math.pi / 2, math.pi / 2)) * 1.05


def sightings(
    solve: Solve, viewing: Viewing, random: Generator, views: int
) -> Iterator[list[Sighting]]:
    """In so many views, from clean to perturbed, of its loads in turn.

    Each list is one indication: a crack, a cluster, or the cracks of a field.
    """
    for load in (np.arange(views) % len(solve.rise)).tolist() if solve.cracks else ():
        view = viewing.view(solve, load, random, float(np.clip(random.uniform(-0.6, 1.3), 0, 1)))
        seen = surveyed(view.resampled, solve)
        lone = (sighted(view, seen, p) for p in seen.patches[:_MOST_PATCHES] if not p.blurred)
        yield from filter(
            None, [*([sighting] for sighting in lone if sighting), members(view, seen)]
        )


def surveyed(resampled: Resampled, solve: Solve) -> CrackSurvey:
    """Fields are looked for only where there may be one, which saves time."""
    few = len(solve.cracks) < FEWEST_IN_A_ROW
    return survey_with(resampled, contrast_of(resampled.course)) if few else survey(resampled)


class _VisiblePart(NamedTuple):
    crack: Crack
    frame: CrackFrame
    depth: float
    slant: float


def _visible_part(view: AugmentedView, crack: Crack) -> _VisiblePart | None:
    """The part of a crack that is in sight."""
    hidden, along = view.course.hidden, np.linspace(-1, 1, 81) * min(crack.surface_length / 2, 0.1)
    trace = view.pixels(crack.centre[:2] + np.outer(along, crack.axes[1, :2]))
    whole = trace.round().astype(int)
    shows = np.all((whole >= 0) & (whole < hidden.shape), axis=1)
    shows[shows] = ~hidden[*whole[shows].T]
    if shows.sum() <= 8:
        return None
    sizes = _open_sizes(crack, *along[shows][[0, -1]].tolist())
    return (
        _VisiblePart(crack, CrackFrame.between(trace[shows][[0, -1]]), *sizes)
        if min(sizes) > _NONE
        else None
    )


@lru_cache(maxsize=256)
def _open_sizes(crack: Crack, first: float, last: float) -> tuple[float, float]:
    return crack.open_depth((first, last)), crack.open_lengths((first, last))[0]


def sighted(view: AugmentedView, seen: CrackSurvey, patch: Patch) -> Sighting | None:
    """None for a false call."""
    places = np.pad(view.positions(patch.pixels.astype(float)), [(0, 0), (0, 1)])
    margin = 0.3 * view.diffusion_length + view.camera.pixel_size / 2

    def is_taken_in(crack: Crack) -> bool:
        across, ahead, _ = np.abs(crack.local(places)).T
        return bool(np.any((across < margin) & (ahead < crack.surface_length / 2 + margin)))

    shown = [
        *filter(None, (_visible_part(view, c) for c in filter(is_taken_in, view.solve.cracks)))
    ]
    if not shown:
        return None
    nearest = min(shown, key=lambda part: math.dist(part.frame.middle, patch.middle))
    return _sighting(view, seen, patch, nearest, shown)


def members(view: AugmentedView, seen: CrackSurvey) -> list[Sighting]:
    """The cracks of the fields that were found.

    Heat blurs a crack with its close neighbours, so its depth is that of the deepest within half a
    diffusion length.
    """
    shown, found = [*filter(None, (_visible_part(view, c) for c in view.solve.cracks))], []
    for patch in (patch for row in seen.rows for patch in row.cracks) if shown else ():
        assert seen.fine is not None
        aside = np.abs([part.frame.local(patch.middle)[0] for part in shown]) / view.course.reach
        if aside.min() < 0.4 * patch.breadth:
            near = [part for part, off in zip(shown, aside, strict=True) if off < aside.min() + 0.5]
            found.append(_sighting(view, seen.fine, patch, shown[np.argmin(aside)], near))
    return found


def _sighting(
    view: AugmentedView,
    seen: CrackSurvey,
    patch: Patch,
    nearest: _VisiblePart,
    shown: list[_VisiblePart],
) -> Sighting:
    deepest = max(shown, key=lambda part: part.depth)
    return Sighting(
        view=view,
        seen=seen,
        patch=patch,
        detected=CrackFrame.between(patch.trace),
        apart=seen.apart_from(patch),
        cracks=tuple(part.crack for part in ([deepest] if patch.in_a_row else shown)),
        frame=nearest.frame,
        deepest=deepest.crack,
        depth=deepest.depth,
        slant=deepest.slant,
    )
