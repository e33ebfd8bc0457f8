from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import (
    Json,
    Seed,
)
from eddyscope.cli._output import print_json, print_table, showing_progress


def evaluate(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    data: Annotated[Path, Argument(help="Samples laid out as the training data were.")],
    observed_fraction: Annotated[
        float | None, Option(help="Of the points. By default, as in training.")
    ] = None,
    draws: Annotated[
        int | None,
        Option(min=1, help="Random choices of the observed points per sample. By default 10."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score an operator on data, beside estimators that cost nothing.

    Example: eddyscope evaluate darcy-model darcy_test_16.pt
    """
    from eddyscope import training

    with showing_progress() as progress:
        result = training.evaluate(
            training.load_model(model),
            data,
            observed_fraction=observed_fraction,
            draws=draws,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print_json(result)
        return
    print(
        f"{result['samples']} samples x {result['draws']} draws, "
        f"{100 * result['observed_fraction']:.3g}% of the points observed"
    )
    rows = [
        (name, f"{e['relative_l2']:.4f}", f"{e['rmse']:.4g}")
        for name, e in result["errors"].items()
    ]
    print_table([("", "relative L2", "RMSE"), *rows], indent=2)
