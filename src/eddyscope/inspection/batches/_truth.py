"""Findings on reference notches beside their known depths: how a user checks us on their bench."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PureWindowsPath
from statistics import fmean
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._field import Floats
from eddyscope.core._files import PathLike, require_other
from eddyscope.core._folders import locked
from eddyscope.core._ownership import publishing
from eddyscope.core._settings import MM
from eddyscope.core._versioned import write_json
from eddyscope.formats.text._table import Table, read_table, write_table
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.batches._index import (
    CHECK,
    NOTCH_SUMMARY,
    NOTCHES,
    replaceable,
    warn_held,
    write_index,
)
from eddyscope.inspection.batches._outcome import Outcome

_log = logging.getLogger(__name__)

_FOUND_WITHIN_MM = 3.0
_IN_A_CLUSTER_MM = 10.0
_COLUMNS = (
    *("recording", "true_depth_mm", "found", "indication", "phase_contrast_deg", "depth_mm"),
    *("depth_low_mm", "depth_high_mm", "error_mm", "covered", "not_sized"),
)


class _ListedNotch(NamedTuple):
    depth_mm: float
    place_mm: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Errors are estimate minus truth, over closed intervals. `covered` is among the `sized`."""

    notches: int
    missed: int
    sized: int  # with "deeper than"
    covered: int
    deeper_than_stated: int  # than the interval's deep end
    bias_mm: float | None
    mean_absolute_error_mm: float | None
    false_calls: int
    not_inspected: int  # recordings, whose notches are in none of these figures

    @property
    def in_words(self) -> list[str]:
        lines = [
            f"Found {self.notches - self.missed} of {self.notches} notches. "
            f"Other calls: {self.false_calls}."
        ]
        if self.sized:
            lines.append(
                f"The 90% interval holds the truth for {self.covered} of the {self.sized} sized. "
                f"Deeper than stated: {self.deeper_than_stated}."
                + f" In {NOTCHES}, a miss has covered = 0."
                * (self.covered < self.sized)
            )
        if self.bias_mm is not None:
            lines.append(
                f"Bias {self.bias_mm:+.2f} mm; mean error {self.mean_absolute_error_mm:.2f} mm."
            )
        if self.not_inspected:
            lines.append(f"Recordings left out, since they failed: {self.not_inspected}.")
        return lines


class Truth:
    """A table with the columns `recording` and `depth_mm`, and perhaps `x_mm` and `y_mm`.

    The lengths may be in another unit that the table states, as in `depth (in)`. It is checked
    against the `files` that will be inspected. A depth of 0 is a sound recording.
    """

    def __init__(self, table: PathLike, files: Sequence[PathLike], *, decimal: str | None = None):
        read = read_table(
            table, ["depth"], labels=["recording"], optional=["x", "y"], decimal=decimal
        )
        for notice in read.notices:
            _log.warning(notice.message)
        self._path, self._notches = read.path, dict[str, list[_ListedNotch]]()
        read.check_filled("recording")
        read.check_filled("depth", "Write 0 for sound steel.")
        depths, places = _millimetres(read, "depth"), _places(read)
        if read.unread and np.isnan(places).all() and depths.any():
            _log.warning(
                "In %s, no place is read from the columns %s, so each notch goes to the clearest "
                "indication in its recording. To place the notches, give x_mm and y_mm.",
                read.path,
                ", ".join(f"'{title}'" for title in read.unread),
            )
        for row, name in enumerate(read.columns["recording"]):
            if not depths[row] >= 0:
                raise read.fault("depth", row, "which is no depth.\nWrite 0 for sound steel.")
            if len(meant := _named(name, files)) != 1:
                remedy = suggestion(name, [Path(file).name for file in files])
                raise read.fault(
                    "recording",
                    row,
                    "which fits several files.\nPut its folder before it."
                    if meant
                    else f"which is not being inspected.\n{remedy}",
                )
            notches = self._notches.setdefault(meant[0], [])
            if depths[row]:
                x, y = places[row].tolist()
                notches.append(
                    _ListedNotch(float(depths[row]), None if math.isnan(x + y) else (x, y))
                )
            if len(notches) > 1 and any(notch.place_mm is None for notch in notches):
                raise read.fault(
                    "recording", row, "which has several notches.\nGive each x_mm and y_mm."
                )

    def matched(
        self, file: str, found: Sequence[Indication]
    ) -> list[tuple[float, Indication | None]]:
        """Each of a file's notches: its depth in millimetres, and the indication that finds it."""
        notches = self._notches.get(file, [])
        matched = _matched(notches, file, found)
        return [(notch.depth_mm, matched.get(place)) for place, notch in enumerate(notches)]

    def compare(self, outcomes: Sequence[Outcome], out: PathLike) -> Comparison:
        """Write `notches.csv` and `notches.json` into `out`, and add the result to its index."""
        folder, listed = (
            Path(out),
            [outcome for outcome in outcomes if outcome.file in self._notches],
        )
        require_other(folder / NOTCHES, self._path, what="table of true depths")
        inspected = [outcome for outcome in listed if outcome.error is None]
        rows = [row for outcome in inspected for row in self._rows(outcome)]
        sized = [row for row in rows if "covered" in row]
        errors = [row["error_mm"] for row in rows if "error_mm" in row]
        found = sum(row["found"] for row in rows)
        matched = {(row["recording"], row["indication"]) for row in rows if row["found"]}
        comparison = Comparison(
            notches=len(rows),
            missed=len(rows) - found,
            sized=len(sized),
            covered=sum(row["covered"] for row in sized),
            deeper_than_stated=sum(
                r["true_depth_mm"] > (r["depth_high_mm"] or math.inf) for r in sized
            ),
            bias_mm=round(fmean(errors), 3) if errors else None,
            mean_absolute_error_mm=round(fmean(map(abs, errors)), 3) if errors else None,
            false_calls=sum(len(outcome.indications) for outcome in inspected) - len(matched),
            not_inspected=len(listed) - len(inspected),
        )
        with locked(folder):
            old, held = replaceable(folder, CHECK)
            with publishing(folder, NOTCHES, superseded=old) as draft:
                if held:
                    warn_held(folder / NOTCHES)
                else:
                    write_table(draft / NOTCHES, _COLUMNS, rows)
                write_json(draft / NOTCH_SUMMARY, {"format_version": 1} | asdict(comparison))
            write_index(outcomes, folder, comparison.in_words)
        return comparison

    def _rows(self, outcome: Outcome) -> Iterator[dict[str, Any]]:
        notches = self._notches[outcome.file]
        matched = _matched(notches, outcome.file, outcome.indications)
        for place, notch in enumerate(notches):
            row = {"recording": outcome.file, "true_depth_mm": notch.depth_mm, "found": 0}
            if (found := matched.get(place)) is None:
                yield row
                continue
            # A cluster's sizes are those of its deepest crack.
            if notch.depth_mm < max(notches[n].depth_mm for n in matched if matched[n] is found):
                found = replace(found, depth_mm=None, not_sized="crowded")
            yield row | _reading(found, notch.depth_mm)


