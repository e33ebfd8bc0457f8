"""The index of a folder of results: what it holds, and the record of what failed."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from eddyscope.core._errors import InputError
from eddyscope.core._files import digest_of_path, writable
from eddyscope.core._ownership import publishing, require_free
from eddyscope.core._versioned import read_json, write_json
from eddyscope.inspection.batches._listing import IndexEntry, check_listable, write_page, write_rows
from eddyscope.inspection.batches._outcome import Outcome
from eddyscope.inspection.report._report import FINDINGS, REPORT, findings_in

_log = logging.getLogger(__name__)

# The record holds what the reports do not: failures, dates, the check and the others' digests.
_SUMMARY = _RECORD, INDEX, TABLE = ".index.json", "index.html", "findings.csv"
CHECK = NOTCHES, NOTCH_SUMMARY = "notches.csv", "notches.json"
RESERVED_NAMES = (*_SUMMARY, *CHECK)

# What each file holds, if it is ours.
_SIGNS = {
    _RECORD: b'"kind": "index"',
    INDEX: b'<meta name="generator" content="eddyscope',
    TABLE: b"recording,status,id,",
    NOTCHES: b"recording,true_depth_mm,found,",
    NOTCH_SUMMARY: b'"deeper_than_stated":',
}


def reports_in(folder: Path) -> Iterator[Outcome]:
    """Those that can be read."""
    for inner in sorted(folder.iterdir()):
        if inner.name.startswith(".") or (findings := findings_in(inner)) is None:
            continue
        with suppress(KeyError, TypeError, ValueError, AttributeError):
            files = " + ".join(entry["file"] for entry in findings["inputs"])
            check_listable(outcome := Outcome.of(files, inner, findings))
            yield outcome


def _unreadable(folder: Path, known: Collection[Path | None]) -> Iterator[Outcome]:
    """The folders that have findings or a page of ours, and are not among those `known`."""
    for inner in sorted(folder.iterdir()):
        if inner.name.startswith(".") or inner in known:
            continue
        ours = os.path.lexists(inner / FINDINGS)
        with suppress(OSError):
            ours = ours or _SIGNS[INDEX] in (inner / REPORT).read_bytes()
        if ours:
            error = (
                f"{inner / FINDINGS} is damaged, missing or from a newer eddyscope, so its results "
                "are not listed. Restore it, or inspect the recording again and delete that folder."
            )
            yield Outcome(file=inner.name, verdict="Unreadable", folder=inner, error=error)


def written_by_us(folder: Path, names: Iterable[str]) -> list[str]:
    """Those that exist, and that we wrote, though they may have been edited since."""
    recorded = _record(folder)["sha256"]
    return [name for name in names if _is_signed(folder / name) or name in recorded]


def _is_held(path: Path) -> bool:
    """On Windows, a spreadsheet lets no other program write or move the file that it shows."""
    try:
        path.open("r+b").close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def replaceable(folder: Path, names: Collection[str]) -> tuple[list[str], bool]:
    """Those that we wrote, less a table that a spreadsheet holds, and whether one does."""
    held = [name for name in (TABLE, NOTCHES) if name in names and _is_held(folder / name)]
    return [name for name in written_by_us(folder, names) if name not in held], bool(held)


def warn_held(path: Path) -> None:
    _log.warning(
        "%s is open in another program, or read-only, so it is now out of date. %s has all the "
        "results. Close it and run the same command again, which inspects nothing twice.",
        path,
        INDEX,
    )


def _is_signed(path: Path) -> bool:
    with writable(path):  # a spreadsheet may have saved a table with semicolons
        return path.is_file() and _SIGNS[path.name] in path.read_bytes().replace(b";", b",")


def _record(folder: Path) -> dict[str, Any]:
    empty: dict[str, Any] = {"failures": {}, "dates": {}, "check": [], "sha256": {}}
    try:
        return empty | read_json(folder / _RECORD, newest_version=1)
    except InputError:
        return empty


def check_replaceable(folder: Path) -> None:
    require_free(folder, _SUMMARY, superseded=written_by_us(folder, _SUMMARY))


def write_index(latest: Sequence[Outcome], folder: Path, check: Sequence[str] = ()) -> None:
    """Of the `latest` run's outcomes and all before. `check` is what reference notches showed."""
    record, made = _record(folder), {outcome.folder for outcome in latest}
    failures = _failures(record["failures"], latest)
    outcomes = [outcome for outcome in reports_in(folder) if outcome.folder not in made]
    unreadable = list(_unreadable(folder, made | {outcome.folder for outcome in outcomes}))
    outcomes += unreadable + [
        Outcome(file=entry["file"], verdict="Not inspected", error=entry["error"])
        for path, entry in failures.items()
        if entry is record["failures"].get(path)
    ]
    outcomes, remarks = _one_for_each([*outcomes, *latest])
    listed = {outcome.file for outcome in outcomes if outcome.folder is None}
    failures = {path: entry for path, entry in failures.items() if entry["file"] in listed}
    dates = dict(_dates(outcomes, record["dates"]))
    failed = {entry["file"]: entry.get("date", "") for entry in failures.values()}
    entries = [
        IndexEntry(outcome, dates.get(_report_key(outcome), ""), remarks.get(outcome.folder, ""))
        if outcome.folder
        else IndexEntry(outcome, failed.get(outcome.file, date.today().isoformat()))
        for outcome in outcomes
    ]
    if not check:  # which follows a run that has said so
        for message in (*(outcome.error for outcome in unreadable), *remarks.values()):
            _log.warning("%s", message)
    check = check or (record["check"] if all((folder / name).exists() for name in CHECK) else [])
    old, held = replaceable(folder, _SUMMARY)
    unedited = [
        name
        for name in old
        if name == _RECORD
        or (
            (folder / name).is_file()
            and digest_of_path(folder / name) == record["sha256"].get(name)
        )
    ]
    with publishing(folder, _RECORD, superseded=old, expendable=unedited) as draft:
        write_page(entries, draft / INDEX, check)
        digests = record["sha256"] | {INDEX: digest_of_path(draft / INDEX)}
        if not held:
            write_rows(entries, draft / TABLE)
            digests[TABLE] = digest_of_path(draft / TABLE)
        content = {"failures": failures, "dates": dates, "check": check, "sha256": digests}
        write_json(draft / _RECORD, {"format_version": 1, "kind": "index"} | content)
    if held:
        warn_held(folder / TABLE)


