"""The inspection of a scan: each stretch as a still place, and then all of them as one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.ndimage

from eddyscope.core._settings import MM
from eddyscope.core.bench._camera import Camera
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection._claims import Along, Tally
from eddyscope.inspection._examine import examined, usual_diffusivity
from eddyscope.inspection._findings import Indication
from eddyscope.inspection._gathered import Found, Gathered, described, found_in, warnings_of
from eddyscope.inspection._stitching import Stitching
from eddyscope.inspection.detection._crack_rows import FEWEST_IN_A_ROW, UNEVEN
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._course import Mask
from eddyscope.inspection.preprocessing._settle import Settled
from eddyscope.inspection.scanning._motion import Motion
from eddyscope.inspection.scanning._passage import passage_of
from eddyscope.inspection.scanning._stretches import Scan, Stretch

_SHARED = 0.7  # diffusion lengths: two stretches both list a crack so near to their border
_RECENT = 20  # cracks, among which such a one is


def inspect_scan(
    model: InspectionModel, settled: Settled, motion: Motion | None, *, refine: bool
) -> Gathered:
    passage = passage_of(settled, motion)
    scan = Scan(passage, usual_diffusivity(model, settled))
    whole = _turned(settled, scan)
    assert whole.camera is not None
    picture, direction = Stitching(whole.camera), whole.accounts[0].current_direction
    cracks, rows, suspects = list[Found](), list[list[Found]](), list[Found]()
    tally, hidden, reasons, warnings = Tally(np.zeros(1), 0), [], [], dict[str, Notice]()
    shows = np.zeros(scan.length, bool)  # any crack, at each position
    for stretch in scan:
        place = examined(model, [_part(whole, stretch)], [stretch.prepared])
        [seen], [reason], [smallest] = place.surveys, place.inconclusive, place.smallest
        lone, in_rows, _, not_refined = found_in(place, refine=refine)
        cracks = _added(cracks, _in_core(lone, stretch, scan), scan.reach)
        faint = [Found(suspect, None) for suspect in place.judgement.suspects]
        suspects = _added(suspects, _in_core(faint, stretch, scan), scan.reach)
        rows = _joined(rows, [_in_core(row, stretch, scan) for row in in_rows])
        lattice, core = seen.resampled.lattice, np.zeros(stretch.prepared.hidden.shape, bool)
        core[:, stretch.core] = ~passage.left_out[:, None]
        wanted, smallest = lattice.means(core) > 0.5, smallest + (np.inf if reason else 0)
        tally += Tally.of(smallest, wanted, lattice.grid.pixel_mm)
        hidden.append(seen.contrast.hidden[wanted].mean())
        reasons.append(reason)
        warnings = {n.code: n for n in (*warnings_of(place), *not_refined)} | warnings
        smallest = np.where(
            passage.left_out[:, None], np.nan, lattice.as_the_camera_sees(smallest, 1)
        )
        shows[stretch.first :][stretch.core] = np.isfinite(smallest[:, stretch.core]).any(axis=0)
        picture.add(stretch, seen, smallest)
    along = _along(shows, whole.camera, scan)
    entry = described(model, settled, stretch.prepared, seen) | {
        "excitation": "scan",
        "current_direction_deg": settled.accounts[0].current_direction,
        "speed_mm_s": float(f"{passage.speed / MM:.4g}"),
        "speed_from": "texture" if passage.from_texture else "stated",
        "scan_direction_deg": round(math.degrees(passage.direction), 1) % 360,
    }
    return Gathered(
        cracks=cracks + [crack for row in rows if len(row) < FEWEST_IN_A_ROW for crack in row],
        rows=[row for row in rows if len(row) >= FEWEST_IN_A_ROW],
        suspects=[suspect for suspect, _ in suspects],
        tally=tally,
        hidden=float(np.mean(hidden)),
        directions=[direction],
        limitation=reasons[0] if all(reasons) else None,
        inputs=[entry],
        warnings=[*warnings.values(), *passage.notices, *scan.notices],
        source=None,
        along=along,
        evidence=picture.evidence(settled.recording.rise_unit, direction),
    )


def _along(shows: Mask, camera: Camera, scan: Scan) -> Along:
    def span(first: int, stop: int) -> tuple[float, float]:
        low, high = camera.position(0, np.array([first, stop]) - 0.5)[:, 0] / MM
        return round(float(low), 1), round(float(high), 1)

    runs = [run for [run] in scipy.ndimage.find_objects(scipy.ndimage.label(~shows)[0])]
    gaps = tuple(span(run.start, run.stop) for run in runs if run.stop - run.start > scan.reach)
    return Along(span(0, len(shows)), gaps, scan.passage.checked)


def _turned(settled: Settled, scan: Scan) -> Settled:
    """For the stitched picture, whose x is the position along the part."""
    passage, pixel_mm = scan.passage, scan.passage.pixel_size / MM
    middle = (scan.start + (scan.length - 1) / 2 - scan.middle) * pixel_mm
    camera = Camera.model_construct(
        rows=len(scan.rows), columns=scan.length, pixel_mm=pixel_mm, centre_mm=(middle, 0)
    )

    def turned(degrees: float) -> float:
        angle = passage.camera.direction(degrees, np.array(passage.camera.shape) / 2)
        return round(math.degrees(angle - passage.direction), 1) % 180

    accounts = [
        replace(facts, pulse=None, current_direction=None if stated is None else turned(stated))
        for facts in settled.accounts
        for stated in [facts.current_direction]
    ]
    return replace(
        settled,
        camera=camera,
        accounts=accounts,
        excluded=passage.left_out[:, None] * np.ones(len(scan.rows), bool),
    )


def _part(whole: Settled, stretch: Stretch) -> Settled:
    assert whole.camera is not None
    columns = stretch.prepared.hidden.shape[1]
    x = whole.camera.position(0, stretch.first + (columns - 1) / 2)[0] / MM
    placed = {"columns": columns, "centre_mm": (x, 0)}
    return replace(whole, camera=whole.camera.model_copy(update=placed))


def _in_core(found: Sequence[Found], stretch: Stretch, scan: Scan) -> list[Found]:
    """Those that reach into its core, in the stitched picture's pixels."""

    def placed(crack: Indication) -> Indication:
        first, second = ((row, round(column + stretch.first, 1)) for row, column in crack.trace_px)
        column = round(crack.column + stretch.first, 1)
        return replace(crack, column=column, trace_px=(first, second), position_mm=crack.x_mm)

    def reaches_in(crack: Indication) -> bool:
        low, high = sorted(column for _, column in crack.trace_px)
        return high > stretch.core.start - margin and low < stretch.core.stop + margin

    margin = _SHARED * scan.reach
    return [Found(placed(crack), detail) for crack, detail in found if reaches_in(crack)]


