"""The surface solver against the two that resolve the skin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core.cracks._families import FAMILIES, FamilyName
from eddyscope.simulation._limits import limits
from eddyscope.simulation.geometry._mesh import STRETCH, ElementSizes
from eddyscope.simulation.imaging._solution import Solution
from eddyscope.simulation.solvers._surface import SurfaceSolution
from eddyscope.simulation.solvers._volume import VolumeSolution, volume_sizes
from validation.check import Check, Row, panels, rms, worst
from validation.physics import uniform

_LIMITS = {1.0: 0.05, 16.0: 0.02, 100.0: 0.02}


def long_cracks(names: Sequence[FamilyName] = tuple(FAMILIES), each: int = 5) -> Check:
    rows, (figure, all_axes) = [], panels(len(names))
    for name, axes in zip(names, all_axes, strict=True):
        family, cases = FAMILIES[name], []
        # The first and the last member have the flattest and the steepest dip.
        for member in np.linspace(0, family.count - 1, each).round().astype(int):
            scene = uniform.long_scene(family.keys(*family.angles_of(member)), tuple(_LIMITS))
            mesh = uniform.cell(scene, ElementSizes(top=3, stretch=STRETCH))
            ours, theirs = (
                uniform.pixels(solution, scene, [0.6])[:, 0, 0]
                for solution in (
                    SurfaceSolution(mesh, scene, uniform.Uniform()),
                    uniform.section(scene),
                )
            )
            flagged = {f / 1e3 for notice in limits(scene, "surface") for f in notice.frequencies}
            for khz, a, b in zip(_LIMITS, ours, theirs, strict=True):
                seen = np.isfinite(a + b)
                cases.append(
                    (khz, khz in flagged, scene.cracks[0].dip_deg, worst(a[seen], b[seen]))
                )
        for number, (khz, limit) in enumerate(_LIMITS.items()):
            for flag in (False, True):
                if matching := [case[2:] for case in cases if case[:2] == (khz, flag)]:
                    dips, errors = np.transpose(matching)
                    rows.append(
                        Row(
                            f"{name}, {khz:g} kHz, {len(matching)} of {each} cracks",
                            errors.max(),
                            limit,
                            flag,
                        )
                    )
                    axes.semilogy(
                        dips,
                        100 * errors,
                        "x" if flag else "o",
                        color=f"C{number}",
                        label=None if flag else f"{khz:g} kHz",
                    )
        axes.set(title=name, xlabel="dip (°)", ylabel="worst pixel (%)", ylim=(0.01, 50))
    all_axes[0].legend()
    return Check(
        "Long cracks of each Aletheia family",
        "The surface solver against the section solver, in a uniform field: the worst pixel of "
        "2/3 mm at 0.6 s. Crosses are cases outside the surface solver's range, where it warns.",
        rows,
        figure,
    )


def branched_crack() -> Check:
    scene = uniform.finite_scene(FAMILIES["multi2"].keys(60, 22, 22), (1,))
    sizes = volume_sizes(scene)
    drive, finer = uniform.Uniform(), replace(sizes, near=0.6 * sizes.near, crack=0.6 * sizes.crack)
    solutions: list[Solution] = [
        SurfaceSolution(uniform.cell(scene, ElementSizes()), scene, drive),
        *(
            VolumeSolution(uniform.cell(scene, mesh_sizes), scene, drive)
            for mesh_sizes in (sizes, finer)
        ),
    ]
    ours, coarse, fine = (uniform.pixels(s, scene, [0.6])[0, 0] for s in solutions)
    figure, axes = panels(3)
    x, y = np.moveaxis(scene.camera.pixel_centres / MM, -1, 0)
    for panel, image, title in zip(
        axes[:2], (ours, fine), ("surface (K)", "volume (K)"), strict=True
    ):
        figure.colorbar(
            panel.pcolormesh(
                x, y, image, vmin=np.nanmin(fine), vmax=np.nanmax(fine), cmap="inferno"
            )
        )
        panel.set(title=title, xlabel="x (mm)", ylabel="y (mm)")
    figure.colorbar(
        axes[2].pcolormesh(x, y, 100 * (ours / fine - 1), vmin=-5, vmax=5, cmap="RdBu_r")
    )
    axes[2].set(title="difference (%)", xlabel="x (mm)")
    return Check(
        "A finite, branched crack",
        "The surface solver against the volume solver at 1 kHz and 0.6 s, for one half of a multi2 "
        "crack 10 mm long that dips 60°, in a uniform field.",
        [
            Row("worst pixel", worst(ours, fine), 0.05),
            Row("RMS", rms(ours, fine), 0.03),
            Row(
                "the volume solver's own worst pixel, on elements 1.7 times the size",
                worst(coarse, fine),
            ),
        ],
        figure,
    )
