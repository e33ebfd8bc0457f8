"""MATLAB files, versions 5 and 7.3: `Frame<n>` variables as FLIR's programs write, or arrays."""

import re
from pathlib import Path

import h5py
import numpy as np
import scipy.io
from numpy.typing import NDArray

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.formats._content import Arrays, Content, LazyFrames, is_numeric
from eddyscope.formats._hdf5 import numeric_datasets

_DAY = 86_400


def read_matlab(path: Path) -> Content:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            # MATLAB stores arrays column by column, so HDF5 shows their axes reversed.
            arrays = {name: array.T for name, array in numeric_datasets(file).items()}
    else:
        arrays = {name: a for name, a in scipy.io.loadmat(path).items() if is_numeric(a)}

    names = sorted((n for n in arrays if re.fullmatch(r"Frame\d+", n)), key=lambda n: int(n[5:]))
    if not names:
        return arrays
    shape = arrays[names[0]].shape
    for name in names:
        if arrays[name].shape != shape or len(shape) != 2:
            raise InputError(
                f"{path} has frames that are not images of one size: {names[0]} is {shape} and "
                f"{name} is {arrays[name].shape}.\nExport the recording again, as temperatures."
            )
    times = _times(arrays, names)
    numbers = np.array([int(name[5:]) for name in names])
    if times is None and len(set(np.diff(numbers))) > 1:
        after = names[int(np.argmax(np.diff(numbers)))]
        raise InputError(
            f"{path} lacks frames after {after}, and holds no frame times.\n"
            "Export the whole recording again, or export it with its times."
        )
    dtype = np.result_type(*{arrays[name].dtype for name in names})
    frames = LazyFrames(
        (len(names), *shape), dtype, lambda run: np.array([arrays[n] for n in names[run]], dtype)
    )
    return Recording(frames=frames, times=times)


def _times(arrays: Arrays, names: list[str]) -> NDArray[np.float64] | None:
    """Each stamp ends in hour, minute, second and millisecond."""
    stamps = [arrays.get(f"{name}_DateTime", np.empty(0)).ravel()[-4:] for name in names]
    if any(len(stamp) < 4 for stamp in stamps):
        return None
    seconds = np.unwrap(np.array(stamps, dtype=float) @ (3600, 60, 1, 1e-3), period=_DAY)
    return np.round(seconds - seconds[0], 6)
