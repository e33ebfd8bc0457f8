"""What is stated of a bench, by one source at a time."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._grades import grade_named
from eddyscope.core.bench._known import DIFFUSIVITY_TOLERANCE, InspectionSettings
from eddyscope.core.bench._magnetisation import MU_0, BHCurve
from eddyscope.core.bench._material import Material
from eddyscope.core.bench._rig import Rig
from eddyscope.core.scenes._recording import Recording

Span = tuple[float, float]

_STEELS_HEAT_CAPACITY = 3.4e6, 4.0e6  # J/(m³ K)
_LEAST_MAGNETIC = 10  # relative permeability
_CONDUCTIVITY_TOLERANCE = 0.1
_PERMEABILITY_TOLERANCE = 0.3  # a stated one is an effective value, which moves with the field
_SATURATED_PERMEABILITY = 15  # about the least effective one of a steel,
_STRONG_FIELD = 1e5  # which it has at about this field, in A/m


@dataclass(frozen=True, kw_only=True)
class Steel:
    """Ranges, in SI units. What is not known is None."""

    diffusivity: Span | None = None
    conductivity: Span | None = None
    permeability: Span | None = None  # relative
    ferritic: bool | None = None

    def together(self, other: "Steel") -> "Steel | None":
        """What both allow, unless they contradict each other."""
        if {self.ferritic, other.ferritic} >= {True, False}:
            return None
        spans = {}
        for name in ("diffusivity", "conductivity", "permeability"):
            if stated := [span for steel in (self, other) if (span := getattr(steel, name))]:
                low, high = max(span[0] for span in stated), min(span[1] for span in stated)
                if low > high and name == "diffusivity":
                    return None
                # The two others only bound the skin, and there the wider range costs little.
                spans[name] = (low, high) if low <= high else (np.min(stated), np.max(stated))
        return Steel(**spans, ferritic=other.ferritic if self.ferritic is None else self.ferritic)


@dataclass(frozen=True, kw_only=True)
class BenchFacts:
    """In SI units. What is not known is None."""

    period: float | None = None  # between frames
    pixel_size: float | None = None
    pixel_tolerance: float | None = None
    camera: Camera | None = None  # for its landmarks or its centre
    frequency: float | None = None
    pulse: float | None = None
    current_direction: float | None = None  # in degrees, from the columns' direction
    thickness: float | None = None
    steel: Steel = field(default_factory=Steel)

    def over(self, *others: "BenchFacts") -> "BenchFacts":
        """Each value from the first that states it."""
        first: dict[str, Any] = {
            fact.name: next(
                (v for facts in (self, *others) if (v := getattr(facts, fact.name)) is not None),
                None,
            )
            for fact in fields(self)
        }
        return BenchFacts(**first)


def facts_of_file(recording: Recording) -> tuple[BenchFacts, list[Steel]]:
    times = recording.times
    told = BenchFacts(
        period=float(np.median(np.diff(times))) if times is not None and len(times) > 1 else None,
        pixel_size=recording.pixel_size,
        frequency=recording.frequency,
        pulse=recording.pulse,
    )
    facts, steels = facts_of_rig(recording.rig)
    return told.over(facts), steels


def facts_of_rig(rig: Rig | None) -> tuple[BenchFacts, list[Steel]]:
    """Only the keys that it sets. Its defaults describe a simulation, and not the user's bench."""
    if rig is None:
        return BenchFacts(), []
    camera, excitation, specimen, coil = rig.camera, rig.excitation, rig.specimen, rig.coil

    def stated(table: Any, key: str, value: Any) -> Any:
        return value if key in table.model_fields_set else None

    straight = coil.shape in ("wire", "slotted") and not camera.landmarks
    one = excitation.frequencies[0] if len(excitation.frequencies) == 1 else None
    facts = BenchFacts(
        period=stated(camera, "fps", 1 / camera.fps),
        pixel_size=camera.pixel_size
        if camera.landmarks
        else stated(camera, "pixel_mm", camera.pixel_mm * MM),
        camera=camera if camera.landmarks else stated(camera, "centre_mm", camera),
        frequency=stated(excitation, "frequencies_khz", one),
        pulse=stated(excitation, "pulse_s", excitation.pulse_s),
        current_direction=stated(coil, "azimuth_deg", coil.azimuth_deg if straight else None),
        thickness=stated(specimen, "size_mm", specimen.size[2]),
    )
    known, steels = facts_of_known(rig.inspection)
    if specimen.material.model_fields_set:
        # A range that is stated outright is more careful than one value, but a grade's is as good.
        ranged = rig.inspection and rig.inspection.diffusivity_mm2_s
        outright = ranged and specimen.material.grade is None
        steel = steel_of(specimen.material)
        steels.append(replace(steel, diffusivity=None) if outright else steel)
    return known.over(facts), steels


def facts_of_known(known: InspectionSettings | None) -> tuple[BenchFacts, list[Steel]]:
    if known is None:
        return BenchFacts(), []
    steels = []
    if known.diffusivity_mm2_s is not None:
        low, high = known.diffusivity_mm2_s
        steels.append(Steel(diffusivity=(low * MM**2, high * MM**2)))
    if known.material is not None:
        grade = grade_named(known.material)
        spans = {"diffusivity": grade.diffusivity, "conductivity": grade.conductivity}
        steels.append(Steel(**spans, ferritic=grade.ferritic))
    told = BenchFacts(current_direction=next(iter(known.current_directions), None))
    return replace(told, pixel_tolerance=known.pixel_tolerance), steels


def steel_of(material: Material, tolerance: float = DIFFUSIVITY_TOLERANCE) -> Steel:
    """The values of a grade are only typical of it, so its whole ranges hold."""
    stated, diffusivity = material.model_fields_set, None

    def within(key: str, share: float) -> Span | None:
        value = getattr(material, key)
        return (value * (1 - share), value * (1 + share)) if key in stated else None

    if conduction := within("thermal_conductivity_w_mk", tolerance):
        whole = {"density_kg_m3", "specific_heat_j_kgk"} <= stated
        least, most = (material.heat_capacity,) * 2 if whole else _STEELS_HEAT_CAPACITY
        diffusivity = conduction[0] / most, conduction[1] / least
    conductivity = within("conductivity_s_m", _CONDUCTIVITY_TOLERANCE)
    if material.grade is not None:
        grade = grade_named(material.grade)
        diffusivity = _spanning(grade.diffusivity, diffusivity)
        conductivity = _spanning(grade.conductivity, conductivity)
    permeability = within("relative_permeability", _PERMEABILITY_TOLERANCE)
    if material.bh_curve is not None:
        permeability = _effective_permeability(material.bh_curve)
    return Steel(
        diffusivity=diffusivity,
        conductivity=conductivity,
        permeability=permeability,
        ferritic=None if permeability is None else permeability[1] > _LEAST_MAGNETIC,
    )


def _spanning(one: Span, other: Span | None) -> Span:
    ends = [*one, *(other or ())]
    return min(ends), max(ends)


def _effective_permeability(curve: BHCurve) -> Span:
    """Under any field, since an inspection does not know the coil's."""
    saturated = float(curve.flux_density(np.array(_STRONG_FIELD))) / (MU_0 * _STRONG_FIELD)
    return min(saturated, _SATURATED_PERMEABILITY), curve.greatest_permeability
