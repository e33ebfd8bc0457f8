"""From what detection found to indications: sized, or refused for a reason."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.detection._crack_rows import CrackRow, region_of
from eddyscope.inspection.detection._patches import Patch
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.model._answers import DEPTH
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._course import Array, Mask, grown
from eddyscope.inspection.preprocessing._resampled import Resampled
from eddyscope.inspection.sizing._estimate import Reading
from eddyscope.inspection.sizing._refusals import Case, inconsistency, refusal
from eddyscope.inspection.sizing._sizes import Sizes, costliest_unknown

_BROAD = 2.5  # diffusion lengths across the trace, which no lone crack's strong contrast is
_SAME_PLACE = 0.5  # diffusion lengths
_CROSSING_DEG, _HAS_A_DIRECTION = 35, 1.5  # the second is a length, in diffusion lengths
_FAINTER = 0.45  # of the greatest contrast, under which a recording does not size a crack
_NEARLY_AS_GOOD = 1.3  # times the narrowest interval, of the recordings that are averaged


@dataclass(frozen=True)
class JudgedCrack:
    """One crack. Its indication has no number yet."""

    indication: Indication
    seen: CrackSurvey
    patch: Patch
    reading: Reading | None = None  # these two are None unless it is sized
    sizes: Sizes | None = None


@dataclass(frozen=True, kw_only=True)
class Judgement:
    cracks: list[JudgedCrack]
    rows: list[list[JudgedCrack]]  # the cracks of each field
    suspects: list[Indication]
    refusals: list[Notice | None]  # for each recording, why nothing can be sized from it


class _Candidate(NamedTuple):
    seen: CrackSurvey
    patch: Patch
    refusal: Notice | None  # of its recording


def judge(model: InspectionModel, surveys: Sequence[CrackSurvey]) -> Judgement:
    """The surveys are of one place, on the same pixels. What several show is listed once."""
    reasons = [refusal(Case(model, seen)) for seen in surveys]
    pairs, taken = [*zip(surveys, reasons, strict=True)], np.zeros_like(surveys[0].edges)
    rows, reach = list[list[JudgedCrack]](), surveys[0].contrast.reach
    found = [(seen, why, row) for seen, why in pairs for row in seen.rows]
    for seen, why, row in sorted(found, key=lambda entry: (bool(entry[1]), -_clarity(entry[2]))):
        assert seen.fine is not None
        lattice = seen.fine.resampled.lattice
        taken |= grown(
            seen.resampled.lattice.mask_from(lattice, region_of(row, lattice.grid.shape)), reach
        )
        cracks = [_judged(model, [_Candidate(seen.fine, patch, why)]) for patch in row.cracks]
        rows = _with_row(rows, cracks, row.spacing * lattice.step)
    shown = [
        _Candidate(seen, patch, why)
        for seen, why in pairs
        for patch in seen.patches
        if seen.rows or taken[*patch.pixels.T].mean() < 0.8 or not _is_a_trace_of(rows, patch)
    ]
    faint = [_Candidate(seen, patch, why) for seen, why in pairs for patch in seen.suspects]
    detected: Mask = grown(np.any([seen.taken for seen in surveys], axis=0), reach)
    return Judgement(
        cracks=[_judged(model, group) for group in _grouped(shown)],
        rows=rows,
        suspects=[
            _unsized_indication(first.patch, first.seen.resampled)
            for first, *_ in _grouped(faint)
            if not detected[*first.patch.peak]
        ],
        refusals=reasons,
    )


def _clarity(row: CrackRow) -> float:
    return sum(crack.contrast for crack in row.cracks)


def _turn_deg(one: Array, other: Array) -> float:
    """Between two traces."""
    first, second = (complex(*(ends[1] - ends[0])) for ends in (one, other))
    return abs(math.degrees(np.angle((first * second.conjugate()) ** 2))) / 2


def _with_row(
    rows: list[list[JudgedCrack]], cracks: list[JudgedCrack], spacing: float
) -> list[list[JudgedCrack]]:
    """Another recording's row adds the cracks that are new. `spacing` is in the camera's pixels."""

    def is_in(crack: JudgedCrack, row: list[JudgedCrack]) -> bool:
        ends = np.array([other.indication.trace_px for other in row])
        lines = np.linspace(ends[:, 0], ends[:, 1], 40) - (
            crack.indication.row,
            crack.indication.column,
        )
        return bool(np.linalg.norm(lines, axis=-1).min() < 0.4 * spacing)

    for number, row in enumerate(rows):
        new = [crack for crack in cracks if not is_in(crack, row)]
        parallel = _turn_deg(row[0].patch.trace, cracks[0].patch.trace) < _CROSSING_DEG
        if parallel and len(new) < len(cracks):
            return [*rows[:number], row + new, *rows[number + 1 :]]
    return [*rows, cracks]


def _is_a_trace_of(rows: Sequence[list[JudgedCrack]], patch: Patch) -> bool:
    """Whether it is only what another recording makes of a field: broad, and fainter than that."""
    usual = np.median([crack.patch.contrast for row in rows for crack in row])
    return bool(patch.breadth > 2 * _BROAD and patch.contrast < usual)


def _grouped(shown: Sequence[_Candidate]) -> list[list[_Candidate]]:
    """By crack, with the view of the greatest contrast first in each."""

    def same(first: _Candidate, other: _Candidate) -> bool:
        reach, patch = first.seen.contrast.reach, other.patch
        near = grown(first.patch.region(first.seen.edges.shape), _SAME_PLACE * reach)
        lines = min(math.dist(*p.trace) for p in (first.patch, patch)) > _HAS_A_DIRECTION * reach
        crossing = lines and _turn_deg(first.patch.trace, patch.trace) > _CROSSING_DEG
        return bool(near[*patch.pixels.T].mean() > 0.4) and not crossing

    groups: list[list[_Candidate]] = []
    for candidate in sorted(shown, key=lambda entry: -entry.patch.contrast):
        others = (g for g in groups if g[0].seen is not candidate.seen and same(g[0], candidate))
        if (group := next(others, None)) is None:
            groups.append(group := [])
        group.append(candidate)
    return groups


def _alike(first: Patch, other: Patch, reach: float) -> bool:
    """Whether the fainter patch shows the whole of the same crack, and so may size it."""
    lengths = sorted(math.dist(*patch.trace) + reach for patch in (first, other))
    near = math.dist(first.middle, other.middle) < 2 * _SAME_PLACE * reach
    return near and lengths[0] > 0.7 * lengths[1] and other.contrast > _FAINTER * first.contrast


def _judged(model: InspectionModel, shown: Sequence[_Candidate]) -> JudgedCrack:
    """From the recordings that size it best. Under a coil that runs along it, one may not."""
    first, reasons, usable = shown[0], list[Notice | None](), list[Reading]()
    indication = _unsized_indication(first.patch, first.seen.resampled)
    for seen, patch, reason in shown:
        reading = Reading(model, seen.resampled, patch, seen.apart_from(patch))
        if reason is None and patch is first.patch and not patch.in_a_row:
            cluster = reading.plain.singles["cluster"] > 0.5
            indication = replace(indication, kind="cluster" if cluster else "crack")
        reasons.append(reason or refusal(Case(model, seen, reading)))
        usable += [reading] * (reasons[-1] is None)
    reach = first.seen.contrast.reach
    readings = [r for r in usable if r.patch is first.patch or _alike(first.patch, r.patch, reach)]
    if reason := inconsistency(readings, usable) if readings else reasons[0]:
        refused = replace(indication, not_sized=reason.code, not_sized_message=reason.message)
        return JudgedCrack(refused, first.seen, first.patch)
    if indication.kind == "cluster":  # each direction may show another of its cracks
        readings = [max(usable, key=lambda reading: reading.plain.quantiles[DEPTH, 2])]
    narrowest = min(reading.plain.width for reading in readings)
    readings = [r for r in readings if r.plain.width <= _NEARLY_AS_GOOD * narrowest]
    per_reading = [Sizes.of(reading) for reading in readings]
    sizes = Sizes.together(per_reading)
    indication = replace(indication, **costliest_unknown(readings[0], per_reading[0]))
    sized = with_sizes(indication, sizes, readings[0].resampled)
    return JudgedCrack(sized, first.seen, first.patch, readings[0], sizes)


def with_sizes(indication: Indication, sizes: Sizes, resampled: Resampled) -> Indication:
    """A scan misleads the regressor as to the place, so there the picture's own stays."""
    place = {} if resampled.course.scanned else _place_keys(sizes.estimate.frame.ends, resampled)
    return replace(indication, **place, **sizes.findings())


