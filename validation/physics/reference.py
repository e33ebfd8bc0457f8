"""Tables computed by separate code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core import Camera, Excitation, Scene
from eddyscope.core._settings import MM
from eddyscope.core.bench._rig import ALETHEIA_KHZ
from eddyscope.simulation._limits import limits
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation.geometry._mesh import ElementSizes
from eddyscope.simulation.solvers._surface import SurfaceSolution, solve_surface
from validation.check import Check, Row, panels, rms, table, worst
from validation.physics import uniform

SECTIONS = {"open90": (90, 0), "open30": (30, 0), "open10": (10, 0), "buried45": (45, 0.5)}
# As in the tables, no heat crosses it.
_SLOT = {"slant_length_mm": 3.82, "conductance_w_m2k": 0}


def at_rows(scene: Scene, image: Array, rows: NDArray[Any]) -> Array:
    """An image's values at the pixels that rows of a table name."""
    x = rows["x_mm"] + scene.cracks[0].centre_mm[0]
    y = rows["y_mm"] if "y_mm" in (rows.dtype.names or ()) else 0 * x
    return image[*scene.camera.pixel(np.column_stack([x, y]) * MM).round().astype(int).T]


def rows_of(rows: NDArray[Any], case: str, frequency: float, time: float) -> NDArray[Any]:
    return rows[
        (rows["case"] == case) & (rows["frequency_hz"] == frequency) & (rows["time_s"] == time)
    ]


def long_slots(reference: Path, cases: Sequence[str] = tuple(SECTIONS)) -> Check:
    given, rows = table(reference / "section.csv"), []
    figure, all_axes = panels(len(cases), columns=2)
    for case, axes in zip(cases, all_axes, strict=True):
        dip, cover = SECTIONS[case]
        scene = uniform.long_scene(_SLOT | {"dip_deg": dip, "cover_mm": cover}, (1, 16, 100))
        rises = uniform.pixels(uniform.section(scene), scene, (0.1, 0.6))
        for rise, frequency in zip(rises, scene.excitation.frequencies, strict=True):
            errors = []
            for image, time in zip(rise, (0.1, 0.6), strict=True):
                expected = rows_of(given, case, frequency, time)
                errors.append(worst(ours := at_rows(scene, image, expected), expected["rise_k"]))
            rows.append(Row(f"{case}, {frequency / 1e3:g} kHz", max(errors), 0.01))
            [line] = axes.plot(expected["x_mm"], ours, label=f"{frequency / 1e3:g} kHz")
            axes.plot(expected["x_mm"], expected["rise_k"], ".", color=line.get_color())
        axes.set(title=case, xlabel="x (mm)", ylabel="rise at 0.6 s (K)")
    all_axes[0].legend()
    return Check(
        "Long slots",
        "The section solver (lines) against independent code (dots, from section.csv): the worst "
        "pixel at 0.1 and 0.6 s.",
        rows,
        figure,
    )


def sound_block(reference: Path) -> Check:
    given, rows = table(reference / "sound.csv"), []
    camera = Camera(rows=48, columns=48, centre_mm=(10, 10))  # with all four points in view
    scene = Scene(camera=camera, excitation=Excitation(frequencies_khz=ALETHEIA_KHZ))
    points = np.array([(0, 0), (0, 8), (20, 0), (0, 20)])
    top = solve_surface(scene, Discretisation()).top(points * MM, np.array([0.6]))
    rises = (top.courses @ top.shapes)[:, 0, np.argsort(top.found)]
    figure, [axes] = panels(1)
    for (x, y), ours in zip(points, rises.T, strict=True):
        expected = np.sort(
            given[(given["x_mm"] == x) & (given["y_mm"] == y) & (given["time_s"] == 0.6)],
            order="frequency_hz",
        )
        rows.append(Row(f"at ({x}, {y}) mm", worst(ours, expected["rise_k"]), 0.02))
        [line] = axes.plot(ALETHEIA_KHZ, ours, label=f"({x}, {y}) mm")
        axes.plot(ALETHEIA_KHZ, expected["rise_k"], ".", color=line.get_color())
    axes.set(xlabel="frequency (kHz)", ylabel="rise at 0.6 s (K)")
    axes.legend()
    return Check(
        "The sound block under the coil",
        "The surface solver (lines) against independent code (dots, from sound.csv): the worst of "
        "ten frequencies at 0.6 s, with the points in the camera's view.",
        rows,
        figure,
    )


def finite_slots(reference: Path, dips: Sequence[int] = (90, 30, 10)) -> Check:
    given, rows = table(reference / "finite.csv"), []
    figure, all_axes = panels(len(dips))
    for dip, axes in zip(dips, all_axes, strict=True):
        scene = uniform.finite_scene(_SLOT | {"dip_deg": dip}, (1, 16) if dip > 10 else (1,))
        solution = SurfaceSolution(uniform.cell(scene, ElementSizes()), scene, uniform.Uniform())
        flagged = {f for notice in limits(scene, "surface") for f in notice.frequencies}
        for [image], frequency in zip(
            uniform.pixels(solution, scene, [0.6]), scene.excitation.frequencies, strict=True
        ):
            expected = rows_of(given, f"finite{dip}", frequency, 0.6)
            ours = at_rows(scene, image, expected)
            rows.append(
                Row(
                    f"{dip}°, {frequency / 1e3:g} kHz",
                    rms(ours, expected["rise_k"]),
                    0.03,
                    frequency in flagged,
                )
            )
            axes.plot(expected["rise_k"], ours, ".", ms=3, label=f"{frequency / 1e3:g} kHz")
        axes.axline((6, 6), slope=1, color="k", lw=0.5)
        axes.set(title=f"dip {dip}°", xlabel="independent code (K)", ylabel="surface (K)")
        axes.legend()
    return Check(
        "Slots 10 mm long",
        "The surface solver against independent code that resolves the skin (finite.csv): RMS over "
        "the pixels at 0.6 s. Its slots have a level bottom, and ours are cut square.",
        rows,
        figure,
    )
