"""How the whole inspection does on specimens that took no part in making the model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eddyscope.core._crack import Crack
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Simulation
from eddyscope.inspection._calibration import recordings_of
from eddyscope.inspection._findings import Indication
from eddyscope.inspection._inspect import inspect
from eddyscope.inspection._model import InspectionModel

_FOUND_WITHIN_MM = 2.0
_DEPTH_BANDS_MM = ((0, 1), (1, 2), (2, 3), (3, math.inf))


class _Reading(NamedTuple):
    truth: float
    value: float
    low: float
    high: float


def score(
    model: InspectionModel, specimens: Sequence[Simulation], *, rough: bool
) -> dict[str, Any]:
    """Errors and coverage are over closed intervals. "Deeper than" is counted on its own."""
    recordings, cracks, calls = 0, 0, 0
    found: list[tuple[Crack, Indication]] = []
    for number, specimen in enumerate(specimens):
        for recording in recordings_of(model, specimen, [number, 2], rough=rough):
            indications = inspect(recording, model).indications
            recordings, calls = recordings + 1, calls + len(indications)
            for crack in specimen.scene.cracks:
                cracks += 1
                found += [(crack, i) for i in indications if _is_at(i, crack)][:1]

    depths = _readings([(c.depth / MM, i.depth_mm, i.depth_interval_mm) for c, i in found])
    closed = [reading for reading in depths if reading.high < math.inf]
    unbounded = [reading for reading in depths if reading.high == math.inf]
    lengths = [
        (c.surface_length * 1e3, i.surface_length_mm, i.surface_length_interval_mm)
        for c, i in found
    ]
    return {
        "specimens": len(specimens),
        "recordings": recordings,
        "cracks": cracks,
        "found": len(found),
        "sized": len(depths),
        "false_calls": calls - len(found),
        "deeper_than": {"count": len(unbounded), "true": sum(r.low <= r.truth for r in unbounded)},
        "depth_mm": _summary(closed),
        "depth_bands": [
            {"from_mm": low, **_summary([r for r in closed if low <= r.truth < high])}
            for low, high in _DEPTH_BANDS_MM
        ],
        "dip_deg": _summary(
            _readings([(c.dip_deg, i.dip_deg, i.dip_interval_deg) for c, i in found])
        ),
        "surface_length_mm": _summary(_readings(lengths)),
    }


def _is_at(indication: Indication, crack: Crack) -> bool:
    x, y = indication.x_mm, indication.y_mm
    return (
        x is not None and y is not None and math.dist((x, y), crack.centre_mm) <= _FOUND_WITHIN_MM
    )


def _readings(
    rows: Sequence[tuple[float, float | None, tuple[float, float | None] | None]],
) -> list[_Reading]:
    return [
        _Reading(truth, value, interval[0], interval[1] or math.inf)
        for truth, value, interval in rows
        if value is not None and interval is not None
    ]


def _summary(readings: Sequence[_Reading]) -> dict[str, float]:
    if not readings:
        return {"count": 0}
    truth, value, low, high = np.transpose(readings)
    figures = {
        "mean_error": np.mean(np.abs(value - truth)),
        "worst_error": np.max(np.abs(value - truth)),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "truth_above_interval": np.mean(truth > high),
        "mean_interval_width": np.mean(high - low),
    }
    return {"count": len(readings)} | {name: round(float(v), 3) for name, v in figures.items()}
