"""What an inspector knows of the part and the bench, beyond what a simulation would need."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    field_validator,
)

from eddyscope.core._errors import InputError
from eddyscope.core._settings import OneOrMore, Positive, Rising, Settings, beside_its_file
from eddyscope.core.bench._grades import grade_named

DIFFUSIVITY_TOLERANCE = 0.03  # of a figure that is stated
PIXEL_TOLERANCE = 0.02  # unless another is stated
WIDEST_PIXEL_TOLERANCE = 0.06

_Diffusivity = Annotated[float, Field(ge=1, le=200)]
_BOX = re.compile(r"\s*(\d*)\s*:\s*(\d*)\s*[,;]\s*(\d*)\s*:\s*(\d*)\s*")
_PICTURES = ".png", ".bmp", ".tif", ".tiff", ".gif"


def _a_known_grade(name: str) -> str:
    try:
        grade_named(name)
    except InputError as error:
        raise ValueError(" ".join(str(error).split())) from None
    return name


GradeName = Annotated[str, AfterValidator(_a_known_grade)]


class PixelBox(NamedTuple):
    """Of zero-based pixels. As in Python, each range leaves out its end."""

    top: int
    bottom: int | None
    left: int
    right: int | None

    def __str__(self) -> str:
        return f"{self.top}:{self.bottom or ''},{self.left}:{self.right or ''}"


def _area(value: Any, info: ValidationInfo) -> PixelBox | Path:
    if match := _BOX.fullmatch(text := str(value)):
        top, bottom, left, right = (int(end) if end else None for end in match.groups())
        if any(
            high is not None and high <= (low or 0) for low, high in [(top, bottom), (left, right)]
        ):
            raise ValueError(f"{text!r} holds no pixel. Write each range from low to high.")
        return PixelBox(top or 0, bottom, left or 0, right)
    if not text.lower().endswith(_PICTURES):
        raise ValueError(
            f'{text!r} is neither rows and columns, as in "10:40,5:60", nor a picture such as '
            '"mask.png".'
        )
    return beside_its_file(Path(text), info)


Area = Annotated[PixelBox | Path, PlainValidator(_area), PlainSerializer(str)]


class InspectionSettings(Settings):
    """The table `[inspection]` of a rig file. What it leaves out widens the intervals.

    `diffusivity_mm2_s` is a range, or one figure that is taken to be right within 3%. Directions
    are counter-clockwise from the columns' direction: that of the current, or one for each of the
    recordings that are combined, and that in which a scanned part moves through the view. The
    `region` is inspected, less the `masks`.
    """

    material: GradeName | None = None
    diffusivity_mm2_s: Annotated[tuple[_Diffusivity, _Diffusivity], Rising] | None = None
    current_direction_deg: float | Annotated[tuple[float, ...], Field(min_length=1)] | None = None
    pixel_tolerance: Annotated[float, Field(ge=0, le=WIDEST_PIXEL_TOLERANCE)] | None = None
    speed_mm_s: Positive | None = None
    scan_direction_deg: float | None = None
    reject_depth_mm: Positive | None = None
    region: Area | None = None
    masks: Annotated[tuple[Area, ...], OneOrMore] | None = None

    @field_validator("diffusivity_mm2_s", mode="before")
    @classmethod
    def _a_figure_as_a_range(cls, value: Any) -> Any:
        if not isinstance(value, int | float):
            return value
        if not 1.1 < value < 190:
            raise ValueError(f"{value:g} is no metal's. Give it in mm²/s: steels have 5 to 20.")
        return value * (1 - DIFFUSIVITY_TOLERANCE), value * (1 + DIFFUSIVITY_TOLERANCE)

    @property
    def current_directions(self) -> tuple[float, ...]:
        stated = self.current_direction_deg
        return stated if isinstance(stated, tuple) else () if stated is None else (stated,)


def _as_written(value: Any) -> Any:
    """TOML reads a bare date or serial number as one."""
    if isinstance(value, float | bool):
        raise ValueError("write it in quotes, so that it is printed as you wrote it.")
    return str(value) if type(value) is int or isinstance(value, datetime.date) else value


_Text = Annotated[str, BeforeValidator(_as_written)]


class Particulars(Settings):
    """The table `[report]` of a rig file. Each is printed as it is written."""

    part: _Text | None = None
    place: _Text | None = None
    procedure: _Text | None = None
    equipment: _Text | None = None
    inspector: _Text | None = None
    date: _Text | None = None
