from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from eddyscope.cli._options import Code, Device, Json, Seed
from eddyscope.cli._output import print_json, print_table, showing_progress


def evaluate(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    data: Annotated[Path, Argument(help="Samples laid out as the training data were.")],
    split: Annotated[
        str | None,
        Option(help="Of the training data: training, validation, test (the default) or all."),
    ] = None,
    observed_fraction: Annotated[
        float | None, Option(help="Of the points. By default, as in training.")
    ] = None,
    draws: Annotated[
        int | None,
        Option(min=1, help="Random choices of the observed points per sample. By default 10."),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    code: Code = None,
    as_json: Json = False,
) -> None:
    """Score an operator on data, beside estimators that cost nothing.

    Example: eddyscope evaluate darcy-model darcy_test_16.pt
    """
    from eddyscope import training

    with showing_progress() as progress:
        result = training.evaluate(
            training.load_model(model, device=device, code=code),
            data,
            split=split,
            observed_fraction=observed_fraction,
            draws=draws,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print_json(result)
    else:
        print_errors(result)


def print_errors(result: dict[str, Any]) -> None:
    kind = "" if result["split"] == "all" else f"{result['split']} "
    share = result["observed_fraction"]
    sparse = f" x {result['draws']} draws, {100 * share:.3g}% of the points observed"
    print(f"{result['samples']} {kind}samples{sparse * (share < 1)}")
    targets = result["errors"]["model"]["by_target"]
    rows = [("", "relative L2", "RMSE")]
    for target in targets:
        for name, errors in result["errors"].items():
            metrics = errors["by_target"][target]
            label = f"{target}: {name}" if len(targets) > 1 else name
            relative = "none" if metrics["relative_l2"] is None else f"{metrics['relative_l2']:.4g}"
            rows.append((label, relative, f"{metrics['rmse']:.4g}"))
    print_table(rows, indent=2)
