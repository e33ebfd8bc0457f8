"""Many files at once, side by side. A bad one is listed, and the rest go on."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import eddyscope
from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, digest_of_path
from eddyscope.core._folders import locked
from eddyscope.core._progress import Progress, silent
from eddyscope.core.bench._rig import Rig
from eddyscope.inspection._inspect import inspect_place
from eddyscope.inspection.batches._index import check_replaceable, write_index
from eddyscope.inspection.batches._outcome import Outcome
from eddyscope.inspection.batches._results_folder import (
    Place,
    RenderedReport,
    ResultsFolder,
    real_paths,
)
from eddyscope.inspection.model._model import InspectionModel, load_inspection_model
from eddyscope.inspection.preprocessing._region import pictures_in
from eddyscope.inspection.preprocessing._settle import InspectionOptions, known_of, particulars_of
from eddyscope.inspection.report._report import report_files
from eddyscope.jobs._child import error_line
from eddyscope.jobs._cluster import as_finished, core_count
from eddyscope.jobs._isolation import JobError, call_pooled
from eddyscope.jobs._reading import patience

_MOST_WORKERS = 8  # by default, since each may take 2 GB
_PATIENCE = 10  # times that with a reader, for a whole inspection
_SECONDS_TO_REFINE = 6 * 3600  # for all of a place's cracks, whose solves have their own limits


class _Job(NamedTuple):
    place: Place
    files: Place  # as the worker finds them
    finished: frozenset[str]  # the fingerprints of reports that need not be made again


@dataclass(frozen=True)
class _Work:
    model: InspectionModel
    rig: Rig | None
    options: InspectionOptions
    refine: bool
    pdf: bool
    masks: list[str]  # the digests of their pictures


def inspect_files(
    files: Sequence[PathLike],
    out: PathLike,
    *,
    rig: Rig | None = None,
    model: InspectionModel | None = None,
    combine: bool = False,
    refine: bool = False,
    pdf: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Unpack[InspectionOptions],
) -> list[Outcome]:
    """Inspect each file into its own folder under `out`, and write the index and the table.

    With `combine`, the files are one place, at several frequencies or directions of the coil.
    `pdf` writes each report as a PDF too. The options are those of
    `inspect`, and override the keys that `rig` sets. The index lists earlier runs'
    reports too, and one that the same file, settings and model have already made is not made
    again. A cluster's workers must see the files.
    """
    folder, names = Path(out), [str(file) for file in files]
    named = [tuple(names)] if combine and names else [(name,) for name in names]
    first: dict[Place, Place] = {}  # a file may be named twice
    places = [first.setdefault(tuple(real_paths(place)), place) for place in named]
    known = known_of(options, rig)
    particulars_of(options, rig)
    masks = [digest_of_path(picture) for picture in pictures_in(known)]
    work = _Work(model or load_inspection_model(), rig, options, refine, pdf, masks)
    check_replaceable(folder)
    with locked(folder):
        results, done = ResultsFolder(folder, [*first.values()]), dict[Place, Outcome]()
        jobs = [
            _Job(place, _worker_paths(place, scheduler), frozenset(results.finished(place)))
            for place in first.values()
        ]
        progress("Inspecting", 0, len(jobs))
        try:
            for job, inspected in _inspect_all(work, jobs, workers, scheduler):
                done[job.place] = _outcome(results, job.place, inspected)
                progress("Inspecting", len(done), len(jobs))
        finally:  # so that an interrupted run leaves no index that is out of date
            write_index([done[job.place] for job in jobs if job.place in done], folder)
    pairs = zip(places, named, strict=True)
    return [replace(done[place], file=" + ".join(given)) for place, given in pairs]


def _worker_paths(place: Place, scheduler: str | None) -> Place:
    """A cluster's workers stand in folders of their own."""
    return place if scheduler is None else tuple(str(Path(file).absolute()) for file in place)


def _inspect_all(
    work: _Work, jobs: Sequence[_Job], workers: int | None, scheduler: str | None
) -> Iterator[tuple[_Job, RenderedReport | Exception]]:
    if len(jobs) == 1 and scheduler is None:  # which has no others to take with it
        return iter([(jobs[0], _attempt(work, jobs[0]))])
    count = workers or min(core_count(), _MOST_WORKERS)
    return as_finished(partial(_in_a_worker, work), jobs, workers=count, scheduler=scheduler)


def _in_a_worker(work: _Work, job: _Job) -> RenderedReport | Exception:
    seconds = _PATIENCE * sum(patience(Path(file)) for file in job.files)
    seconds += _SECONDS_TO_REFINE * work.refine
    try:
        return call_pooled(f"{__name__}:_attempt", work, job, timeout=seconds)
    except InputError as error:
        return error


def _attempt(work: _Work, job: _Job) -> RenderedReport | Exception:
    try:
        return _inspected(work, job)
    except InputError as error:
        return error
    except Exception as error:
        return JobError(error_line(error))


def _inspected(work: _Work, job: _Job) -> RenderedReport:
    with ThreadPoolExecutor(1) as beside:
        digests = beside.submit(lambda: [digest_of_path(Path(file)) for file in job.files])
        if job.finished:
            fingerprint = _fingerprint(work, job.files, digests.result())
            if fingerprint in job.finished:
                return RenderedReport(digests.result(), fingerprint)
        inspection = inspect_place(
            job.files, work.model, work.rig, work.options, refine=work.refine
        )
    fingerprint = _fingerprint(work, job.files, digests.result())
    pairs = zip(inspection.inputs, digests.result(), strict=True)
    inputs = [entry | {"sha256": digest} for entry, digest in pairs]
    inspection = replace(inspection, inputs=inputs, fingerprint=fingerprint)
    return RenderedReport(
        digests.result(), fingerprint, inspection.findings(), report_files(inspection, pdf=work.pdf)
    )


def _outcome(
    results: ResultsFolder, place: Place, inspected: RenderedReport | Exception
) -> Outcome:
    name = " + ".join(place)
    if isinstance(inspected, InputError):
        error = str(inspected)
    elif isinstance(inspected, Exception):
        error = (
            f"{name} could not be inspected: {inspected}.\nCheck its values with `eddyscope info`. "
            "If they are sound and memory is not short, report this as a fault of eddyscope."
        )
    else:
        try:
            return results.add(place, inspected)
        except InputError as unwritten:
            error = str(unwritten)
    if not any(Path(file).name in error for file in place):
        error = f"{name}: {error}"
    return Outcome(file=name, verdict="Not inspected", error=error)


def _fingerprint(work: _Work, files: Place, digests: Sequence[str]) -> str:
    """Of all that a report depends on."""
    rig = work.rig and work.rig.model_dump(mode="json", exclude_unset=True)
    options = {key: value for key, value in work.options.items() if value is not None}
    model = work.model.identity
    names = [Path(file).name for file in files]  # without their folders, which may move
    parts = [eddyscope.__version__, names, digests, model, rig, options, work.refine]
    parts += [work.pdf, work.masks]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
