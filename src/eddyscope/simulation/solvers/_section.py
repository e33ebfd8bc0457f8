"""The `section` solver: parallel, endless cracks in two dimensions, with the skin resolved.

The current across the cracks and that along them are perpendicular, so their heat adds.
Each is solved for a uniform field, and weighted at every place by the field on sound steel there.

In steel that saturates, each is solved for the whole field that sound steel has at the cracks, and
carried to other places by the loss of a half-space. That is exact on sound steel, and in a uniform
field that is perpendicular or parallel to the cracks.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import ngsolve
import numpy as np
import shapely
from numpy.typing import NDArray

from eddyscope.core._field import Field, Floats
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.core.bench._material import Material
from eddyscope.core.cracks._crack import Crack
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Array, Discretisation, Packets, Top
from eddyscope.simulation.electromagnetics._cross_section import (
    current_across,
    current_along,
    mesh_section,
)
from eddyscope.simulation.electromagnetics._harmonics import Period
from eddyscope.simulation.electromagnetics._impedance import Impedance
from eddyscope.simulation.electromagnetics._saturated_section import SaturatedSection
from eddyscope.simulation.electromagnetics._skin import heated_depth, surface_impedance
from eddyscope.simulation.geometry._endless import gap_permeability, slots_of
from eddyscope.simulation.geometry._faces import Faces
from eddyscope.simulation.geometry._locate import among, locate
from eddyscope.simulation.geometry._mesh import SKIN, ElementSizes, mesh_scene
from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
from eddyscope.simulation.geometry._steel import real_values, steel_mesh
from eddyscope.simulation.imaging._parcels import parcels
from eddyscope.simulation.imaging._view import View, bounds, watts_per_voxel
from eddyscope.simulation.thermal._heat import Conduction

# From points (N, 2) of the top face to |H|² as (F, 2, N): along the cracks, then across them.
Strengths = Callable[[Array], Array]

_LAYER = 0.125 * MM  # parcels are gathered in layers no thicker, to suit the voxels
_LINEAR_ELEMENT, _SATURATED_ELEMENT = 3.5, 1.5  # in skin depths
_HARMONICS = {"draft": 4, "standard": 5, "fine": 8}
_SLIGHT = 0.01  # share of the heat, under which linear steel stands in for a direction


def solve_section(scene: Scene, discretisation: Discretisation) -> "SectionSolution":
    return SectionSolution(scene, _sound_strengths(scene, discretisation), discretisation)


def _plane(scene: Scene) -> Crack:
    """The crack whose axes are those of the section."""
    return scene.cracks[0] if scene.cracks else Crack()


def _sound_strengths(scene: Scene, discretisation: Discretisation) -> Strengths:
    sound, excitation = Scene(**dict(scene.rig)), scene.excitation
    faces = Faces(mesh_scene(sound, ElementSizes().scaled(discretisation.factor)), SKIN)
    material, axes = scene.specimen.material, _plane(scene).axes[1::-1]
    skins = Impedance(faces, ()).solve(
        Filaments(scene.coil.paths), material, excitation.frequencies, excitation.currents
    )
    parts = [np.abs(skin.field @ axes.T) ** 2 for skin in skins]
    fitted = faces.fit(np.hstack(parts))

    def strengths(xy: Array) -> Array:
        found, spots = faces.on_top(xy)
        values = np.zeros((2 * len(parts), len(xy)))
        values[:, found] = np.maximum(faces.evaluate(fitted, spots).T, 0)
        return values.reshape(len(parts), 2, len(xy))

    return strengths


def _at_cracks(scene: Scene, strengths: Strengths) -> tuple[Array, Array]:
    """The peak field (F,), and each direction's share of the heat (F, 2), on sound steel.

    They are means along the traces, or over the view if there is none, weighted by the heat.
    """
    lines = [
        crack.centre + np.outer(np.linspace(-1, 1, 9), crack.axes[1]) * reach
        for crack in scene.cracks
        for reach in [min(crack.surface_length / 2, 10 * MM)]
    ]
    xy = np.vstack(lines)[:, :2] if lines else scene.camera.pixel_centres.reshape(-1, 2)
    parts = strengths(xy) + 1e-6  # a field of 0 has no direction
    squared = parts.sum(axis=1)
    shares = parts.sum(axis=2) / squared.sum(axis=1, keepdims=True)
    return np.sqrt(np.average(squared, axis=1, weights=squared)), shares


def _as_linear(material: Material, frequency: float, field: float) -> Material:
    """The linear steel that has the same loss under this field."""
    if material.bh_curve is None:
        return material
    depth = float(heated_depth(material, surface_impedance(material, frequency, np.array(field))))
    relative = 1 / (math.pi * frequency * MU_0 * material.conductivity_s_m * depth**2)
    return material.model_copy(update={"relative_permeability": relative, "bh_curve": None})


def _element(scene: Scene, fields: Array) -> float:
    """Its size on the top face and the cracks. A saturated skin ends at a sharp front."""
    material = scene.specimen.material
    depth = min(
        _as_linear(material, frequency, field).skin_depth(frequency)
        for frequency, field in zip(scene.excitation.frequencies, fields, strict=True)
    )
    return min((_SATURATED_ELEMENT if material.bh_curve else _LINEAR_ELEMENT) * depth, 0.25 * MM)


def _weights(scene: Scene, strengths: Strengths, fields: Array) -> Strengths:
    """What the sources, which are for these fields, are multiplied by at each place."""
    material = scene.specimen.material

    def weights(xy: Array) -> Array:
        parts = strengths(xy)
        ratios = [
            surface_impedance(material, frequency, np.sqrt(squared)).real
            / surface_impedance(material, frequency, np.array(field)).real
            for frequency, field, squared in zip(
                scene.excitation.frequencies, fields, parts.sum(axis=1), strict=True
            )
        ]
        return parts * np.array(ratios)[:, None]

    return weights if material.bh_curve else strengths


class SectionSolution:
    """Only the top face and the cracks are heated."""

    def __init__(self, scene: Scene, strengths: Strengths, discretisation: Discretisation):
        fields, shares = _at_cracks(scene, strengths)
        cracks = tuple(crack.endless() for crack in scene.cracks)
        size = max(_element(scene, fields) * discretisation.factor, 0.03 * MM)
        scene = with_cuttable_cracks(scene.model_copy(update={"cracks": cracks}), size / MM)
        self._plane, self._size = _plane(scene), scene.specimen.size
        self._strengths, self._weights = strengths, _weights(scene, strengths, fields)
        slots = slots_of(scene.cracks)
        self._slots = shapely.union_all(slots)
        low, high = self._extent(self._size * (-0.5, -0.5, -1), self._size * (0.5, 0.5, 0))
        self._mesh = mesh = mesh_section(slots, (low[0], high[0]), self._size[2], size)
        gaps, order = gap_permeability(mesh, cracks, scene.cracks), discretisation.order(4)
        material, self._sources = scene.specimen.material, []
        for frequency, field, share in zip(
            scene.excitation.frequencies, fields, shares, strict=True
        ):
            linear = _as_linear(material, frequency, field)
            across = partial(current_across, mesh, linear, frequency, order)
            along = partial(current_along, mesh, linear, frequency, order)
            if curve := material.bh_curve:
                period = Period(frequency, _HARMONICS[discretisation.quality])
                steel = SaturatedSection(
                    mesh, curve, material.conductivity_s_m, period, field, order
                )
                across = partial(steel.current_across) if share[0] > _SLIGHT else across
                along = partial(steel.current_along) if share[1] > _SLIGHT else along
            self._sources += [across(), along(gaps)]
        times = scene.sampling.times(scene.excitation.pulse_s)
        conduction = Conduction(mesh, scene, order=order, times=times)
        self.heating = conduction.heat(conduction.loads(self._sources))
        self._powers: Array | None = None

    @property
    def powers(self) -> Array:
        if self._powers is None:
            self._powers = np.array([packets.watts.sum() for packets in self.packets(MM)])
        return self._powers

    def top(self, xy: Array, times: Array) -> Top:
        found, places, weights = self._locate(np.pad(xy, [(0, 0), (0, 1)]))
        courses, shapes = self.heating.at(places, times)
        # Each load's time course has a basis of its own, which is smaller than the shared one.
        blocks, weighed = [], []
        for load, (course, weight) in enumerate(
            zip(courses, weights.reshape(len(courses), -1), strict=True)
        ):
            left, sizes, right = np.linalg.svd(course, full_matrices=False)
            kept = sizes >= 1e-5 * sizes[0]
            blocks.append(
                np.multiply.outer(np.arange(len(weights)) == load // 2, (left * sizes)[:, kept])
            )
            weighed.append((right[kept] @ shapes * weight).astype(np.float32))
        return Top(found, np.concatenate(blocks, axis=2), np.vstack(weighed))

    def surface_field(self, xy: Array) -> Array:
        found = self._locate(np.pad(xy, [(0, 0), (0, 1)]))[0]
        return np.sqrt(self._strengths(xy[found]).sum(axis=1))

    def inside(self, points: Array, times: Array) -> Iterator[tuple[Floats, Floats]]:
        found, places, weights = self._locate(points)
        sources = real_values(ngsolve.CF(tuple(self._sources)), places).reshape(weights.shape)
        rises = _mixed(*self.heating.at(places, times), weights)
        for rise, source in zip(rises, np.sum(sources * weights, axis=1), strict=True):
            yield among(len(points), found, rise, source)

    def on_mesh(self, times: Array) -> tuple[Field, Iterator[Floats]]:
        """The section through the middle of the first crack."""
        steel = steel_mesh(self._mesh)
        points = steel.points @ self._plane.axes[::2] + self._plane.centre
        shapes, weights = self.heating.modes[:, : len(points)], self._weights(points[:, :2])
        return replace(steel, points=points), _mixed(
            self.heating.amplitudes(times), shapes, weights
        )

    def packets(self, spacing: float) -> Iterator[Packets]:
        return self._swept(spacing, self._size * (-0.5, -0.5, -1), self._size * (0.5, 0.5, 0))

    def voxel_power(self, voxels: Voxels, view: View) -> Iterator[Array]:
        return (
            watts_per_voxel(packets, voxels)
            for packets in self._swept(view.spacing, *bounds(voxels))
        )

    def _extent(self, low: Array, high: Array) -> tuple[Array, Array]:
        """A box's bounds in the section's axes."""
        corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), axis=-1).reshape(-1, 3)
        local = self._plane.local(corners)
        return local.min(axis=0), local.max(axis=0)

    def _locate(self, points: Array) -> tuple[NDArray[np.intp], NDArray[np.void], Array]:
        inside = np.flatnonzero(np.all(np.abs(points[:, :2]) <= self._size[:2] / 2 + 1e-9, axis=1))
        flat = self._plane.local(points[inside])[:, ::2]
        # Through a crack's mouth, a look-up would find the wall just below.
        clear = ~shapely.contains_xy(self._slots, flat[:, 0], np.minimum(flat[:, 1], -1e-9))
        inside = inside[clear]
        found, places = locate(self._mesh, flat[clear])
        return inside[found], places, self._weights(points[inside[found], :2])

    def _swept(self, spacing: float, low: Array, high: Array) -> Iterator[Packets]:
        """The section's parcels, gathered in cells, and repeated on a lattice along the cracks."""
        low, high = self._extent(low, high)
        across, along = (np.arange(low[k] + spacing / 2, high[k], spacing) for k in (0, 1))
        grid = np.stack(np.meshgrid(across, along, [0.0], indexing="ij"), axis=-1)[:, :, 0]
        grid = grid @ self._plane.axes + self._plane.centre
        weights = self._weights(grid.reshape(-1, 3)[:, :2]).reshape(-1, 2, *grid.shape[:2])
        flat = parcels(self._mesh, self._sources, spacing, (low[::2], high[::2]))
        layer = min(spacing, _LAYER) if spacing < 2 * _LAYER else spacing
        for pair in weights:
            points, watts = [], []
            for weight in pair:
                in_plane = next(flat)
                column = np.floor((in_plane.points[:, 0] - low[0]) / spacing).astype(int)
                kept = (column >= 0) & (column < len(across))
                depth, power = -in_plane.points[kept, 1], in_plane.watts[kept]
                cell = (
                    np.floor(np.maximum(depth, 0) / layer).astype(int) * len(across) + column[kept]
                )
                total = np.bincount(cell, power)
                strong = np.flatnonzero(total > 1e-6 * total.max())
                mean_depth = np.bincount(cell, power * depth)[strong] / total[strong]
                rows = strong % len(across)
                points.append(
                    (grid[rows] - np.outer(mean_depth, (0, 0, 1))[:, None]).reshape(-1, 3)
                )
                watts.append((total[strong, None] * weight[rows] * spacing).ravel())
            yield Packets(np.vstack(points), np.concatenate(watts))


def _mixed(courses: Array, shapes: Array, weights: Array) -> Iterator[Floats]:
    for pair, weight in zip(courses.reshape(-1, 2, *courses.shape[1:]), weights, strict=True):
        yield pair[0] @ shapes * weight[0] + pair[1] @ shapes * weight[1]
