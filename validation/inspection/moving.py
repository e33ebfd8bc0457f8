"""Scans, simulated with a coil that moves.

The field is solved with the coil at each of many places. Heat adds, so the moving coil is those
coils, each faded in and out in its turn.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.interpolate
import scipy.ndimage
from numpy.random import Generator
from pydantic import ValidationError

from eddyscope.core import Camera, Coil, Material, Recording, Sampling, Scene, Voxels
from eddyscope.core._settings import MM
from eddyscope.core.bench._grades import GRADES
from eddyscope.inspection.building._augmentation import log_uniform
from eddyscope.jobs._isolation import call_pooled
from eddyscope.simulation._simulate import on_any_mesh
from eddyscope.simulation._step_responses import sampled
from eddyscope.simulation._steps import StepRequest, solve_steps
from eddyscope.simulation.electromagnetics._skin import (
    field_per_ampere,
    heated_depth,
    surface_impedance,
)
from validation.inspection.cracks import tight

_PATCH = Camera(rows=96, columns=272, pixel_mm=0.25, after_s=0)
_PLACES_MM = -20, 0, 20
_TIMES = np.geomspace(0.004, 24, 22)
_LENGTH_MM = 3.0  # the diffusion length for which the cracks are drawn
_MARGIN_MM = 25  # of sound steel, before the patch and after it


def _rise(request: StepRequest, size_factor: float) -> np.ndarray:
    return solve_steps(request, size_factor).rise


def drawn_scan(seed: int, number: int) -> StepRequest:
    """Three cracks under an upright turn, whose conductor lies along the way, aslant or across."""
    random = np.random.default_rng([seed, number, 6])
    azimuth, height = (0, 0, 40, 90)[number % 4], random.uniform(5.5, 8)
    half = random.uniform(7, 13) if azimuth < 90 else 22
    turn = [(-half, 0, height), (half, 0, height), (half, 0, 3.5 * height)]
    turn += [(-half, 0, 3.5 * height), turn[0]]
    reach = _PATCH.columns * _PATCH.pixel_mm / 2 + half * math.cos(math.radians(azimuth))
    count = math.ceil((reach + 3.5 * height) / (0.6 * height))
    coils = tuple(
        Coil(shape="paths", paths_mm=[turn], azimuth_deg=azimuth, centre_mm=(x, 0))
        for x in (np.arange(-count, count + 1) * 0.6 * height).tolist()
    )
    steel, field = Material(bh_curve=GRADES["rail"].bh_curve), log_uniform(random, 3e3, 60e3)
    skin = _LENGTH_MM * MM * log_uniform(random, 0.012, 0.08)
    hertz = (heated_depth(steel, surface_impedance(steel, 1, np.array([field])))[0] / skin) ** 2
    keys = {
        "specimen": {"material": steel, "size_mm": (260, 110, 45)},
        "coil": {"shape": "wire", "lift_off_mm": 60},
        "excitation": {
            "frequencies_khz": [hertz / 1e3 * (1 + 2e-5 * n) for n in range(len(coils))],
            "currents_a": [field / field_per_ampere(coils[count], np.zeros((1, 3)))] * len(coils),
            "pulse_s": _TIMES[-1],
        },
        "camera": _PATCH.model_copy(update={"fps": 1.0}),
        "sampling": Sampling(times_s=tuple(_TIMES)),
    }
    voxels = Voxels(Camera(rows=2, columns=2), np.array([0, MM]))
    while True:
        cracks = [
            {
                "centre_mm": (x + random.uniform(-2, 2), random.uniform(-2, 2)),
                "depth_mm": _LENGTH_MM * log_uniform(random, 0.2, 1),
                "dip_deg": random.uniform(25, 90),
                "dip_direction_deg": azimuth + random.uniform(-35, 35) + 180 * random.integers(2),
                "surface_length_mm": random.uniform(4, 10),
                "profile": random.choice(["rectangular", "semi-elliptical"]),
            }
            for x in _PLACES_MM
        ]
        with suppress(ValidationError):
            scene = Scene(**keys, cracks=[tight(crack, _LENGTH_MM, random) for crack in cracks])
            return StepRequest(scene, voxels, coils)


@dataclass(frozen=True)
class Passing:
    """The step response of a patch of steel to the coil at each of its places."""

    request: StepRequest
    rise: np.ndarray  # (places, times, rows, columns)

    @classmethod
    def solved(cls, request: StepRequest, path: Path) -> "Passing":
        if not path.exists():
            rise = on_any_mesh(f"{__name__}:_rise", request, timeout=900, call=call_pooled)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, rise)
        return cls(request, np.load(path))

    @property
    def places(self) -> np.ndarray:
        return np.array([coil.centre_mm[0] for coil in self.request.coils]) * MM

    @property
    def width(self) -> float:
        """Along the way, of the band that is heated half as much as its middle, or more."""
        heating = self.rise[len(self.rise) // 2, 2, 40:56].mean(axis=0)
        heating = scipy.ndimage.median_filter(heating, 15)
        return float((heating > heating.max() / 2).sum() * _PATCH.pixel_size)

    def _steps(self, ages: np.ndarray) -> np.ndarray:
        """The weights of the solved times, on a new last axis."""
        spline = scipy.interpolate.make_interp_spline(np.log(_TIMES), np.diag(_TIMES**-0.5))
        return spline(np.log(ages.clip(*_TIMES[[0, -1]]))) * np.sqrt(ages.clip(0, 24))[..., None]

    def still(self, x: float, pulse: float, times: np.ndarray) -> np.ndarray:
        """Under one pulse of the coil at the place nearest to `x`."""
        rise = self.rise[np.argmin(np.abs(self.places - x))]
        return np.tensordot(self._steps(times) - self._steps(times - pulse), rise, 1)

    def moving(self, speed: float, times: np.ndarray) -> np.ndarray:
        """With the coil at x = speed times time."""
        passed = self.places / speed
        fine = np.linspace(passed[0], passed[-1], 24 * len(passed))
        shares = scipy.interpolate.CubicSpline(passed, np.eye(len(passed)))(fine)
        changes = np.diff(shares, axis=0, prepend=0, append=0)
        switches = np.r_[fine[0], (fine[1:] + fine[:-1]) / 2, fine[-1]]
        weights = changes.T @ self._steps(times[:, None] - switches)
        return np.tensordot(weights.astype("f4"), self.rise, 2)


@dataclass(frozen=True)
class Scanned:
    recording: Recording
    stills: list[Recording]  # of each crack, with a pulse as long as the dwell
    scale: float  # by which its lengths exceed the scene's
    start: float  # the x of the view's middle in the first frame, in the scene's metres
    diffusivity_mm2_s: float


def scanned(passing: Passing, speed_mm_s: float, random: Generator, texture: float) -> Scanned:
    """The part moves to the left. Its emissivity varies by `texture`, in patches of a few pixels.

    The faster the scan, the smaller the coil and the cracks: the diffusion length of the dwell
    is 3.6 of the scene's millimetres at 10 mm/s, and 2.2 at 100.
    """
    scene, width = passing.request.scene, passing.width
    alpha, real = scene.specimen.material.diffusivity, random.uniform(10.5, 14) * MM**2
    length = 3.6 * MM * (speed_mm_s / 10) ** -0.22
    dwell = length**2 / alpha
    speed = width / dwell
    scale = speed * real / alpha / (speed_mm_s * MM)
    pixel, period = length * log_uniform(random, 0.1, 0.25), dwell / log_uniform(random, 20, 45)
    ahead, behind = (width * random.uniform(*ends) for ends in [(1.1, 1.5), (1.7, 2.6)])
    rows, columns = int(22 * MM / pixel), round((ahead + behind) / pixel)
    far = _PATCH.columns * _PATCH.pixel_size / 2 + _MARGIN_MM * MM
    times = np.arange((-far - ahead) / speed, (far + behind) / speed, period)
    patch, xs = passing.moving(speed, times), _PATCH.pixel_centres[0, :, 0]
    offsets = (np.arange(columns) + 0.5) * pixel - behind
    down = (_PATCH.rows - 1) / 2 + (np.arange(rows) - (rows - 1) / 2) * pixel / _PATCH.pixel_size
    blur = math.sqrt(1 / 12 + random.uniform(0, 0.6) ** 2) * pixel / _PATCH.pixel_size
    before = math.ceil((xs[0] - speed * times[0] + behind) / _PATCH.pixel_size) + 9
    after = math.ceil((speed * times[-1] + ahead - xs[-1]) / _PATCH.pixel_size) + 9
    gain = scipy.ndimage.gaussian_filter(
        random.standard_normal((_PATCH.rows, before + len(xs) + after)), 3
    )
    gain = 1 + texture * gain / gain.std()
    # Past its ends, the steel is as the patch's ends are, sooner or later.
    delays = np.arange(-before, 0), np.arange(1, after + 1)
    ends = [scipy.interpolate.CubicSpline(times, patch[..., end]) for end in (0, -1)]
    frames = []
    for time, inside in zip(times, patch, strict=True):
        left, right = (
            end((time - delay * _PATCH.pixel_size / speed).clip(*times[[0, -1]])).T
            for end, delay in zip(ends, delays, strict=True)
        )
        across = before + (speed * time + offsets - xs[0]) / _PATCH.pixel_size
        strip = scipy.ndimage.gaussian_filter(np.hstack([left, inside, right]) * gain, blur)
        frames.append(scipy.ndimage.map_coordinates(strip, np.meshgrid(down, across), order=1).T)
    kelvin = log_uniform(random, 3, 12) / np.median(np.max(frames, axis=(1, 2)))

    def taken(rise: np.ndarray) -> Recording:
        return Recording(
            frames=(293 + kelvin * rise + random.normal(0, 0.025, rise.shape)).astype("f4"),
            unit="kelvin",
            times=np.arange(len(rise)) * period * scale**2 * alpha / real,
            pixel_size=pixel * scale,
        )

    def still(x: float) -> Recording:
        across = (x - xs[0] + np.arange(-11 * MM, 11 * MM, pixel)) / _PATCH.pixel_size
        rise = passing.still(x, dwell, np.arange(-0.3 * dwell, 1.7 * dwell, period))
        places = np.stack(np.meshgrid(down, across, indexing="ij"), axis=-1)
        return taken(sampled(rise.astype("f4"), places, blur))

    stills = [still(crack.centre[0]) for crack in scene.cracks]
    start = speed * times[0] + offsets.mean()
    return Scanned(taken(np.array(frames)), stills, scale, start, real / MM**2)
