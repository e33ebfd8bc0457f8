"""Meshes in VTK's formats, which ParaView opens and COMSOL exports."""

import html
import json
import logging
import mmap
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eddyscope.core._field import Cells, Field, Floats
from eddyscope.core._versioned import check_version
from eddyscope.formats._content import check_distinct, is_real
from eddyscope.formats._labels import as_series
from eddyscope.formats._refusals import check_holds, cut_short

_FORMAT_VERSION = 1
_NOTES = "eddyscope"  # a field array for what VTK has no place for
_WEIGHTS = "quadrature_weight"
_VERTEX = 1
_TAG = re.compile(rb"<(/?)(PointData|CellData|DataArray|Piece|AppendedData)\b([^>]*)>")
_NAME = re.compile(rb"\bName=(?:\"([^\"]*)\"|'([^']*)')")
_COUNT = re.compile(rb"\bNumberOf\w+=[\"']\s*(\d+)")
_LEGACY = re.compile(rb"\n(POINTS|CELLS|POLYGONS|POINT_DATA|CELL_DATA|SCALARS|VECTORS) +(\S+)")


def read_vtk(path: Path, *others: Path) -> Field:
    """Several files are the parts of one mesh."""
    import pyvista

    parts = [_mesh(own) for own in (path, *others)]
    mesh = pyvista.merge(parts, merge_points=False) if others else parts[0]
    notes = json.loads(mesh.field_data[_NOTES][0]) if _NOTES in mesh.field_data else {}
    check_version(path, notes.get("format_version", 1), _FORMAT_VERSION)

    def arrays(part: str, data: Any) -> dict[str, Floats]:
        found = {name: np.array(a) for name, a in data.items() if is_real(path, name, a.dtype)}
        shapes = notes.get("shapes", {}).get(part, {})
        return {name: own.reshape(shapes.get(name, own.shape)) for name, own in found.items()}

    values = arrays("values", mesh.point_data)
    has_cells = mesh.n_cells and notes.get("cells", True)
    field = Field(
        weights=values.pop(_WEIGHTS) if notes.get("weights") else None,
        changing=tuple(notes.get("changing", ())),
        times=np.array(notes["times"]) if notes.get("times") else None,
        points=np.array(mesh.points, dtype=float)[:, : notes.get("dimension", 3)],
        values=values,
        cell_values=arrays("cell_values", mesh.cell_data),
        constants=arrays("constants", mesh.field_data),
        units=notes.get("units", {}),
        grid_shape=tuple(notes["grid_shape"]) if notes.get("grid_shape") else None,
        cells=Cells(_connectivity(mesh), np.array(mesh.celltypes)) if has_cells else None,
    )
    return as_series(field)


def _connectivity(mesh: Any) -> Any:
    """A polyhedron is listed by its faces, as it has to be to make it again."""
    import pyvista

    if pyvista.CellType.POLYHEDRON not in mesh.celltypes:
        return np.array(mesh.cells)
    listed = []
    for cell in mesh.cell:
        own = cell.point_ids
        if cell.type == pyvista.CellType.POLYHEDRON:
            own = [
                cell.n_faces,
                *(n for face in cell.faces for n in (face.n_points, *face.point_ids)),
            ]
        listed += [len(own), *own]
    return np.array(listed)


@contextmanager
def _quietly() -> Iterator[Any]:
    """Yields what catches VTK's errors, which would otherwise be printed."""
    import pyvista

    def nothing(record: logging.LogRecord) -> bool:
        return False

    logging.root.addFilter(nothing)
    try:
        with (
            pyvista.vtk_verbosity("off"),
            pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
            warnings.catch_warnings(action="ignore"),
        ):
            yield caught
    finally:
        logging.root.removeFilter(nothing)


def _mesh(path: Path) -> Any:
    import pyvista

    with tempfile.TemporaryDirectory() as folder, _quietly() as caught:
        loaded = pyvista.read(_checked(path, Path(folder)))
    if isinstance(loaded, pyvista.MultiBlock):
        loaded = loaded.combine(merge_points=False)
    # Of a binary legacy file that ends too soon, VTK only warns.
    cut = any("error reading" in own.alert.lower() for own in caught.warning_events)
    if cut or caught.error_events or not isinstance(loaded, pyvista.DataSet) or not loaded.n_points:
        raise ValueError("it holds no mesh")
    return loaded.cast_to_unstructured_grid()


