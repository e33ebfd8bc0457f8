"""Steel that saturates: both thin-skin solvers against a table, and against each other."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from eddyscope.core import Excitation, Material, Scene
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import CARBON_STEEL
from eddyscope.simulation._quantities import Discretisation
from eddyscope.simulation.geometry._mesh import STRETCH, ElementSizes
from eddyscope.simulation.imaging._solution import Solution
from eddyscope.simulation.solvers._section import SectionSolution
from eddyscope.simulation.solvers._surface import SurfaceSolution
from validation.check import Check, Row, panels, rms, worst
from validation.physics import uniform

STEEL = Material(conductivity_s_m=5e6, bh_curve=CARBON_STEEL)
# An independent, time-stepped 1-D solution for that steel at 25 kHz: W/cm² at each peak kA/m.
LOSSES = {3: 1.47, 10: 12.1, 20: 36.5, 40: 108.0, 80: 317.0}

_SIZES = ElementSizes(top=3, stretch=STRETCH)


def slab(crack: dict[str, Any], field_ka_m: float, khz: float = 25) -> Scene:
    """The long scene, of saturating steel. Its current is the field."""
    scene = uniform.long_scene(crack, (khz,))
    return scene.model_copy(
        update={
            "specimen": scene.specimen.model_copy(update={"material": STEEL}),
            "excitation": Excitation(frequencies_khz=(khz,), currents_a=(1e3 * field_ka_m,)),
        }
    )


def section(scene: Scene, shares: tuple[float, float] = (1, 0)) -> SectionSolution:
    """With these shares of the squared field driving current across the cracks, and along them."""
    squared = np.multiply.outer(np.square(scene.excitation.currents), shares)
    return SectionSolution(
        scene, lambda xy: np.multiply.outer(squared, np.ones(len(xy))), Discretisation()
    )


def saturated_loss(fields: Sequence[int] = tuple(LOSSES)) -> Check:
    mesh = uniform.cell(slab({"contacts": [{}]}, 1), _SIZES)  # its walls touch everywhere
    losses: dict[str, list[float]] = {}
    for field in fields:
        scene = slab({}, field).model_copy(update={"cracks": ()})
        # A strip will do for the section, which is the same all across.
        strip = scene.specimen.model_copy(update={"size_mm": (2, 2, 4)})
        narrow = scene.model_copy(update={"specimen": strip})
        cases: list[tuple[str, Solution, Scene]] = [
            ("surface", SurfaceSolution(mesh, scene, uniform.Uniform()), scene),
            ("section, across", section(narrow, (1, 0)), narrow),
            ("section, along", section(narrow, (0, 1)), narrow),
        ]
        for name, solution, solved_scene in cases:
            area = solved_scene.specimen.size[:2].prod()
            losses.setdefault(name, []).append(solution.powers[0] / area / 1e4)
    table, (figure, axes) = np.array([LOSSES[field] for field in fields]), panels(2)
    axes[0].loglog(fields, table, "k-", label="1-D solution")
    for (name, loss), marker in zip(losses.items(), "ox+", strict=True):
        axes[0].loglog(fields, loss, marker, fillstyle="none", label=name)
        axes[1].semilogx(fields, 100 * (loss / table - 1), marker + "-", fillstyle="none")
    axes[0].set(xlabel="peak field (kA/m)", ylabel="loss (W/cm²)")
    axes[1].set(xlabel="peak field (kA/m)", ylabel="difference (%)", ylim=(-2, 2))
    for panel in axes:
        panel.set_xticks(fields, list(map(str, fields)))
        panel.set_xticks([], minor=True)
    axes[0].legend()
    return Check(
        "The loss in saturating steel",
        "Sound steel of TEAM problem 36, at 5 MS/m and 25 kHz in a uniform field, against an "
        "independent time-stepped 1-D solution. The section solver has one formulation for each "
        "direction of the current.",
        [
            Row(
                f"{name}, worst of {fields[0]} to {fields[-1]} kA/m",
                worst(np.array(loss), table),
                0.02,
            )
            for name, loss in losses.items()
        ],
        figure,
    )


def saturated_cracks(
    dips: Sequence[float] = (30, 90),
    fields: Sequence[float] = (5, 20, 80),
    frequencies_khz: Sequence[float] = (4, 25),
) -> Check:
    cases = list(product(frequencies_khz, dips))
    rows, (figure, all_axes) = [], panels(len(cases), columns=2)
    for (khz, dip), axes in zip(cases, all_axes, strict=True):
        crack = {"dip_deg": dip, "depth_mm": 2}
        mesh = uniform.cell(slab(crack, 1), _SIZES)
        for number, field in enumerate(fields):
            scene = slab(crack, field, khz)
            ours, theirs = (
                uniform.pixels(solution, scene, [0.6])[0, 0, 0]
                for solution in (SurfaceSolution(mesh, scene, uniform.Uniform()), section(scene))
            )
            seen, x = np.isfinite(ours + theirs), scene.camera.pixel_centres[0, :, 0] / MM
            case = f"{dip:g}°, {khz:g} kHz, {field:g} kA/m"
            rows.append(Row(f"{case}, RMS", rms(ours[seen], theirs[seen]), 0.05))
            axes.plot(x, theirs / theirs[-1], color=f"C{number}", label=f"{field:g} kA/m")
            axes.plot(x, ours / theirs[-1], ".", color=f"C{number}")
        axes.set(title=f"{dip:g}°, {khz:g} kHz", xlabel="x (mm)", ylabel="rise over sound steel's")
    all_axes[0].legend()
    return Check(
        "Long cracks in saturating steel",
        "The surface solver (dots) against the section solver (lines), which resolves the skin "
        "and its harmonics. The cracks are 2 mm deep, the field is uniform, and the pixels are of "
        "2/3 mm at 0.6 s.",
        rows,
        figure,
    )
