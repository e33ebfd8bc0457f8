"""The magnetic field outside the steel, and the power that the steel absorbs from it.

Peak phasors, with time as exp(+j omega t). In the air H = H_s - grad(phi), and the steel is a
surface impedance. With beta = (1 - j) mu_r delta / 2 and n pointing into the steel,

    (grad phi, grad v) + beta <Z grad phi, grad v> = <H_s . n, v> + beta <Z H_s, grad v>.

Z scales the part of H along a crack's trace by tanh(gamma d), where gamma = (1 + j) / delta:
steel of half-thickness d carries opposite currents on its two faces, which cancel as it thins.
"""

from dataclasses import dataclass

import ngsolve
import numpy as np
from ngsolve import dx, grad
from numpy.typing import NDArray

from eddyscope.core._rig import Material
from eddyscope.simulation._skin import Skin, SkinPoints

_RIM_LOSS = 1.4  # extra loss on narrow faces, in skin depths per width; fitted to 2D solutions


@dataclass(frozen=True)
class EddyCurrents:
    potential: ngsolve.GridFunction
    material: Material
    skin_depth: float
    current: float

    def tangential_field(self, at: SkinPoints) -> NDArray[np.complex128]:
        field = self.current * (at.incident - grad(self.potential)(at.places))
        return field - at.normals * np.sum(field * at.normals, axis=1, keepdims=True)

    def loss(self, at: SkinPoints) -> NDArray[np.float64]:
        """Cycle-averaged power per area, in W/m², with the wedge and rim corrections."""
        field = self.tangential_field(at)
        wedge = ((1 + 1j) * _thinning(at, self.skin_depth)).real - 1
        squared = (
            np.sum(np.abs(field) ** 2, axis=1)
            + wedge * np.abs(np.sum(field * at.trace, axis=1)) ** 2
            + _RIM_LOSS * self.skin_depth * np.abs(np.sum(field * at.rim, axis=1)) ** 2
        )
        return squared / (2 * self.material.conductivity_s_m * self.skin_depth)


def solve_eddy_currents(
    skin: Skin, material: Material, *, frequency: float, current: float, order: int = 2
) -> EddyCurrents:
    skin_depth = material.skin_depth(frequency)
    beta = (1 - 1j) * material.relative_permeability * skin_depth / 2
    space = ngsolve.Compress(
        ngsolve.H1(skin.mesh, order=order, complex=True, definedon="air", dirichlet="far")
    )
    phi, v = space.TnT()
    phi_t, v_t = grad(phi).Trace(), grad(v).Trace()

    at = skin.quadrature
    excess = _thinning(at, skin_depth) - 1  # Z = 1 + excess * trace trace^T
    trace = skin.coefficient(at.trace)
    form = ngsolve.BilinearForm(space, symmetric=True)
    form += grad(phi) * grad(v) * dx("air")
    form += beta * phi_t * v_t * ngsolve.ds(definedon=skin.region)
    form += beta * skin.coefficient(excess) * (trace * phi_t) * (trace * v_t) * skin.ds

    along = np.sum(at.incident * at.trace, axis=1)
    load = ngsolve.LinearForm(space)
    load += skin.coefficient(np.sum(at.incident * at.normals, axis=1)) * v * skin.ds
    load += (
        beta * skin.coefficient(at.incident + (excess * along)[:, None] * at.trace) * v_t * skin.ds
    )

    form.Assemble()
    load.Assemble()
    potential = ngsolve.GridFunction(space)
    potential.vec.data = form.mat.Inverse(space.FreeDofs(), inverse="sparsecholesky") * load.vec
    return EddyCurrents(potential, material, skin_depth, current)


def _thinning(at: SkinPoints, skin_depth: float) -> NDArray[np.complex128]:
    return np.tanh((1 + 1j) * np.minimum(at.half_thickness / skin_depth, 20))
