"""ParaView's collections: a mesh for each time."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field
from eddyscope.core._files import replacing, require_file, write_text
from eddyscope.formats._content import Array
from eddyscope.formats._vtk import read_vtk, write_vtk

_NOTE = "eddyscope_steady"  # an attribute: the values that do not change


def read_pvd(path: Path) -> Field:
    root, parts = ElementTree.parse(path).getroot(), defaultdict[float, list[Path]](list)
    for entry in root.iter("DataSet"):
        parts[float(entry.get("timestep") or 0)].append(_beside(path, entry.attrib["file"]))
    if not parts or not np.isfinite(times := np.array(sorted(parts))).all():
        raise ValueError("it lists no times")
    steps = [read_vtk(*parts[time]) for time in times]
    first = steps[0]
    if root.get(_NOTE) == "all" and len(steps) == 1:
        return first
    if not all(_alike(first, step) for step in steps[1:]):
        return replace(first, times=times, changing=(), steps=tuple(steps))
    steady = {
        n for number, n in enumerate(first.values) if str(number) in root.get(_NOTE, "").split()
    }
    changing = tuple(name for name in first.values if name not in steady)
    series = {name: np.stack([step.values[name] for step in steps], axis=1) for name in changing}
    return replace(first, values={**first.values, **series}, times=times, changing=changing)


def _beside(path: Path, name: str) -> Path:
    step = path.parent / name.replace("\\", "/")
    if not step.is_file():
        raise InputError(f"{path} lists {step}, which is missing.\nCopy its folder with it.")
    return require_file(step)


def _alike(first: Field, other: Field) -> bool:
    """Whether only their values at the points differ."""

    def fixed(own: Field) -> list[Array]:
        cells = vars(own.cells).values() if own.cells else ()
        constants = [array for name, array in own.constants.items() if name != "TimeValue"]
        return [own.points, *cells, *own.cell_values.values(), *constants]

    def shapes(own: Field) -> list[object]:
        return [(name, array.shape) for name, array in own.values.items()] + [*own.cell_values]

    ours, theirs = fixed(first), fixed(other)
    same = len(ours) == len(theirs) and shapes(first) == shapes(other)
    return same and all(
        np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)
    )


def write_pvd(field: Field, path: Path) -> None:
    """Steps go into a folder of its name. They get fresh names, so the old series stays whole."""
    times = [0.0] if field.times is None else field.times.tolist()
    endings = ("" if version == 1 else f"-{version}" for version in count(1))
    series = ([f"{path.stem}/{n:04d}{end}.vtu" for n in range(len(times))] for end in endings)
    names = next(own for own in series if not any((path.parent / name).exists() for name in own))
    steady = [str(n) for n, name in enumerate(field.values) if name not in field.changing]
    note = {_NOTE: "all" if field.times is None else " ".join(steady * (not field.steps))}
    root = ElementTree.Element("VTKFile", note, type="Collection", version="0.1")
    listed, unwanted = ElementTree.SubElement(root, "Collection"), names
    try:
        for step, (time, name) in enumerate(zip(times, names, strict=True)):
            with replacing(path.parent / name) as partial:
                write_vtk(field.at(step), partial)
            ElementTree.SubElement(listed, "DataSet", timestep=repr(time), part="0", file=name)
        earlier, unwanted = _own_steps(path), []
        write_text(path, ElementTree.tostring(root, encoding="unicode") + "\n")
        unwanted = [name for name in earlier if name not in names]
    finally:
        for name in unwanted:
            with suppress(OSError):
                (path.parent / name).unlink()


def _own_steps(path: Path) -> list[str]:
    """Those that we wrote for the series at `path`."""
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError):
        return []
    names = [entry.get("file", "") for entry in root.iter("DataSet") if _NOTE in root.attrib]
    return [name for name in names if re.fullmatch(rf"{re.escape(path.stem)}/[-\d]+\.vtu", name)]
