"""The inspection of one place that stands still, from one recording or several."""

from collections.abc import Sequence

import numpy as np

from eddyscope.inspection._claims import Tally, smallest_of
from eddyscope.inspection._evidence import evidence_of
from eddyscope.inspection._examine import examined
from eddyscope.inspection._gathered import Gathered, current_of, described, found_in, warnings_of
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._settle import Settled


def inspect_still(model: InspectionModel, settled: Sequence[Settled], *, refine: bool) -> Gathered:
    place = examined(model, settled)
    cracks, rows, source, not_refined = found_in(place, refine=refine)
    resampled, valid = (
        place.surveys[0].resampled,
        [n for n, why in enumerate(place.inconclusive) if why is None],
    )
    directions = [current_of(settled[n]) for n in valid]
    maps = [place.smallest[n] for n in valid] or [np.full_like(place.smallest[0], np.inf)]
    unknown: list[float | None] = [None] * len(directions)
    for claimed in (directions, unknown):  # the fuller claim, if it holds enough
        smallest = smallest_of(maps, claimed)
        if (
            tally := Tally.of(smallest, resampled.wanted, resampled.lattice.grid.pixel_mm)
        ).is_enough:
            break
    return Gathered(
        cracks=cracks,
        rows=rows,
        suspects=place.judgement.suspects,
        tally=tally,
        hidden=max(float(s.contrast.hidden[resampled.wanted].mean()) for s in place.surveys),
        directions=claimed if tally.is_enough else directions,
        limitation=None if valid else place.inconclusive[0],
        inputs=[
            described(model, *parts)
            for parts in zip(settled, place.prepared, place.surveys, strict=True)
        ],
        warnings=[*warnings_of(place), *not_refined],
        source=source,
        evidence=evidence_of(place, smallest),
    )
