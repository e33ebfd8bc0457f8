"""Samples from named arrays whose first axis runs over them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._field import Cells, Field, Floats, Sample, unit_grid
from eddyscope.formats._content import Stacks, listing
from eddyscope.training._config import Task
from eddyscope.training._samples import Entry, Samples

# VTK's cell types, by the points' dimension and the cell's corners.
_CELL_TYPES = {(1, 2): 3, (2, 2): 3, (2, 3): 5, (2, 4): 9, (3, 3): 5, (3, 4): 10, (3, 8): 12}


def array_samples(path: Path, stacks: Stacks, task: Task) -> Samples:
    arrays = NamedArrays(path, stacks, task)
    count = arrays.count(task.targets)
    target = arrays.fields(task.targets, count, task.target_points or task.points)
    # Where the geometry is the only input, it lies as the targets do.
    like = task.inputs or ([] if task.target_points else task.targets)
    observed = arrays.fields(task.inputs, count, task.points, like=like, weights=task.weights)
    surface = None
    if task.surface:
        surface = arrays.at_points(
            task.surface, count, target(0).grid_shape or (len(target(0).points),)
        )
    parameters, groups = arrays.scalars(task.parameters, count), None
    if task.group:
        groups = [" ".join(f"{n:.15g}" for n in row) for row in arrays.scalars([task.group], count)]

    def read(number: int) -> Sample:
        return Sample(
            observed=observed(number),
            target=target(number),
            parameters=parameters[number] if task.parameters else None,
            surface=surface(number) != 0 if surface else None,
        )

    entries = [
        Entry(n, f"Sample {n} of {path}", groups[n] if groups else None) for n in range(count)
    ]
    return Samples(path, entries, read)


class NamedArrays:
    """Values are (samples, *layout, ...), where the layout is a grid's shape or a count of points.

    Points are (*layout, dimension), with or without the samples' axis before that.
    """

    def __init__(self, path: Path, stacks: Stacks, task: Task):
        self._path, self._stacks, self._task = path, stacks, task

    def count(self, names: Sequence[str]) -> int:
        shape = self._shape(names[0])
        if len(shape) < 2 or 0 in shape:
            raise self._misfit(names[0], "(samples, *grid) or (samples, points)")
        return shape[0]

    def fields(
        self,
        names: Sequence[str],
        count: int,
        points: str | None,
        *,
        like: Sequence[str] | None = None,
        weights: str | None = None,
    ) -> Callable[[int], Field]:
        """`like` names the arrays that show the layout, if those in `names` do not."""
        shapes = [self._shape(name) for name in (names if like is None else like)]
        layout, places = self._points(points, count, shapes) if points else self._grid(shapes)
        for name in names:
            if self._shape(name)[: 1 + len(layout)] != (count, *layout):
                raise self._misfit(name, f"{(count, *layout)}, with any components after that")
        measure = self.at_points(weights, count, layout) if weights else None
        own_mesh = points == (self._task.target_points or self._task.points)
        cells = self._cells(self._task.cells, places(0)) if self._task.cells and own_mesh else None

        def field(number: int) -> Field:
            rows = {name: self._row(name, number) for name in names}
            return Field(
                points=places(number),
                values={n: r.reshape(-1, *r.shape[len(layout) :]) for n, r in rows.items()},
                grid_shape=layout if len(layout) > 1 or not points else None,
                weights=measure(number) if measure else None,
                cells=cells,
            )

        return field

    def at_points(self, name: str, count: int, layout: tuple[int, ...]) -> Callable[[int], Floats]:
        """One number for each point, the same in all samples or not."""
        if self._shape(name) in (layout, (1, *layout)):
            shared = self._whole(name).ravel()
            return lambda _: shared
        if self._shape(name) not in ((count, *layout), (count, *layout, 1)):
            raise self._misfit(name, f"{layout} or {(count, *layout)}")
        return lambda number: self._row(name, number).ravel()

    def scalars(self, names: Sequence[str], count: int) -> Floats:
        """Shape (samples, scalars)."""
        columns: list[Floats] = [np.empty((count, 0))]
        for name in names:
            shape = self._shape(name)
            if shape != (1, count) and (shape[:1] != (count,) or np.prod(shape[1:]) > 64):
                raise self._misfit(name, f"({count},) or ({count}, a few)")
            columns.append(self._whole(name).reshape(count, -1))
        return np.concatenate(columns, axis=1)

    def _grid(
        self, shapes: list[tuple[int, ...]]
    ) -> tuple[tuple[int, ...], Callable[[int], Floats]]:
        fewest = min(shapes, key=len)
        # In a series, the array that has the most axes ends with time.
        timed = bool(self._task.window) and all(len(shape) == len(fewest) for shape in shapes)
        axes = self._task.grid_axes or len(fewest) - 1 - timed
        if not 1 <= axes <= min(len(fewest) - 1, 3):
            raise InputError(
                f"{self._path} has arrays that do not lie on a grid of 1 to 3 axes: "
                f"{listing(self._stacks)}.\n"
                "Set data.grid_axes, or name the coordinates in data.points."
            )
        points = unit_grid(fewest[1 : 1 + axes])
        return fewest[1 : 1 + axes], lambda _: points

    def _points(
        self, name: str, count: int, shapes: list[tuple[int, ...]]
    ) -> tuple[tuple[int, ...], Callable[[int], Floats]]:
        own = self._shape(name)
        if len(own) == 1 or (len(own) == 2 and own[0] <= 3 < own[1]):  # each coordinate in a row
            rows = np.atleast_2d(self._whole(name)).T.astype(float)
            return (len(rows),), lambda _: rows
        if len(own) > 2 and own[0] == count and all(s[: len(own) - 1] == own[:-1] for s in shapes):
            return own[1:-1], lambda n: self._row(name, n).reshape(-1, own[-1]).astype(float)
        if not own or own[-1] > 8:
            raise self._misfit(name, "(points, dimension) or (samples, points, dimension)")
        shared = self._whole(name).reshape(-1, own[-1]).astype(float)
        return own[:-1], lambda _: shared

    def _cells(self, name: str, points: Floats) -> Cells:
        self._shape(name)
        corners = np.atleast_2d(np.squeeze(self._stacks[name][:])).astype(np.int64)
        if (points.shape[1], corners.shape[-1]) not in _CELL_TYPES:
            corners = corners.T
        if corners.max() == len(points) and corners.min() == 1:  # as MATLAB counts
            corners = corners - 1
        kind = _CELL_TYPES.get((points.shape[1], corners.shape[-1]))
        if (
            kind is None
            or corners.ndim != 2
            or not 0 <= corners.min() <= corners.max() < len(points)
        ):
            raise self._misfit(name, f"(cells, corners), with numbers below {len(points)}")
        connectivity = np.insert(corners, 0, corners.shape[1], axis=1).ravel()
        return Cells(connectivity, np.full(len(corners), kind, dtype=np.uint8))

    def _shape(self, name: str) -> tuple[int, ...]:
        if name not in self._stacks:
            hint = suggestion(name, self._stacks) if self._stacks else "It has no numeric arrays."
            raise InputError(f"{self._path} has no array '{name}'. {hint}")
        return self._stacks[name].shape

    def _row(self, name: str, number: int) -> Floats:
        return _floats(self._stacks[name][number : number + 1][0])

    def _whole(self, name: str) -> Floats:
        return _floats(self._stacks[name][:])

    def _misfit(self, name: str, wanted: str) -> InputError:
        return InputError(
            f"{self._path} has '{name}' of shape {self._shape(name)}, at odds with the rest: "
            f"{listing(self._stacks)}.\nGive it the shape {wanted}."
        )


def _floats(array: NDArray[Any]) -> Floats:
    return np.array(array, dtype=np.result_type(array, np.float32).newbyteorder("="))
