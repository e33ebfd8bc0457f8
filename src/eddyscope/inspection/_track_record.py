"""What a model's own test says of it, for the findings and the warnings that repeat it."""

from collections.abc import Iterator
from typing import Any

from eddyscope.core._simulation import Notice
from eddyscope.inspection._model import InspectionModel

_LEAST_COVERAGE = 0.8  # of 90% intervals, without a warning


def track_record(model: InspectionModel) -> dict[str, Any]:
    """What it was trained on, and how it did on rough recordings of its test specimens."""
    rough = model.scores.get("rough", {})
    held, sized = _depths_held(model)
    return {
        "validated_on": "simulated data",
        "trained_on": model.study.population.families,
        "false_call_test": {
            "count": rough.get("false_calls"),
            "recordings": rough.get("recordings"),
        },
        "depth_interval_test": {"held": held, "sized": sized} if sized else None,
    }


def doubts_about(model: InspectionModel) -> Iterator[Notice]:
    held, sized = _depths_held(model)
    if held < _LEAST_COVERAGE * sized:
        yield Notice(
            "narrow_intervals",
            f"This model's depth intervals held the truth for only {held} of its {sized} simulated "
            "test cracks, so they are too narrow. Build it with a higher count.",
        )


def _depths_held(model: InspectionModel) -> tuple[int, int]:
    """How many intervals held the true depth, and of how many."""
    families = model.scores.get("rough", {}).get("families", {}).values()
    tested = [(own["sized"], own["depth_mm"]["coverage"]) for own in families if own["sized"]]
    return sum(round(n * share) for n, share in tested), sum(n for n, _ in tested)
