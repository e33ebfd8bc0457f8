from pathlib import Path
from typing import Annotated

from typer import Argument

from eddyscope.cli._evaluate import print_errors
from eddyscope.cli._options import Json, Out
from eddyscope.cli._output import print_json, showing_progress


def train(
    config: Annotated[Path, Argument(help="A TOML file of data, model and schedule.")],
    out: Out,
    as_json: Json = False,
) -> None:
    """Train an operator. Run again, it resumes.

    Example: eddyscope train darcy.toml --out darcy-model
    """
    from eddyscope import training

    with showing_progress() as progress:
        summary = training.train(training.TrainingConfig.load(config), out, progress=progress)
    if not summary:  # another of torchrun's processes reports
        return
    if as_json:
        print_json(summary)
    else:
        print(
            f"{out}: validation {summary['loss']} {summary['validation_loss']:.4g}, "
            f"after {summary['steps']} steps in {summary['seconds']:.0f} s"
        )
        print_errors(summary["held_out"])
        print(f"Pictures: {out / 'curves.png'} and {out / 'prediction.png'}")
