"""FLIR's FFF frames, alone or one after another as SEQ and CSQ."""

import math
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.core._rig import ZERO_CELSIUS
from eddyscope.formats._clock import times_of
from eddyscope.formats._content import Array, LazyFrames, check_same_size
from eddyscope.formats._refusals import check_frames, cut_short

_MAGIC = b"FFF\0"
_HEADER, _ENTRY, _IMAGE_HEADER, _CAMERA_BYTES = 64, 32, 32, 0x38C
_IMAGE, _CAMERA = 1, 32  # types of record
_MOST_ENTRIES = 1000
_SLACK = 4  # bytes by which a CSQ's last record may overrun
_JPEG = b"\xff\xd8"


class _Optics(NamedTuple):
    """As the camera's record lists them. Temperatures are in kelvin."""

    emissivity: float
    distance: float
    reflected: float
    air: float
    window: float
    window_transmission: float
    humidity: float
    r1: float
    b: float
    f: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    x: float
    offset: int
    r2: float


class _Frame(NamedTuple):
    start: int  # of its pixels, in the file
    size: int
    order: str
    shape: tuple[int, int]
    optics: _Optics | None
    stamp: float | None


def read_flir(path: Path, *, counts: bool = False) -> Recording:
    """In kelvin, unless `counts` are asked for or a frame lacks its calibration."""
    with path.open("rb") as file:
        frames = list(_frames(path, file))
    check_same_size(path, ((f"frame {n}", own.shape) for n, own in enumerate(frames, start=1)))
    check_frames(path, (len(frames), *frames[0].shape))
    counts = counts or not all(own.optics for own in frames)

    def read(number: int) -> Array:
        raw, optics = _counts(path, frames[number]), frames[number].optics
        return raw if counts or optics is None else _kelvin_by_count(optics)[raw]

    return Recording(
        frames=LazyFrames.one_by_one(len(frames), read(0), read),
        unit="counts" if counts else "kelvin",
        times=times_of([own.stamp for own in frames]),
    )


def stamp_of(path: Path) -> float | None:
    with path.open("rb") as file:
        return next(_frames(path, file)).stamp


def _frames(path: Path, file: IO[bytes]) -> Iterator[_Frame]:
    """The magic bytes occur among pixels too, so each frame starts where the last one ends."""
    start, end, optics = 0, path.stat().st_size, None
    while start < end:
        file.seek(start)
        if not (header := file.read(_HEADER)).startswith(_MAGIC):
            if start and not (header + file.read(1 << 16)).strip(b"\0") and file.tell() == end:
                return  # padding
            if not start:
                raise InputError(
                    f"{path} is not in FLIR's format.\nExport it as a MATLAB file, CSV or TIFF."
                )
            raise ValueError("a frame lacks its mark")
        records, length = _directory(file, start, header)
        if start + length > end + _SLACK:
            raise cut_short(path, f"the frame at byte {start:,} runs past its end")
        stamp = None
        if _CAMERA in records:
            file.seek(records[_CAMERA][0])
            optics, stamp = _camera(file.read(min(records[_CAMERA][1], _CAMERA_BYTES)))
        place, size = records[_IMAGE]
        file.seek(place)
        order = _order(head := file.read(_IMAGE_HEADER))
        columns, rows = struct.unpack_from(f"{order}2H", head, 2)
        if size <= _IMAGE_HEADER:
            raise ValueError("a frame has no pixels")
        yield _Frame(
            place + _IMAGE_HEADER, size - _IMAGE_HEADER, order, (rows, columns), optics, stamp
        )
        start += length


def _directory(
    file: IO[bytes], start: int, header: bytes
) -> tuple[dict[int, tuple[int, int]], int]:
    """The place and the size of each type of record, and the frame's length."""
    order = "<" if 100 <= struct.unpack_from("<I", header, 20)[0] < 200 else ">"
    place, count = struct.unpack_from(f"{order}2I", header, 24)
    if not (0 < count <= _MOST_ENTRIES and place >= _HEADER // 2):
        raise ValueError("a frame has no directory")
    file.seek(start + place)
    entries = [struct.unpack(f"{order}H10x2I12x", file.read(_ENTRY)) for _ in range(count)]
    used = [own for own in entries if own[0]]
    length = max([place + count * _ENTRY, *(offset + size for _, offset, size in used)])
    return {kind: (start + offset, size) for kind, offset, size in reversed(used)}, length


def _order(record: bytes) -> str:
    """A record has a byte order of its own."""
    return "<" if record.startswith(b"\2\0") else ">"


def _camera(record: bytes) -> tuple[_Optics | None, float | None]:
    order = _order(record)
    optics = _Optics(
        *struct.unpack_from(f"{order}6f4xf", record, 0x20),
        *struct.unpack_from(f"{order}3f12x5f", record, 0x58),
        *struct.unpack_from(f"{order}if", record, 0x308),
    )
    seconds, milliseconds = struct.unpack_from(f"{order}2I", record, 0x384)
    sound = min(optics.r1, optics.r2, optics.b, optics.emissivity) > 0
    return (
        optics if sound and all(map(math.isfinite, optics)) else None,
        seconds + milliseconds % 0x10000 / 1e3 if seconds else None,
    )


def _counts(path: Path, frame: _Frame) -> Array:
    with path.open("rb") as file:
        file.seek(frame.start)
        stored = file.read(frame.size)
    if stored.startswith(_JPEG) and frame.size != 2 * math.prod(frame.shape):
        import imagecodecs

        # Told the size, the decoder refuses a stream that declares another.
        return imagecodecs.jpegls_decode(stored, out=np.empty(frame.shape, np.uint16))
    counts = np.frombuffer(stored, f"{frame.order}u2", math.prod(frame.shape))
    return counts.reshape(frame.shape).astype(np.uint16)


@lru_cache(maxsize=4)
def _kelvin_by_count(own: _Optics) -> Array:
    """The object's own radiance is what reflection, the air and a window leave of the signal."""

    def signal(kelvin: float) -> float:
        return float(own.r1 / (own.r2 * (np.exp(np.divide(own.b, kelvin)) - own.f)) - own.offset)

    with np.errstate(all="ignore"):
        air, window = _transmission(own), own.window_transmission or 1.0
        seen = (np.arange(2**16) - (1 - window) * signal(own.window)) / window
        leaving = (seen - (1 - air) * signal(own.air)) / air
        emitted = (leaving - (1 - own.emissivity) * signal(own.reflected)) / own.emissivity
        kelvin = own.b / np.log(own.r1 / (own.r2 * (emitted + own.offset)) + own.f)
        return np.where((kelvin > 0) & (kelvin < 1e6), kelvin, np.nan).astype(np.float32)


def _transmission(own: _Optics) -> float:
    """FLIR's model of humid air, in two bands."""
    saturation = np.exp(
        np.polyval([6.8455e-7, -2.7816e-4, 6.939e-2, 1.5587], own.air - ZERO_CELSIUS)
    )
    water = np.sqrt(saturation * (own.humidity / 100 if own.humidity > 2 else own.humidity))
    losses = np.array([own.alpha1 + own.beta1 * water, own.alpha2 + own.beta2 * water])
    return float(np.exp(-np.sqrt(own.distance) * losses) @ (own.x, 1 - own.x))
