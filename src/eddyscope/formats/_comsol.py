"""COMSOL's text and CSV exports, as a spreadsheet or sectionwise."""

import csv
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._field import Cells, Field
from eddyscope.core._text import lines_of
from eddyscope.formats._content import Array, check_distinct
from eddyscope.formats._labels import SECONDS, as_series, in_metres, metres_in, name_and_unit
from eddyscope.formats._numbers import Block, blocks_in, matrix_of, misplaced_word, not_a_number
from eddyscope.formats._refusals import cut_short

_SETTING = re.compile(r"\W*%\s*(Dimension|Nodes|Expressions|Length unit)[:,;\s\"]+([^,;\t]*)")
_VTK_TYPES = {"triangles": 5, "tetrahedra": 10, "edges": 3, "lines": 3, "segments": 3}
_DATA = re.compile(r"Data \((.*)\)")


def is_comsol(first_lines: list[str]) -> bool:
    return {"Dimension", "Nodes"} <= {m[1] for line in first_lines if (m := _SETTING.match(line))}


def read_comsol(path: Path) -> Field:
    blocks = list(blocks_in(lines_of(path)))
    row = next((block.rows[0] for block in blocks if block.rows), "")
    for title in (title for block in blocks for title in block.titles):
        if "%" not in title[:3] and (word := misplaced_word(title, row) or _complex(title)):
            raise not_a_number(path, word)
    if not (blocks := [block for block in blocks if block.rows]):
        raise cut_short(path, "it has a header and no rows")
    stated = {m[1]: m[2].strip(' "') for title in blocks[0].titles if (m := _SETTING.match(title))}
    dimension, nodes = int(stated["Dimension"]), int(stated["Nodes"])
    if (first := _heading(blocks[0])) == "Grid":
        raise InputError(f"{path} is in COMSOL's format Grid.\nExport it as a spreadsheet.")
    sectionwise = first.startswith("Coordinates")
    points, columns, cells = (_sections if sectionwise else _spreadsheet)(path, blocks, dimension)
    count = int(stated.get("Expressions", len(columns)))
    if points.shape != (nodes, dimension) or len(columns) != count:
        raise InputError(
            f"{path} declares {count} values at {nodes:,} points, and holds {len(columns)} at "
            f"{len(points):,}.\nCopy or export it again."
        )
    named = [(*_split(label), values) for label, values in columns]
    check_distinct(path, (name for name, _, _ in named))
    field = Field(
        points=points,
        values={name: values for name, _, values in named},
        units={name: unit for name, unit, _ in named if unit},
        cells=cells,
    )
    unit = stated.get("Length unit", "")
    return as_series(in_metres(field, unit) if metres_in(unit) else field)


def _complex(line: str) -> str | None:
    return found[0] if (found := re.search(r"\S*\di\b", line)) else None


def _heading(block: Block) -> str:
    """Its last comment."""
    comments = [title for title in block.titles if "%" in title[:3]]
    return comments[-1].replace("%", "", 1).strip() if comments else ""


def _split(label: str) -> tuple[str, str | None]:
    """`T (K) @ t=1` is `T @ t=1`, in K."""
    quantity, at, rest = label.partition(" @ ")
    name, unit = name_and_unit(quantity.strip())
    return name + at + rest.strip(), unit


_Parts = tuple[Array, list[tuple[str, Array]], Cells | None]


def _spreadsheet(path: Path, blocks: list[Block], dimension: int) -> _Parts:
    table = np.vstack([matrix_of(path, block) for block in blocks])
    heading = _heading(blocks[0])
    ways = [next(csv.reader([heading], delimiter=mark)) for mark in "\t;,"] + [_spaced(heading)]
    for labels in ([label.strip() for label in way if label.strip()] for way in ways):
        if len(labels) == table.shape[1]:
            columns = list(zip(labels, table.T, strict=True))
            return table[:, :dimension], columns[dimension:], None
    raise InputError(
        f"{path} has {table.shape[1]} columns, and its last line of comments does not name as "
        "many.\nExport it again, as CSV or with no spaces in its expressions."
    )


def _spaced(heading: str) -> list[str]:
    """Labels hold spaces, and a long one has only one after it."""
    labels: list[str] = []
    for word, after in pairwise([*heading.split(), ""]):
        last = labels[-1] if labels else ""
        goes_on = last.endswith(("@", ",", ":", ";")) or last.count("(") > last.count(")")
        is_unit = word[0] == "(" and " " not in last and word.endswith(")")
        is_name = after == "@" or (after.startswith("(") and after.endswith(")"))  # h is both
        is_unit |= word.rstrip(",") in SECONDS and " @ t=" in last and not is_name
        if labels and (goes_on or is_unit or word == "@"):
            labels[-1] += f" {word}"
        else:
            labels.append(word)
    return labels


def _sections(path: Path, blocks: list[Block], dimension: int) -> _Parts:
    points, columns, cells = matrix_of(path, blocks[0]), [], None
    for block in blocks[1:]:
        heading, values = _heading(block), matrix_of(path, block)
        if not heading.startswith("Elements"):
            if values.size != len(points):
                raise cut_short(path, f"{values.size:,} values of '{heading}'")
            columns.append((_DATA.sub(r"\1", heading), values.ravel()))
        elif kind := _VTK_TYPES.get(heading.removeprefix("Elements").strip(" ()")):
            if not 1 <= values.min() <= values.max() <= len(points):
                raise ValueError("an element has a corner that is no node")
            connectivity = np.insert(values.astype(np.int64) - 1, 0, values.shape[1], axis=1)
            cells = Cells(connectivity.ravel(), np.full(len(values), kind, np.uint8))
    return points, columns, cells
