"""The one way in: from a file of any format to a recording or a field."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from eddyscope.core._errors import InputError, no_such_choice
from eddyscope.core._field import Field
from eddyscope.core._files import PathLike, require_file
from eddyscope.core._recording import Recording
from eddyscope.core._settings import MM
from eddyscope.formats._clock import frame_numbers
from eddyscope.formats._content import Array, Arrays, Content, LazyArray, LazyFrames, Stacks, whole
from eddyscope.formats._flir import read_flir
from eddyscope.formats._frame_folder import read_frame_folder
from eddyscope.formats._frames import could_be_frames, picked
from eddyscope.formats._hdf5 import read_hdf5
from eddyscope.formats._labels import in_metres
from eddyscope.formats._matlab import read_matlab
from eddyscope.formats._numpy import read_npy, read_npz
from eddyscope.formats._pvd import read_pvd
from eddyscope.formats._pytorch import read_pytorch
from eddyscope.formats._refusals import check_fits, check_frames, refuse_known_kind, undamaged
from eddyscope.formats._text import read_delimited
from eddyscope.formats._tiff import read_tiff
from eddyscope.formats._units import UNITS, unit_named, with_unit
from eddyscope.formats._vtk import read_vtk

_log = logging.getLogger(__name__)

READERS: dict[str, Callable[[Path], Content]] = {
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], read_hdf5),
    ".mat": read_matlab,
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys([".pt", ".pth"], read_pytorch),
    **dict.fromkeys([".seq", ".csq", ".fff"], read_flir),
    **dict.fromkeys([".tif", ".tiff"], read_tiff),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".asc", ".dat", ".xyz"], read_delimited),
    **dict.fromkeys([".vtu", ".vtk", ".vtp", ".vts", ".vtr", ".vti"], read_vtk),
    **dict.fromkeys([".pvtu", ".pvtp", ".vtm"], read_vtk),
    ".pvd": read_pvd,
}


class RecordingOptions(TypedDict, total=False):
    """What the user knows of a recording. Each value that is not None overrides the file."""

    fps: float | None
    pixel_mm: float | None
    frequency_khz: float | None
    unit: str | None
    variable: str | None
    time_axis: int | None


def _read(path: Path, options: RecordingOptions) -> Content:
    """The file or the folder as it describes itself. What is large stays on disk."""
    if path.is_dir():
        with undamaged(path):
            return read_frame_folder(path, options.get("variable"), partial(_frame, options))
    if (reader := READERS.get(require_file(path).suffix.lower())) is None:
        refuse_known_kind(path)
        raise InputError(
            f"{path} is of a kind that eddyscope does not read.\n"
            f"Export it as one of: {', '.join(READERS)}."
        )
    with undamaged(path):
        if reader is read_flir:
            return read_flir(path, counts=(options.get("unit") or "").lower() == "counts")
        return reader(path)


def _frame(options: RecordingOptions, path: Path) -> Recording:
    content = _read(path, options)
    if isinstance(content, Mapping) and [len(own.shape) for own in content.values()] == [2]:
        return Recording(frames=whole(*content.values())[None])
    if isinstance(content, Field):
        raise InputError(f"{path} holds points, and no frame.\nName that file, not its folder.")
    return content if isinstance(content, Recording) else picked(path, content, None, None)


def read_content(path: PathLike) -> Recording | Field | Arrays:
    """With a container's arrays in memory."""
    content = _read(path := require_file(path), {})
    return _in_memory(path, content, lambda _: True) if isinstance(content, Mapping) else content  # type: ignore[return-value]


def read_stacks(path: Path) -> Content:
    """As `read_content`, but large arrays stay on disk, and a folder's `.npy` files are arrays."""
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".npy"]
        contents = [_read(file, {}) for file in sorted(files) if file.name[0] != "."]
        return {n: a for found in contents if isinstance(found, Mapping) for n, a in found.items()}
    content = _read(path, {})
    if not isinstance(content, Mapping):
        return content
    return _in_memory(path, content, lambda array: array.in_order)


def _in_memory(path: Path, arrays: Stacks, wanted: Callable[[LazyArray], bool]) -> Stacks:
    loaded = dict(arrays)
    for name, array in arrays.items():
        if isinstance(array, LazyArray) and wanted(array):
            check_fits(path, name, array.shape, array.dtype.itemsize)
            with undamaged(path):
                loaded[name] = whole(array)
    return loaded


def read_any(
    path: PathLike, *, length_unit: str | None = None, **options: Unpack[RecordingOptions]
) -> Content:
    """A field or a recording where the file clearly is one, and otherwise its arrays."""
    content = _read(path := Path(path), options)
    if isinstance(content, Mapping) and options.get("variable") is None:
        content = _as_field(path, content) or content
        if isinstance(content, Mapping) and len(could_be_frames(content)) != 1:
            return content
    if isinstance(content, Field):
        return _measured(path, content, length_unit)
    return overridden(_as_recording(path, content, options), options)


