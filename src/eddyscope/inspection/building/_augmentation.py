"""A solved specimen as a random bench would record it: the one path of augmentation.

No network may lean on what differs between benches or between simulators, so all of that is drawn
afresh: the pulses, the camera, the surface, and errors in the timing.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.inspection.building._random_heating import drawn_heating
from eddyscope.inspection.model._limits import (
    COARSEST_PIXEL,
    MOST_BLUR_PX,
    MOST_NOISE,
    MOST_VIBRATION,
)
from eddyscope.inspection.preprocessing._course import (
    CORNERS,
    FEWEST_IN_A_PULSE,
    Array,
    Images,
    Mask,
    TimeCourse,
    half_space_rise,
    unheated,
)
from eddyscope.inspection.preprocessing._lattice import (
    FINEST_IN_A_FIELD,
    FINEST_PIXEL,
    PixelLattice,
)
from eddyscope.inspection.preprocessing._resampled import Resampled
from eddyscope.simulation._step_responses import Solve

_MOST_TEXTURE = 0.012  # of the rise at the pulse's end
# Radiance grows faster than temperature. So raw counts, and temperatures under a wrong
# emissivity, depart from a straight line. These are shares at the hottest pixel.
_NONLINEARITY = -0.12, 0.35


@dataclass(frozen=True, kw_only=True)
class AugmentedView:
    """The images' pixels are those of `camera`, once the specimen is turned by `turn`."""

    solve: Solve
    load: int
    course: TimeCourse
    camera: Camera
    turn: float  # counter-clockwise, in radians
    diffusion_length: float
    vibration: float  # in pixels
    heating: Images  # the course's level, without the surface's emissivity or the camera's faults

    @property
    def resampled(self) -> Resampled:
        """With nothing stated."""
        none, camera = np.zeros_like(self.course.hidden), self.camera
        lattice = PixelLattice(camera, camera)
        return Resampled(
            course=self.course,
            lattice=lattice,
            accounts=[],
            clipped=none,
            mended=none,
            dark=none,
            wanted=~none,
            coil=none,
            vibration=self.vibration,
            skin=self.solve.skin_depths[self.load] / self.diffusion_length,
        )

    def pixels(self, xy: Array) -> Array:
        """(row, column) of points of the specimen."""
        return self.camera.pixel(xy @ _turning(self.turn))

    def positions(self, pixels: Array) -> Array:
        return self.camera.position(*np.moveaxis(pixels, -1, 0)) @ _turning(-self.turn)


