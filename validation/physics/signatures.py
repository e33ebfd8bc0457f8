"""What cracks are reported to look like, under a uniform field whose current crosses them.

The phase patterns are from Tuschl, Oswald-Tranta and Eck, Applied Sciences 11(3), 1003, 2021,
section 4.1. Warm and cold cracks are from Oswald-Tranta and Wally, ECNDT 2006. The statements are
theirs. The frequency, field, pulse and sizes are ours, so only signs and trends are compared.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import ngsolve
import numpy as np
from numpy.typing import NDArray

from eddyscope.core import Camera, Crack, Excitation, Material, Sampling, Scene, Specimen
from eddyscope.core._settings import MM
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation.geometry._mesh import ElementSizes
from eddyscope.simulation.geometry._resolution import size_on_cracks, with_cuttable_cracks
from eddyscope.simulation.imaging._solution import Solution
from eddyscope.simulation.imaging._view import View
from eddyscope.simulation.solvers._surface import SurfaceSolution, element_sizes
from validation.check import Check, Claim, panels
from validation.physics import uniform
from validation.physics.uniform import Uniform, section

_PULSE = 0.1
_EXCITATION = Excitation(frequencies_khz=(200,), currents_a=(10_000,), pulse_s=_PULSE)  # in A/m
_TIMES = (np.arange(40) + 0.5) / 20 * _PULSE  # the pulse, and as long again of cooling
_CAMERA = Camera(rows=120, columns=130, pixel_mm=0.1, centre_mm=(0.5, 0))
_X = _CAMERA.pixel_centres[0, :, 0] / MM
_Y = _CAMERA.pixel_centres[:, 0, 1] / MM
_LENGTH_MM = 8
_CLEAR_DEG = 0.5  # a smaller difference in phase counts as none
_CLEAR_SHARE = 0.01  # and so does a smaller one in the rise
_BAND_DEG = 2  # a band's width is taken at this lag, above the mesh's noise in its long tail
_SHALLOW_MM = 1.1  # how far heat spreads during the pulse


@dataclass(frozen=True)
class _Pattern:
    """A phase image of a crack, in degrees of lead over sound steel."""

    image: Array
    mouth_mm: float

    @property
    def across(self) -> Array:
        """Through the crack's middle."""
        return self.image[np.abs(_Y) < 1].mean(axis=0)

    @property
    def _beside(self) -> NDArray[np.bool_]:
        return np.abs(_X) < self.mouth_mm / 2 + 2 * _CAMERA.pixel_mm

    @property
    def edge(self) -> float:
        return float(np.nanmax(self.across[self._beside]))

    @property
    def tip(self) -> float:
        return float(
            np.nanmax(self.image[np.abs(np.abs(_Y) - _LENGTH_MM / 2) < 0.3][:, self._beside])
        )

    def lowest(self, side: int) -> float:
        return float(np.nanmin(self.across[side * _X > 0]))

    def band_mm(self, side: int) -> float:
        return float(np.sum(self.across[side * _X > 0] < -_BAND_DEG) * _CAMERA.pixel_mm)


def _rise(solution: Solution, scene: Scene, times: Array) -> Array:
    """Shape (times, rows, columns), with NaN in a crack's mouth."""
    view = View(scene, divisions=2)
    top = solution.top(view.xy, times)
    on_steel = view.steel_fraction(top.found).reshape(scene.camera.shape) > 0
    return np.where(on_steel, view.rise(top)[0], np.nan)


def _block(scene: Scene, sizes: ElementSizes) -> ngsolve.Mesh:
    """The specimen as a piece of a half-space, with air above it."""
    x, y, z = scene.specimen.size_mm
    return uniform.piece(scene, sizes, (-x / 2, -y / 2, -z), (x / 2, y / 2, 0), air=x / 2)


def _pattern(crack: Crack, quality: str) -> _Pattern:
    scene = Scene(
        cracks=(crack,),
        specimen=Specimen(size_mm=(40, 40, 10), material="R260"),
        excitation=_EXCITATION,
        camera=_CAMERA,
        sampling=Sampling(times_s=tuple(_TIMES)),
    )
    scene = with_cuttable_cracks(scene, size_on_cracks(scene))
    mesh = _block(scene, element_sizes(scene, Discretisation(quality)))
    rise = _rise(SurfaceSolution(mesh, scene, Uniform()), scene, _TIMES)
    # As in the paper, steel that cools more slowly has the lower phase.
    first = np.tensordot(np.exp(-1j * np.pi * _TIMES / _PULSE), rise, 1)
    phase = np.angle(first * first[0, 0].conj(), deg=True)
    sound = np.median(np.r_[phase[0], phase[-1], phase[:, 0], phase[:, -1]])
    return _Pattern(phase - sound, np.ptp(crack.section[[0, 3], 0]) / MM)


def _listed(values: Iterable[float], form: str) -> str:
    return "; ".join(form.format(value) for value in values)


def _above(case: str, degrees: Sequence[float] | Array) -> Claim:
    return Claim(
        case, _listed(degrees, "{:.1f}°"), f"over {_CLEAR_DEG}°", min(degrees) > _CLEAR_DEG
    )


def _rising(case: str, values: Sequence[float], form: str) -> Claim:
    return Claim(case, _listed(values, form), "rising", bool(np.all(np.diff(values) > 0)))