def read_recording(path: PathLike, **options: Unpack[RecordingOptions]) -> Recording:
    """Open a recording: a file, or a folder with a file for each frame.

    The options `fps`, `pixel_mm`, `frequency_khz` and `unit` override the file. Where it holds
    plain arrays, `variable` picks one, and `time_axis` is that array's axis of time: by default
    the first, and in a MATLAB file without times it must be given.
    """
    return overridden(read_as_stored(path, options), options)


def read_as_stored(path: PathLike, options: RecordingOptions) -> Recording:
    """Of the options, only those that pick the frames count."""
    content = _read(path := Path(path), options)
    if isinstance(content, Field):
        raise InputError(f"{path} holds points, and no frames.\nName a camera's recording.")
    return _as_recording(path, content, options)


def read_field(path: PathLike, *, length_unit: str | None = None) -> Field:
    """Open a mesh, a table of points, or arrays of which one is alone or is named `points`.

    Points whose unit the file states are in metres. So are others, if `length_unit` names theirs.
    """
    content = _read(path := require_file(path), {})
    field = _as_field(path, content) if isinstance(content, Mapping) else content
    if not isinstance(field, Field):
        raise InputError(
            f"{path} holds no points.\nName a VTK mesh, a table whose header has x, y and z, or a "
            "file with an array `points` of shape (N, dimension)."
        )
    return _measured(path, field, length_unit)


def _measured(path: Path, field: Field, length_unit: str | None) -> Field:
    if length_unit and "points" in field.units:
        raise InputError(f"{path} states its own unit of length.\nLeave out --length-unit.")
    return in_metres(field, length_unit) if length_unit else field


def _as_field(path: Path, arrays: Stacks) -> Field | None:
    name = next(iter(arrays)) if len(arrays) == 1 else "points"
    shape = arrays[name].shape if name in arrays else ()
    if len(shape) != 2 or not (shape[0] and 1 <= shape[1] <= 3):
        return None
    others = [n for n, array in arrays.items() if array.shape[:1] != shape[:1]]
    if any(len(arrays[n].shape) > 1 for n in others):
        return None
    values = {n: whole(a) for n, a in _in_memory(path, arrays, lambda _: True).items()}
    constants = {n: values.pop(n) for n in others}
    return Field(points=np.array(values.pop(name), float), values=values, constants=constants)


def _as_recording(path: Path, content: Recording | Stacks, options: RecordingOptions) -> Recording:
    with undamaged(path):
        if not isinstance(content, Recording):
            content = picked(path, content, options.get("variable"), options.get("time_axis"))
        stored = content.frames
        check_frames(path, stored.shape)
    if 0 in stored.shape:
        raise InputError(f"{path} holds no frames.\nExport it again.")

    def read(run: slice) -> Array:
        with undamaged(path):
            return stored[run]

    frames = (
        stored if isinstance(stored, np.ndarray) else LazyFrames(stored.shape, stored.dtype, read)
    )
    recording = replace(content, name=str(path), frames=frames)
    if not any(frames[run].any() for run in (slice(0, 1), *recording.blocks())):
        raise InputError(
            f"{path} has frames that are all zero.\n"
            "Check that the camera's shutter was open, and export the temperatures again."
        )
    return recording


def overridden(recording: Recording, options: RecordingOptions) -> Recording:
    count = recording.frames.shape[0]
    if fps := _positive(options.get("fps"), "--fps"):
        recording = replace(recording, times=frame_numbers(recording.times, count) / fps)
    if pixel := _positive(options.get("pixel_mm"), "--pixel-mm"):
        recording = replace(recording, pixel_size=pixel * MM)
    if frequency := _positive(options.get("frequency_khz"), "--frequency-khz"):
        recording = replace(recording, frequency=frequency * 1e3)
    if (unit := options.get("unit")) is not None:
        recording = _in_unit(recording, unit)
    times = recording.times
    if times is not None and not (times.shape == (count,) and np.all(np.diff(times) > 0)):
        raise InputError(
            f"{recording.name} has times that do not rise from frame to frame.\nPass --fps."
        )
    return recording


def _in_unit(recording: Recording, given: str) -> Recording:
    """A file that states its scale of temperature keeps it, since the flag converts nothing."""
    if (unit := unit_named(given)) is None:
        raise no_such_choice("--unit", given, UNITS)
    if unit == "counts" or recording.unit in (None, "counts"):
        return with_unit(recording, unit)
    if (unit == "kelvin") != (recording.unit == "kelvin"):
        _log.warning(
            "%s states its own unit, so --unit %s is not used. That flag converts nothing.",
            recording.name,
            given,
        )
    return recording


def _positive(value: float | None, flag: str) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{flag} is {value:g}. Pass a number above zero.")
    return value