def _failures(earlier: dict[str, Any], latest: Sequence[Outcome]) -> dict[str, Any]:
    """By path. One stays listed until its file is inspected or is gone, as a mistyped one is."""
    failures = dict(earlier)
    for outcome in latest:
        first = outcome.file if os.path.lexists(outcome.file) else outcome.file.split(" + ")[0]
        failures.pop(path := os.path.realpath(first), None)
        if outcome.error:
            today = date.today().isoformat()
            failures[path] = {"file": outcome.file, "error": outcome.error, "date": today}
    return {path: entry for path, entry in failures.items() if os.path.lexists(path)}


def _one_for_each(outcomes: Sequence[Outcome]) -> tuple[list[Outcome], dict[Path, str]]:
    """A failure on a recording that has a report becomes a remark, by that report's folder."""
    kept, remarks = [], {}
    reports = [outcome for outcome in outcomes if outcome.findings]
    for outcome in outcomes:
        report = None if outcome.folder else _report_on(outcome.file, reports)
        if report is None or report.folder is None:
            kept.append(outcome)
        else:
            remarks[report.folder] = (
                f"The last run on {outcome.file} failed, and its earlier report in "
                f"{report.folder.name} stands."
            )
    return kept, remarks


def _report_on(name: str, reports: Sequence[Outcome]) -> Outcome | None:
    """On the same bytes, since a camera may use a name again, or on the same vanished path."""
    files = [Path(name)] if os.path.lexists(name) else list(map(Path, name.split(" + ")))
    digests = None
    for report in reports:
        inputs = (report.findings or {}).get("inputs", ())
        if [Path(entry["file"]).name for entry in inputs] != [file.name for file in files]:
            continue
        if os.path.realpath(report.file) == os.path.realpath(name) and not any(
            map(os.path.lexists, files)
        ):
            return report
        with suppress(InputError, OSError):
            digests = digests or [digest_of_path(file) for file in files]
            if digests == [entry.get("sha256") for entry in inputs]:
                return report
    return None


def _report_key(outcome: Outcome) -> str:
    fingerprint = (outcome.findings or {}).get("fingerprint")
    return f"{outcome.folder and outcome.folder.name}/{fingerprint}"


def _dates(outcomes: Sequence[Outcome], recorded: dict[str, str]) -> Iterator[tuple[str, str]]:
    """When each report's findings were written. The record keeps that through a copy."""
    for outcome in outcomes:
        if outcome.folder and outcome.findings:
            with suppress(OSError):
                key, written = _report_key(outcome), (outcome.folder / FINDINGS).stat().st_mtime
                yield key, recorded.get(key) or date.fromtimestamp(written).isoformat()
