"""The `surface` solver: a scalar potential in the air, and a corrected impedance for the steel."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import ngsolve
import numpy as np
import scipy.interpolate
import scipy.spatial
import scipy.special
from numpy.typing import NDArray

from eddyscope.core._field import Field, Floats
from eddyscope.core._settings import MM
from eddyscope.core.bench._rig import Specimen
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.simulation._coil_field import Drive, Filaments
from eddyscope.simulation._quantities import Array, Discretisation, Packets, Top
from eddyscope.simulation.electromagnetics._impedance import Impedance
from eddyscope.simulation.geometry._faces import Faces, Spots
from eddyscope.simulation.geometry._locate import locate
from eddyscope.simulation.geometry._mesh import SKIN, ElementSizes, mesh_scene, stretched
from eddyscope.simulation.geometry._mirror import MIRROR, folded, is_symmetric, unfolded
from eddyscope.simulation.geometry._resolution import (
    shrinkage,
    size_near_cracks,
    size_on_cracks,
    with_cuttable_cracks,
)
from eddyscope.simulation.geometry._steel import steel_mesh
from eddyscope.simulation.imaging._view import View, bounds, watts_per_voxel
from eddyscope.simulation.thermal._heat import Conduction, source_depth_deficit
from eddyscope.simulation.thermal._layers import layers_of

_REACH_IN_SKIN_DEPTHS = 6  # the source has fallen to 6e-6 there
_PATCH = 0.7 * MM  # the spacing of the patches of skin among which a point finds its nearest
_ON_CRACKS = 0.3  # the loss varies faster there, so patches are this much smaller


def element_sizes(scene: Scene, discretisation: Discretisation) -> ElementSizes:
    """Elements in view are no larger than the heat's reach allows."""
    shrunk = shrinkage(scene)
    if discretisation.whole_block:
        sizes, outside = ElementSizes(top=4, side=8), shrunk
    else:  # out of view only the field matters, and that varies with the block and the coil
        block = max(scene.specimen.size_mm) / max(Specimen().size_mm)
        sizes, outside = ElementSizes(), min(max(shrunk, block), 1)
    # On a small part the edges carry much of the flux, so its faces need a few elements each.
    sizes, most = sizes.scaled(outside), math.cbrt(math.prod(scene.specimen.size_mm)) / 3.2
    sizes = replace(
        sizes,
        top=min(sizes.top, most),
        side=min(sizes.side, most),
        crack=size_on_cracks(scene),
        near=size_near_cracks(scene),
        under_coil=sizes.under_coil / outside,
        shrunk=shrunk,
    )
    return stretched(sizes, scene).scaled(discretisation.factor)


def solve_surface(scene: Scene, discretisation: Discretisation) -> "SurfaceSolution":
    scene = with_cuttable_cracks(scene, size_on_cracks(scene))
    half = is_symmetric(scene)
    mesh = mesh_scene(scene, element_sizes(scene, discretisation), half=half)
    solution = MirroredSolution if half else SurfaceSolution
    return solution(mesh, scene, Filaments(scene.coil.paths), order=discretisation.order(2))


