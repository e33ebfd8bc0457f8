"""The datasets that the suite simulates when it is given none."""

from typing import Any

from eddyscope.benchmarks._request import Case, Preset
from eddyscope.core._families import FAMILIES
from eddyscope.core._rig import ALETHEIA_KHZ
from eddyscope.core._sampling import PUBLISHED
from eddyscope.core._study import Study

_COUNT, _SHIFTED_COUNT = 150, 30
_UNDER_THE_COIL_MM = (-9.0, 9.0)

# The paper names these shifts and gives no values.
SHIFTS: dict[str, dict[str, Any]] = {
    "material": {
        "material": {
            "conductivity_s_m": 5e6,
            "relative_permeability": 100,
            "thermal_conductivity_w_mk": 35,
        }
    },
    "initial": {"ambient_c": 30},
    "boundary": {"convection_w_m2k": 1000},
}


def studies(case: Case, preset: Preset) -> dict[str, Study]:
    """By the names of their folders. The first is what a model is trained on."""
    held_out, smoke = case["held_out"], preset == "smoke"
    if smoke and held_out in FAMILIES:
        other = "double1" if held_out != "double1" else "single"
        parts = [(other, [other], 3, {}), (held_out, [held_out], 3, {})]
    elif not smoke and (held_out in FAMILIES or case["task"] == "sizing"):
        parts = [("mixed", list(FAMILIES), _COUNT, {})]
    else:
        parts = [("double1", ["double1"], 3 if smoke else _COUNT, {})]
    if held_out in SHIFTS:
        parts.append((held_out, ["double1"], 1 if smoke else _SHIFTED_COUNT, SHIFTS[held_out]))
    centred = case["protocol"] == "published" and not smoke
    return {
        name + "-centred" * centred: Study.model_validate(
            {
                "count": count,
                "seed": 1 if steel else 0,
                "quality": "draft" if smoke else "standard",
                "specimen": steel,
                "catalogue": {"families": own, "x_mm": (0, 0) if centred else _UNDER_THE_COIL_MM},
                "excitation": {"frequencies_khz": (4, 25, 100) if smoke else ALETHEIA_KHZ},
                "sampling": {"points": PUBLISHED},
            }
        )
        for name, own, count, steel in parts
    }
