"""The inspection of one place that stands still, from one recording or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core._simulation import Notice
from eddyscope.inspection import _warnings
from eddyscope.inspection._claims import Tally, smallest_of
from eddyscope.inspection._examine import Examined, examined
from eddyscope.inspection._gathered import Gathered, found_in
from eddyscope.inspection.detection._survey import Survey
from eddyscope.inspection.preprocessing._prepare import Prepared
from eddyscope.inspection.preprocessing._settle import Settled
from eddyscope.inspection.report._evidence import evidence_of
from eddyscope.inspection.sizing._model import InspectionModel


def inspect_still(model: InspectionModel, settled: Sequence[Settled], *, refine: bool) -> Gathered:
    place = examined(model, settled)
    cracks, rows, source, not_refined = found_in(place, refine=refine)
    take, valid = place.surveys[0].take, [n for n, why in enumerate(place.defeats) if why is None]
    directions = [_direction(settled[n]) for n in valid]
    maps = [place.smallest[n] for n in valid] or [np.full_like(place.smallest[0], np.inf)]
    smallest = smallest_of(maps, directions)
    return Gathered(
        cracks=cracks,
        rows=rows,
        suspects=place.judgement.suspects,
        tally=Tally.of(smallest, take.wanted, take.lattice.grid.pixel_mm),
        hidden=max(float(s.contrast.hidden[take.wanted].mean()) for s in place.surveys),
        directions=directions,
        doubt=None if valid else place.defeats[0],
        inputs=[
            described(model, *parts)
            for parts in zip(settled, place.prepared, place.surveys, strict=True)
        ],
        warnings=[*warnings_of(place), *not_refined],
        source=source,
        evidence=evidence_of(place, smallest),
    )


def _direction(settled: Settled) -> float | None:
    """Unless the accounts disagree on it."""
    first, *others = (facts.current_direction for facts in settled.accounts)
    return first if all(other == first for other in others) else None


def warnings_of(place: Examined) -> list[Notice]:
    named, judgement = len(place.settled) > 1, place.judgement
    refusals = zip(place.settled, judgement.refusals, strict=True)
    return [
        *(
            Notice(
                why.code, f"{each.recording.name} is left out of the sizing. " * named + why.message
            )
            for each, why in refusals
            if why is not None and why not in each.notices
        ),
        *_warnings.of_the_view(place.surveys[0], place.prepared),
        *_warnings.of_the_steel(judgement.cracks),
        *_warnings.of_what_one_misses(place.surveys, judgement.cracks),
        *dict.fromkeys(notice for seen in place.surveys for notice in seen.take.notices),
    ]


def described(
    model: InspectionModel, settled: Settled, prepared: Prepared, seen: Survey
) -> dict[str, Any]:
    """An entry of the findings' `inputs`."""
    recording, excitation = settled.recording, prepared.excitation
    assert recording.times is not None
    diffusivity = np.array(model.scope.diffusivity_under(seen.take.accounts))
    smooth = excitation.running or excitation.ramp > prepared.pulse / 2
    return {
        "file": recording.name,
        **dict(zip(["frames", "rows", "columns"], recording.frames.shape, strict=True)),
        "fps": round(float(1 / np.median(np.diff(recording.times))), 3),
        "pixel_mm": recording.pixel_size and round(recording.pixel_size / MM, 6),
        "frequency_khz": recording.frequency and recording.frequency / 1e3,
        "current_direction_deg": _direction(settled),
        "excitation": "pulse" if not excitation.period else "lock_in" if smooth else "train",
        "pulses": len(excitation.switches) // 2,
        "lock_in_hz": excitation.period and float(f"{1 / excitation.period:.4g}"),
        **dict.fromkeys(["speed_mm_s", "speed_from", "scan_direction_deg", "scanned_mm"]),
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
