"""The simulator against itself: refinement, and the power in what it exports."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from eddyscope.core import Crack, Excitation, Sampling, Scene, Specimen, Study
from eddyscope.core._families import FAMILIES
from eddyscope.simulation import simulate
from eddyscope.simulation._solution import Discretisation
from eddyscope.simulation._surface import solve_surface
from eddyscope.simulation._view import View
from validation.check import Check, Row, panels, rms

_TIMES = np.array([0.02, 0.1, 0.6])


def refinement() -> Check:
    scene = Scene(cracks=(Crack(**FAMILIES["multi2"].keys(60, 22, 22), dip_direction_deg=15),))
    steps = {
        "draft": Discretisation("draft"),
        "standard": Discretisation(),
        "standard on elements 0.7 times the size": Discretisation(size_factor=0.7),
        "fine": Discretisation("fine"),
        "finest": Discretisation("fine", size_factor=0.7),
    }
    view = View(scene)
    *rises, finest = (
        view.rise(solve_surface(scene, step).top(view.xy, _TIMES))[0] for step in steps.values()
    )
    errors = np.array([[rms(a, b) for a, b in zip(rise, finest, strict=True)] for rise in rises])
    figure, [axes] = panels(1)
    axes.semilogy(list(steps)[:-1], 100 * errors, "o-", label=[f"{t:g} s" for t in _TIMES])
    axes.set(ylabel="RMS difference (%)")
    axes.legend()
    # Each step must come nearer than the one before it.
    limits = [None, *(before for before, _ in pairwise(errors[:, -1]))]
    rows = [
        Row(f"{n}, 0.6 s", e, limit)
        for n, e, limit in zip(steps, errors[:, -1], limits, strict=False)
    ]
    rows += [Row(f"standard, {t:g} s", e) for t, e in zip(_TIMES[:-1], errors[1], strict=False)]
    return Check(
        "Refinement",
        "The surface solver's pixels for a branched crack under the default rig, against the fine "
        "quality on elements 0.7 times the size. Each step's limit is the step before it.",
        rows,
        figure,
    )


def exported_power(solvers: Sequence[str] = ("surface", "section", "volume")) -> Check:
    aletheia = Study.aletheia(families=["double1"]).scene(0)
    scenes = {
        "surface": aletheia,
        "section": Scene(**dict(aletheia) | {"excitation": Excitation(frequencies_khz=(1, 100))}),
        "volume": Scene(
            specimen=Specimen.model_validate({"size_mm": (40, 30, 10), "material": "austenitic"}),
            cracks=(Crack(dip_deg=60),),
            sampling=Sampling(points=("regular", "irregular")),
        ),
    }
    rows, (figure, all_axes) = [], panels(len(solvers))
    for solver, axes in zip(solvers, all_axes, strict=True):
        scene = scenes[solver]
        responses = simulate(
            scene, solver=solver, quality="draft" if solver == "volume" else "standard"
        ).responses
        for name in ("regular", "irregular"):
            shares = np.array(
                [
                    r.fields[name].values["heat_source"]
                    @ np.asarray(r.fields[name].weights)
                    / r.absorbed_power
                    for r in responses
                ]
            )
            rows.append(Row(f"{solver}, {name} points", np.abs(shares - 1).max(), 0.01))
            axes.plot(scene.excitation.frequencies_khz, 100 * (shares - 1), "o-", label=name)
        axes.set(title=solver, xlabel="frequency (kHz)", ylabel="sum less power (%)", ylim=(-2, 2))
    all_axes[0].legend()
    return Check(
        "The exported heat source",
        "Its sum with the points' weights against the absorbed power, at the worst frequency. The "
        "irregular points sample the average, so their sum is not exact.",
        rows,
        figure,
    )
