"""A circular loop over a half-space, after Dodd and Deeds (J. Appl. Phys. 39, 2829, 1968)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import j1

from eddyscope.core import Camera, Coil, Excitation, Material, Scene, Specimen
from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import MU_0
from eddyscope.core.bench._material import MATERIALS
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation.solvers._surface import solve_surface
from eddyscope.simulation.solvers._volume import solve_volume
from validation.check import Check, Row, panels

_RADIUS, _HEIGHT, _CURRENT = 15 * MM, 8 * MM, 1000.0


def exact(material: Material, frequency: float, radii: Array) -> tuple[float, Array]:
    """The absorbed power, and the power per area that crosses the surface at each radius."""
    omega, mu_r = 2 * math.pi * frequency, material.relative_permeability
    alpha = (np.arange(20_000) + 0.5) * (step := 20 / _HEIGHT / 20_000)
    inner = np.sqrt(alpha**2 + 1j * omega * material.permeability * material.conductivity_s_m)
    # In the steel, A is the integral over alpha of this, times J1(alpha r) exp(inner z).
    spectrum = MU_0 * _CURRENT * _RADIUS * j1(alpha * _RADIUS) * np.exp(-alpha * _HEIGHT)
    spectrum = spectrum * alpha * mu_r / (alpha * mu_r + inner)
    squared = np.sum(np.abs(spectrum) ** 2 / alpha / (2 * inner.real)) * step
    rings = j1(np.outer(radii, alpha)) * step
    flow = 1j * omega * (rings @ spectrum) * np.conj(rings @ (spectrum * inner))
    return math.pi * material.conductivity_s_m * omega**2 * squared, flow.real / (
        2 * material.permeability
    )


def _scene(
    material: Material, size_mm: tuple[float, float, float], *frequencies_khz: float
) -> Scene:
    return Scene(
        specimen=Specimen(size_mm=size_mm, material=material),
        coil=Coil(shape="circle", radius_mm=_RADIUS / MM),
        excitation=Excitation(
            frequencies_khz=frequencies_khz, currents_a=(_CURRENT,) * len(frequencies_khz)
        ),
        camera=Camera(rows=4, columns=70, centre_mm=(17.5, 0)),
    )


def loop_over_steel(
    quality: str = "fine", frequencies_khz: Sequence[float] = (1, 25, 100)
) -> Check:
    scene, radii = _scene(Material(), (300, 300, 60), *frequencies_khz), np.linspace(0, 35, 71) * MM
    solution = solve_surface(scene, Discretisation(quality))
    found, losses = solution.top_loss(np.outer(radii, [1, 0]))
    rows, (figure, axes) = [], panels(len(frequencies_khz))
    for n, khz in enumerate(scene.excitation.frequencies_khz):
        power, profile = exact(Material(), 1e3 * khz, radii)
        ours = losses[n, np.argsort(found)]
        rows += [
            Row(f"{khz:g} kHz, power", abs(solution.powers[n] / power - 1), 0.01),
            Row(f"{khz:g} kHz, loss profile", np.abs(ours - profile).max() / profile.max(), 0.02),
        ]
        axes[n].plot(radii / MM, profile / 1e3, "k", label="Dodd and Deeds")
        axes[n].plot(radii[::2] / MM, ours[::2] / 1e3, ".", label="surface")
        axes[n].set(title=f"{khz:g} kHz", xlabel="radius (mm)", ylabel="loss (kW/m²)")
    axes[0].legend()
    return Check(
        "A loop over steel",
        f"The surface solver at the {quality} quality, for a loop of radius 15 mm and height 8 mm, "
        "against Dodd and Deeds' integrals. A profile's error is its largest, over the peak.",
        rows,
        figure,
    )


def loop_over_aluminium() -> Check:
    metal, radii = MATERIALS["aluminium"], np.linspace(0, 35, 36) * MM
    solution = solve_volume(_scene(metal, (140, 140, 20), 1), Discretisation())
    power, profile = exact(metal, 1e3, radii)
    [packets] = solution.packets(MM)
    edges = np.arange(0, 37, 2) * MM
    rings = np.histogram(
        np.linalg.norm(packets.points[:, :2], axis=1), edges, weights=packets.watts
    )[0]
    figure, [axes] = panels(1)
    axes.plot(radii / MM, profile / 1e3, "k", label="Dodd and Deeds, crossing the surface")
    axes.stairs(
        rings / np.diff(math.pi * edges**2) / 1e3, edges / MM, label="volume, released below it"
    )
    axes.set(xlabel="radius (mm)", ylabel="loss (kW/m²)")
    axes.legend()
    return Check(
        "A loop over aluminium",
        "The volume solver for the same loop at 1 kHz, where the skin depth is 2.7 mm.",
        [Row("power", abs(solution.powers[0] / power - 1), 0.01)],
        figure,
    )
