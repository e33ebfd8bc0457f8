"""HDF5: our own recordings, pyThermoNDT's, and any other file as its arrays."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from eddyscope.core._errors import InputError
from eddyscope.core._files import check_version
from eddyscope.core._recording import Recording
from eddyscope.core._rig import Rig
from eddyscope.formats._content import Content, LazyFrames, Stacks

_FORMAT_VERSION = 1
_ATTRIBUTES = {
    "unit": "unit",
    "pixel_size": "pixel_m",
    "frequency": "frequency_hz",
    "pulse": "pulse_s",
}


def read_hdf5(path: Path) -> Content:
    with h5py.File(path) as file:
        return _recording(path, file) or numeric_datasets(file)


def read_hdf5_lazily(path: Path) -> Recording | Stacks:
    with h5py.File(path) as file:
        return _recording(path, file) or _lazy_datasets(path, file)


def _recording(path: Path, file: h5py.File) -> Recording | None:
    if file.attrs.get("kind") == "recording":
        return _own_recording(path, file)
    return _pythermondt_recording(path, file) if "Data/Tdata" in file else None


def numeric_datasets(file: h5py.File) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(item[()]) for name, item in _numeric(file).items()}


def _lazy_datasets(path: Path, file: h5py.File) -> Stacks:
    return {
        name: LazyFrames(item.shape, item.dtype, partial(_read, path, name))
        if item.shape
        else np.asarray(item[()])
        for name, item in _numeric(file).items()
    }


def _numeric(file: h5py.File) -> dict[str, h5py.Dataset]:
    arrays = {}

    def visit(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "biuf" and name[0] != "#":
            arrays[name] = item

    file.visititems(visit)
    return arrays


def write_hdf5(recording: Recording, path: Path) -> None:
    frames = recording.frames
    with h5py.File(path, "w") as file:
        file.attrs.update(kind="recording", format_version=_FORMAT_VERSION)
        for key, name in _ATTRIBUTES.items():
            if (value := getattr(recording, key)) is not None:
                file.attrs[name] = value
        if recording.rig is not None:
            file.attrs["rig"] = recording.rig.model_dump_json()
        if recording.times is not None:
            file["times_s"] = recording.times
        stored = file.create_dataset(
            "frames", frames.shape, frames.dtype, chunks=(1, *frames.shape[1:]), fletcher32=True
        )
        for block in recording.blocks():
            stored[block] = frames[block]


def _read(path: Path, name: str, index: Any) -> NDArray[Any]:
    try:
        with h5py.File(path) as file:
            return np.asarray(file[name][index])
    except OSError:
        raise InputError(
            f"{path} has damaged values in '{name}'.\nCopy or export it again."
        ) from None


def _own_recording(path: Path, file: h5py.File) -> Recording:
    check_version(path, file.attrs["format_version"], _FORMAT_VERSION)
    stored, rig = file["frames"], file.attrs.get("rig")
    return Recording(
        frames=LazyFrames(stored.shape, stored.dtype, lambda run: _read(path, "frames", run)),
        times=file["times_s"][:] if "times_s" in file else None,
        rig=None if rig is None else Rig.checked(json.loads(rig), source=path),
        **{k: np.asarray(file.attrs[n]).item() for k, n in _ATTRIBUTES.items() if n in file.attrs},
    )


def _pythermondt_recording(path: Path, file: h5py.File) -> Recording:
    """Frames are on the last axis. Integers index a look-up table of kelvin."""
    stored = file["Data/Tdata"]
    rows, columns, count = stored.shape
    table, times = (
        np.ravel(file[name]) if name in file else None
        for name in ("MetaData/LookUpTable", "MetaData/DomainValues")
    )
    in_kelvin = "kelvin" in str(stored.attrs.get("Unit", ""))
    if stored.dtype.kind == "f":
        table = None

    def read(run: slice) -> NDArray[Any]:
        frames = np.moveaxis(_read(path, "Data/Tdata", np.s_[..., run]), -1, 0)
        if table is not None and frames.max(initial=0) >= len(table):
            raise InputError(f"{path} has values beyond its look-up table.\nExport it again.")
        return frames if table is None else np.asarray(table[frames])

    return Recording(
        frames=LazyFrames(
            (count, rows, columns), stored.dtype if table is None else table.dtype, read
        ),
        unit="kelvin" if table is not None or in_kelvin else None,
        times=None if times is None else times.astype(float) - times[0],
    )