def _apart(one: Found, other: Found) -> float:
    return math.dist(*((crack.row, crack.column) for crack in (one.indication, other.indication)))


def _added(earlier: list[Found], found: Sequence[Found], reach: float) -> list[Found]:
    """Two stretches may split one crack differently, so only one that lies within another goes."""

    def within(one: Found, other: Found) -> bool:
        line = np.linspace(other.indication.trace_px[0], other.indication.trace_px[1], 200)
        apart = np.linalg.norm(line[:, None] - np.array(one.indication.trace_px), axis=-1)
        return bool(apart.min(axis=0).max() < 2 * _SHARED * reach)

    older, recent = earlier[:-_RECENT], earlier[-_RECENT:]
    new = [crack for crack in found if not any(within(crack, other) for other in recent)]
    return [*older, *(crack for crack in recent if not any(within(crack, n) for n in new)), *new]


def _joined(earlier: list[list[Found]], rows: list[list[Found]]) -> list[list[Found]]:
    """A row of this stretch may go on from one that ends beside its first crack."""
    joined, ended = list(earlier), set(range(len(earlier)))
    for row in filter(None, rows):
        row = sorted(row, key=lambda crack: crack.indication.column)
        if (number := next((n for n in ended if _goes_on(earlier[n], row)), None)) is None:
            joined.append(row)
            continue
        ended.remove(number)
        last, least = earlier[number][-_RECENT:], _median_gap(earlier[number], row) / 2
        joined[number] = earlier[number] + [
            c for c in row if all(_apart(c, e) > least for e in last)
        ]
    return joined


def _median_gap(earlier: list[Found], row: list[Found]) -> float:
    longer = max(earlier[-_RECENT:], row, key=len)
    return float(np.median([*map(_apart, longer, longer[1:])] or [0]))


def _goes_on(earlier: list[Found], row: list[Found]) -> bool:
    return min(_apart(crack, row[0]) for crack in earlier[-_RECENT:]) < UNEVEN * _median_gap(
        earlier, row
    )
