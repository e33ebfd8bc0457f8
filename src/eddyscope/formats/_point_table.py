"""Tables whose header names their columns. With coordinates among those, a row is a point."""

import csv
import logging
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, Floats
from eddyscope.core._text import lines_of
from eddyscope.formats._content import Arrays, check_distinct
from eddyscope.formats._labels import as_series, metres_in, name_and_unit
from eddyscope.formats._numbers import as_row, blocks_in, cells_of, is_number, matrix_of
from eddyscope.formats._table import SEPARATORS, as_header, read_table

_log = logging.getLogger(__name__)

_AXIS = re.compile(
    r"(?:(?:coordinate|position|pos)[-_ ]?)?([xyz])(?:[-_ ](?:coordinate|location))?"
    r"(?:(?:_| ?/ ?)(\w\w?))?"
    r"|points[:_]([012])",
    re.IGNORECASE,
)
_NEARLY_A_NUMBER = re.compile(r"\(?[-+]?[.,]?\d[^:]*")  # with a unit, or complex
_COMPONENT = re.compile(r"(.+):(\d)")  # as ParaView writes a vector


def _axis(label: str) -> tuple[int, str | None] | None:
    """Which coordinate a column holds, and in what unit."""
    name, unit = name_and_unit(re.sub(r"(?<=\w)\(", " (", label.strip()))
    if (own := _AXIS.fullmatch(name)) is None or (own[2] and not metres_in(own[2])):
        return None
    return int(own[3]) if own[3] else "xyz".index(own[1].lower()), unit or own[2]


def header_in(first_lines: list[str]) -> list[str] | None:
    """The names in the first line that has x among others, or a name over each column of numbers.

    Names that differ only in their numbers are those of a frame's columns.
    """
    lines = [line[:100_000] for line in first_lines if line.strip(SEPARATORS)]
    for line, below in zip_longest(lines, lines[1:], fillvalue=""):
        if as_row(line) and len(cells_of(line, 2)) > 1:
            break
        for separator in SEPARATORS:
            names, cells = _cells(line, separator), _cells(below, separator)
            axes = {own[0] for name in names if (own := _axis(name))}
            # A title may hold the word x.
            placed = 0 in axes and (
                1 in axes or len(names) == len(cells) <= 2 * sum(map(is_number, cells))
            )
            placed &= not any(map(is_number, names))
            worded = {re.sub(r"[\d\W]", "", name) for name in names}
            over_numbers = (
                separator != " "
                and len(names) == len(cells) < 2 * sum(map(is_number, cells))
                and len(worded) > 1
                and "" not in worded
                and not any(map(is_number, names))
            )
            if len(names) > 1 and (placed or over_numbers):
                return names
    return None


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell for cell in as_header([cell.strip() for cell in row], separator) if cell]


def read_bare_points(path: Path) -> Field:
    """With no header: three coordinates, and then values."""
    parts = [matrix_of(path, block) for block in blocks_in(lines_of(path)) if block.rows]
    table = np.vstack([own for own in parts if own.shape[1] > 1])  # the first may be their count
    values = {f"column{n}": own for n, own in enumerate(table.T[3:], start=4)}
    return Field(points=table[:, :3], values=values)


def read_point_table(path: Path, names: list[str]) -> Field | Arrays:
    """Columns of text are left out. Lengths whose unit is stated become metres."""
    check_distinct(path, names)
    table = replace(read_table(path, names), points_are_decimal=True)
    for name in (name for name in names if not table.has_numbers(name)):
        if any(map(_NEARLY_A_NUMBER.fullmatch, table.columns[name])):
            cell = table.columns[name][table.first_odd_row(name) or 0]
            _log.warning("In %s, '%s' is left out: '%s' is no plain number.", path, name, cell)
    if not any(map(_axis, names)):
        return {name: table.numbers(name) for name in names if table.has_numbers(name)}
    axes = {n: (own[0], own[1] or table.units[n]) for n in names if (own := _axis(n))}
    check_distinct(path, ("xyz"[number] for number, _ in axes.values()))
    ordered = sorted(axes, key=lambda name: axes[name][0])
    factors = [metres_in(axes[name][1] or "") for name in ordered]
    for name, factor in zip(ordered, factors, strict=True):
        if factor is None and (axes[name][1] or any(factors)):
            raise InputError(
                f"{path} has no known unit of length in '{name}'.\n"
                "State m, cm, mm or in for every coordinate, or for none."
            )
    points = np.column_stack(
        [table.numbers(n) * (f or 1) for n, f in zip(ordered, factors, strict=True)]
    )
    for row, column in np.argwhere(np.isnan(points))[:1]:
        raise table.fault(ordered[column], row, "and a point needs its place.\nRemove that row.")
    columns: dict[str, list[Floats]] = {}
    units = {"points": "m"} if any(factors) else {}
    for label in (name for name in names if name not in axes and table.has_numbers(name)):
        name, unit = name_and_unit(vector[1] if (vector := _COMPONENT.fullmatch(label)) else label)
        name = label if name in columns and not vector else name
        columns.setdefault(name, []).append(table.numbers(label))
        units |= {name: unit} if (unit := unit or table.units[label]) else {}
    values = {n: own[0] if len(own) == 1 else np.column_stack(own) for n, own in columns.items()}
    return as_series(Field(points=points, values=values, units=units))