class SurfaceSolution:
    """Each face's loss decays inward as exp(-2 s / delta), in one layer or in a few.

    One drive serves every frequency. Several are one to a frequency.
    """

    def __init__(self, mesh: ngsolve.Mesh, scene: Scene, *drives: Drive, order: int = 2):
        self._scene, self._faces = scene, Faces(mesh, SKIN)
        material, excitation, faces = scene.specimen.material, scene.excitation, self._faces
        impedance = Impedance(faces, scene.cracks, order=order)
        shares = np.split(np.array([excitation.frequencies, excitation.currents]), len(drives), 1)
        layers, fields = [], []
        for drive, share in zip(drives, shares, strict=True):
            for skin in impedance.solve(drive, material, *share.tolist()):
                layers.append(layers_of(skin.loss, skin.depth, faces.weights))
                fields.append(np.linalg.norm(skin.field, axis=1))
        self._depths = np.concatenate([depths for depths, _ in layers])
        counts = [len(depths) for depths, _ in layers]
        self._layers = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])  # of each frequency
        self._loss = faces.fit(np.hstack([losses for _, losses in layers]))
        self._field = faces.fit(np.column_stack(fields))
        times = scene.sampling.times(excitation.pulse_s)
        conduction = Conduction(mesh, scene, order=order, times=times)
        values = faces.matrix(conduction.space, conduction.space.TrialFunction())
        loss = np.column_stack([losses.sum(axis=1) for _, losses in layers])
        self.heating = conduction.heat((values.T @ (loss * faces.weights[:, None])).T)

    @property
    def powers(self) -> Array:
        return self.heating.powers

    def top(self, xy: Array, times: Array) -> Top:
        found, spots = self._on_top(xy)
        courses, shapes = self.heating.at(self._faces.places(spots), times)
        deficits = np.hstack([self._deficit(depth, times, 0.0) for depth in self._depths])
        owned = np.array([np.isin(range(len(self._depths)), layers) for layers in self._layers])
        return Top(
            found,
            np.concatenate([courses, -deficits * owned[:, None]], axis=2),
            np.vstack([shapes, self._faces.evaluate(self._loss, spots).T]),
        )

    def top_loss(self, xy: Array) -> tuple[NDArray[np.intp], Array]:
        """Which points are on steel, and their W/m² as (F, found)."""
        found, spots = self._on_top(xy)
        losses = self._losses(spots)
        return found, np.array([losses[layers].sum(axis=0) for layers in self._layers])

    def surface_field(self, xy: Array) -> Array:
        return self._faces.evaluate(self._field, self._on_top(xy)[1]).T

    def inside(self, points: Array, times: Array) -> Iterator[tuple[Floats, Floats]]:
        found, places = locate(self._faces.mesh, points)
        courses, in_steel = self.heating.at(places, times)
        shapes = np.full((len(points), len(in_steel)), np.nan, np.float32)
        shapes[found] = in_steel.T
        return self._with_skin(courses, shapes.T, points, times)

    def on_mesh(self, times: Array) -> tuple[Field, Iterator[Floats]]:
        steel, heating = steel_mesh(self._faces.mesh), self.heating
        points, shapes = np.asarray(steel.points, float), heating.modes[:, : len(steel.points)]
        values = self._with_skin(heating.amplitudes(times), shapes, points, times)
        return steel, (rise for rise, _ in values)

    def packets(self, spacing: float) -> Iterator[Packets]:
        faces = self._faces
        spots, areas = faces.divided(faces.areas > 0, self._finer_on_cracks(1.5 * spacing))
        return self._inward(spots, areas, spacing)

    def voxel_power(self, voxels: Voxels, view: View) -> Iterator[Array]:
        faces = self._faces
        found, spots = self._on_top(view.xy)
        on_top = view.summed(found, self._losses(spots)) * view.spacing**2
        shares = -np.diff(np.exp(-2 * voxels.depths / self._depths[:, None]))
        seen = self._reaching_into(*bounds(voxels, margin=max(self._depths)))
        spots, areas = faces.divided(seen & (faces.names != "top"), 0.7 * view.spacing)
        for layers, walls in zip(
            self._layers, self._inward(spots, areas, view.spacing), strict=True
        ):
            yield (shares[layers].T @ on_top[layers]).reshape(voxels.shape) + watts_per_voxel(
                walls, voxels
            )

    def _on_top(self, xy: Array) -> tuple[NDArray[np.intp], Spots]:
        return self._faces.on_top(xy)

    def _reaching_into(self, low: Array, high: Array) -> NDArray[np.bool_]:
        """Which triangles do so, of a box."""
        corners = self._faces.corners
        return np.all((corners.max(axis=1) > low) & (corners.min(axis=1) < high), axis=1)

    def _sheet(self, spots: Spots, areas: Array) -> tuple[Array, Array, Array]:
        """Their points and their normals as (3, spots), and their watts as (layers, spots)."""
        points, normals = self._faces.points(spots), self._faces.normals[spots.triangle]
        return points.T, normals.T, self._losses(spots) * areas

    def _losses(self, spots: Spots) -> Array:
        """Shape (layers, spots)."""
        return np.maximum(self._faces.evaluate(self._loss, spots).T, 0)

    def _inward(self, spots: Spots, areas: Array, spacing: float) -> Iterator[Packets]:
        """A skin that is deeper than the spacing is cut into equal shares, at their mean depths."""
        points, normals, watts = (
            np.ascontiguousarray(part, np.float32) for part in self._sheet(spots, areas)
        )
        for layers in self._layers:
            total = watts[layers].sum(axis=0)
            depth = (
                self._depths[layers].astype(np.float32) @ watts[layers] / np.maximum(total, 1e-30)
            )
            count = min(math.ceil(self._depths[layers].max() / spacing), 4)
            beyond = np.linspace(1, 0, count + 1)
            steps = count * np.diff(scipy.special.xlogy(beyond, beyond) - beyond) / 2
            moved = np.hstack([points + step * depth * normals for step in steps.tolist()])
            yield Packets(moved.T, np.tile(total / count, count))

    def _with_skin(
        self, courses: Array, shapes: Floats, points: Array, times: Array
    ) -> Iterator[tuple[Floats, Floats]]:
        """The rise and the source, allowing for the depth over which the nearest face is heated."""
        in_steel = np.flatnonzero(np.isfinite(shapes[0]))
        near, below, losses = self._under_skin(points[in_steel])
        near, single = in_steel[near], shapes.astype(np.float32, copy=False)
        for course, layers in zip(courses, self._layers, strict=True):
            rise, source = course.astype(np.float32) @ single, np.zeros(len(points), np.float32)
            for depth, loss in zip(self._depths[layers], losses[layers], strict=True):
                reached = np.flatnonzero(below < _REACH_IN_SKIN_DEPTHS * depth)
                table = np.linspace(0, _REACH_IN_SKIN_DEPTHS * depth, 200)
                deficits = scipy.interpolate.make_interp_spline(
                    table, self._deficit(depth, times, table), k=1, axis=1
                )
                rise[:, near[reached]] -= loss[reached] * deficits(below[reached])
                source[near[reached]] += (
                    2 * loss[reached] / depth * np.exp(-2 * below[reached] / depth)
                )
            yield rise, source

    def _deficit(self, skin_depth: float, times: Array, below: Array | float) -> Array:
        material, pulse = self._scene.specimen.material, self._scene.excitation.pulse_s
        return source_depth_deficit(
            material, times, skin_depth=skin_depth, pulse=pulse, depth=below
        )

    def _finer_on_cracks(self, spacing: float) -> Array:
        small = self._faces.areas < (1.2 * MM) ** 2 / 2
        return np.where((self._faces.names == "crack") | small, _ON_CRACKS, 1) * spacing

    @cached_property
    def _patches(self) -> tuple[scipy.spatial.KDTree, Array, Array, Array]:
        faces = self._faces
        spots, areas = faces.divided(faces.areas > 0, self._finer_on_cracks(2 * _PATCH))
        tree = scipy.spatial.KDTree(faces.points(spots), balanced_tree=False)
        return tree, faces.normals[spots.triangle], np.sqrt(areas), self._losses(spots).T

    def _under_skin(self, points: Array) -> tuple[NDArray[np.intp], Array, Array]:
        """The points that the source reaches, and the distance and loss of each one's face."""
        tree, normals, widths, losses = self._patches
        reach = _REACH_IN_SKIN_DEPTHS * max(self._depths) + 2 * _PATCH
        distance, patch = tree.query(points, k=4, distance_upper_bound=reach)
        near = np.flatnonzero(np.isfinite(distance[:, 0]))
        patch = np.where(np.isfinite(distance[near]), patch[near], patch[near, :1])
        offset = points[near, None] - tree.data[patch]
        below = np.abs(np.sum(offset * normals[patch], axis=2))
        aside = np.sqrt(np.maximum(np.sum(offset**2, axis=2) - below**2, 0))
        distance = np.hypot(below, np.maximum(aside - widths[patch], 0))
        best = np.arange(len(near)), (distance + 1e-3 * aside).argmin(axis=1)
        return near, distance[best], losses[patch[best]].T


class MirroredSolution(SurfaceSolution):
    """That of a symmetric scene, from a mesh of its half y > 0."""

    @property
    def powers(self) -> Array:
        return 2 * super().powers

    def inside(self, points: Array, times: Array) -> Iterator[tuple[Floats, Floats]]:
        return super().inside(folded(points), times)

    def on_mesh(self, times: Array) -> tuple[Field, Iterator[Floats]]:
        half, rises = super().on_mesh(times)
        steel, originals = unfolded(half)
        return steel, (rise[:, originals] for rise in rises)

    def _on_top(self, xy: Array) -> tuple[NDArray[np.intp], Spots]:
        return super()._on_top(folded(xy))

    def _reaching_into(self, low: Array, high: Array) -> NDArray[np.bool_]:
        image = np.sort([low * MIRROR, high * MIRROR], axis=0)
        return super()._reaching_into(low, high) | super()._reaching_into(*image)

    def _sheet(self, spots: Spots, areas: Array) -> tuple[Array, Array, Array]:
        *vectors, watts = super()._sheet(spots, areas)
        points, normals = (np.hstack([vector, vector * MIRROR[:, None]]) for vector in vectors)
        return points, normals, np.tile(watts, 2)