def _unsized_indication(patch: Patch, resampled: Resampled) -> Indication:
    """From the images alone."""
    length = round(math.dist(*patch.trace) * resampled.lattice.grid.pixel_mm, 1)
    return Indication(
        id=0,
        kind="cluster" if patch.breadth > _BROAD and not patch.in_a_row else "crack",
        signal_to_noise=round(patch.signal_to_noise, 1),
        phase_contrast_deg=round(patch.contrast, 1),
        surface_length_mm=length if resampled.placed else None,
        **_place_keys(patch.trace, resampled),
    )


def _place_keys(trace: Array, resampled: Resampled) -> dict[str, Any]:
    """Of a trace on the lattice, in the recording's own pixels and in the specimen's axes."""
    lattice, middle = resampled.lattice, trace.mean(axis=0)
    place = (
        ((lattice.position(middle) / MM).round(2) + 0.0).tolist()
        if resampled.placed
        else [None] * 2
    )
    pixels = lattice.in_camera(np.vstack([middle, trace])).clip(
        0, np.subtract(lattice.camera.shape, 1)
    )
    (row, column), *ends = pixels.round(1).tolist()
    values = row, column, tuple(map(tuple, ends)), *place
    return dict(zip(["row", "column", "trace_px", "x_mm", "y_mm"], values, strict=True))
