"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="Of the random draws.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Workers = Annotated[int | None, Option(min=1, help="Jobs at a time. By default, one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask cluster to work on.")]

Fps = Annotated[float | None, Option(help="Frames per second.")]
PixelMm = Annotated[float | None, Option(help="A pixel's width on the specimen.")]
FrequencyKhz = Annotated[float | None, Option(help="The coil's frequency.")]
Unit = Annotated[str | None, Option(help="Of the frames: kelvin, celsius, fahrenheit or counts.")]
Variable = Annotated[str | None, Option(help="Which array of the file holds the frames.")]
TimeAxis = Annotated[int | None, Option(help="That array's axis of time: 0, 1 or 2.")]
LengthUnit = Annotated[
    str | None, Option(help="Of a mesh that does not state it: m, mm, cm, um or in.")
]
