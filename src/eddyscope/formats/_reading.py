"""The one way in: from a file of any format to a recording or a field."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._field import Field
from eddyscope.core._files import PathLike, require_file
from eddyscope.core._recording import Recording, Unit
from eddyscope.core._settings import MM
from eddyscope.formats._content import Arrays, Content, Stacks, listing
from eddyscope.formats._hdf5 import read_hdf5, read_hdf5_lazily
from eddyscope.formats._matlab import read_matlab
from eddyscope.formats._numpy import read_numpy
from eddyscope.formats._pytorch import read_pytorch
from eddyscope.formats._vtk import read_vtk

READERS: dict[str, Callable[[Path], Content]] = {
    **dict.fromkeys([".h5", ".hdf5"], read_hdf5),
    ".mat": read_matlab,
    **dict.fromkeys([".npy", ".npz"], read_numpy),
    **dict.fromkeys([".pt", ".pth"], read_pytorch),
    **dict.fromkeys([".vtu", ".vtk", ".vtp", ".vts", ".vtr", ".vti"], read_vtk),
}

_UNITS: dict[str, Unit] = {
    **dict.fromkeys(["kelvin", "k"], "kelvin"),
    **dict.fromkeys(["celsius", "c", "°c", "degc"], "celsius"),
    "counts": "counts",
}


class RecordingOptions(TypedDict, total=False):
    """What the user knows of a recording. Each value that is not None overrides the file."""

    fps: float | None
    pixel_mm: float | None
    frequency_khz: float | None
    unit: str | None
    variable: str | None
    time_axis: int | None


def read_content(path: PathLike) -> Content:
    """The file as it describes itself."""
    path = require_file(path)
    if path.suffix.lower() not in READERS:
        raise InputError(
            f"{path} is of a kind that eddyscope does not read.\n"
            f"Export it as one of: {', '.join(READERS)}."
        )
    with _undamaged(path):
        return READERS[path.suffix.lower()](path)


def read_stacks(path: Path) -> Stacks | Recording | Field:
    """As `read_content`, but HDF5's arrays stay on disk, and a folder's `.npy` files are arrays."""
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".npy"]
        contents = [read_content(file) for file in sorted(files) if file.name[0] != "."]
        return {n: a for found in contents if isinstance(found, Mapping) for n, a in found.items()}
    if READERS.get(path.suffix.lower()) is read_hdf5:
        with _undamaged(require_file(path)):
            return read_hdf5_lazily(path)
    return read_content(path)


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise InputError(
            f"{path} is cut short, damaged, or not a {path.suffix} file.\nCopy or export it again."
        ) from error


def read_any(path: PathLike, **options: Unpack[RecordingOptions]) -> Content:
    """A field or a recording where the file clearly is one, and otherwise its arrays."""
    content = read_content(path)
    if isinstance(content, Field):
        return content
    if not isinstance(content, Recording) and options.get("variable") is None:
        if (field := _as_field(content)) is not None:
            return field
        if sum(array.ndim == 3 for array in content.values()) != 1:
            return content
    return overridden(_as_recording(Path(path), content, options), options)


def read_recording(path: PathLike, **options: Unpack[RecordingOptions]) -> Recording:
    """Open a recording.

    The options `fps`, `pixel_mm`, `frequency_khz` and `unit` override the file. Where it holds
    plain arrays, `variable` picks one, and `time_axis` is that array's axis of time: by default
    the first, and in a MATLAB file it must be given.
    """
    return overridden(read_as_stored(path, options), options)


def read_as_stored(path: PathLike, options: RecordingOptions) -> Recording:
    """Of the options, only those that pick the frames count."""
    content = read_content(path)
    if isinstance(content, Field):
        raise InputError(f"{path} holds a mesh, and no frames.\nName a camera's recording.")
    return _as_recording(Path(path), content, options)


def read_field(path: PathLike) -> Field:
    """Open a mesh, or arrays of which one is named `points`, or a lone array of points."""
    content = read_content(path)
    if isinstance(content, Field):
        return content
    if isinstance(content, Recording) or (field := _as_field(content)) is None:
        raise InputError(
            f"{path} holds no points.\n"
            "Name a VTK mesh, or a file with an array `points` of shape (N, dimension)."
        )
    return field


def _as_field(arrays: Arrays) -> Field | None:
    name = next(iter(arrays)) if len(arrays) == 1 else "points"
    points = arrays.get(name)
    if points is None or points.ndim != 2 or not (len(points) and 1 <= points.shape[1] <= 3):
        return None
    values = {n: a for n, a in arrays.items() if n != name}
    if any(array.shape[:1] != points.shape[:1] for array in values.values()):
        return None
    return Field(points=np.array(points, dtype=float), values=values)


def _as_recording(path: Path, content: Recording | Arrays, options: RecordingOptions) -> Recording:
    recording = content if isinstance(content, Recording) else _pick(path, content, options)
    if 0 in recording.frames.shape:
        raise InputError(f"{path} holds no frames.\nExport it again.")
    return replace(recording, name=str(path))


def overridden(recording: Recording, options: RecordingOptions) -> Recording:
    count = recording.frames.shape[0]
    if fps := _positive(options.get("fps"), "--fps"):
        recording = replace(recording, times=np.arange(count) / fps)
    if pixel := _positive(options.get("pixel_mm"), "--pixel-mm"):
        recording = replace(recording, pixel_size=pixel * MM)
    if frequency := _positive(options.get("frequency_khz"), "--frequency-khz"):
        recording = replace(recording, frequency=frequency * 1e3)
    if (unit := options.get("unit")) is not None:
        if unit.lower() not in _UNITS:
            raise InputError(f"--unit cannot be '{unit}'. {suggestion(unit, set(_UNITS.values()))}")
        recording = replace(recording, unit=_UNITS[unit.lower()])
    times = recording.times
    if times is not None and not (len(times) == count and np.all(np.diff(times) > 0)):
        raise InputError(
            f"{recording.name} has times that do not rise from frame to frame.\nPass --fps."
        )
    return recording


def _pick(path: Path, arrays: Arrays, options: RecordingOptions) -> Recording:
    stacks = {name: array for name, array in arrays.items() if array.ndim == 3}
    name, axis = options.get("variable"), options.get("time_axis")
    if not stacks:
        raise InputError(
            f"{path} holds no frames: it has {listing(arrays)}.\n"
            "Save one array of frames x rows x columns."
        )
    if name is None and len(stacks) > 1:
        raise InputError(
            f"{path} holds several arrays that could be the frames: {listing(stacks)}.\n"
            "Pass --variable with the name of one."
        )
    if name is not None and name not in stacks:
        raise InputError(f"{path} has no 3-D array '{name}'. {suggestion(name, stacks)}")
    frames = stacks[name or next(iter(stacks))]
    if axis is None and path.suffix.lower() == ".mat":
        raise InputError(
            f"{path} holds an array of shape {frames.shape}, and does not say which axis is time.\n"
            "Pass --time-axis: 2 for rows x columns x frames, or 0 for frames first."
        )
    if not -3 <= (axis or 0) <= 2:
        raise InputError(f"--time-axis is {axis}, and {path} has three axes. Pass 0, 1 or 2.")
    return Recording(frames=np.moveaxis(frames, axis or 0, 0))


def _positive(value: float | None, flag: str) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{flag} is {value:g}. Pass a number above zero.")
    return value
