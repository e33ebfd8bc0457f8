"""What the regressor makes of an indication, given what is known of the bench."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import scipy.special

from eddyscope.core.bench._known import PIXEL_TOLERANCE
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.inspection.detection._patches import Patch
from eddyscope.inspection.model._answers import (
    DEPTH,
    DIP,
    LENGTH,
    MEASURES,
    NUMBERS,
    SCALE,
    SINGLES,
    SLANT,
)
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.model._intervals import IntervalCalibration
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.model._profile import BenchPrior, Profile, profile_of
from eddyscope.inspection.preprocessing._course import Array, Images, Mask
from eddyscope.inspection.preprocessing._facts import BenchFacts
from eddyscope.inspection.preprocessing._resampled import Resampled

LEAST_SPREAD = 0.015  # of a diffusion length, which is 3% of a diffusivity

# Of ferritic steels. The permeability is an effective one, and falls as the field rises.
_ANY_CONDUCTIVITY, _ANY_PERMEABILITY = (1.2e6, 1.3e7), (20, 500)
_PER_VIBRATION = 3.0  # in the logarithm of the depth, at 90%: measured on simulated shaking
_PER_GUESS = 9.0  # the same, on simulated lock-in
# A scan heats one side of a crack before the other. One that descends the way the coil goes then
# reads up to three times too deep, and the opposite one too shallow.
_IN_A_SCAN, _SCAN_READS_DEEP = 0.75, 0.25
_LENGTHS = np.arange(len(MEASURES)) != DIP


@dataclass(frozen=True, kw_only=True)
class SizeEstimate:
    quantiles: Array  # (measures, 3): logarithms of pixels, and the dip in 45°
    singles: dict[str, float]  # with each trait as its probability
    strangeness: float
    known: BenchPrior
    read_in: CrackFrame

    @property
    def width(self) -> float:
        """Of the depth's interval, in its logarithm."""
        return float(np.ptp(self.quantiles[DEPTH]))

    @property
    def tangle(self) -> float:
        return max(self.singles["branched"], self.singles["cluster"])

    @property
    def answers(self) -> Images:
        """As the regressor learned them, with each trait from -1 to 1."""
        measures = self.quantiles[:, 1] - math.log(self.known.reach) * _LENGTHS
        singles = np.array(list(self.singles.values()))
        singles[len(NUMBERS) :] = 2 * singles[len(NUMBERS) :] - 1
        return np.concatenate([measures, singles], dtype=np.float32)

    @property
    def frame(self) -> CrackFrame:
        """That of the crack's mouth, with its axis across the way that the crack descends."""
        across, along = (self.singles[name] * self.known.reach for name in ("across", "along"))
        turn = self.singles["turn"] + math.pi * (self.singles["forward"] < 0.5)
        return self.read_in.moved(across, along, turn, math.exp(self.quantiles[LENGTH, 1]) / 2)

    @property
    def off_square_deg(self) -> float:
        """How far the current is from crossing the trace squarely, counter-clockwise."""
        return (
            math.degrees(math.atan2(self.singles["current_sin"], self.singles["current_cos"])) / 2
        )


