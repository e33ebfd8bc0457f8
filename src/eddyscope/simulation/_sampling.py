"""From a solution on the mesh to pixels, voxels and fields."""

import math

import ngsolve
import numpy as np
import scipy.ndimage
import scipy.sparse
from numpy.typing import NDArray

from eddyscope.core._field import Cells, Field
from eddyscope.core._rig import ZERO_CELSIUS
from eddyscope.core._scene import Scene
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Voxels
from eddyscope.simulation._eddy_currents import EddyCurrents
from eddyscope.simulation._heat import Heating, source_depth_deficit
from eddyscope.simulation._mesh import CRACK_FACES
from eddyscope.simulation._skin import Skin

_SUBPIXEL = 0.1 * MM
_MOUTH_MARGIN = 0.002 * MM  # a look-up nearer to the mouth than this can land on a wall
_WALL_DIVISIONS = 16
_DEPTH_QUANTILES = 3
_VTK_TETRA = 10


class Sampler:
    """Finds once where the pixels and the cracks' faces lie in the mesh, for all frequencies."""

    def __init__(self, skin: Skin, scene: Scene, voxels: Voxels):
        self._scene, self._voxels = scene, voxels
        camera = scene.camera
        pixels = camera.rows * camera.columns
        divisions = min(math.ceil(round(camera.pixel_size / _SUBPIXEL, 6)), 8)
        offsets = (np.arange(divisions) + 0.5) / divisions - 0.5
        rows, columns = np.indices((camera.rows, camera.columns))[..., None, None]
        xy = camera.position(rows + offsets[:, None], columns + offsets).reshape(-1, 2)
        points = np.column_stack([xy, np.zeros(len(xy))])
        on_block = np.all(np.abs(xy) < scene.specimen.size[:2] / 2 - _MOUTH_MARGIN, axis=1)
        steel = np.flatnonzero(on_block & ~_in_mouth(scene, points))

        self._top = skin.at(skin.mesh(*points[steel].T.copy(), ngsolve.BND))
        # Each pixel's sum over its steel, per area of the whole pixel.
        self._pixel_sum = scipy.sparse.csr_array(
            (np.full(len(steel), divisions**-2.0), (steel // divisions**2, np.arange(len(steel)))),
            shape=(pixels, len(steel)),
        )
        self._steel_fraction = self._pixel_sum.sum(axis=1)
        # A pixel that lies wholly in a crack's mouth shows the nearest steel.
        in_mouth = (self._steel_fraction == 0) & on_block.reshape(pixels, -1).any(axis=1)
        nearest = scipy.ndimage.distance_transform_edt(
            (self._steel_fraction == 0).reshape(rows.shape[:2]),
            return_distances=False,
            return_indices=True,
        )
        shown = np.ravel_multi_index(tuple(nearest), rows.shape[:2]).ravel()
        self._shown = np.where(in_mouth, shown, np.arange(pixels))

        self._walls = None
        if scene.cracks:
            places, self._wall_areas = _subdivided(skin.mesh, CRACK_FACES)
            self._walls = skin.at(places)

    def rise(self, currents: EddyCurrents, heating: Heating) -> NDArray[np.float32]:
        """Shape (frames, rows, columns): each pixel's mean over its steel."""
        scene = self._scene
        times = scene.frame_times - scene.camera.before_s
        deficit = source_depth_deficit(
            scene.specimen.material, times, skin_depth=currents.skin_depth, pulse=heating.pulse
        )
        shapes = np.vstack([heating.modes_at(self._top.places), currents.loss(self._top)])
        means = (self._pixel_sum @ shapes.T).T / np.maximum(self._steel_fraction, 1e-9)
        courses = np.column_stack([heating.amplitudes(times), -deficit])
        rise = courses.astype(np.float32) @ means[:, self._shown].astype(np.float32)
        return rise.reshape(len(times), *self._voxels.shape[1:])

    def typical_field(self, currents: EddyCurrents) -> float:
        """The median over the view of the peak field along the surface, in A/m."""
        return float(np.median(np.linalg.norm(currents.tangential_field(self._top), axis=1)))

    def source(self, currents: EddyCurrents) -> NDArray[np.float32]:
        """The mean W/m³ in each voxel. Each face's loss decays inward as exp(-2 s / delta)."""
        voxels, camera = self._voxels, self._scene.camera
        shares = -np.diff(np.exp(-2 * voxels.depths / currents.skin_depth))
        on_top = self._pixel_sum @ currents.loss(self._top) * camera.pixel_size**2
        power = np.outer(shares, on_top).reshape(voxels.shape)
        if self._walls is not None:
            share = currents.loss(self._walls) * self._wall_areas / _DEPTH_QUANTILES
            edges = [voxels.depths, *(np.arange(n + 1) - 0.5 for n in voxels.shape[1:])]
            for quantile in (np.arange(_DEPTH_QUANTILES) + 0.5) / _DEPTH_QUANTILES:
                inward = -currents.skin_depth / 2 * math.log(1 - quantile)
                points = self._walls.points + inward * self._walls.normals
                places = np.column_stack(
                    [np.maximum(-points[:, 2], 0), camera.pixel(points[:, :2])]
                )
                power += np.histogramdd(places, bins=edges, weights=share)[0]
        return np.asarray(power / voxels.volumes, dtype=np.float32)


def temperature_field(scene: Scene, heating: Heating) -> Field:
    """The steel's temperature at the mesh's vertices, as the pulse ends."""
    mesh = heating.space.mesh
    elements = mesh.ngmesh.Elements3D().NumPy()
    in_steel = elements["index"] == mesh.GetMaterials().index("steel") + 1
    used, tetrahedra = np.unique(elements["nodes"][in_steel, :4] - 1, return_inverse=True)
    tetrahedra = tetrahedra.reshape(-1, 4)[:, [0, 2, 1, 3]]  # Netgen's turn the other way
    # The first unknowns of a hierarchical basis are the values at the vertices.
    rise = np.array(heating.rise(heating.pulse).vec.FV().NumPy()[: len(used)])
    return Field(
        points=np.array(mesh.ngmesh.Coordinates()[used]),
        values={"temperature": rise + scene.specimen.ambient_c + ZERO_CELSIUS},
        units={"temperature": "K"},
        cells=Cells(
            np.insert(tetrahedra, 0, 4, axis=1).ravel(), np.full(len(tetrahedra), _VTK_TETRA)
        ),
    )


def _in_mouth(scene: Scene, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    inside = np.zeros(len(points), dtype=bool)
    for crack in scene.cracks:
        half = np.array([crack.section[-1, 0], crack.surface_length / 2]) + _MOUTH_MARGIN
        inside |= np.all(np.abs(crack.local(points)[:, :2]) < half, axis=1)
    return inside


def _subdivided(mesh: ngsolve.Mesh, faces: str) -> tuple[NDArray[np.void], NDArray[np.float64]]:
    """The centres and areas of the small equal triangles into which each face's are cut."""
    n = _WALL_DIVISIONS
    centres = [
        ((i + shift) / n, (j + shift) / n)
        for shift, limit in [(1 / 3, n), (2 / 3, n - 1)]
        for i in range(limit)
        for j in range(limit - i)
    ]
    region = mesh.Boundaries(faces)
    places = mesh.MapToAllElements(ngsolve.IntegrationRule(centres, [0.0] * n**2), region)
    areas = np.array(ngsolve.Integrate(1, mesh, definedon=region, element_wise=True))
    return places, areas[places["nr"]] / n**2
