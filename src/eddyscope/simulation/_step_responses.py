"""A specimen's step responses, as they are solved and as they are stored."""

import io
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.interpolate
from numpy.typing import NDArray

from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._coil import Coil
from eddyscope.core.cracks._crack import Crack
from eddyscope.core.scenes._sampling import Sampling
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.jobs._isolation import call_pooled
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._simulate import SOLVERS, on_any_mesh
from eddyscope.simulation._steps import StepRequest, solve_steps
from eddyscope.simulation.electromagnetics._skin import (
    effective_permeability,
    heated_depth,
    surface_impedance,
)

Array = NDArray[np.float64]

# All in the longest diffusion length with which a specimen is viewed.
_SPACING = 1 / 17
_ACROSS, _PAST_ENDS = 3.0, 1.8
_LAYERS = np.r_[0:0.5:7j, 0.625:1.5:8j, 1.75, 2.0, 2.5, 3.0]
_TIMES = np.geomspace(0.003, 2.2, 15)  # in its pulse


@dataclass(frozen=True, kw_only=True)
class Solve:
    """The first axis of each array is the loads: a coil at a frequency.

    Each load is a solve of its own, with its own direction and strength of field. Times are given
    as the square of the distance that heat has spread, so the steel's diffusivity drops out.
    """

    cracks: tuple[Crack, ...]
    grid: Camera
    voxels: Voxels
    spreads: Array  # diffusivity times time, in m²
    rise: NDArray[np.float16]  # (loads, times, rows, columns), over the root of the spread
    source: NDArray[np.float16]  # (loads, layers, rows, columns): heat per area and layer
    skin_depths: Array
    current_directions: Array  # in degrees from +x, at the middle of the cracks
    permeabilities: Array  # of a linear steel whose impedance is as large
    saturations: Array  # the field over that at the knee of the curve, and at least 1

    def stepped(self, length: float, ages: Array) -> Array:
        """Shape (ages, times): the weights that give the response to a step from those solved.

        Ages are in pulses whose diffusion length is `length`. Past the last time that was solved, a
        pattern goes on fading as one over the root of the time.
        """
        knots = np.log(self.spreads)
        spline = scipy.interpolate.make_interp_spline(knots, np.eye(len(knots)))
        places = np.log((ages * length**2).clip(self.spreads[0]))
        beyond = -2 * np.expm1((knots[-1] - places).clip(max=0) / 2)
        steps = spline(places.clip(max=knots[-1])) + beyond[..., None] * spline(knots[-1], nu=1)
        return np.asarray(steps * np.sqrt(ages.clip(0))[..., None])

    def summed(self, load: int, weights: Array) -> NDArray[np.float32]:
        return np.tensordot(weights.astype("f4"), self.rise[load].astype("f4"), 1)

    def seen(
        self, images: NDArray[np.float32], places: Array, pixel: float, blur: float
    ) -> NDArray[np.float32]:
        """By pixels of this size at `places` of the grid, with a blur of so many of them."""
        variance = (1 / 12 + blur**2) * (pixel / self.grid.pixel_size) ** 2
        return sampled(images, places, math.sqrt(max(variance - 1 / 6, 0)))  # interpolating blurs


def sampled(images: NDArray[np.float32], places: Array, blur: float) -> NDArray[np.float32]:
    """Between the pixels of the blurred images. Past their edges, the edge repeats."""
    for axis in (1, 2):
        offsets = np.subtract.outer(*[np.arange(images.shape[axis], dtype="f4")] * 2)
        kernel = np.exp(-np.minimum(0.5 * (offsets / max(blur, 0.05)) ** 2, 40))
        kernel /= kernel.sum(axis=1, keepdims=True)
        images = kernel @ images if axis == 1 else images @ kernel.T
    places = places.clip(0, np.subtract(images.shape[1:], 1.001))
    (row, column), (down, right) = (
        np.moveaxis(part, -1, 0) for part in (places.astype(int), (places % 1).astype("f4"))
    )
    upper, lower = (
        images[:, r, column] * (1 - right) + images[:, r, column + 1] * right
        for r in (row, row + 1)
    )
    return np.ascontiguousarray(upper * (1 - down) + lower * down)


