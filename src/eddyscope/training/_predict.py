"""A model's prediction from a file, on the points of another."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, unit_grid
from eddyscope.core._files import PathLike
from eddyscope.core._recording import Recording
from eddyscope.formats._content import Arrays
from eddyscope.formats._reading import read_any, read_content, read_field
from eddyscope.training._model import Model
from eddyscope.training._samples import fields_of, surface_field

_MOST_GRID_POINTS = 50_000_000


def predict(
    model: Model, source: PathLike, *, at: PathLike | None = None, sample: int | None = None
) -> Field:
    """Predict from the file `source`, whose NaN values count as unobserved.

    `at` is a mesh, or a grid such as "32x32" on the unit square; by default, the source's own
    points. Where the source holds many samples, `sample` picks one, counting from 0.
    """
    observed = _observed(model, Path(source), sample)
    target = observed if at is None else _points(at)
    try:
        return model.predict(observed, target)
    except InputError as error:
        raise InputError(f"{source} does not suit the model.\n{error}") from None


def _observed(model: Model, path: Path, sample: int | None) -> Field:
    content = read_content(path)
    if isinstance(content, Mapping) and isinstance(field := read_any(path), Field):
        return field
    if isinstance(content, Field):
        return content
    if not isinstance(content, Recording):
        return _from_arrays(model, path, content, sample)
    if content.rig is None:
        raise InputError(
            f"{path} does not say where its pixels lie on the specimen.\n"
            "Name a recording that `eddyscope simulate` wrote, or use `eddyscope inspect`."
        )
    frames = content.frames[:]
    before = content.rig.frame_times <= content.rig.camera.before_s
    return surface_field(content.rig.camera, frames - frames[before].mean(axis=0, dtype=np.float64))


def _from_arrays(model: Model, path: Path, arrays: Arrays, sample: int | None) -> Field:
    task = model.description.task
    if len(arrays) == len(task.inputs) == 1:  # a lone array has no name worth matching
        arrays = dict(zip(task.inputs, arrays.values(), strict=True))
    single = 1 if task.points else model.network.dimension
    arrays = {n: a[None] if n in task.inputs and a.ndim == single else a for n, a in arrays.items()}
    fields = fields_of(path, arrays, task.inputs, task.points)
    if not (len(fields) == 1 if sample is None else 0 <= sample < len(fields)):
        raise InputError(
            f"{path} holds {len(fields)} samples.\nPass --sample, from 0 to {len(fields) - 1}."
        )
    return fields[sample or 0]


def _points(at: PathLike) -> Field:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){0,2}", str(at)):
        return read_field(at)
    shape = tuple(int(size) for size in str(at).split("x"))
    if math.prod(shape) > _MOST_GRID_POINTS:
        raise InputError(f"--at {at} has over {_MOST_GRID_POINTS:,} points. Choose a coarser grid.")
    return Field(points=unit_grid(shape), grid_shape=shape)
