"""What limits trust in an inspection, short of a refusal."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection.detection._contrast import THRESHOLD_DEG, dilution
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._course import grown
from eddyscope.inspection.preprocessing._prepare import Prepared
from eddyscope.inspection.sizing._judge import JudgedCrack

_RAISED = 2.0  # times the usual threshold
# Without a warning: shares of the frame, and an area that could hold a small crack, in squares of
# the diffusion length.
_MOST_RAISED, _MOST_HIDDEN, _MOST_HIDDEN_AREA = 0.05, 0.02, 1.5
_MOST_RAISED_AREA = 6.0
_LEAST_COVERAGE = 0.8  # of 90% intervals


def of_the_view(seen: CrackSurvey, prepared: Sequence[Prepared]) -> Iterator[Notice]:
    contrast, resampled = seen.contrast, seen.resampled
    usual = THRESHOLD_DEG * dilution(contrast.reach)
    explained = grown(seen.fields, 3 * contrast.reach) | grown(contrast.marks, 2) | contrast.hidden
    raised = (contrast.threshold > _RAISED * usual) & ~explained
    if raised.mean() > _MOST_RAISED or raised.sum() > _MOST_RAISED_AREA * contrast.reach**2:
        cause = (
            "weak heating"
            if contrast.cold[raised].mean() > 0.3
            else "noise, vibration or weak heating"
        )
        yield Notice(
            "raised_threshold",
            f"In {_percent(raised.mean())} of the view, {cause} raised the threshold for a call "
            f"from {usual:.2g}° to about {np.median(contrast.threshold[raised]):.1f}° of phase "
            "contrast. Cracks may be missed there.",
        )
    hidden = max((recording.hidden & ~grown(recording.unseen, 3)).mean() for recording in prepared)
    if (
        hidden > _MOST_HIDDEN
        or hidden * contrast.hidden.size > _MOST_HIDDEN_AREA * contrast.reach**2
    ):
        yield Notice(
            "hidden",
            f"{_percent(hidden)} of the frame shows no heating: it is behind the coil, off "
            "the part or too far from the coil. No crack can be found there.",
        )
    if seen.edges.any():
        yield Notice("edge", "An edge of the part is in view. A faint crack on it may be missed.")
    if (marks := contrast.marks & ~grown(seen.taken, contrast.reach)).sum() > contrast.reach**2:
        yield Notice(
            "marks",
            f"Paint or another coat lies on about {_percent(marks.mean())} of the view. It is no "
            "crack, and a faint one under it or beside it may be missed.",
        )
    if resampled.coil.any():
        yield Notice(
            "warm_coil",
            f"The coil warms up in view, and covers {_percent(resampled.coil.mean())} of it. "
            "No crack can be found there.",
        )
    if dead := max(int(recording.mended.sum()) * (not recording.scanned) for recording in prepared):
        yield Notice(
            "dead_pixels",
            f"Pixels that showed no heating were filled from their neighbours: {dead}.",
        )
    if dropped := sum(recording.dropped for recording in prepared):
        yield Notice(
            "dropped_frames",
            "Frames that were blank, spoiled, repeated, missing, or in a scan unheated, are left "
            f"out: {dropped}.",
        )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{share:.1%}"


def of_the_steel(judged: Sequence[JudgedCrack]) -> Iterator[Notice]:
    readings = [crack.reading for crack in judged if crack.reading]
    if any(r.belies(r.knowledge(facts)) for r in readings for facts in r.resampled.accounts):
        yield Notice(
            "other_steel",
            "The pattern spreads at another pace than it would in the stated steel, so the "
            "interval holds for any ferritic steel too. Check the material, the pixel size and "
            "the frame rate.",
        )


def of_what_one_misses(
    surveys: Sequence[CrackSurvey], cracks: Sequence[JudgedCrack]
) -> Iterator[Notice]:
    """Only another direction of the coil explains why a recording misses a plain crack."""
    for crack, seen in product(cracks, surveys):
        one, other = (
            survey.resampled.accounts[0].current_direction for survey in (crack.seen, seen)
        )
        if (
            one is not None
            and one == other
            and crack.patch.contrast > 3 * seen.contrast.threshold[*crack.patch.peak]
            and not (seen.taken | seen.contrast.hidden)[*crack.patch.pixels.T].any()
        ):
            yield Notice(
                "inconsistent",
                "One recording shows a crack plainly, and another with the same direction of the "
                "current shows nothing there. Check that they are of one place.",
            )
            return


def track_record(model: InspectionModel) -> dict[str, Any]:
    """What it was trained on, and how it did on perturbed recordings of test specimens."""
    perturbed = (model.sized_by or model).scores.get("perturbed", {})
    held, sized = _depths_held(model)
    return {
        "validated_on": "simulated data",
        "trained_on": list(model.scope.families),
        "false_call_test": {
            "count": perturbed.get("false_calls"),
            "recordings": perturbed.get("recordings"),
        },
        "depth_interval_test": {"held": held, "sized": sized} if sized else None,
    }


def of_the_model(model: InspectionModel) -> Iterator[Notice]:
    held, sized = _depths_held(model)
    if held < _LEAST_COVERAGE * sized:
        yield Notice(
            "narrow_intervals",
            f"This model's depth intervals held the truth for only {held} of its {sized} simulated "
            "test cracks, so they are too narrow. Build it with a higher count.",
        )


def _depths_held(model: InspectionModel) -> tuple[int, int]:
    """How many intervals held the true depth, and of how many."""
    families = (model.sized_by or model).scores.get("perturbed", {}).get("families", {}).values()
    tested = [
        (family["sized"], family["depth_mm"]["coverage"]) for family in families if family["sized"]
    ]
    return sum(round(n * share) for n, share in tested), sum(n for n, _ in tested)
