from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import (
    Json,
)
from eddyscope.cli._output import print_json


def predict(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    source: Annotated[
        Path, Argument(metavar="INPUT", help="The observed field. NaN marks an unobserved point.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help=".vtu, .vtk or .npz")],
    at: Annotated[
        str | None,
        Option(
            metavar="MESH", help="A mesh, or a grid such as 32x32. By default, the input's points."
        ),
    ] = None,
    sample: Annotated[int | None, Option(help="Which of the input's samples, from 0.")] = None,
    as_json: Json = False,
) -> None:
    """Predict a field on any points.

    Example: eddyscope predict darcy-model sensors.npz --at 64x64 --out pressure.vtu
    """
    from eddyscope import training
    from eddyscope.formats import write_field

    field = training.predict(training.load_model(model), source, at=at, sample=sample)
    write_field(field, out)
    if as_json:
        print_json({"file": str(out), "points": len(field.points), "arrays": list(field.values)})
    else:
        print(f"Wrote {', '.join(field.values)} at {len(field.points)} points to {out}")
