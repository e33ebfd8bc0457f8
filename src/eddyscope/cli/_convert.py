from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import (
    Fps,
    FrequencyKhz,
    Json,
    LengthUnit,
    PixelMm,
    TimeAxis,
    Unit,
    Variable,
)
from eddyscope.cli._output import print_json, showing_progress


def convert(
    source: Annotated[
        Path, Argument(metavar="IN", help="A recording, a field, or a dataset's folder.")
    ],
    target: Annotated[
        Path,
        Argument(
            metavar="OUT",
            help=".h5, .npy or .npz for a recording; .vtu, .vtk, .pvd or .npz for a field; "
            "a folder for a dataset, which gets Aletheia's published layout.",
        ),
    ],
    fps: Fps = None,
    pixel_mm: PixelMm = None,
    frequency_khz: FrequencyKhz = None,
    unit: Unit = None,
    variable: Variable = None,
    time_axis: TimeAxis = None,
    length_unit: LengthUnit = None,
    heat_source: Annotated[
        str, Option(help="Of a dataset: average, which conserves power, or point, as published.")
    ] = "average",
    as_json: Json = False,
) -> None:
    """Write the same data in another format.

    Example: eddyscope convert run3.mat run3.h5 --unit celsius --pixel-mm 0.5
    """
    from eddyscope import formats

    with showing_progress() as progress:
        formats.convert(
            source,
            target,
            heat_source=heat_source,
            length_unit=length_unit,
            progress=progress,
            fps=fps,
            pixel_mm=pixel_mm,
            frequency_khz=frequency_khz,
            unit=unit,
            variable=variable,
            time_axis=time_axis,
        )
    if as_json:
        print_json({"file": str(target)})
    else:
        print(f"Wrote {target}")
