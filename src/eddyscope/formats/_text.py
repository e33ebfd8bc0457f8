"""Which kind of export a text file is."""

from itertools import islice
from pathlib import Path

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field
from eddyscope.core._text import lines_of
from eddyscope.formats._comsol import is_comsol, read_comsol
from eddyscope.formats._content import Content
from eddyscope.formats._point_table import header_in, read_bare_points, read_point_table
from eddyscope.formats._refusals import MOST_TEXT_BYTES
from eddyscope.formats._table import check_not_workbook
from eddyscope.formats._text_frames import MOST_AXES, read_text_frames

_HEAD = 50  # lines


def read_delimited(path: Path) -> Content:
    check_not_workbook(path)
    if (size := path.stat().st_size) > MOST_TEXT_BYTES:
        raise InputError(
            f"{path} has {size / 1e9:.1f} GB of text, and the limit is {MOST_TEXT_BYTES / 1e9:g}.\n"
            "Export a file for each frame, or use a binary format."
        )
    head = list(islice(lines_of(path), _HEAD))
    if any("\0" in line for line in head):
        raise InputError(f"{path} is not text, or is UTF-16 without its mark.\nSave it as UTF-8.")
    if is_comsol(head):
        return read_comsol(path)
    if names := header_in(head):
        return read_point_table(path, names)
    if path.suffix.lower() == ".xyz":
        return read_bare_points(path)
    recording = read_text_frames(path)
    count, _, columns = recording.frames.shape
    if count == 1 and columns <= MOST_AXES:
        return Field(points=recording.frames[:][0].astype(float))
    return recording
