"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Of the random draws.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Jobs at a time. By default, one per core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask cluster to work on.")]

Material = Annotated[
    str | None,
    Option(
        metavar="NAME", help="A grade such as R260, or a class. By default, any ferritic steel."
    ),
]
Diffusivity = Annotated[
    float | None,
    Option("--diffusivity-mm2-s", metavar="X", help="The thermal diffusivity, if known within 3%."),
]
CurrentDirection = Annotated[
    float | None,
    Option(
        metavar="D", help="Of the eddy currents, counter-clockwise from the columns' direction."
    ),
]
ModelFolder = Annotated[
    Path | None, Option(metavar="DIR", help="From build-model. By default, the model for any rig.")
]

LengthUnit = Annotated[
    str | None, Option(help="Of a mesh that does not state it: m, mm, cm, um or in.")
]
Decimal = Annotated[
    str | None,
    Option(metavar="point|comma", help="The decimal mark in text, where 1,200 is ambiguous."),
]
Code = Annotated[
    str | None,
    Option(metavar="MODULE:CLASS", help="The model's own class, which is imported and run."),
]
