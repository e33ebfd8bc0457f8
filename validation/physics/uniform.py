"""Cracks in a half-space under a uniform field along y, for each of the solvers."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import ngsolve
import numpy as np
from netgen import occ
from netgen.meshing import NgException

from eddyscope.core import Camera, Crack, Excitation, Material, Scene, Specimen
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation._simulate import RETRY_FACTORS
from eddyscope.simulation.geometry._mesh import ElementSizes, mesh_solids, view_refinement
from eddyscope.simulation.imaging._solution import Solution
from eddyscope.simulation.imaging._view import View
from eddyscope.simulation.solvers._section import SectionSolution

SOUND_LOSS = 1e5  # W/m²
_PIXEL_MM = 2 / 3


class Uniform:
    """The current that it drives runs along x."""

    def field(self, points: Array) -> Array:
        return np.tile([0.0, 1.0, 0.0], (len(points), 1))

    def potential(self, points: Array) -> Array:
        return np.outer(MU_0 * points[:, 2], [1, 0, 0])


def _excitation(frequencies_khz: Sequence[float]) -> Excitation:
    """Its currents are the fields, in A/m, under which sound steel absorbs the same loss."""
    steel = Material()
    fields = [
        math.sqrt(2 * steel.conductivity_s_m * steel.skin_depth(1e3 * f) * SOUND_LOSS)
        for f in frequencies_khz
    ]
    return Excitation(frequencies_khz=tuple(frequencies_khz), currents_a=tuple(fields))


def long_scene(crack: dict[str, Any], frequencies_khz: Sequence[float]) -> Scene:
    """An insulated slab 36 by 14 mm, with one row of pixels across an endless crack at x = -2."""
    return Scene(
        cracks=(Crack(**crack | {"surface_length_mm": "full", "centre_mm": (-2, 0)}),),
        specimen=Specimen(size_mm=(36, 7.5, 14), convection_w_m2k=0),
        camera=Camera(rows=1, columns=28, pixel_mm=_PIXEL_MM, centre_mm=(-0.8, 0)),
        excitation=_excitation(frequencies_khz),
    )


def finite_scene(crack: dict[str, Any], frequencies_khz: Sequence[float]) -> Scene:
    """Pixels over one half of a crack 10 mm long."""
    return Scene(
        cracks=(Crack(**crack),),
        camera=Camera(rows=14, columns=21, pixel_mm=_PIXEL_MM, centre_mm=(0.2 + 4 / 3, 14 / 3)),
        excitation=_excitation(frequencies_khz),
    )


def cell(scene: Scene, sizes: ElementSizes) -> ngsolve.Mesh:
    """The slab of a long scene, or the half y > 0 of a finite one, with air above it."""
    for factor in RETRY_FACTORS[:-1]:
        with suppress(NgException, RuntimeError):
            return _cell(scene, sizes.scaled(factor))
    return _cell(scene, sizes.scaled(RETRY_FACTORS[-1]))


def _cell(scene: Scene, sizes: ElementSizes) -> ngsolve.Mesh:
    low, high = (
        ((-18, -3.75, -14), (18, 3.75, 0)) if scene.cracks[0].full else ((-30, 0, -15), (30, 30, 0))
    )
    return piece(scene, sizes, low, high, air=30)


def piece(
    scene: Scene, sizes: ElementSizes, low: Sequence[float], high: Sequence[float], *, air: float
) -> ngsolve.Mesh:
    """A box of a half-space between these corners, with so many millimetres of air above it."""
    block, box = sizes.box(low, high), sizes.box(low, (*high[:2], air))
    for solid in (block, box):
        solid.faces.name = "far"
        for face in (solid.faces.Min(occ.X), solid.faces.Max(occ.X), solid.faces.Min(occ.Z)):
            face.name = "cut"
    top = block.faces.Max(occ.Z)
    top.name, top.maxh = "top", sizes.top
    return mesh_solids(block, box, scene.cracks, sizes, refine=[view_refinement(scene, sizes)])


def section(scene: Scene) -> SectionSolution:
    squared = np.multiply.outer(np.square(scene.excitation.currents), [1.0, 0.0])
    return SectionSolution(
        scene, lambda xy: np.multiply.outer(squared, np.ones(len(xy))), Discretisation()
    )


def pixels(solution: Solution, scene: Scene, times: Sequence[float]) -> Array:
    """Shape (F, times, rows, columns), with NaN where under half of a pixel is steel."""
    view = View(scene, divisions=48 if scene.cracks[0].full else 8)
    top = solution.top(view.xy, np.array(times))
    rise = view.rise(top).astype(float)
    return np.where(view.steel_fraction(top.found).reshape(rise.shape[2:]) < 0.49, np.nan, rise)
