from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import Json, Out
from eddyscope.cli._output import print_json


def import_transolver(
    checkpoint: Annotated[Path, Argument(help="A state dictionary from Transolver's scripts.")],
    config: Annotated[Path, Argument(help="As for train. Its [data] are what it was trained on.")],
    out: Out,
    standardised: Annotated[
        str,
        Option(
            metavar="A,B",
            help="What its script standardised by those data: points, inputs, outputs, or none.",
        ),
    ],
    unified_position: Annotated[
        bool, Option("--unified-position", help="If its script had unified_pos.")
    ] = False,
    from_nsl: Annotated[
        bool, Option("--from-nsl", help="If the Neural-Solver-Library trained it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make an operator's folder from a checkpoint of the original Transolver.

    Example: eddyscope import-transolver darcy.pt darcy.toml --standardised inputs,outputs --out m
    """
    from eddyscope import training
    from eddyscope.cli._evaluate import print_errors

    errors = training.import_transolver(
        checkpoint,
        training.TrainingConfig.load(config),
        out,
        standardised=[word for word in standardised.replace(",", " ").split() if word != "none"],
        unified_position=unified_position,
        from_nsl=from_nsl,
    )
    if as_json:
        print_json(errors)
    else:
        print(f"Wrote {out}. If it is no better than the constant, check --standardised.")
        print_errors(errors)
