"""The `volume` solver: a vector potential on edge elements, with the skin resolved.

In the steel the unknown is the whole potential A, and outside it is what the steel adds to the
coil's own A_s. With a the lifting of A_s from the steel's boundary, and n pointing into the steel,

    (curl A / mu, curl v) + j omega (sigma A, v) = (curl a / mu_0, curl v)_outside + <n x H_s, v>.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import ngsolve
import numpy as np
from ngsolve import Cross, curl, dx

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, Floats
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.core.bench._material import Material
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.simulation._coil_field import Drive, Filaments
from eddyscope.simulation._factor import Factored
from eddyscope.simulation._quantities import Array, Discretisation, Packets, Top
from eddyscope.simulation.geometry._faces import Faces
from eddyscope.simulation.geometry._locate import among, locate
from eddyscope.simulation.geometry._mesh import SKIN, ElementSizes, mesh_scene, stretched
from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
from eddyscope.simulation.geometry._steel import real_values, steel_mesh
from eddyscope.simulation.imaging._parcels import parcels
from eddyscope.simulation.imaging._view import View, bounds, watts_per_voxel
from eddyscope.simulation.thermal._heat import Conduction

_OUTSIDE = "air|void"
_GAUGE = 1e-2 / MU_0  # a faint mass outside the steel, which makes the potential unique there
_LAYER_GROWTH = 2.5
_MOST_UNKNOWNS = 600_000


def _skin_layers(scene: Scene) -> tuple[float, ...]:
    """Thicknesses in millimetres, from within the thinnest skin to below the thickest."""
    depths = [scene.specimen.material.skin_depth(f) / MM for f in scene.excitation.frequencies]
    reach = math.sqrt(scene.specimen.material.diffusivity * scene.excitation.pulse_s) / MM
    layers = [min(0.8 * min(depths), reach / 2) * _LAYER_GROWTH**n for n in range(8)]
    enough, room = min(2.5 * max(depths), 2 * reach), min(scene.specimen.size_mm) / 4
    return tuple(
        layer
        for layer, below in zip(layers, accumulate(layers), strict=True)
        if below - layer < enough and below < room
    )


def volume_sizes(scene: Scene) -> ElementSizes:
    return ElementSizes(crack=1.2, near=3, top=8, layers=_skin_layers(scene), under_coil=1 / 14)


def solve_volume(scene: Scene, discretisation: Discretisation) -> "VolumeSolution":
    scene, sizes = with_cuttable_cracks(scene), volume_sizes(scene)
    if discretisation.whole_block:
        sizes = replace(sizes, top=6, side=12)
    mesh = mesh_scene(scene, stretched(sizes, scene).scaled(discretisation.factor))
    return VolumeSolution(mesh, scene, Filaments(scene.coil.paths), order=discretisation.order(2))


class EddyCurrents:
    """The matrix does not depend on the drive, so several drives share each factorisation."""

    def __init__(self, mesh: ngsolve.Mesh, *drives: Drive, order: int = 2):
        in_steel = [int(name == "steel") for name in mesh.GetMaterials()]
        self.space = ngsolve.HCurl(
            mesh, order=order, complex=True, dirichlet="cut", gradientdomains=in_steel
        )
        if self.space.ndof > _MOST_UNKNOWNS:
            raise InputError(
                f"The volume solver would have {self.space.ndof:,} unknowns here, and its limit is "
                f"{_MOST_UNKNOWNS:,}.\nUse the surface solver, the draft quality, fewer "
                "frequencies at once, or a smaller specimen and view."
            )
        faces = Faces(mesh, f"{SKIN}|buried")
        points, normals = faces.points(faces.quadrature), faces.normals[faces.quadrature.triangle]
        inward, (u, v) = faces.coefficient(normals), self.space.TnT()

        # The flux through the boundary drives the steel, so the lifting fits it along with A_s.
        h2 = faces.coefficient(faces.areas[faces.quadrature.triangle])
        fit = ngsolve.BilinearForm(self.space, symmetric=True, check_unused=False)
        fit += (u.Trace() * v.Trace() + h2 * curl(u).Trace() * curl(v).Trace()) * faces.ds
        on_faces = self.space.GetDofs(faces.region) & self.space.FreeDofs()
        inverse = fit.Assemble().mat.Inverse(on_faces, inverse="sparsecholesky")

        self.liftings, self._loads = [], []
        for drive in drives:
            field = faces.coefficient(drive.field(points))
            target = faces.coefficient(drive.potential(points)) * v.Trace()
            target += h2 * MU_0 * field * curl(v).Trace()
            given = ngsolve.LinearForm(target * faces.ds).Assemble()
            lifting = ngsolve.GridFunction(self.space)
            lifting.vec.data = inverse * given.vec

            load = ngsolve.LinearForm(self.space)
            load += (curl(lifting) * curl(v) / MU_0 + _GAUGE * lifting * v) * dx(_OUTSIDE)
            load += Cross(inward, field) * v.Trace() * faces.ds
            self.liftings.append(lifting)
            self._loads.append(load.Assemble().vec.FV().NumPy().copy())

    def solve(self, material: Material, frequency: float) -> ngsolve.GridFunction:
        """For one ampere in the only drive. In the steel it is the whole vector potential."""
        (unknown,) = self.solve_each(material, frequency)
        return unknown

    def solve_each(self, material: Material, frequency: float) -> Iterator[ngsolve.GridFunction]:
        """Outside the steel, the whole potential is this, less the drive's lifting, plus A_s."""
        u, v = self.space.TnT()
        eddy = 2j * math.pi * frequency * material.conductivity_s_m
        form = ngsolve.BilinearForm(self.space, symmetric=True, symmetric_storage=True)
        form += (curl(u) * curl(v) / material.permeability + eddy * u * v) * dx("steel")
        form += (curl(u) * curl(v) / MU_0 + _GAUGE * u * v) * dx(_OUTSIDE)
        factored = Factored(form)
        for load in self._loads:
            unknown = ngsolve.GridFunction(self.space)
            unknown.vec.FV().NumPy()[:] = factored(load)
            yield unknown


