"""Refines the cracks of an examination if asked, and keeps what outlasts its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eddyscope.core._field import Field
from eddyscope.core._settings import MM
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection import _warnings
from eddyscope.inspection._claims import Along, Tally
from eddyscope.inspection._evidence import (
    MOST_DETAILS,
    Detail,
    Evidence,
    FittedProfiles,
    curves_of,
)
from eddyscope.inspection._examine import Examined
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._prepare import Prepared
from eddyscope.inspection.preprocessing._settle import Settled
from eddyscope.inspection.sizing._judge import JudgedCrack, with_sizes
from eddyscope.inspection.sizing._sections import sources_of


class Found(NamedTuple):
    indication: Indication
    detail: Detail | None


@dataclass(frozen=True, kw_only=True)
class Gathered:
    """Of a still place or of a whole scan."""

    cracks: list[Found]
    rows: list[list[Found]]  # the cracks of each field
    suspects: list[Indication]
    tally: Tally
    hidden: float  # the share of the area in which no heating shows
    directions: list[float | None]  # of the current, in each recording that can rule cracks out
    limitation: Notice | None  # why none can
    inputs: list[dict[str, Any]]
    warnings: list[Notice]
    source: Field | None
    evidence: Evidence
    along: Along | None = None  # of a scan


def found_in(
    place: Examined, *, refine: bool
) -> tuple[list[Found], list[list[Found]], Field | None, list[Notice]]:
    """The lone cracks, the cracks of each field, the source, and why a crack is not refined."""
    cracks, rows = place.judgement.cracks, place.judgement.rows
    cracks, fits, notices = _refined(cracks) if refine else (cracks, {}, [])
    drawn = cracks[:MOST_DETAILS]
    sections, source = sources_of(drawn, place.settled[0].recording.in_counts)

    def detail(judged: JudgedCrack, number: int | None = None) -> Detail:
        shown = [judged.seen is seen or judged.seen is seen.fine for seen in place.surveys]
        curves = curves_of(judged.seen, judged.patch, place.prepared[int(np.argmax(shown))])
        return Detail(curves, sections.get(number), fits.get(number))

    return (
        [
            Found(c.indication, detail(c, n) if n < len(drawn) else None)
            for n, c in enumerate(cracks)
        ],
        [[Found(crack.indication, detail(crack)) for crack in row] for row in rows],
        source,
        notices,
    )


def _refined(
    judged: Sequence[JudgedCrack],
) -> tuple[list[JudgedCrack], dict[int | None, FittedProfiles], list[Notice]]:
    from eddyscope.inspection.sizing._refine import refined

    results, fits, notices = list(judged), dict[int | None, FittedProfiles](), []
    for place, crack in enumerate(judged):
        if crack.reading is None or crack.sizes is None:
            continue
        if isinstance(fit := refined(crack.reading, crack.sizes), str):
            where = f"{crack.indication.x_mm:.1f}, {crack.indication.y_mm:.1f} mm"
            message = f"The indication at {where} {fit}, so it keeps the regressor's answer."
            notices.append(Notice("not_refined", message))
            continue
        indication = with_sizes(crack.indication, fit.sizes, crack.reading.resampled)
        indication = replace(indication, refinement=fit.findings)
        results[place] = replace(crack, indication=indication, sizes=fit.sizes)
        fits[place] = FittedProfiles(fit.measured, fit.fitted)
    return results, fits, notices


def current_of(settled: Settled) -> float | None:
    """The current's direction, unless the sources of the settings disagree on it."""
    first, *others = (facts.current_direction for facts in settled.accounts)
    return first if all(other == first for other in others) else None


def warnings_of(place: Examined) -> list[Notice]:
    named, judgement = len(place.settled) > 1, place.judgement
    refusals = zip(place.settled, judgement.refusals, strict=True)
    return [
        *(
            Notice(
                why.code,
                f"{settled.recording.name} is left out of the sizing. " * named + why.message,
            )
            for settled, why in refusals
            if why is not None and why not in settled.notices
        ),
        *_warnings.of_the_view(place.surveys[0], place.prepared),
        *_warnings.of_the_steel(judgement.cracks),
        *_warnings.of_what_one_misses(place.surveys, judgement.cracks),
        *dict.fromkeys(notice for seen in place.surveys for notice in seen.resampled.notices),
    ]


def described(
    model: InspectionModel, settled: Settled, prepared: Prepared, seen: CrackSurvey
) -> dict[str, Any]:
    """An entry of the findings' `inputs`."""
    recording, known, excitation = settled.recording, settled.known, prepared.excitation
    assert recording.times is not None
    diffusivity = np.array(model.scope.diffusivity_under(seen.resampled.accounts))
    smooth = excitation.running or excitation.ramp > prepared.pulse / 2
    return {
        "file": recording.name,
        **dict(zip(["frames", "rows", "columns"], recording.frames.shape, strict=True)),
        "fps": round(float(1 / np.median(np.diff(recording.times))), 3),
        "pixel_mm": recording.pixel_size and round(recording.pixel_size / MM, 6),
        "frequency_khz": recording.frequency and recording.frequency / 1e3,
        "current_direction_deg": current_of(settled),
        "material": known.material,
        "region": known.region and str(known.region),
        "masks": [*map(str, known.masks or ())],
        "left_out_share": round(float(settled.excluded.mean()), 3),
        "excitation": "pulse" if not excitation.period else "lock_in" if smooth else "train",
        "pulses": len(excitation.switches) // 2,
        "lock_in_hz": excitation.period and float(f"{1 / excitation.period:.4g}"),
        **dict.fromkeys(["speed_mm_s", "speed_from", "scan_direction_deg"]),
        "pulse_start_s": round(prepared.start, 4),
        "pulse_s": round(prepared.pulse, 4),
        "standard_pulse_s": round(prepared.standard_pulse, 4),
        "switches_s": excitation.switches.round(4).tolist(),
        "diffusivity_mm2_s": (diffusivity / MM**2).round(2).tolist(),
        "diffusion_length_mm": (np.sqrt(diffusivity * prepared.standard_pulse) / MM)
        .round(2)
        .tolist(),
        "noise": float(f"{prepared.noise:.3g}"),
        "noise_unit": recording.rise_unit,
        "threshold_deg": float(f"{seen.contrast.usual_threshold:.2g}"),
    }
