"""ParaView's collections: a mesh for each time."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field
from eddyscope.core._files import replacing_folder, require_file, write_text
from eddyscope.formats._content import Array
from eddyscope.formats._vtk import read_vtk, write_vtk

_STEP = re.compile(r"\d{4,}\.vtu")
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
        return [own.points, *cells, *own.cell_values.values()]

    def shapes(own: Field) -> list[object]:
        return [(name, array.shape) for name, array in own.values.items()] + [*own.cell_values]

    ours, theirs = fixed(first), fixed(other)
    same = len(ours) == len(theirs) and shapes(first) == shapes(other)
    return same and all(
        np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)
    )


def write_pvd(field: Field, path: Path) -> None:
    """Its steps lie in a folder of its name, which is replaced whole."""
    folder = path.with_suffix("")
    if folder.is_file() or (folder.exists() and not all(map(_is_step, folder.iterdir()))):
        raise InputError(
            f"{path} keeps its steps in {folder}, which holds something else.\nChoose another name."
        )
    steady = [str(n) for n, name in enumerate(field.values) if name not in field.changing]
    note = {_NOTE: "all" if field.times is None else " ".join(steady * (not field.steps))}
    root = ElementTree.Element("VTKFile", note, type="Collection", version="0.1")
    listed = ElementTree.SubElement(root, "Collection")
    with replacing_folder(folder) as partial:
        for step, time in enumerate([0.0] if field.times is None else field.times.tolist()):
            write_vtk(field.at(step), partial / (name := f"{step:04d}.vtu"))
            place = f"{folder.name}/{name}"
            ElementTree.SubElement(listed, "DataSet", timestep=repr(time), part="0", file=place)
        path.unlink(missing_ok=True)  # its times would pass for those of the new steps
    write_text(path, ElementTree.tostring(root, encoding="unicode") + "\n")


def _is_step(path: Path) -> bool:
    return path.name.startswith(".") or bool(_STEP.fullmatch(path.name))