def request_for(
    scene: Scene,
    longest: float,
    *,
    coils: tuple[Coil, ...] = (),
    solver: str = "surface",
    quality: str = "standard",
) -> StepRequest:
    """Around the scene's cracks, for diffusion lengths up to `longest`."""
    corners = [
        crack.centre[:2] + np.array([across, along]) @ crack.axes[:2, :2]
        for crack in scene.cracks or [Crack(centre_mm=scene.camera.overhead.centre_mm)]
        for across in (-_ACROSS * longest, _ACROSS * longest)
        for half in [min(crack.surface_length / 2, 6 * longest) + _PAST_ENDS * longest]
        for along in (-half, half)
    ]
    limit = scene.specimen.size[:2] / 2 - _SPACING * longest
    low, high = np.clip([np.min(corners, axis=0), np.max(corners, axis=0)], -limit, limit)
    columns, rows = ((high - low) / (4 * _SPACING * longest)).astype(int).tolist()
    pulse = longest**2 / scene.specimen.material.diffusivity

    def grid(fineness: int) -> Camera:
        return Camera(
            rows=rows * fineness,
            columns=columns * fineness,
            pixel_mm=4 / fineness * _SPACING * longest / MM,
            centre_mm=tuple((low + high) / 2 / MM),
            after_s=0,
        )

    stepped = {
        "camera": grid(4),
        "excitation": scene.excitation.model_copy(update={"pulse_s": _TIMES[-1] * pulse}),
        "sampling": Sampling(times_s=tuple(_TIMES * pulse)),
    }
    voxels = Voxels(grid(2), _LAYERS * longest)
    return StepRequest(scene.model_copy(update=stepped), voxels, coils, solver, quality)


def solved(request: StepRequest, size_factor: float) -> bytes:
    """The content of its file."""
    steps, scene = solve_steps(request, size_factor), request.scene
    steel, voxels = scene.specimen.material, request.voxels
    spreads = steel.diffusivity * request.times
    # In these units, sound steel under a uniform flux has about 1 of each.
    rise = steps.rise / np.sqrt(spreads)[:, None, None] * math.sqrt(math.pi) / 2
    level = np.median(rise[:, -1], axis=(1, 2))[:, None, None, None]
    heat = steps.source * np.diff(voxels.depths)[:, None, None] / steel.thermal_conductivity_w_mk
    middle = np.mean([crack.centre for crack in scene.cracks] or [np.zeros(3)], axis=0)
    coils = request.coils or [scene.coil] * len(rise)
    fields = np.array([Filaments(coil.paths).field(middle[None])[0] for coil in coils])
    hertz = np.array(scene.excitation.frequencies)
    impedances = surface_impedance(steel, 1, steps.field) * np.sqrt(hertz)
    described = {
        "cracks": [crack.model_dump(mode="json") for crack in scene.cracks],
        "grid": scene.camera.model_dump(mode="json"),
        "voxels": voxels.camera.model_dump(mode="json"),
    }
    np.savez(
        file := io.BytesIO(),
        described=json.dumps(described),
        depths=voxels.depths,
        spreads=spreads,
        rise=(rise / level).astype(np.float16),
        source=(heat / level).astype(np.float16),
        skin_depths=heated_depth(steel, impedances),
        permeabilities=effective_permeability(steel, steps.field),
        saturations=np.maximum(
            steps.field / (steel.bh_curve.knee if steel.bh_curve else np.inf), 1
        ),
        current_directions=np.degrees(np.arctan2(-fields[:, 0], fields[:, 1])) % 180,
    )
    return file.getvalue()


def solved_apart(request: StepRequest) -> bytes:
    """In a process that a crash of the mesher may end, on the first mesh that works."""
    per_specimen, per_frequency = SOLVERS[request.solver].seconds
    patience = 10 * (per_specimen + per_frequency * len(request.scene.excitation.frequencies))
    return on_any_mesh(f"{__name__}:solved", request, timeout=patience, call=call_pooled)


def read_solve(path: Path | io.BytesIO) -> Solve:
    with np.load(path) as stored:
        arrays = dict(stored)
    described = json.loads(str(arrays.pop("described")))
    return Solve(
        cracks=tuple(Crack(**keys) for keys in described["cracks"]),
        grid=Camera(**described["grid"]),
        voxels=Voxels(Camera(**described["voxels"]), arrays.pop("depths")),
        **arrays,
    )