class Reading:
    """One indication in one recording."""

    def __init__(self, model: InspectionModel, resampled: Resampled, patch: Patch, apart: Mask):
        self.model, self.resampled, self.patch, self.apart = model, resampled, patch, apart
        self.frame = CrackFrame.between(patch.trace)
        self._profiles: dict[float, Profile] = {}

    def profile(self, reach: float) -> Profile:
        if reach not in self._profiles:
            self._profiles[reach] = profile_of(
                self.resampled.course, self.frame, reach, self.apart, self.patch
            )
        return self._profiles[reach]

    @property
    def calibration(self) -> IntervalCalibration:
        of_fields = self.model.field_calibration
        return of_fields if of_fields and self.patch.in_a_row else self.model.calibration

    @property
    def unstated(self) -> BenchPrior:
        return BenchPrior(
            reach=self.resampled.course.reach,
            reach_spread=self.model.scope.spread,
            pixel_spread=PIXEL_TOLERANCE,
        )

    @cached_property
    def plain(self) -> SizeEstimate:
        """With nothing stated. Refusals rest on this one, so that no true fact costs an answer."""
        return self.under([self.unstated])[0]

    def under(self, knowledge: Sequence[BenchPrior]) -> list[SizeEstimate]:
        profiles = [self.profile(known.reach) for known in knowledge]
        pairs = zip(profiles, knowledge, strict=True)
        quantiles, singles, strangeness = self.model.read(
            np.array([profile.bands for profile in profiles]),
            np.array([profile.circumstances(self.frame, known) for profile, known in pairs]),
            self.calibration,
        )
        # The regressor is not told how much the view shakes. It has seen no coil that moves, and
        # too few heatings that leave much open.
        course = self.resampled.course
        shaken = _PER_VIBRATION * self.resampled.vibration / course.reach
        shaken = math.hypot(shaken, _IN_A_SCAN * course.scanned, _PER_GUESS * course.guessed[1])
        added, spans = np.zeros((len(MEASURES), 1)), quantiles - quantiles[..., 1:2]
        added[[DEPTH, SLANT]], added[[DIP, LENGTH]] = shaken, _IN_A_SCAN / 2 * course.scanned
        quantiles += np.sign(spans) * np.hypot(spans, added) - spans
        quantiles[:, [DEPTH, SLANT]] -= _SCAN_READS_DEEP * course.scanned
        singles[:, len(NUMBERS) :] = scipy.special.expit(singles[:, len(NUMBERS) :])
        return [
            SizeEstimate(
                quantiles=quantiles[n] + math.log(known.reach) * _LENGTHS[:, None],
                singles=dict(zip(SINGLES, singles[n].tolist(), strict=True)),
                strangeness=float(strangeness[n]),
                known=known,
                read_in=self.frame,
            )
            for n, known in enumerate(knowledge)
        ]

    def best(self, known: BenchPrior) -> SizeEstimate:
        """The narrowest from any of the stated facts, so that one more never widens it."""
        steels, unstated = [known], replace(self.unstated, pixel_spread=known.pixel_spread)
        off = abs(math.log(known.reach / unstated.reach))
        if off + known.reach_spread <= unstated.reach_spread + LEAST_SPREAD:
            steels.append(unstated)
        tried = {
            replace(steel, skin=skin, current=current): None
            for steel, skin, current in product(steels, [known.skin, None], [known.current, None])
        }
        return min(self.under(list(tried)), key=lambda estimate: estimate.width)

    def belies(self, known: BenchPrior) -> bool:
        """Whether the stated steel is twice as far from what the pattern shows as 90% allows."""
        low, middle, high = self.plain.quantiles[SCALE]
        off = math.log(known.reach) - middle
        stated = known.reach_spread < self.unstated.reach_spread - LEAST_SPREAD
        return bool(
            stated
            and abs(off) - known.reach_spread > 2 * (high - middle if off > 0 else middle - low)
        )

    def knowledge(self, facts: BenchFacts) -> BenchPrior:
        assert facts.pulse is not None
        steel, pixel, scope = facts.steel, pixel_size(self.resampled, facts), self.model.scope
        low, high = (
            np.sqrt(np.multiply(steel.diffusivity or scope.diffusivity, facts.pulse)) / pixel
        )
        skin, degrees = skin_depth_range(facts), facts.current_direction
        lattice = self.resampled.lattice
        return BenchPrior(
            reach=math.sqrt(low * high),
            reach_spread=max(math.log(high / low) / 2, LEAST_SPREAD),
            pixel_spread=PIXEL_TOLERANCE
            if facts.pixel_tolerance is None
            else facts.pixel_tolerance,
            skin=skin and (skin[0] / pixel, skin[1] / pixel),
            current=None
            if degrees is None
            else lattice.camera.direction(degrees, lattice.in_camera(self.patch.middle)),
        )


def pixel_size(resampled: Resampled, facts: BenchFacts) -> float:
    """Of the working pixels, under these settings."""
    first = resampled.accounts[0].pixel_size
    return resampled.lattice.grid.pixel_size * ((facts.pixel_size or 1) / (first or 1))


def skin_depth_range(facts: BenchFacts) -> tuple[float, float] | None:
    steel = facts.steel
    if facts.frequency is None:
        return None
    permeability = steel.permeability or (
        (1, 1.1) if steel.ferritic is False else _ANY_PERMEABILITY
    )
    products = np.multiply(permeability, steel.conductivity or _ANY_CONDUCTIVITY)
    most, least = (np.pi * facts.frequency * MU_0 * products) ** -0.5
    return float(least), float(most)
