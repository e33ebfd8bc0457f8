"""Meshes in VTK's formats, which ParaView opens."""

import json
import warnings
from pathlib import Path

import numpy as np

from eddyscope.core._field import Cells, Field
from eddyscope.formats._content import is_numeric

_NOTES = "eddyscope"  # a field array for what VTK has no place for
_WEIGHTS = "quadrature_weight"
_VERTEX = 1


def read_vtk(path: Path) -> Field:
    import pyvista

    with (
        pyvista.vtk_verbosity("off"),
        pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
        warnings.catch_warnings(action="ignore"),
    ):
        loaded = pyvista.read(path)
    if caught.error_events or not isinstance(loaded, pyvista.DataSet) or not loaded.n_points:
        raise ValueError("it holds no mesh")
    mesh = loaded.cast_to_unstructured_grid()
    notes = json.loads(mesh.field_data[_NOTES][0]) if _NOTES in mesh.field_data else {}
    values = {name: np.array(array) for name, array in mesh.point_data.items()}
    return Field(
        weights=values.pop(_WEIGHTS) if notes.get("weights") else None,
        changing=tuple(notes.get("changing", ())),
        times=np.array(notes["times"]) if notes.get("times") else None,
        points=np.array(mesh.points, dtype=float)[:, : notes.get("dimension", 3)],
        values={name: array for name, array in values.items() if is_numeric(array)},
        constants={n: np.array(a) for n, a in mesh.field_data.items() if is_numeric(a)},
        units=notes.get("units", {}),
        grid_shape=tuple(notes["grid_shape"]) if notes.get("grid_shape") else None,
        cells=Cells(np.array(mesh.cells), np.array(mesh.celltypes)) if mesh.n_cells else None,
    )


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
    for name, values in field.values.items():
        mesh.point_data[name] = values
    for name, values in field.constants.items():
        mesh.field_data[name] = np.atleast_1d(values)
    if field.weights is not None:
        mesh.point_data[_WEIGHTS] = field.weights
    notes = {
        "weights": field.weights is not None,
        "changing": field.changing,
        "times": None if field.times is None else field.times.tolist(),
        "dimension": field.dimension,
        "units": dict(field.units),
        "grid_shape": field.grid_shape,
    }
    mesh.field_data[_NOTES] = np.array([json.dumps(notes)])
    mesh.save(path)
