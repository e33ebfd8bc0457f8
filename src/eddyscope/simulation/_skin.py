"""Points on the steel's boundary, with what the surface impedance needs to know at each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ngsolve
import numpy as np
from ngsolve.comp import IntegrationRuleSpaceSurface
from numpy.typing import NDArray

from eddyscope.core._scene import Crack
from eddyscope.core._settings import MM
from eddyscope.simulation._mesh import SKIN
from eddyscope.simulation._wedge import half_thickness

IncidentField = Callable[[NDArray[np.float64]], NDArray[np.float64]]

# Rules exact to twice this degree, since tanh(gamma d) varies within an element beside a crack.
_QUADRATURE_ORDER = 5


@dataclass(frozen=True)
class SkinPoints:
    places: NDArray[Any]  # NGSolve's mesh points
    points: NDArray[np.float64]
    normals: NDArray[np.float64]  # into the steel
    incident: NDArray[np.float64]  # the coil's field at 1 A
    half_thickness: NDArray[np.float64]
    trace: NDArray[np.float64]  # along the crack that makes the steel thinnest
    rim: NDArray[np.float64]  # (n x crack normal) / sqrt(width) on narrow faces, else zero


class Skin:
    """The steel that touches air, and a quadrature on it for values that NumPy computes."""

    def __init__(self, mesh: ngsolve.Mesh, cracks: Sequence[Crack], incident: IncidentField):
        self.mesh, self._cracks, self._incident = mesh, cracks, incident
        self.region = region = mesh.Boundaries(SKIN)
        self._space = IntegrationRuleSpaceSurface(mesh, order=_QUADRATURE_ORDER, definedon=region)
        rules = self._space.GetIntegrationRules()
        self.ds = ngsolve.ds(definedon=region, intrules=rules)
        self.quadrature = self.at(mesh.MapToAllElements(rules, region))

    def at(self, places: NDArray[Any]) -> SkinPoints:
        mesh = self.mesh
        steel = mesh.GetMaterials().index("steel") + 1
        faces = mesh.ngmesh.FaceDescriptors()
        face = mesh.ngmesh.Elements2D().NumPy()["index"][places["nr"]] - 1
        inward = np.array([-1.0 if f.domin == steel else 1.0 for f in faces])[face]
        on_rim = np.array([f.bcname == "rim" for f in faces])[face]
        points = ngsolve.CF((ngsolve.x, ngsolve.y, ngsolve.z))(places)
        normals = ngsolve.specialcf.normal(3)(places) * inward[:, None]

        thinnest = np.ones(len(points))
        trace, rim = np.zeros_like(points), np.zeros_like(points)
        for crack in self._cracks:
            thickness = half_thickness(crack, points, normals)
            thinner = thickness < thinnest
            thinnest[thinner], trace[thinner] = thickness[thinner], crack.axes[1]
            own = on_rim & _within(crack, points)
            rim[own] = np.cross(normals[own], crack.normal) / math.sqrt(crack.width_mm * MM)
        return SkinPoints(places, points, normals, self._incident(points), thinnest, trace, rim)

    def coefficient(self, values: NDArray[Any]) -> ngsolve.CoefficientFunction:
        """Values at the quadrature points, real or complex, scalar or vector, for use with `ds`."""
        if values.ndim == 2:
            return ngsolve.CF(tuple(self.coefficient(column) for column in values.T))
        if np.iscomplexobj(values):
            return self.coefficient(values.real) + 1j * self.coefficient(values.imag)
        function = ngsolve.GridFunction(self._space)
        function.vec.FV().NumPy()[:] = values
        return function


def _within(crack: Crack, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    margin = 0.01 * MM
    down = np.cross(crack.axes[1], crack.normal)
    frame = np.array([crack.axes[1], crack.normal, down]).T
    own, others = crack.corners.reshape(-1, 3) @ frame, points @ frame
    inside = (others > own.min(axis=0) - margin) & (others < own.max(axis=0) + margin)
    return inside.all(axis=1)
