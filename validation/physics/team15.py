"""TEAM Workshop problem 15: the change that a slot in a thick plate makes to a coil's impedance.

The coil moves along the slot, which lies in the plane y = 0. No flux crosses that plane, so only
y > 0 is meshed. With A_0 the potential in the sound plate and A that with the slot, both for one
ampere, reciprocity gives the change without the difference of two large numbers:

    delta Z = -omega² sigma (A_0, A)_slot.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import ngsolve
import numpy as np
from netgen import occ
from netgen.meshing import MeshingParameters
from numpy.typing import NDArray
from scipy.interpolate import RectBivariateSpline
from scipy.special import hyp2f1

from eddyscope.core import Material
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.simulation._quantities import Array
from eddyscope.simulation.geometry._faces import COORDINATES
from eddyscope.simulation.geometry._mesh import ONE_THREAD
from eddyscope.simulation.solvers._volume import EddyCurrents
from validation.check import Check, Row, panels, table

_PLATE = Material(conductivity_s_m=3.06e7, relative_permeability=1)
_THICKNESS_MM = 12.22
_LENGTH_MM, _WIDTH_MM, _DEPTH_MM = 12.6, 0.28, 5.0
_UNDER_COIL = 5  # times the size of the elements on the slot


@dataclass(frozen=True)
class _Probe:
    """A coil whose axis is upright. Lengths are in millimetres."""

    frequency: float
    radii: tuple[float, float]
    length: float
    turns: int
    lift_off: float

    @cached_property
    def swirl(self) -> RectBivariateSpline:
        """A / r within the plate, over r and z in metres.

        Each turn is a circle, whose elliptic integrals are written in a form that holds at r = 0.
        """
        r, z = np.sinh(np.linspace(0, 4, 120)) * 6 * MM, np.linspace(-_THICKNESS_MM, 0, 25) * MM
        nodes, weights = np.polynomial.legendre.leggauss(12)
        radii = np.interp(nodes, (-1, 1), self.radii)[:, None] * MM
        heights = (self.lift_off + self.length * (nodes + 1) / 2) * MM
        out, up = r[:, None, None, None], z[:, None, None]
        far = (radii + out) ** 2 + (heights - up) ** 2
        circles = MU_0 * radii**2 / (4 * far**1.5) * hyp2f1(1.5, 1.5, 3, 4 * radii * out / far)
        return RectBivariateSpline(r, z, self.turns * circles @ weights @ weights / 4)


_PROBES = {
    1: _Probe(frequency=900, radii=(6.15, 12.4), length=6.15, turns=3790, lift_off=0.88),
    2: _Probe(frequency=7000, radii=(9.34, 18.4), length=9.0, turns=408, lift_off=2.03),
}


@dataclass(frozen=True)
class _Placed:
    """A probe with its axis at x, in metres, as a drive."""

    probe: _Probe
    x: float

    def potential(self, points: Array) -> Array:
        x, y, z = (points - (self.x, 0, 0)).T
        return (self.probe.swirl.ev(np.hypot(x, y), z) * np.array([-y, x, 0 * z])).T

    def field(self, points: Array) -> Array:
        x, y, z = (points - (self.x, 0, 0)).T
        r, swirl = np.hypot(x, y), self.probe.swirl.ev
        outward, upward = -swirl(r, z, dy=1), 2 * swirl(r, z) + r * swirl(r, z, dx=1)
        return np.column_stack([outward * x, outward * y, upward]) / MU_0


def _meshes(size_mm: float) -> tuple[ngsolve.Mesh, ngsolve.Mesh]:
    """The sound plate and the slotted one. They differ in their names, and not in an element."""
    plate = occ.Box((-70, 0, -_THICKNESS_MM), (90, 70, 0))
    slot = occ.Box((-_LENGTH_MM / 2, 0, -_DEPTH_MM), (_LENGTH_MM / 2, _WIDTH_MM / 2, 0))
    box = occ.Box((-300, 0, -300), (300, 300, 300))
    for solid, name in ((plate, "side"), (slot, "wall"), (box, "far")):
        solid.faces.name = name
        solid.faces.Min(occ.Y).name = "cut"
    slot.faces.maxh = size_mm
    parts = {"slot": slot, "steel": plate - slot, "air": box - plate}
    for name, solid in parts.items():
        solid.solids.name = name
    shape = occ.Glue(list(parts.values()))
    for face in shape.faces:
        if abs(face.center.z) < 1e-9 and face.center.y > 1e-9 and face.name != "far":
            face.name = "mouth" if face.center.y < _WIDTH_MM else "top"
    parameters = MeshingParameters(grading=0.6, closeedgefac=0, **ONE_THREAD)
    for x, y in product(np.arange(-20, 40, 2 * size_mm), np.arange(0, 20, 2 * size_mm)):
        parameters.RestrictH(x=x, y=y, z=0, h=_UNDER_COIL * size_mm)
    mesh = occ.OCCGeometry(shape).GenerateMesh(mp=parameters)
    mesh.Coordinates()[:] *= MM

    def renamed(**names: str) -> ngsolve.Mesh:
        copy = mesh.Copy()
        for number, name in enumerate(mesh.GetRegionNames(dim=3), start=1):
            copy.SetMaterial(number, names.get(name, name))
        for number, name in enumerate(mesh.GetRegionNames(dim=2)):
            copy.SetBCName(number, names.get(name, name))
            copy.FaceDescriptor(number + 1).bcname = names.get(name, name)
        return ngsolve.Mesh(copy)

    return renamed(slot="steel", mouth="top"), renamed(slot="air", wall="crack")


def _in_slot(mesh: ngsolve.Mesh) -> tuple[NDArray[np.void], Array]:
    """The places and weights of a quadrature over the slot, which is the first region."""
    rule, first = ngsolve.IntegrationRule(ngsolve.TET, 4), ngsolve.BitArray(3)
    first[:], first[0] = False, True
    places = mesh.MapToAllElements(rule, ngsolve.Region(mesh, ngsolve.VOL, first))
    sizes = np.abs(ngsolve.Det(ngsolve.specialcf.JacobianMatrix(3))(places))
    return places, (sizes.reshape(-1, len(rule)) * rule.weights).ravel()


def _changes(
    sound: ngsolve.Mesh, slotted: ngsolve.Mesh, probe: _Probe, positions: Array
) -> NDArray[np.complex128]:
    """Of the impedance, in ohms."""
    drives = [_Placed(probe, x) for x in positions]
    places, weights = _in_slot(sound)
    before = [a(places) for a in EddyCurrents(sound, *drives).solve_each(_PLATE, probe.frequency)]

    places, currents = _in_slot(slotted)[0], EddyCurrents(slotted, *drives)
    after = [
        (a - lifting)(places) + drive.potential(COORDINATES(places))
        for a, lifting, drive in zip(
            currents.solve_each(_PLATE, probe.frequency), currents.liftings, drives, strict=True
        )
    ]
    both_halves = 2 * np.einsum("npk,npk,p->n", before, after, weights)
    return -((2 * np.pi * probe.frequency) ** 2) * _PLATE.conductivity_s_m * both_halves


def slot_in_a_plate(
    data: Path, problems: Sequence[int] = (1, 2), *, size_mm: float = 0.7, every: int = 1
) -> Check:
    """`size_mm` is that of the elements on the slot, and `every` thins the coil's positions."""
    given, meshes, rows = table(data / "team15" / "measured.csv"), _meshes(size_mm), []
    figure, all_axes = panels(2 * len(problems), columns=2)
    panel = iter(all_axes)
    for problem in problems:
        probe, scan = _PROBES[problem], given[given["problem"] == problem][::every]
        change = _changes(*meshes, probe, scan["x_mm"] * MM)
        case = f"Problem {problem}, {probe.frequency / 1e3:g} kHz"
        for name, unit, ours, measured, limit in [
            ("ΔL", "µH", 1e6 * change.imag / (2 * np.pi * probe.frequency), scan["dL_uH"], 0.05),
            ("ΔR", "Ω", change.real, scan["dR_ohm"], 0.1 if problem == 1 else None),
        ]:
            error = np.sqrt(np.mean((ours - measured) ** 2)) / np.abs(measured).max()
            rows.append(Row(f"{case}, {name}", error, limit))
            axes = next(panel)
            axes.plot(scan["x_mm"], ours, "C0-", scan["x_mm"], measured, "C0.")
            axes.set(title=case, xlabel="x (mm)", ylabel=f"{name} ({unit})")
    return Check(
        "TEAM problem 15",
        "The volume solver (lines) against the measured change in a coil's inductance and "
        "resistance (dots), as it moves along a slot in aluminium: the RMS difference, over the "
        "peak. ΔR I²/2 is the change in absorbed power. That of problem 2 has no limit, since its "
        "stated error, 0.1 Ω, is half of its peak.",
        rows,
        figure,
    )
