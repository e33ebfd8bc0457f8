"""Tables with named columns, as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._files import PathLike, require_file, write_text
from eddyscope.core._text import read_text
from eddyscope.formats._numbers import is_number

SEPARATORS = "\t;,| "
_MOST_TITLE_LINES = 50
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLANK = {"", "na", "n/a", "nan", "#n/a", "-", "null", "none"}
_YES = {"1", "1.0", "1,0", "true", "yes", "y", "hit", "found"}
_NO = {"0", "0.0", "0,0", "false", "no", "n", "miss", "missed"}
_TOTAL = re.compile(
    r"(grand |standard |std?\.? ?)?(total|sum|summe|gesamt|mean|average|avg|mittelwert|median|count"
    r"|(min|max)(imum)?|dev(iation)?|std|sd|stabw|variance)[.:]*",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[]?(1/)?(\D\S{0,9})?[)\]]?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]  # each row's, in the file
    columns: dict[str, list[str]]
    units: dict[str, str]  # from a row of them under the header
    points_are_decimal: bool = False  # as in what a program writes

    def fault(self, name: str, row: int, cause: str) -> InputError:
        cell = self.columns[name][row]
        return InputError(
            f"{self.path} has '{cell}' under {name} on line {self.lines[row]}, {cause}"
        )

    def _cells(self, name: str) -> list[str]:
        return [cell.lower().replace("\N{MINUS SIGN}", "-") for cell in self.columns[name]]

    def first_odd_row(self, name: str) -> int | None:
        """Whose cell is neither blank nor a plain, finite number."""
        odd = (
            row
            for row, cell in enumerate(self._cells(name))
            if cell not in _BLANK and ("inf" in cell or not is_number(cell))
        )
        return next(odd, None)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """With a decimal point or a decimal comma throughout. An empty cell is NaN."""
        if (row := self.first_odd_row(name)) is not None:
            raise self.fault(name, row, "which is no plain number.\nCorrect it, or remove the row.")
        cells = self._cells(name)
        marks = {mark: [n for n, cell in enumerate(cells) if mark in cell] for mark in ".,"}
        if all(marks.values()):
            raise self.fault(
                name,
                min(marks.values(), key=len)[0],
                "among numbers with the other decimal mark.\n"
                "Use one of them, and no thousands separators.",
            )
        for rows in (marks[mark] for mark in ("," if self.points_are_decimal else ".,")):
            # Beside whole hundreds, 1,250 may be a thousand or a little over one.
            whole = (abs(float(cell)) for cell in cells if cell.lstrip("+-").isdecimal())
            grouped = rows and all(_THOUSANDS.fullmatch(cells[row]) for row in rows)
            if grouped and 100 <= max(whole, default=0) < 1000:
                raise self.fault(
                    name, rows[0], "which may be thousands.\nSave it without that mark."
                )
        return np.array([math.nan if c in _BLANK else float(c.replace(",", ".")) for c in cells])

    def has_numbers(self, name: str) -> bool:
        cells = [cell for cell in self._cells(name) if cell not in _BLANK]
        return 2 * sum(bool(re.fullmatch(r"[-+\d.,' e]+", cell)) for cell in cells) >= len(cells)

    def flags(self, name: str) -> NDArray[np.bool_]:
        for row, cell in enumerate(self.columns[name]):
            if cell.lower() not in _YES | _NO:
                raise self.fault(name, row, "which is neither yes nor no.\nWrite 1 or 0.")
        return np.array([cell.lower() in _YES for cell in self.columns[name]])


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def check_not_workbook(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) in _WORKBOOKS:
            raise InputError(f"{path} is a workbook.\nSave its sheet as CSV.")


def as_header(header: list[str], separator: str) -> list[str]:
    """Without the mark that NumPy puts before one. Among spaces, a unit stays with its name."""
    if separator == " ":
        line = " ".join(header[header[:1] in (["#"], ["%"]) :])
        spaced = any(" " in name for name in header)
        return header if spaced else re.findall(r"\S+(?: [(\[]\S*[)\]](?!\S))?", line)
    return [
        own.lstrip("#% ") if n == 0 and own[:2] in ("# ", "% ") else own
        for n, own in enumerate(header)
    ]


def read_table(path: PathLike, names: Sequence[str], *, optional: Sequence[str] = ()) -> Table:
    """The header is the first line that has all the `names`, whatever its separator.

    An `optional` column that is absent is empty.
    """
    path = require_file(path)
    check_not_workbook(path)
    text, wanted, seen = read_text(path), list(map(_plain, names)), list[list[str]]()
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        filled, head = (own for own in rows if any(own[1])), list[list[str]]()
        try:
            for _, row in islice(filled, _MOST_TITLE_LINES):
                if set(wanted) <= set(map(_plain, header := as_header(row, separator))):
                    return _table(path, [*names, *optional], header, list(filled), separator)
                head.append(row)
        except csv.Error:
            continue
        worded = (row for row in head if separator != " ")
        seen += [row for row in worded if not any(map(is_number, row))]
    header = [cell for cell in max(seen, key=lambda row: sum(map(bool, row)), default=[]) if cell]
    absent = next((n for n in names if _plain(n) not in map(_plain, header)), names[0])
    remedy = suggestion(absent, header) if header else "Put the columns' names in a first row."
    raise InputError(f"{path} has no column '{absent}'.\n{remedy}")


def _table(
    path: Path,
    names: Sequence[str],
    header: list[str],
    rows: list[tuple[int, list[str]]],
    separator: str,
) -> Table:
    plain, columns, stated = list(map(_plain, header)), {}, {}
    rows = [(line, row) for line, row in rows if row != header and not row[0].startswith("# ")]
    while rows and _TOTAL.fullmatch(next(filter(None, rows[-1][1]))):
        rows.pop()
    units = rows.pop(0)[1] if len(rows) > 1 and _are_units(rows[0][1], rows[1][1]) else []
    if not rows:
        raise InputError(f"{path} has no rows under its header.\nAdd them.")
    for line, row in rows:
        if any(row[len(header) :]):
            raise InputError(
                f"{path} has more cells on line {line} than in its header.\n"
                "If its numbers have decimal commas, save it with semicolons between the cells."
            )
    if separator == " " and all(len(row) < len(header) for _, row in rows):
        raise InputError(
            f"{path} has more words in its header than cells in a row.\n"
            "Take the spaces out of the names, or save it with commas between the cells."
        )
    if len(rows) > 2 and len(rows[-1][1]) < min(len(row) for _, row in rows[:-1]):
        raise InputError(
            f"{path} has too few cells on its last line, {rows[-1][0]}.\n"
            "It may be cut short. Copy it again, or fill in that line."
        )
    for name in names:
        if plain.count(_plain(name)) > 1 and header.count(name) != 1:
            raise InputError(f"{path} has several columns '{name}'.\nRename all but one.")
        place = header.index(name) if name in header else [*plain, _plain(name)].index(_plain(name))
        columns[name] = [row[place] if place < len(row) else "" for _, row in rows]
        stated[name] = units[place].strip("()[]") if place < len(units) else ""
    return Table(path, [line for line, _ in rows], columns, stated)


def _are_units(row: list[str], below: list[str]) -> bool:
    """As loggers and Origin write them: short words, some of which stand over numbers."""
    over_numbers = [cell for cell, own in zip(row, below, strict=False) if is_number(own)]
    return all(map(_UNIT.fullmatch, row)) and any(
        cell.lower() not in _BLANK | _YES | _NO for cell in over_numbers
    )


def write_table(path: Path, names: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)
    # The mark tells spreadsheets that this is UTF-8.
    write_text(path, "\N{BYTE ORDER MARK}" + text.getvalue())


def _as_text(value: Any) -> Any:
    """Keeps a spreadsheet from taking a file's name for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
