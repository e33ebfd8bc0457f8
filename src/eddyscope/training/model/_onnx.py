"""What ONNX has no operator for, as loops of those that it has."""

# mypy: ignore-errors
# ONNX Script compiles these functions from their source, and reads annotations as its own types.

from typing import Any, TypeVar

import torch
from onnxscript import DOUBLE, FLOAT, INT64, script
from onnxscript import opset18 as op

OPSET = 18

_PAIRS_AT_A_TIME = 2**20
_Real = TypeVar("_Real", FLOAT, DOUBLE)


@script()
def _nearest_in_chunks(cloud: _Real, queries: _Real, count: INT64) -> INT64:
    last = op.Shape(cloud, start=1, end=2) - 1
    far = op.CastLike(op.Constant(value_float=1e30), cloud)
    padded = op.Unsqueeze(op.Pad(cloud, op.Concat([0, 0, 0, 0], count, [0], axis=0), far), [1])
    rows = _PAIRS_AT_A_TIME / (last + 1) + 1
    none = op.Concat(op.Shape(queries, end=1), [0], count, axis=0)
    found = op.Expand(op.Constant(value_int=0), none)
    chunks = op.Squeeze((op.Shape(queries, start=1, end=2) + rows - 1) / rows)
    for chunk in range(chunks):
        part = op.Unsqueeze(op.Slice(queries, chunk * rows, (chunk + 1) * rows, [1]), [2])
        squared = op.ReduceSumSquare(padded - part, [3], keepdims=0)
        _, index = op.TopK(squared, count, largest=0)
        found = op.Concat(found, op.Min(index, last), axis=1)
    return found


@script()
def _cholesky_factor(matrix: _Real) -> _Real:
    """Of a batch (batch, heads, n, n), a column at a time."""
    size = op.Squeeze(op.Shape(matrix, start=3))
    numbers = op.Range(0, size, 1)
    rest, factor = matrix, matrix - matrix
    for number in range(size):
        place = op.Unsqueeze(number, [0])
        row = op.Gather(rest, place, axis=2) * op.CastLike(numbers >= number, matrix)
        row = row / op.Sqrt(op.Gather(row, place, axis=3))
        column = op.Transpose(row, perm=[0, 1, 3, 2])
        rest = rest - column * row
        factor = factor + column * op.CastLike(numbers == number, matrix)
    return factor


@script()
def _gauss_jordan(matrix: _Real) -> _Real:
    """The inverses of (batch, n, n) that are positive definite, and so need no pivoting."""
    size = op.Squeeze(op.Shape(matrix, start=2))
    numbers = op.Range(0, size, 1)
    identity = op.CastLike(op.Unsqueeze(numbers, [1]) == numbers, matrix)
    rest, inverse = matrix, op.Expand(identity, op.Shape(matrix))
    for number in range(size):
        place = op.Unsqueeze(number, [0])
        column, unit = op.Gather(rest, place, axis=2), op.Gather(identity, place, axis=1)
        pivot = op.Gather(column, place, axis=1)
        row, other = op.Gather(rest, place, axis=1), op.Gather(inverse, place, axis=1)
        factors = (column - unit * pivot) / pivot
        scales = (1 - unit) + unit / pivot
        rest = rest * scales - factors * row
        inverse = inverse * scales - factors * other
    return inverse


def _nearest(cloud, queries, count: int, kernel: bool):
    return _nearest_in_chunks(cloud, queries, op.Constant(value_ints=[count]))


def _cholesky(matrix, upper: bool = False, check_errors: bool = False):
    return _cholesky_factor(matrix), op.Constant(value_int=0)


def _inverse(matrix, check_errors: bool = False):
    return _gauss_jordan(matrix), op.Constant(value_int=0)


TRANSLATIONS: dict[Any, Any] = {
    torch.ops.eddyscope.nearest.default: _nearest,
    torch.ops.aten.linalg_cholesky_ex.default: _cholesky,
    torch.ops.aten.linalg_inv_ex.default: _inverse,
}