def _millimetres(table: Table, name: str) -> Floats:
    """NaN where the cell is empty, or the table has no such column."""
    if name not in table.columns:
        return np.full(len(table.lines), math.nan)
    lengths = table.numbers(name, beside=table.columns.keys() - {"recording"})
    return lengths if np.isnan(lengths).all() else (lengths * table.metres_in(name) / MM).round(9)


def _places(table: Table) -> Floats:
    places = np.column_stack([_millimetres(table, name) for name in "xy"])
    for row, axis in np.argwhere(~np.isnan(places) & np.isnan(places[:, ::-1]))[:1]:
        cause = f"and no {'yx'[axis]}.\nGive both x_mm and y_mm, or neither."
        raise table.fault("xy"[axis], row, cause)
    return places


def _named(name: str, files: Sequence[PathLike]) -> list[str]:
    """Those whose path ends so, with or without its suffix."""

    def parts(path: object) -> tuple[str, ...]:
        """With either kind of slash, and with accents as either Windows or macOS stores them."""
        return PureWindowsPath(normalize("NFC", str(path)).casefold()).parts

    wanted = parts(name)

    def fits(path: Path) -> bool:
        return parts(path)[-len(wanted) :] == wanted

    paths = {str(file): Path(file).absolute() for file in files if wanted}
    return [key for key, path in paths.items() if fits(path) or fits(path.with_suffix(""))]


def _matched(
    notches: Sequence[_ListedNotch], file: str, found: Sequence[Indication]
) -> dict[int, Indication]:
    """One notch to an indication, or all that a cluster or a field takes in.

    A notch without a place takes the clearest.
    """
    from scipy.optimize import linear_sum_assignment

    if not (notches and found):
        return {}
    if notches[0].place_mm is None:
        return {0: max(found, key=lambda indication: indication.signal_to_noise)}
    if found[0].x_mm is None:
        raise InputError(
            f"{file} does not state its pixel size, so its notches cannot be placed.\n"
            "Pass --pixel-mm, or leave out x_mm and y_mm."
        )
    known = np.array([notch.place_mm for notch in notches], dtype=float)
    apart = np.linalg.norm(known[:, None] - np.array([(i.x_mm, i.y_mm) for i in found]), axis=-1)
    pairs = zip(
        *linear_sum_assignment(np.where(apart <= _FOUND_WITHIN_MM, apart, 1e6)), strict=True
    )
    apart_from_clusters = np.where(
        [indication.kind != "crack" for indication in found],
        apart - [(i.extent_mm or 0) / 2 for i in found],
        np.inf,
    )
    in_clusters = {
        n: found[int(distances.argmin())]
        for n, distances in enumerate(apart_from_clusters)
        if distances.min() <= _IN_A_CLUSTER_MM
    }
    return in_clusters | {int(n): found[i] for n, i in pairs if apart[n, i] <= _FOUND_WITHIN_MM}


def _reading(found: Indication, truth: float) -> dict[str, Any]:
    row: dict[str, Any] = {"found": 1, "indication": found.id, "not_sized": found.not_sized}
    row["phase_contrast_deg"] = found.phase_contrast_deg
    if found.depth_mm is None or found.depth_interval_mm is None:
        return row
    low, high = found.depth_interval_mm
    covered = low <= truth <= (math.inf if high is None else high)
    row |= {"depth_low_mm": low, "depth_high_mm": high, "covered": int(covered)}
    if high is not None:
        row |= {"depth_mm": found.depth_mm, "error_mm": round(found.depth_mm - truth, 3)}
    return row
