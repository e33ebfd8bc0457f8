"""Many files at once. A bad one is listed, and the rest go on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.core._recording import Recording
from eddyscope.core._rig import Rig
from eddyscope.core._simulation import Notice
from eddyscope.formats._reading import RecordingOptions, read_recording
from eddyscope.inspection._inspect import inspect
from eddyscope.inspection._limits import contradictions
from eddyscope.inspection._model import InspectionModel, load_inspection_model
from eddyscope.inspection._report import Outcome, remove_report, write_index, write_report


def inspect_files(
    files: Sequence[PathLike],
    out: PathLike,
    *,
    rig: Rig | None = None,
    model: InspectionModel | None = None,
    progress: Progress = silent,
    **options: Unpack[RecordingOptions],
) -> list[Outcome]:
    """Inspect each file into its own folder under `out`, and write the index and the table.

    The options of `read_recording` override the keys that `rig` sets, which override the files.
    """
    model = load_inspection_model() if model is None else model
    outcomes: list[Outcome] = []
    for file, name in zip(files, _folder_names(files), strict=True):
        progress("Inspecting", len(outcomes), len(files))
        try:
            recording = open_with_rig(file, rig, options)
            inspection = inspect(recording, model)
            if rig is not None or any(value is not None for value in options.values()):
                inspection.warnings.extend(_overridden(file, recording, options))
        except InputError as error:
            remove_report(Path(out) / name)  # an earlier run's findings would pass for this one's
            outcomes.append(Outcome(file=str(file), verdict="Not inspected", error=str(error)))
            continue
        write_report(inspection, Path(out) / name)
        outcomes.append(
            Outcome(
                file=str(file),
                verdict=inspection.verdict,
                folder=Path(out) / name,
                findings=inspection.findings(),
                indications=inspection.indications,
            )
        )
    progress("Inspecting", len(files), len(files))
    write_index(outcomes, Path(out))
    return outcomes


def open_with_rig(
    file: PathLike, rig: Rig | None, flags: RecordingOptions, *, keep_frequency: bool = False
) -> Recording:
    """Flags override the rig, and the rig the file: but for its frequency, if that is kept."""
    if rig is None:
        return read_recording(file, **flags)
    stated = rig.model_dump(exclude_unset=True, include=set(Rig.model_fields))
    camera, excitation = stated.get("camera", {}), stated.get("excitation", {})
    frequencies = excitation.get("frequencies_khz", ())
    options = flags.copy()
    for key in ("fps", "pixel_mm"):
        if options.get(key) is None:
            options[key] = camera.get(key)
    if options.get("frequency_khz") is None and len(frequencies) == 1 and not keep_frequency:
        options["frequency_khz"] = frequencies[0]
    recording = read_recording(file, **options)
    if recording.frequency is None and len(frequencies) > 1:
        raise InputError(
            f"{file} does not state its frequency, and the rig has several.\nPass --frequency-khz."
        )
    own = recording.rig.model_dump() if recording.rig else {}
    merged: dict[str, Any] = {
        part: own.get(part, {}) | stated.get(part, {}) for part in ("specimen", "coil", "camera")
    }
    return replace(
        recording,
        pulse=excitation.get("pulse_s", recording.pulse),
        rig=Rig.checked(
            merged | {"excitation": excitation or own.get("excitation", {})},
            source=f"The rig, applied to {file},",
        ),
    )


def _overridden(file: PathLike, used: Recording, flags: RecordingOptions) -> Iterator[Notice]:
    """A rig or a flag wins over the file, but never silently."""
    try:
        own = read_recording(file, variable=flags.get("variable"), time_axis=flags.get("time_axis"))
    except InputError:
        return  # it cannot be read without the flags, so it states nothing against them
    if conflicts := list(contradictions(own, used)):
        yield Notice(
            "overridden",
            f"The file's own settings were overridden: {'; '.join(conflicts)}. If the file is "
            "right, the sizes may be wrong.",
        )


def _folder_names(files: Sequence[PathLike]) -> list[str]:
    """A file's stem. Where stems repeat, its folder's name goes before it, then a number after."""
    stems = [Path(file).stem.casefold() for file in files]
    taken, names = {"index.html", "findings.csv", "notches.csv", "notches.json"}, []
    for path, stem in zip(map(Path, files), stems, strict=True):
        base = path.stem.strip(". ") or "recording"
        if stems.count(stem) > 1:
            base = f"{path.resolve().parent.name}-{base}"
        name, number = base, 1
        while name.casefold() in taken:
            number += 1
            name = f"{base}-{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