def _phase(title: str, method: str, depths: Sequence[float], quality: str, **crack: Any) -> Check:
    patterns = [
        _pattern(Crack(depth_mm=depth, surface_length_mm=_LENGTH_MM, **crack), quality)
        for depth in depths
    ]
    # Where the top meets a deep, upright wall the rise is twice sound steel's, so has its phase.
    edges, shallow = np.array([p.edge for p in patterns]), np.less(depths, _SHALLOW_MM)
    rows = [
        _above(f"To {_SHALLOW_MM} mm deep, the edges lead sound steel", edges[shallow]),
        *(Claim("Deeper, the lead of the edges", f"{edge:.1f}°") for edge in edges[~shallow]),
        _above("The tips lead the edges", [p.tip - p.edge for p in patterns]),
    ]
    for side, name in ((-1, "left"), (1, "right")):
        lags = [-p.lowest(side) for p in patterns]
        rows += [
            _above(f"A band on the {name} lags sound steel", lags),
            _rising(
                f"The {name} band widens with depth",
                [p.band_mm(side) for p in patterns],
                "{:.1f} mm",
            ),
            _rising(f"The {name} band's lag grows with depth", lags, "{:.1f}°"),
        ]

    figure, (*images, profiles) = panels(len(depths) + 1, columns=2)
    limit = max(-p.lowest(side) for p in patterns for side in (-1, 1))
    for axes, depth, pattern in zip(images, depths, patterns, strict=True):
        shown = axes.pcolormesh(_X, _Y, pattern.image, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set(title=f"{depth:g} mm deep", xlabel="x (mm)", ylabel="y (mm)", aspect="equal")
        figure.colorbar(shown, label="phase (°)", extend="both")
        profiles.plot(_X, pattern.across, label=f"{depth:g} mm")
    profiles.set(title="Across the middle", xlabel="x (mm)", ylabel="phase (°)")
    profiles.legend()
    return Check(
        title,
        f"{method} They are {_LENGTH_MM} mm long and {', '.join(map(str, depths))} mm deep, in "
        "R260 under 10 kA/m at 200 kHz, by the surface solver. The phase is the lead over sound "
        "steel, at one cycle over a pulse of 0.1 s and as long a cooling. A band is as wide as it "
        f"lags by over {_BAND_DEG}°.",
        rows,
        figure,
    )


def phase_of_notches(depths: Sequence[float] = (0.5, 1, 2), quality: str = "standard") -> Check:
    return _phase(
        "The phase around notches in rail",
        "Upright notches 0.3 mm wide, against the pattern that Tuschl, Oswald-Tranta and Eck "
        "report for them.",
        depths,
        quality,
        dip_deg=90,
        width_mm=0.3,
    )


def phase_of_head_checks(
    depths: Sequence[float] = (0.3, 0.6, 1.2), quality: str = "standard"
) -> Check:
    return _phase(
        "The phase around head checks",
        "Cracks 3 µm wide that descend to the right at 25°, against the pattern that Tuschl, "
        "Oswald-Tranta and Eck report for notches.",
        depths,
        quality,
        dip_deg=25,
        width_mm=0.003,
    )


def warm_or_cold(depths: Sequence[float] = (0.1, 0.3, 1)) -> Check:
    magnetic = Material(conductivity_s_m=5e6, relative_permeability=100)
    camera = Camera(rows=1, columns=200, pixel_mm=0.1)
    x, rows, (figure, all_axes) = camera.pixel_centres[0, :, 0] / MM, [], panels(2)
    steels = [("magnetic", magnetic, "warm", 1), ("austenitic", "austenitic", "cold", -1)]
    for axes, (name, material, look, sign) in zip(all_axes, steels, strict=True):
        contrasts = []
        for depth in depths:
            scene = Scene(
                cracks=(
                    Crack(depth_mm=depth, dip_deg=90, width_mm=0.02, surface_length_mm="full"),
                ),
                specimen=Specimen(size_mm=(24, 8, 8), material=material),
                excitation=_EXCITATION,
                camera=camera,
            )
            rise = _rise(section(scene), scene, np.array([_PULSE]))[0, 0]
            contrast = rise / rise[0] - 1
            contrasts.append(contrast[np.abs(x) < camera.pixel_mm].mean())
            axes.plot(x, 100 * contrast, label=f"{depth:g} mm")
        skin = scene.specimen.material.skin_depth(_EXCITATION.frequencies[0]) / MM
        axes.set(title=f"{name.capitalize()} steel, skin depth {skin:.2f} mm", xlim=(-4, 4))
        axes.set(xlabel="x (mm)", ylabel="rise over sound steel's (%)")
        rows.append(
            Claim(
                f"Cracks in {name} steel are {look}",
                _listed(contrasts, "{:+.1%}"),
                f"beyond {sign * _CLEAR_SHARE:+.0%}",
                min(sign * c for c in contrasts) > _CLEAR_SHARE,
            )
        )
    all_axes[0].legend()
    return Check(
        "Warm and cold cracks",
        f"Long, upright cracks {', '.join(map(str, depths))} mm deep after 0.1 s at 200 kHz, by "
        "the section solver, against what Oswald-Tranta and Wally report. A thin skin follows the "
        "crack's walls and heats them. In a thick one the current passes under the crack, and "
        "leaves its edges cold.",
        rows,
        figure,
    )
