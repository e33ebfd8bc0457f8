"""The simulator against itself: refinement, and the power in what it exports."""

from collections.abc import Sequence

import numpy as np

from eddyscope.core import Crack, Excitation, Sampling, Scene, Specimen, Study
from eddyscope.core.cracks._families import FAMILIES
from eddyscope.simulation import simulate
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Discretisation
from eddyscope.simulation.geometry._mesh import ElementSizes, mesh_scene
from eddyscope.simulation.imaging._view import View
from eddyscope.simulation.solvers._surface import SurfaceSolution, solve_surface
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
    limits = [None, *np.minimum(errors[:-1, -1], 0.01).tolist()]
    rows = [
        Row(f"{n}, 0.6 s", e, limit)
        for n, e, limit in zip(steps, errors[:, -1], limits, strict=False)
    ]
    rows += [Row(f"standard, {t:g} s", e) for t, e in zip(_TIMES[:-1], errors[1], strict=False)]
    return Check(
        "Refinement",
        "The surface solver's pixels for a branched crack under the default rig, against the fine "
        "quality on elements 0.7 times the size. Each step's limit is the step before it, or 1%.",
        rows,
        figure,
    )


def catalogue_mesh() -> Check:
    study = Study.aletheia(families=["multi2"])
    scene = Scene(**dict(study.scene(0)) | {"excitation": Excitation(frequencies_khz=(25,))})
    grid = scene.sampling.point_sets(scene.specimen.size)["surface"]
    round_ = mesh_scene(scene, ElementSizes(crack=1, top=2.5, side=6))
    images = []
    for solution in (
        solve_surface(scene, Discretisation(whole_block=True)),
        SurfaceSolution(round_, scene, Filaments(scene.coil.paths)),
    ):
        top = solution.top(grid.points[:, :2].astype(float), _TIMES[1:])
        images.append(np.zeros((2, len(grid.points))))
        images[-1][:, top.found] = top.courses[0] @ top.shapes
    ours, finer = images
    figure, axes = panels(2)
    for panel, image, title in zip(
        axes, (ours[1], ours[1] - finer[1]), ("rise (K)", "difference (K)"), strict=True
    ):
        figure.colorbar(
            panel.imshow(image.reshape(90, 150), origin="lower", extent=(-50, 50, -35, 35))
        )
        panel.set(title=f"{title} at 0.6 s", xlabel="x (mm)", ylabel="y (mm)")
    return Check(
        "The stretched half mesh",
        "The whole top face of one of Aletheia's specimens at 25 kHz, against smaller, "
        "unstretched elements.",
        [
            Row("RMS, 0.6 s", rms(ours[1], finer[1]), 0.02),
            Row(
                "worst point over the peak, 0.6 s",
                np.abs(ours[1] - finer[1]).max() / finer[1].max(),
            ),
            Row("RMS, 0.1 s", rms(ours[0], finer[0])),
        ],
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
        axes.set(title=solver, xlabel="frequency (kHz)", ylabel="sum minus power (%)", ylim=(-2, 2))
    all_axes[0].legend()
    return Check(
        "The exported heat source",
        "Its sum with the points' weights against the absorbed power, at the worst frequency. The "
        "irregular points sample the average, so their sum is not exact.",
        rows,
        figure,
    )
