"""From frames to findings: settle the settings, examine a place or a scan, and state the result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._settings import MM
from eddyscope.core.bench._known import PIXEL_TOLERANCE
from eddyscope.core.bench._rig import Rig
from eddyscope.core.scenes._recording import Recording
from eddyscope.formats._reading import read_as_stored
from eddyscope.inspection import _warnings
from eddyscope.inspection._claims import coverage_of, decision_on, shortfall
from eddyscope.inspection._fields import deepest_of, field_of, in_order
from eddyscope.inspection._gathered import Found, Gathered
from eddyscope.inspection._inspection import Inspection
from eddyscope.inspection._scanned import inspect_scan
from eddyscope.inspection._still import inspect_still
from eddyscope.inspection.model._model import InspectionModel, load_inspection_model
from eddyscope.inspection.preprocessing._settle import (
    InspectionOptions,
    Settled,
    particulars_of,
    settle,
)
from eddyscope.inspection.scanning._motion import motion_of
from eddyscope.jobs._reading import read_isolated


def inspect(
    recording: Recording | Sequence[Recording],
    model: InspectionModel | None = None,
    *,
    rig: Rig | None = None,
    refine: bool = False,
    **options: Unpack[InspectionOptions],
) -> Inspection:
    """Find the cracks, size those that can be sized, and say what was covered.

    Several recordings are one place, at several frequencies or directions of the coil. The options
    are the flags of the command, such as `pixel_mm`, `material` and `reject_depth_mm`, and override
    `rig`. `refine` fits the simulator to each sized crack, in up to four solves.
    """
    model = load_inspection_model() if model is None else model
    recordings = [recording] if isinstance(recording, Recording) else recording
    if not recordings:
        raise InputError("There is nothing to inspect.\nName at least one recording.")
    settled = settle(recordings, rig, options, built_for=model.built_for)
    particulars, known = particulars_of(options, rig), settled[0].known
    gathered = _detect_and_size(model, settled, refine)
    scanned = gathered.along is not None

    found = [
        *(_field_indication(row, gathered, settled[0], scanned) for row in gathered.rows),
        *gathered.cracks,
    ]
    found.sort(key=lambda f: f.indication.column if scanned else -f.indication.signal_to_noise)
    indications = [replace(indication, id=n) for n, (indication, _) in enumerate(found, start=1)]
    suspects = [replace(suspect, id=n) for n, suspect in enumerate(gathered.suspects, start=1)]
    whole = "region" if settled[0].excluded.any() else "scan" if scanned else "view"
    coverage = coverage_of(gathered.tally, gathered.directions, whole, gathered.along)
    decision = reason = None
    if limit := known.reject_depth_mm:
        decision, reason = decision_on(
            limit, indications, suspects, gathered.tally, coverage, gathered.limitation
        )
    sized = any(indication.depth_mm for indication in indications)
    return Inspection(
        inputs=gathered.inputs,
        model=model.identity | _warnings.track_record(model),
        assumed={key: value for entry in settled for key, value in entry.assumed.items()},
        warnings=[*gathered.warnings, *(_warnings.of_the_model(model) if sized else ())],
        indications=indications,
        suspects=suspects,
        coverage=coverage,
        limitation=gathered.limitation or shortfall(coverage, gathered.hidden),
        reject_depth_mm=limit,
        decision=decision,
        decision_message=reason,
        particulars=particulars.model_dump(),
        source=gathered.source,
        _evidence=replace(
            gathered.evidence, details={n: d for n, (_, d) in enumerate(found, start=1) if d}
        ),
    )


def inspect_place(
    files: Sequence[PathLike],
    model: InspectionModel,
    rig: Rig | None,
    options: InspectionOptions,
    *,
    refine: bool = False,
) -> Inspection:
    recordings = [read_isolated(read_as_stored, file, options) for file in files]
    return inspect(recordings, model, rig=rig, refine=refine, **options)


def _detect_and_size(model: InspectionModel, settled: Sequence[Settled], refine: bool) -> Gathered:
    for entry in settled:
        motion = motion_of(entry.recording, entry.excluded)
        if motion is None and entry.known.speed_mm_s is None:
            continue
        if len(settled) > 1:
            raise InputError(
                f"{entry.recording.name} is a scan, and scans cannot be combined.\n"
                "Leave out --combine."
            )
        return inspect_scan(model, entry, motion, refine=refine)
    return inspect_still(model, settled, refine=refine)


def _field_indication(
    row: Sequence[Found], gathered: Gathered, settled: Settled, scanned: bool
) -> Found:
    row = [row[number] for number in in_order([member.indication for member in row])]
    cracks, camera = [member.indication for member in row], gathered.evidence.camera
    traces = np.moveaxis(np.array([crack.trace_px for crack in cracks]), -1, 0)
    ends = None if camera is None else camera.position(*traces) / MM
    stated = settled.accounts[0].pixel_tolerance
    field = field_of(cracks, ends, PIXEL_TOLERANCE if stated is None else stated, scanned=scanned)
    return Found(field, row[deepest_of(cracks)].detail)
