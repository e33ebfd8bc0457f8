"""TEAM Workshop problem 7: a plate with a hole, under a racetrack coil.

Measured by Fujiwara and Nakata, COMPEL 9(3), 1990. Here z = 0 is the plate's top, at their 19 mm.
"""

from collections.abc import Sequence
from pathlib import Path

import ngsolve
import numpy as np
from netgen import occ

from eddyscope.core import Material
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Array
from eddyscope.simulation.geometry._mesh import ElementSizes, mesh_solids
from eddyscope.simulation.solvers._volume import EddyCurrents
from validation.check import Check, Row, panels, table

_AMPERE_TURNS = 2742
_TOP_MM = 19
_PLATE = Material(conductivity_s_m=3.526e7, relative_permeability=1)


def _turns() -> list[Array]:
    """Filaments spread evenly over the winding, which is 25 mm thick and 100 mm high."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 7)) * np.pi / 2
    centres = np.array([194, 100]) + 50 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    arcs, turns = np.stack([np.cos(angles), np.sin(angles)], axis=-1), []
    for radius in 25 + 25 * (np.arange(3) + 0.5) / 3:
        ring = (centres[:, None] + radius * arcs).reshape(-1, 2)
        for height in 49 - _TOP_MM + 100 * (np.arange(10) + 0.5) / 10:
            turns.append(np.insert(np.vstack([ring, ring[0]]), 2, height, axis=1) * MM)
    return turns


def _field(mesh: ngsolve.Mesh, density: ngsolve.CoefficientFunction, point: Array) -> complex:
    """H along z, by Biot and Savart. The curl in the air's large elements would be noisier."""
    x, y, z = point[0] - ngsolve.x, point[1] - ngsolve.y, point[2] - ngsolve.z
    kernel = (density[0] * y - density[1] * x) / (4 * np.pi * (x * x + y * y + z * z) ** 1.5)
    return complex(ngsolve.Integrate(kernel, mesh, order=6, definedon=mesh.Materials("steel")))


def plate_with_a_hole(data: Path, hertz: Sequence[int] = (50, 200)) -> Check:
    plate = occ.Box((0, 0, -_TOP_MM), (294, 294, 0)) - occ.Box((18, 18, -50), (126, 126, 50))
    plate.faces.name, plate.faces.maxh = "side", 40
    box = occ.Box((-800, -800, -900), (1100, 1100, 900))
    box.faces.name = "far"
    lines = np.array([(x, y) for x in range(0, 295, 6) for y in (72, 144)], dtype=float)
    mesh = mesh_solids(plate, box, (), ElementSizes(layers=(4,)), refine=[(lines, 20)])
    coil = Filaments(_turns())
    currents = EddyCurrents(mesh, coil)

    given, rows, (figure, all_axes) = (
        table(data / "team7" / "team7_measured.csv"),
        [],
        panels(2 * len(hertz), columns=2),
    )
    panel = iter(all_axes)
    for frequency in hertz:
        eddy = -2j * np.pi * frequency * _PLATE.conductivity_s_m * currents.solve(_PLATE, frequency)
        for line in ("A1-B1", "A2-B2"):
            on_line, axes = given[given["line"] == line], next(panel)
            points = (
                np.column_stack([on_line["x_mm"], on_line["y_mm"], on_line["z_mm"] - _TOP_MM]) * MM
            )
            flux = MU_0 * (coil.field(points)[:, 2] + [_field(mesh, eddy, p) for p in points])
            flux *= _AMPERE_TURNS / len(coil.paths) * 1e3
            ours = np.array([flux.real, (1j * flux).real])
            measured = np.array([on_line[f"f{frequency}_wt{phase}"] for phase in (0, 90)]) / 10
            error = (
                np.sqrt(np.mean(np.sum((ours - measured) ** 2, axis=0))) / np.hypot(*measured).max()
            )
            rows.append(Row(f"{line}, {frequency} Hz", error, 0.05))
            for number, phase in enumerate((0, 90)):
                axes.plot(on_line["x_mm"], ours[number], color=f"C{number}", label=f"ωt = {phase}°")
                axes.plot(on_line["x_mm"], measured[number], ".", color=f"C{number}")
            axes.set(title=f"{line}, {frequency} Hz", xlabel="x (mm)", ylabel="Bz (mT)")
    all_axes[0].legend()
    return Check(
        "TEAM problem 7",
        "The volume solver (lines) against Bz as Fujiwara and Nakata measured it (dots): the RMS "
        "of the phasors' difference, over the peak.",
        rows,
        figure,
    )
