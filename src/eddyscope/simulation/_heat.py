"""Heat conduction in the steel, exact in time on a small basis.

The rise T obeys (rho c dT/dt, v) + (k grad T, grad v) + <h T, v>_top = <p, v>. The loss p is
constant during the pulse, so cooling is the heating minus a delayed copy of itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ngsolve
import numpy as np
import scipy.linalg
import scipy.special
from ngsolve import dx, grad
from numpy.typing import NDArray

from eddyscope.core._rig import Material, Specimen
from eddyscope.simulation._skin import Skin

_KRYLOV_STEPS = 12
_SHIFT_IN_PULSES = 0.1  # the time scale on which the basis is most accurate


@dataclass(frozen=True)
class Heating:
    """The rise under one loss, as modes that each relax at their own rate."""

    space: ngsolve.FESpace
    modes: NDArray[np.float64]  # (modes, unknowns)
    rates: NDArray[np.float64]
    drives: NDArray[np.float64]
    pulse: float
    power: float

    def amplitudes(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Shape (times, modes), for seconds from the pulse's start."""

        def step(t: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.asarray(
                self.drives * t[:, None] * scipy.special.exprel(-np.outer(t, self.rates))
            )

        return _pulsed(step, times, self.pulse)

    def function(self, unknowns: NDArray[np.float64]) -> ngsolve.GridFunction:
        function = ngsolve.GridFunction(self.space)
        function.vec.FV().NumPy()[:] = unknowns
        return function

    def rise(self, time: float) -> ngsolve.GridFunction:
        return self.function(self.amplitudes(np.array([time]))[0] @ self.modes)

    def modes_at(self, places: NDArray[Any]) -> NDArray[np.float64]:
        """Shape (modes, places)."""
        return ngsolve.CF(tuple(self.function(m) for m in self.modes))(places).T


class Conduction:
    """The factored heat equation of one specimen, which serves any number of losses."""

    def __init__(self, skin: Skin, specimen: Specimen, *, pulse: float, order: int = 2):
        self._skin, self._pulse = skin, pulse
        self._space = ngsolve.Compress(ngsolve.H1(skin.mesh, order=order, definedon="steel"))
        rise, v = self._space.TnT()
        material = specimen.material
        storage = material.heat_capacity * rise * v * dx("steel")
        flow = material.thermal_conductivity_w_mk * grad(rise) * grad(v) * dx("steel")
        flow += specimen.convection_w_m2k * rise * v * ngsolve.ds("top")
        # The forms are kept, because NGSolve frees a matrix with its form.
        self._mass, self._stiffness, self._shifted = (
            ngsolve.BilinearForm(terms, symmetric=True).Assemble()
            for terms in (storage, flow, storage + _SHIFT_IN_PULSES * pulse * flow)
        )
        self._inverse = self._shifted.mat.Inverse(inverse="sparsecholesky")

    def heat(self, loss: NDArray[np.float64]) -> Heating:
        """The response to a loss in W/m², given at the skin's quadrature points."""
        form = ngsolve.LinearForm(self._space)
        form += self._skin.coefficient(loss) * self._space.TestFunction() * self._skin.ds
        form.Assemble()
        load = form.vec.FV().NumPy().copy()

        # With the constant in the basis, the small system conserves energy as the full one does.
        constant = ngsolve.GridFunction(self._space)
        constant.Set(1, definedon=self._skin.mesh.Materials("steel"))
        one = constant.vec.FV().NumPy().copy()
        basis = one[None] / math.sqrt(one @ self._apply(self._mass.mat, one))
        drive = load
        for _ in range(_KRYLOV_STEPS):
            vector = self._apply(self._inverse, drive)
            for _ in range(2):
                vector -= (basis @ self._apply(self._mass.mat, vector)) @ basis
            drive = self._apply(self._mass.mat, vector)
            norm = math.sqrt(vector @ drive)
            basis, drive = np.vstack([basis, vector / norm]), drive / norm

        stiffness = np.array([self._apply(self._stiffness.mat, b) for b in basis]) @ basis.T
        rates, rotation = scipy.linalg.eigh(stiffness)
        modes = rotation.T @ basis
        return Heating(self._space, modes, rates, modes @ load, self._pulse, float(one @ load))

    def _apply(
        self, matrix: ngsolve.BaseMatrix, values: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        given, result = self._mass.mat.CreateColVector(), self._mass.mat.CreateColVector()
        given.FV().NumPy()[:] = values
        result.data = matrix * given
        return np.array(result.FV().NumPy())


def source_depth_deficit(
    material: Material, times: NDArray[np.float64], *, skin_depth: float, pulse: float
) -> NDArray[np.float64]:
    """How much cooler the surface is, in K per W/m², as heat enters over the skin and not on it."""

    def step(t: NDArray[np.float64]) -> NDArray[np.float64]:
        settled = 1 - scipy.special.erfcx(2 * np.sqrt(material.diffusivity * t) / skin_depth)
        return skin_depth / (2 * material.thermal_conductivity_w_mk) * settled

    return _pulsed(step, times, pulse)


def _pulsed(
    step: Callable[[NDArray[np.float64]], NDArray[np.float64]],
    times: NDArray[np.float64],
    pulse: float,
) -> NDArray[np.float64]:
    return step(np.maximum(times, 0)) - step(np.maximum(times - pulse, 0))
