"""What is kept of an examination, once its frames are let go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eddyscope.core._field import Field
from eddyscope.core._simulation import Notice
from eddyscope.inspection._claims import Tally
from eddyscope.inspection._examine import Examined
from eddyscope.inspection._fields import deepest_of
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.report._evidence import (
    MOST_DETAILS,
    Detail,
    Evidence,
    Fitted,
    curves_of,
    sources_of,
)
from eddyscope.inspection.sizing._judge import Judged, with_sizes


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
    doubt: Notice | None  # why none can
    inputs: list[dict[str, Any]]
    warnings: list[Notice]
    source: Field | None
    evidence: Evidence


def found_in(
    place: Examined, *, refine: bool
) -> tuple[list[Found], list[list[Found]], Field | None, list[Notice]]:
    """The lone cracks, the cracks of each field, the source, and why a crack is not refined."""
    cracks, rows = place.judgement.cracks, place.judgement.rows
    cracks, fits, notices = _refined(cracks) if refine else (cracks, {}, [])
    deepest = [row[deepest_of([crack.indication for crack in row])] for row in rows]
    drawn = cracks[:MOST_DETAILS]
    sections, source = sources_of(drawn, place.settled[0].recording.in_counts)

    def detail(judged: Judged, number: int | None = None) -> Detail:
        shown = [judged.seen is seen or judged.seen is seen.fine for seen in place.surveys]
        curves = curves_of(judged.seen, judged.patch, place.prepared[int(np.argmax(shown))])
        return Detail(curves, sections.get(number), fits.get(number))

    return (
        [
            Found(c.indication, detail(c, n) if n < len(drawn) else None)
            for n, c in enumerate(cracks)
        ],
        [
            [Found(crack.indication, detail(crack) if crack is deep else None) for crack in row]
            for row, deep in zip(rows, deepest, strict=True)
        ],
        source,
        notices,
    )


def _refined(
    judged: Sequence[Judged],
) -> tuple[list[Judged], dict[int | None, Fitted], list[Notice]]:
    from eddyscope.inspection.sizing._refine import refined

    results, fits, notices = list(judged), dict[int | None, Fitted](), []
    for place, each in enumerate(judged):
        if each.reading is None or each.sizes is None:
            continue
        if isinstance(fit := refined(each.reading, each.sizes), str):
            where = f"{each.indication.x_mm:.1f}, {each.indication.y_mm:.1f} mm"
            message = f"The indication at {where} {fit}, so it keeps the regressor's answer."
            notices.append(Notice("not_refined", message))
            continue
        indication = with_sizes(each.indication, fit.sizes, each.reading.take)
        indication = replace(indication, refinement=fit.findings)
        results[place] = replace(each, indication=indication, sizes=fit.sizes)
        fits[place] = Fitted(fit.measured, fit.fitted)
    return results, fits, notices