def _checked(path: Path, scratch: Path) -> Path:
    """The file, or a copy that VTK can read. VTK makes room for whatever a file declares."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if path.suffix.lower() == ".vtk":
            _check_legacy(path, content)
            return path
        if b"</VTKFile>" not in content[-1000:]:
            raise cut_short(path, "its closing tag is missing")
        names, capitalised = list[str](), False
        for tag in _TAG.finditer(content):
            closes, kind, attributes = tag.groups()
            if kind == b"AppendedData":
                break
            for count in _COUNT.findall(attributes):
                check_holds(path, "its points or cells", int(count), len(content))
            capitalised |= bool(re.search(rb"\bFormat=.(binary|appended)", attributes))
            if kind == b"DataArray" and (name := _NAME.search(attributes)):
                names.append(html.unescape((name[1] or name[2] or b"").decode(errors="replace")))
            elif kind in (b"PointData", b"CellData"):
                check_distinct(path, names if closes else ())
                names = []
        del tag  # a match holds on to the map
        if not capitalised:
            return path
        # As COMSOL spells it, which VTK takes for ASCII.
        (copy := scratch / path.name).write_bytes(content[:].replace(b' Format="', b' format="'))
        return copy


def _check_legacy(path: Path, content: mmap.mmap) -> None:
    names: list[str] = []
    for key, word in _LEGACY.findall(content):
        if key in (b"SCALARS", b"VECTORS"):
            check_distinct(path, names := [*names, word.decode(errors="replace")])
        elif word.isdigit():
            names = []
            if int(word) > len(content) and not key.endswith(b"DATA"):
                raise cut_short(path, f"{int(word):,} {key.decode().lower()}")


def write_vtk(field: Field, path: Path) -> None:
    import pyvista

    points = np.pad(
        field.points.astype(np.result_type(field.points, np.float32)),
        [(0, 0), (0, 3 - field.dimension)],
    )
    if field.cells is not None:
        mesh = pyvista.UnstructuredGrid(field.cells.connectivity, field.cells.types, points)
    elif field.grid_shape is not None:
        grid = pyvista.StructuredGrid()
        grid.points, grid.dimensions = points, (*field.grid_shape[::-1], 1, 1)[:3]
        mesh = grid.cast_to_unstructured_grid()
    else:
        mesh = pyvista.UnstructuredGrid({_VERTEX: np.arange(len(points))[:, None]}, points)
    parts = {"values": mesh.point_data, "cell_values": mesh.cell_data, "constants": mesh.field_data}
    shapes: dict[str, dict[str, Any]] = {part: {} for part in parts}
    for part, data in parts.items():
        for name, values in getattr(field, part).items():
            rows = np.atleast_1d(values)
            # VTK puts a name into XML as it stands.
            data[html.escape(name) if path.suffix == ".vtu" else name] = (
                rows.reshape(len(rows), -1) if rows.ndim > 2 else rows
            )
            shapes[part][name] = np.shape(values)
    if field.weights is not None:
        mesh.point_data[_WEIGHTS] = field.weights
    notes = {
        "format_version": _FORMAT_VERSION,
        "weights": field.weights is not None,
        "cells": field.cells is not None,
        "changing": field.changing,
        "times": None if field.times is None else field.times.tolist(),
        "dimension": field.dimension,
        "units": dict(field.units),
        "grid_shape": field.grid_shape,
        "shapes": shapes,
    }
    mesh.field_data[_NOTES] = np.array([json.dumps(notes)])
    path.write_bytes(_encoded(mesh, legacy=path.suffix == ".vtk"))


def _encoded(mesh: Any, *, legacy: bool) -> bytes:
    """In memory, since VTK crashes when a disk fills."""
    from vtkmodules.vtkIOLegacy import vtkUnstructuredGridWriter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    writer: Any = vtkUnstructuredGridWriter() if legacy else vtkXMLUnstructuredGridWriter()
    (writer.SetFileTypeToBinary if legacy else writer.SetDataModeToBinary)()
    writer.SetInputData(mesh)
    writer.WriteToOutputStringOn()
    writer.Write()
    text = writer.GetOutputStdString() if legacy else writer.GetOutputString()
    return text.encode() if isinstance(text, str) else bytes(text)
