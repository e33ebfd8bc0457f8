"""A folder of results, which grows from run to run: which report is which recording's."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from eddyscope.core._ownership import EARLIER
from eddyscope.inspection.batches._index import (
    CHECK,
    NOTCH_SUMMARY,
    NOTCHES,
    RESERVED_NAMES,
    replaceable,
    reports_in,
    warn_held,
)
from eddyscope.inspection.batches._outcome import Outcome
from eddyscope.inspection.report._report import REPORT, publish_report

Place = tuple[str, ...]  # the files of one inspection, as they were named

_LONGEST_NAME = 120  # bytes


class RenderedReport(NamedTuple):
    digests: list[str]
    fingerprint: str
    findings: dict[str, Any] | None = None  # these two are None where a report is already there
    files: Mapping[str, bytes] | None = None


class _Report(NamedTuple):
    folder: Path
    findings: dict[str, Any]
    paths: list[str]  # of its recordings, with links followed


class ResultsFolder:
    """A report gives way only to one on the same bytes, from the same file or one that moved."""

    def __init__(self, folder: Path, places: Sequence[Place]):
        self._folder, self._names = folder, dict(zip(places, _folder_names(places), strict=True))
        self._wanted = {
            name.casefold() for name in (*self._names.values(), *RESERVED_NAMES, EARLIER)
        }
        self._reports = defaultdict[Place, list[_Report]](list)  # by their files' last names
        for outcome in reports_in(folder):
            assert outcome.folder is not None and outcome.findings is not None
            files = [str(entry["file"]) for entry in outcome.findings["inputs"]]
            report = _Report(outcome.folder, outcome.findings, real_paths(files))
            self._reports[_last_names(files)].append(report)

    def finished(self, place: Place) -> dict[str, _Report]:
        """The whole reports that may be this place's, by their fingerprints."""
        return {
            report.findings.get("fingerprint", ""): report
            for report in reversed(self._candidates(place))
            if (report.folder / REPORT).is_file()
        }

    def add(self, place: Place, inspected: RenderedReport) -> Outcome:
        name = " + ".join(place)
        if inspected.files is None or inspected.findings is None:
            kept = self.finished(place)[inspected.fingerprint]
            return Outcome.of(name, kept.folder, kept.findings)
        old = next((r for r in self._candidates(place) if _digests(r) == inspected.digests), None)
        inner = self._unused(self._names[place]) if old is None else old.folder.name
        # A check on reference notches would pass for one of the new report's settings.
        outdated, held = replaceable(self._folder, CHECK)
        if held and NOTCH_SUMMARY in outdated:
            warn_held(self._folder / NOTCHES)
        publish_report(inspected.files, self._folder, inner, outdated=outdated)
        if old is not None:
            self._reports[_last_names(place)].remove(old)
        return Outcome.of(name, self._folder / inner, inspected.findings)

    def _candidates(self, place: Place) -> list[_Report]:
        """Those on the same files, and then those on files of the same names that are gone."""
        reports, paths = self._reports[_last_names(place)], real_paths(place)
        gone = [report for report in reports if not any(map(os.path.exists, report.paths))]
        return [report for report in reports if report.paths == paths] + gone

    def _unused(self, name: str) -> str:
        numbered = (f"{name}-{number}" for number in count(2))
        others = (other for other in numbered if other.casefold() not in self._wanted)
        return next(n for n in chain([name], others) if _is_free(self._folder / n))


def real_paths(files: Sequence[str]) -> list[str]:
    return [os.path.normcase(os.path.realpath(file)) for file in files]


def _last_names(files: Sequence[str]) -> Place:
    return tuple(Path(path).name for path in real_paths(files))


def _digests(report: _Report) -> list[str | None]:
    return [entry.get("sha256") for entry in report.findings["inputs"]]


def _is_free(path: Path) -> bool:
    try:
        return not any(path.iterdir())
    except OSError:
        return not os.path.lexists(path)


def _folder_names(places: Sequence[Place]) -> list[str]:
    """The first file's stem. Where stems repeat, its folder's name goes before, then a number."""
    paths = [Path(place[0]) for place in places]
    stems, taken, names = Counter(p.stem.casefold() for p in paths), {*RESERVED_NAMES, EARLIER}, []
    for path in paths:
        base = _plain(path.stem) or "recording"
        if stems[path.stem.casefold()] > 1:
            base = f"{_plain(Path(os.path.realpath(path)).parent.name)}-{base}"
        name, number = base, 1
        while name.casefold() in taken:
            number += 1
            name = f"{base}-{number}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _plain(name: str) -> str:
    """In UTF-8, for a link to find it, and short enough for any disk."""
    encoded = name.encode(errors="replace").replace(b"?", b"_")
    return encoded[:_LONGEST_NAME].decode(errors="ignore").strip(". ")
