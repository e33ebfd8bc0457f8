"""Heat and current that cross a crack: tight openings, and contacts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eddyscope.core import Material, Scene, Specimen
from eddyscope.core._settings import MM
from eddyscope.core.cracks._limb import AIR_W_MK
from eddyscope.simulation._quantities import Array
from eddyscope.simulation.geometry._mesh import ElementSizes
from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
from eddyscope.simulation.solvers._surface import SurfaceSolution
from eddyscope.simulation.solvers._volume import VolumeSolution, volume_sizes
from validation.check import Check, Row, panels, rms, worst
from validation.physics import uniform

_TIMES = np.array([0.1, 0.2, 0.4, 0.6])
_COVER_MM = 1.0
_TALBOT_TERMS = 24


def over_a_resistance(times: Array, depth: float, resistance: float) -> Array:
    """The rise of a layer over a half-space of its own steel, for 1 W/m², by Talbot's inversion.

    Its transform is (1 + r e) / (1 - r e) / (s k m), with m² = s / alpha, e = exp(-2 m depth) and
    the reflection r = R k m / (2 + R k m).
    """
    steel, angles = Material(), (np.arange(_TALBOT_TERMS) + 0.5) * np.pi / _TALBOT_TERMS
    cotangents, radius = 1 / np.tan(angles), 0.4 * _TALBOT_TERMS / times[:, None]
    s = radius * angles * (cotangents + 1j)
    m = np.sqrt(s / steel.diffusivity)
    stiffness = steel.thermal_conductivity_w_mk * m
    echo = resistance * stiffness / (2 + resistance * stiffness) * np.exp(-2 * m * depth)
    slope = 1 + 1j * (angles + (angles * cotangents - 1) * cotangents)
    terms = radius * np.exp(s * times[:, None]) * slope * (1 + echo) / (1 - echo) / (s * stiffness)
    return terms.real.mean(axis=1)


def _rise(scene: Scene, times: Sequence[float], sizes: ElementSizes | None = None) -> Array:
    scene = with_cuttable_cracks(scene)
    mesh = uniform.cell(scene, sizes or ElementSizes())
    return uniform.pixels(SurfaceSolution(mesh, scene, uniform.Uniform()), scene, times)[0]


def contact_resistance(openings_um: Sequence[float] = (0.5, 1.5, 5, 20)) -> Check:
    rows, (figure, [axes]) = [], panels(1)
    slab, smooth = uniform.long_scene({}, (2000,)), np.linspace(0.01, 0.6, 60)
    for number, opening in enumerate(openings_um):
        level = {
            "centre_mm": (-20, 0),
            "surface_length_mm": "full",
            "slant_length_mm": 40,
            "dip_deg": 0,
            "cover_mm": _COVER_MM,
            "width_mm": opening / 1e3,
        }
        larger = Specimen(convection_w_m2k=0)  # the crack runs past the slab's sides
        scene = with_cuttable_cracks(Scene(**dict(slab) | {"specimen": larger, "cracks": [level]}))
        ours = _rise(scene, _TIMES.tolist(), ElementSizes(crack=1.2, top=1.2)).mean(axis=(1, 2))
        exact, curve = (
            uniform.SOUND_LOSS * over_a_resistance(t, _COVER_MM * MM, opening * 1e-6 / AIR_W_MK)
            for t in (_TIMES, smooth)
        )
        rows.append(Row(f"{opening:g} µm of air, worst time", worst(ours, exact), 0.01))
        axes.plot(smooth, curve, color=f"C{number}", label=f"{opening:g} µm")
        axes.plot(_TIMES, ours, "o", color=f"C{number}")
    axes.plot(smooth, uniform.SOUND_LOSS * over_a_resistance(smooth, 1, 0), "k:", label="sound")
    axes.set(xlabel="time (s)", ylabel="rise (K)")
    axes.legend()
    return Check(
        "A layer over a gap",
        "The surface solver (dots) for a level crack under 1 mm of steel, against the analytic "
        "solution for a layer on a half-space (lines). The skin depth is 7 µm.",
        rows,
        figure,
    )


def limits_of_a_crack() -> Check:
    """Each case is a pair that must agree."""
    crack: dict[str, Any] = {"depth_mm": 2, "dip_deg": 45, "width_mm": 0.1}
    bridge = {"down_mm": (1, 1.6)}
    pairs: dict[str, tuple[Any, Any, float]] = {
        "an opening of 0.1 mm, against an insulated slot": ({}, {"conductance_w_m2k": 0}, 0.01),
        "faces that touch everywhere, against sound steel": ({"contacts": [{}]}, None, 0.01),
        "a contact that stops 0.1 mm short of each end, against one of the whole length": (
            {"contacts": [bridge | {"along_mm": (-4.9, 4.9)}]},
            {"contacts": [bridge]},
            0.03,
        ),
    }
    rows, (figure, all_axes) = [], panels(len(pairs))
    for (case, (first, second, limit)), axes in zip(pairs.items(), all_axes, strict=True):
        scene = uniform.finite_scene(crack | first, (25,))
        ours = _rise(scene, [0.6])[0]
        if second is None:
            flat = uniform.SOUND_LOSS * over_a_resistance(np.array([0.6]), 1, 0)
            skin = Material().skin_depth(25e3) / (2 * Material().thermal_conductivity_w_mk)
            theirs = np.full_like(ours, flat.item() - uniform.SOUND_LOSS * skin)
        else:
            theirs = _rise(uniform.finite_scene(crack | second, (25,)), [0.6])[0]
        rows += [
            Row(f"{case}: RMS", rms(ours, theirs), limit),
            Row("… worst pixel", worst(ours, theirs)),
        ]
        x = scene.camera.pixel_centres[-1, :, 0] / MM
        axes.plot(x, theirs[-1], "k")
        axes.plot(x, ours[-1], "o")
        axes.set(title=case.split(",")[0][:34], xlabel="x (mm)", ylabel="rise (K)")
        axes.set_ylim(0, 14)
    return Check(
        "The limits of an opening and of a contact",
        "A crack 10 mm long and 2 mm deep that dips 45°, in a uniform field at 25 kHz and 0.6 s. "
        "The plots cross its middle: the first case as dots, and the second as a line.",
        rows,
        figure,
    )


def crack_with_contacts() -> Check:
    contacts = [
        {"along_mm": (-1, 1), "down_mm": (0, 0.8)},
        {"along_mm": (2.5, 3.7), "down_mm": (1, 1.8)},
    ]
    crack = {"depth_mm": 2.5, "dip_deg": 70, "width_mm": 0.2}
    scene = uniform.finite_scene(crack | {"contacts": contacts}, (4,))
    sizes = replace(volume_sizes(scene), crack=0.8, near=2)
    volume = VolumeSolution(uniform.cell(scene, sizes), scene, uniform.Uniform())
    ours, theirs = _rise(scene, [0.6])[0], uniform.pixels(volume, scene, [0.6])[0, 0]
    apart = _rise(uniform.finite_scene(crack, (4,)), [0.6])[0]
    figure, all_axes = panels(3)
    x, y = np.moveaxis(scene.camera.pixel_centres / MM, -1, 0)
    images = {"surface (K)": ours, "volume (K)": theirs, "surface, without contacts (K)": apart}
    for axes, (title, image) in zip(all_axes, images.items(), strict=True):
        shown = axes.pcolormesh(x, y, image, vmin=apart.min(), vmax=apart.max(), cmap="inferno")
        figure.colorbar(shown)
        axes.set(title=title, xlabel="x (mm)", ylabel="y (mm)")
    return Check(
        "A crack with contacts",
        "The surface solver against the volume solver at 4 kHz and 0.6 s, for one half of a crack "
        "whose faces touch at the middle of its mouth and in a patch lower down.",
        [
            Row("RMS", rms(ours, theirs), 0.03),
            Row("worst pixel", worst(ours, theirs)),
            Row("RMS of what the contacts change", rms(apart, theirs)),
        ],
        figure,
    )