def log_uniform(random: Generator, low: float, high: float) -> float:
    """Even in the logarithm."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def drawn_view(
    solve: Solve,
    load: int,
    length: float,
    usual_length: float,
    random: Generator,
    perturbation: float,
    spacing: float | None = None,
) -> AugmentedView:
    """With the diffusion length `length`, where a usual steel would have `usual_length`.

    A `perturbation` of 0 is a good bench, and 1 has every fault up to its limit. The cracks of a
    field have a `spacing`, and are seen through pixels that resolve them.
    """
    coarsest = COARSEST_PIXEL if random.random() < 0.25 else 0.4
    pixel = usual_length * log_uniform(random, FINEST_PIXEL, coarsest)
    if spacing is not None:
        pixel = max(min(pixel, spacing / random.uniform(2.7, 5)), FINEST_IN_A_FIELD * usual_length)
    turn = random.choice([random.uniform(0, 2 * math.pi), random.normal(0, 0.03)], p=[0.85, 0.15])
    corners = solve.grid.corners @ _turning(turn)
    columns, rows = np.ceil(np.ptp(corners, axis=0) / pixel).astype(int).tolist()
    centre = (corners.mean(axis=0) + random.uniform(-0.5, 0.5, 2) * pixel) / MM
    camera = Camera.model_construct(
        rows=rows, columns=columns, pixel_mm=pixel / MM, centre_mm=tuple(centre)
    )
    places = solve.grid.pixel(camera.pixel_centres @ _turning(-turn))

    period = 1 / log_uniform(random, FEWEST_IN_A_PULSE, 70)
    power, frames, standard = drawn_heating(
        period, (0.1 + 0.15 * perturbation) * period + 0.003, random
    )
    times, weights, summing = standard.times, standard.weights, standard.summing
    exact = solve.summed(load, summing @ power.response(frames, partial(solve.stepped, length)))

    vibration = perturbation * MOST_VIBRATION * usual_length / pixel * random.random() ** 3
    blur = MOST_BLUR_PX * random.random() * (0.5 + 0.5 * perturbation) * (random.random() < 0.8)
    means = solve.seen(exact, places, pixel, math.hypot(blur, vibration))
    off_grid = np.any((places < 0) | (places > np.subtract(solve.grid.shape, 1)), axis=-1)
    heating, reach = means.mean(axis=0), usual_length / pixel

    rises = half_space_rise(CORNERS[1:-1]).astype("f4")[:, None, None]
    bend = perturbation * random.triangular(_NONLINEARITY[0], 0, _NONLINEARITY[1])
    means *= 1 + bend * rises * means / heating.max()
    means *= 1 + perturbation * _texture(camera.shape, reach, times, weights, random)
    means *= _emissivity(camera.shape, reach, random)
    shaking = random.normal(0, vibration, (len(frames), 2))
    shifts = (summing * power.response(frames, lambda ages: np.sqrt(ages)[:, None]).T) @ shaking
    slopes = np.gradient(means, axis=(1, 2))
    means += sum(shift[:, None, None] * s for shift, s in zip(shifts.T, slopes, strict=True))
    most = MOST_NOISE / math.sqrt(period) * (0.1 + 0.9 * perturbation)
    noise = float(np.quantile(heating[~off_grid], 0.7)) * log_uniform(random, 3e-4, most)
    mixing = np.linalg.cholesky(summing @ summing.T + 1e-9 * np.eye(len(weights))) * noise
    means += np.tensordot(mixing.astype("f4"), random.standard_normal(means.shape, "f4"), 1)
    noise *= standard.noise_gain

    hidden = (
        off_grid
        | unheated(means.mean(axis=0), noise * math.sqrt(period))
        | _out_of_sight(camera.shape, reach, random)
    )
    course = TimeCourse(
        means=means,
        weights=weights,
        times=times,
        guessed=standard.guessed,
        noise=noise,
        flicker=0.7 * vibration * np.hypot(slopes[0][-4], slopes[1][-4]),
        hidden=hidden,
        reach=reach,
    )
    return AugmentedView(
        solve=solve,
        load=load,
        course=course,
        camera=camera,
        turn=float(turn),
        diffusion_length=length,
        vibration=vibration,
        heating=heating,
    )


def _turning(angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def _smooth_noise(shape: tuple[int, ...], size: float, random: Generator) -> Images:
    """A smooth image with a deviation of 1."""
    down, across = (
        np.exp(-np.minimum(0.5 * (offsets / size) ** 2, 40)).astype("f4")
        for offsets in (np.subtract.outer(np.arange(n), np.arange(0, n, size)) for n in shape)
    )
    patches = down @ random.standard_normal((down.shape[1], across.shape[1]), "f4") @ across.T
    return patches / np.sqrt(np.mean(patches**2))


def _texture(
    shape: tuple[int, ...], reach: float, times: Array, weights: Array, random: Generator
) -> Images:
    """Patches that fade after the coil is switched on or off, as mesh noise and coatings do."""
    courses, patterns = [], []
    for sizes in [(0.15, 0.4), (0.4, 2)]:
        lasting = log_uniform(random, 0.05, 0.5)
        on, off = ((age > 0) * np.exp(-age.clip(0) / lasting) for age in (times, times - 1))
        courses.append(weights @ (on - off) * random.uniform(0, _MOST_TEXTURE))
        patterns.append(_smooth_noise(shape, max(reach * random.uniform(*sizes), 0.6), random))
    return np.tensordot(np.transpose(courses).astype("f4"), patterns, 1)


def _band(shape: tuple[int, ...], width: float, random: Generator) -> Mask:
    """One of its edges passes anywhere through the middle of the view."""
    angle, (row, column) = random.uniform(0, 2 * math.pi), random.uniform(0.25, 0.75, 2) * shape
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    across = (rows - row) * math.cos(angle) + (columns - column) * math.sin(angle)
    return (across > 0) & (across < width)


def _emissivity(shape: tuple[int, ...], reach: float, random: Generator) -> Images:
    gain = np.exp(
        random.uniform(0, 0.12) * _smooth_noise(shape, reach * random.uniform(0.5, 3), random)
    )
    if random.random() < 0.15:
        gain[_band(shape, reach * random.uniform(0.3, 2), random)] *= log_uniform(random, 0.5, 2)
    return gain


def _out_of_sight(shape: tuple[int, ...], reach: float, random: Generator) -> Mask:
    """What the frame's edges cut off, or a coil hides."""
    hidden = np.zeros(shape, bool)
    if random.random() < 0.2:
        hidden |= _band(shape, random.choice([reach * random.uniform(0.7, 3), np.inf]), random)
    if random.random() < 0.1:
        rim = round(shape[0] * random.uniform(0.1, 0.35))
        hidden[:rim] = hidden[shape[0] - rim :] = True
    return hidden
