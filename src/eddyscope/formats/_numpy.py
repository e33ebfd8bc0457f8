"""NumPy's `.npy` and `.npz`. Pickled objects are never loaded."""

from pathlib import Path
from typing import Any, cast

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field
from eddyscope.core._files import check_version
from eddyscope.core._recording import Recording
from eddyscope.formats._content import Content, is_numeric

# In an `.npz` of ours, the frames are named for their unit.
_FRAME_NAMES = ("kelvin", "celsius", "counts", "frames")
_SCALARS = {"pixel_size": "pixel_m", "frequency": "frequency_hz", "pulse": "pulse_s"}


def read_numpy(path: Path) -> Content:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded} if is_numeric(loaded) else {}
        with loaded:
            arrays = {name: array for name, array in loaded.items() if is_numeric(array)}
    except ValueError as error:
        if not any(words in str(error) for words in ("Object arrays", "Python objects")):
            raise
        raise InputError(
            f"{path} holds pickled objects, which are not safe to load.\n"
            "Save plain numeric arrays instead."
        ) from None
    if "eddyscope_recording" not in arrays:
        return arrays
    check_version(path, int(arrays["eddyscope_recording"]), 1)
    name = next(name for name in _FRAME_NAMES if name in arrays)
    known: dict[str, Any] = {key: float(arrays[n]) for key, n in _SCALARS.items() if n in arrays}
    unit = None if name == "frames" else cast(Any, name)
    return Recording(frames=arrays[name], unit=unit, times=arrays.get("times_s"), **known)


def write_npy(recording: Recording, path: Path) -> None:
    frames = recording.frames
    with path.open("wb") as file:
        header = {"descr": frames.dtype.str, "fortran_order": False, "shape": frames.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in recording.blocks():
            file.write(frames[block].tobytes())


def write_npz(recording: Recording, path: Path) -> None:
    arrays: dict[str, Any] = {
        "eddyscope_recording": 1,
        recording.unit or "frames": recording.frames[:],
        "times_s": recording.times,
        **{name: getattr(recording, key) for key, name in _SCALARS.items()},
    }
    with path.open("wb") as file:
        np.savez_compressed(file, **{n: a for n, a in arrays.items() if a is not None})


def write_npz_field(field: Field, path: Path) -> None:
    arrays: dict[str, Any] = {**field.values, "points": field.points}
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
