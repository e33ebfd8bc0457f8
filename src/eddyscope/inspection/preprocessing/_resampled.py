"""One recording on square pixels, ready for detection, with what was measured on the way."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy.ndimage

from eddyscope.core._errors import InputError
from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection.preprocessing._course import (
    COOLING,
    CORNERS,
    Array,
    Images,
    Mask,
    TimeCourse,
    grown,
    half_space_rise,
    unheated,
)
from eddyscope.inspection.preprocessing._facts import BenchFacts
from eddyscope.inspection.preprocessing._faults import grain_of
from eddyscope.inspection.preprocessing._lattice import FINEST_PIXEL, PixelLattice
from eddyscope.inspection.preprocessing._prepare import Prepared
from eddyscope.inspection.preprocessing._settle import FOR_EITHER, Settled, contradiction

_LEAST_SEEN = 0.9  # of a pixel
_PARTLY = 0.02
_UNKNOWN_REACH = 4.0  # pixels, at the least, where their size is not known
_UNKNOWN_VIEW = 30  # diffusion lengths along the frame's shorter side, at the most
_FLICKER_FRAMES, _FLICKER_DEGREE = 16, 3
_BESIDE_A_COIL = 6  # diffusion lengths of heated steel, since cold steel can join on to it
_NARROWEST = 2  # region, in diffusion lengths
_SAME_PULSE = 0.08


@dataclass(frozen=True, kw_only=True)
class Resampled:
    """Masks are on the lattice, and lengths in its pixels."""

    course: TimeCourse
    lattice: PixelLattice
    placed: bool = True  # whether the size of the pixels is known
    accounts: list[BenchFacts]  # each with the standard pulse's length as that account has it
    clipped: Mask
    mended: Mask
    dark: Mask  # in the frame, and not heated
    wanted: Mask  # in the frame, and not left out
    coil: Mask  # one that warms in view
    vanishing: Images | None = None  # the sum of the frames that only motion leaves
    vibration: float = 0.0  # of a frame, as a deviation
    skin: float = 0.0  # in diffusion lengths, as the rise shows it
    unsteady: float = 0.0  # the share of the mean rise that no steady pulse explains
    wobbles: bool = False  # whether the speed of a scan is not steady
    late: bool = False  # whether the heating began before the first frame
    notices: tuple[Notice, ...] = ()  # from reading the file, and from its settings


def lattice_for(
    settled: Settled, prepared: Prepared, diffusivity: float, finest: float = FINEST_PIXEL
) -> PixelLattice:
    """`diffusivity` is a usual one, which sets the scale at which cracks are looked for."""
    length, camera = math.sqrt(diffusivity * prepared.standard_pulse), settled.camera
    if camera is None:
        rows, columns = prepared.hidden.shape
        reach = max(min(rows, columns) / _UNKNOWN_VIEW, _UNKNOWN_REACH)
        camera = Camera.model_construct(rows=rows, columns=columns, pixel_mm=length / reach / MM)
    if (side := max(camera.shape) * camera.pixel_size) < length:
        raise InputError(
            f"{settled.recording.name} would show only {side / MM:.2g} mm of the part, where heat "
            f"spreads {length / MM:.2g} mm in its pulse.\nCheck that the pixel size is in "
            "millimetres, and the frame rate in frames a second."
        )
    wanted = scipy.ndimage.distance_transform_cdt(np.pad(~settled.excluded, 1), "chessboard")
    if (
        settled.excluded.any()
        and (wide := 2 * wanted.max() * camera.pixel_size) < _NARROWEST * length
    ):
        raise InputError(
            f"The region and the masks leave at most {wide / MM:.2g} mm of "
            f"{settled.recording.name} in one piece, and this pulse needs "
            f"{_NARROWEST * length / MM:.2g} mm.\nLeave more of it."
        )
    return PixelLattice.of(camera, length, finest, grain_of(prepared.windows[0], prepared.hidden))


def resample(
    settled: Settled, prepared: Prepared, diffusivity: float, lattice: PixelLattice
) -> Resampled:
    standard, means = prepared.standard, lattice.means(prepared.windows)
    noise = prepared.noise / max(lattice.step / grain_of(prepared.windows[0], prepared.hidden), 1)
    first = min((1 + COOLING) * prepared.pulse, prepared.excitation.period or math.inf)
    count = int(np.searchsorted(prepared.times, first))
    flicker = _flicker(
        prepared.rise[:count], prepared.times[:count] / prepared.pulse, lattice, noise
    )
    noise *= standard.noise_gain
    course = TimeCourse(
        means=means,
        guessed=standard.guessed,
        scanned=prepared.scanned,
        weights=standard.weights,
        times=standard.times,
        noise=noise,
        flicker=flicker * standard.noise_gain,
        hidden=(lattice.means(~prepared.hidden) < _LEAST_SEEN)
        | unheated(
            means.mean(axis=0), noise * math.sqrt(prepared.period / prepared.standard_pulse)
        ),
        reach=math.sqrt(diffusivity * prepared.standard_pulse) / lattice.grid.pixel_size,
    )
    wanted = lattice.means(~prepared.unseen) > _LEAST_SEEN
    coil, (accounts, conflicts) = _warm_coil_mask(course), _timed(settled.accounts, prepared)
    return Resampled(
        course=replace(course, hidden=course.hidden | coil),
        lattice=lattice,
        placed=settled.camera is not None,
        accounts=accounts,
        clipped=lattice.means(prepared.clipped) > _PARTLY,
        mended=lattice.means(prepared.mended) > 0.5,
        dark=course.hidden & ~grown(~wanted, 3 * bool(prepared.unseen.any())),
        wanted=wanted,
        coil=coil,
        wobbles=prepared.wobbles,
        vanishing=None if prepared.vanishing is None else lattice.means(prepared.vanishing),
        vibration=prepared.vibration / lattice.step,
        skin=prepared.excitation.skin * math.sqrt(prepared.pulse / prepared.standard_pulse),
        unsteady=prepared.excitation.misfit,
        late=prepared.excitation.late,
        notices=(*settled.notices, *conflicts),
    )


def _timed(accounts: list[BenchFacts], prepared: Prepared) -> tuple[list[BenchFacts], list[Notice]]:
    """A stated pulse that the frames contradict may mean a wrong frame rate, so both are kept."""
    timed, conflicts, standard = [], [], prepared.standard_pulse / prepared.pulse
    cut_off = prepared.times[-1] < prepared.pulse + 2 * prepared.period
    for facts in accounts:
        assert facts.period and accounts[0].period
        measured = prepared.pulse * facts.period / accounts[0].period
        timed.append(replace(facts, pulse=measured * standard))
        off = (facts.pulse or measured) - measured
        if (
            facts.pulse
            and (-off if cut_off else abs(off)) > _SAME_PULSE * measured + prepared.period
        ):
            timed.append(replace(facts, pulse=facts.pulse * standard))
            words = f"pulse_s is {facts.pulse:.3g}, and the frames show {prepared.pulse:.3g}"
            conflicts.append(contradiction([words], FOR_EITHER))
    return timed, conflicts[:1]


def _flicker(rise: Images, times: Array, lattice: PixelLattice, noise: float) -> Images:
    """What a smooth curve leaves of the frames, beyond the noise."""
    squares, freedom = np.zeros(lattice.grid.shape, np.float32), 0
    for ages in (np.where(times < 1, times, 0), times - 1):
        chosen = np.flatnonzero(ages > 0.1)
        chosen = chosen[:: math.ceil(len(chosen) / _FLICKER_FRAMES) or 1]
        if len(chosen) < _FLICKER_DEGREE + 4:
            continue
        means = rise[chosen, ::4, ::4].mean(axis=(1, 2))
        terms = np.c_[np.vander(np.sqrt(ages[chosen]), _FLICKER_DEGREE + 1), means]
        rest = np.linalg.qr(terms, "complete").Q[:, terms.shape[1] :].T
        left = lattice.means(np.tensordot(rest.astype(np.float32), rise[chosen], 1))
        squares, freedom = squares + np.sum(left**2, axis=0), freedom + len(rest)
    variance = scipy.ndimage.uniform_filter(squares, 2) / max(freedom, 1)
    return np.sqrt((variance - (1 + 3 / math.sqrt(max(freedom, 1))) * noise**2).clip(0))


def _warm_coil_mask(course: TimeCourse) -> Mask:
    """Copper warms evenly and stays warm, right beside steel that heats at once.

    The thin steel over a flat crack can stay warm too, but a coil comes in from outside the frame.
    """
    rises = course.means * half_space_rise(CORNERS[1:-1])[:, None, None]
    staying = (rises[-1] > 0.85 * rises[-3]) & (course.logs[0] < -0.45) & ~course.hidden
    labels, _ = scipy.ndimage.label(scipy.ndimage.binary_opening(staying, np.ones((2, 2))))
    early, coil = course.means[0], np.zeros_like(staying)
    heated = (early > 0.45 * np.quantile(early[~staying | staying.all()], 0.9)) & (
        course.logs[0] > -0.3
    )
    for label in np.unique(np.r_[labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()]):
        if label:
            area = scipy.ndimage.binary_dilation(labels == label, iterations=2)
            rim = scipy.ndimage.binary_dilation(area) & ~area
            if heated[rim].sum() > min(0.4 * rim.sum(), _BESIDE_A_COIL * course.reach):
                coil |= area
    return coil