class VolumeSolution:
    def __init__(self, mesh: ngsolve.Mesh, scene: Scene, drive: Drive, *, order: int = 2):
        self._mesh, self._faces = mesh, Faces(mesh, "top")
        material, excitation = scene.specimen.material, scene.excitation
        currents = EddyCurrents(mesh, drive, order=order)
        self._sources, self._fields = [], []
        for frequency, current in zip(excitation.frequencies, excitation.currents, strict=True):
            a = currents.solve(material, frequency)
            size = material.conductivity_s_m * (2 * math.pi * frequency * current) ** 2 / 2
            self._sources.append(size * ngsolve.Norm(a) ** 2)
            self._fields.append(current * ngsolve.Norm(curl(a)[:2]) / material.permeability)
        times = scene.sampling.times(excitation.pulse_s)
        conduction = Conduction(mesh, scene, order=order, times=times)
        self.heating = conduction.heat(conduction.loads(self._sources))

    @property
    def powers(self) -> Array:
        return self.heating.powers

    def top(self, xy: Array, times: Array) -> Top:
        found, spots = self._faces.on_top(xy)
        return Top(found, *self.heating.at(self._faces.places(spots), times))

    def surface_field(self, xy: Array) -> Array:
        _, places = locate(self._mesh, np.pad(xy, [(0, 0), (0, 1)]))
        return real_values(ngsolve.CF(tuple(self._fields)), places)

    def inside(self, points: Array, times: Array) -> Iterator[tuple[Floats, Floats]]:
        found, places = locate(self._mesh, points)
        courses, shapes = self.heating.at(places, times)
        for course, source in zip(courses, self._sources, strict=True):
            yield among(len(points), found, course @ shapes, real_values(source, places)[0])

    def on_mesh(self, times: Array) -> tuple[Field, Iterator[Floats]]:
        steel = steel_mesh(self._mesh)
        shapes = self.heating.modes[:, : len(steel.points)]
        return steel, (course @ shapes for course in self.heating.amplitudes(times))

    def packets(self, spacing: float) -> Iterator[Packets]:
        return parcels(self._mesh, self._sources, spacing)

    def voxel_power(self, voxels: Voxels, view: View) -> Iterator[Array]:
        for packets in parcels(self._mesh, self._sources, 2 * view.spacing, bounds(voxels)):
            yield watts_per_voxel(packets, voxels)
