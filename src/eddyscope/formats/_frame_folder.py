"""A folder with a file for each frame. Stray files are passed over."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._files import require_file
from eddyscope.core._recording import Recording
from eddyscope.formats._clock import check_unbroken, times_of
from eddyscope.formats._content import Array, LazyFrames, check_distinct, check_same_size
from eddyscope.formats._flir import stamp_of as flir_stamp
from eddyscope.formats._text_frames import stamp_of as text_stamp

_log = logging.getLogger(__name__)

_STAMPS: dict[str, Callable[[Path], float | None]] = {
    **dict.fromkeys([".csv", ".txt", ".asc", ".tsv", ".dat"], text_stamp),
    ".fff": flir_stamp,
    **dict.fromkeys([".tif", ".tiff", ".npy"], lambda _: None),
}
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+(?=[^0-9]*$))?")  # the last may have decimals
_CLOCK = re.compile(r"(?<![0-9])([01][0-9]|2[0-3])[-_.]?[0-5][0-9][-_.]?[0-5][0-9][-_.][0-9]{3}\b")
_STRAYS = 0.25  # a series shorter than this share of the longest is no recording


def read_frame_folder(
    folder: Path, wanted: str | None, read_file: Callable[[Path], Recording]
) -> Recording:
    """`wanted` is the start of the files' names, where the folder holds several series."""
    numbered = _series(folder, wanted)
    paths = [*_unnumbered(numbered[0]), *numbered]
    opened = {n: read_file(paths[n]) for n in sorted({0, len(paths) // 2, len(paths) - 1})}
    first = opened[0].frames[:1][0]
    dtype = np.result_type(*(own.frames.dtype for own in opened.values()))

    def read(number: int) -> Array:
        path, own = paths[number], opened.get(number) or read_file(paths[number])
        if own.frames.shape[0] != 1:
            raise InputError(
                f"{path} is a whole recording, and a folder is read as one frame to a file.\n"
                f"Name the files, as in {folder / f'*{path.suffix}'}."
            )
        check_same_size(folder, [(paths[0].name, first.shape), (path.name, own.frames.shape[1:])])
        if own.unit != opened[0].unit or not np.can_cast(own.frames.dtype, dtype, "same_kind"):
            raise InputError(
                f"{path} is in another unit than {paths[0].name}.\nExport all the frames again."
            )
        return own.frames[:1][0]

    for number in opened:
        read(number)
    for path in paths:
        require_file(path)
    times = times_of([_STAMPS[path.suffix.lower()](path) for path in paths], of_day=True)
    if times is None:
        _check_numbers(folder, numbered)
    frames = LazyFrames.one_by_one(len(paths), first, read, dtype)
    return Recording(frames=frames, unit=opened[0].unit, times=times)


def _numbers(path: Path) -> tuple[float, ...]:
    return tuple(float(own) if "." in own else int(own) for own in _NUMBER.findall(path.stem))


def _unnumbered(first: Path) -> list[Path]:
    """Windows and browsers save `img.csv`, and then `img (1).csv` or `img (2).csv`."""
    bare = first.with_name(re.sub(r" ?\([12]\)$", "", first.stem) + first.suffix)
    return [bare] if bare != first and bare.is_file() else []


def _series(folder: Path, wanted: str | None) -> list[Path]:
    """Files whose names differ only in their numbers, in the order of those."""
    series = defaultdict[str, list[Path]](list)
    for path in folder.iterdir():
        numbered = path.suffix.lower() in _STAMPS and _numbers(path) and path.name[0] not in ".~"
        if numbered and path.is_file():
            series[(_NUMBER.sub("#", path.stem) + path.suffix).casefold()].append(path)
    if not series:
        raise InputError(
            f"{folder} holds no numbered frames, and is not a dataset.\n"
            f"Name a file, or a folder of frames that end in one of: {', '.join(_STAMPS)}."
        )
    runs = {name: own for paths in series.values() for name, own in _runs(paths).items()}
    named = {
        n: own for n, own in runs.items() if n.casefold().startswith((wanted or "").casefold())
    }
    if not named:
        raise InputError(
            f"{folder} has no frames named '{wanted}'. {suggestion(wanted or '', runs)}"
        )
    longest = max(map(len, named.values()))
    [name, *others] = sorted(n for n, own in named.items() if len(own) > _STRAYS * longest)
    if others:
        raise InputError(
            f"{folder} holds several series of frames: {', '.join([name, *others][:8])}.\n"
            "Pass --variable with the start of the names of one."
        )
    check_distinct(folder, (f"frame {'-'.join(map(str, _numbers(own)))}" for own in named[name]))
    if passed := sorted(n for n, own in named.items() if n != name and len(own) > 1):
        _log.warning("In %s, %s is read and %s passed over.", folder, name, ", ".join(passed[:8]))
    paths = sorted(named[name], key=_numbers)
    hours = [int(clock[1]) if (clock := _CLOCK.search(path.stem)) else -1 for path in paths]
    if (hours[0], hours[-1], set(hours)) == (0, 23, {0, 23}):  # the names pass midnight
        return paths[hours.index(23) :] + paths[: hours.index(23)]
    return paths


def _runs(paths: list[Path]) -> dict[str, list[Path]]:
    """By their names without the last number. `run1_0` and `run2_0` start two; a clock does not."""
    runs = defaultdict[str, list[Path]](list)
    for path in paths:
        start, end = [*_NUMBER.finditer(path.stem)][-1].span()
        runs[f"{path.stem[:start]}*{path.stem[end:]}{path.suffix.lower()}"].append(path)
    lasts = [sorted(_numbers(path)[-1] for path in own) for own in runs.values()]
    counted = all(own[-1] - own[0] < 2 * len(own) for own in lasts)
    if len(runs) == 1 or (counted and len(runs) < len(paths)):
        return runs
    return {_NUMBER.sub("*", paths[0].stem) + paths[0].suffix: paths}


def _check_numbers(folder: Path, paths: list[Path]) -> None:
    """Whole numbers that mostly rise by one step count frames. Others are a clock's."""
    columns = [own for own in zip(*map(_numbers, paths), strict=True) if len(set(own)) > 1]
    if columns and all(isinstance(number, int) for number in columns[0]):
        steps = [b - a for a, b in pairwise(columns[0])]
        least = min(steps)
        if least > 0 and 2 * steps.count(least) >= len(steps) and not any(s % least for s in steps):
            check_unbroken(folder, [path.name for path in paths], list(map(int, columns[0])))
