"""A model's error on data, beside the floors that cost nothing."""

from pathlib import Path
from typing import Any

import torch

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.training._batch import fixed_batches
from eddyscope.training._config import Task
from eddyscope.training._losses import mean_squared, relative_l2
from eddyscope.training._model import LinearFloor, Model
from eddyscope.training._samples import RandomView, read_samples

_POINTS_PER_BATCH = 20_000


@torch.no_grad()
def evaluate(
    model: Model,
    data: PathLike,
    *,
    observed_fraction: float | None = None,
    draws: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Mean relative L2 error and RMSE over all target points, in physical units.

    Where observations are drawn at random, each sample is drawn `draws` times (10 by default),
    and every row of `errors` is scored on the same draws.
    """
    task = model.description.task
    if observed_fraction is not None:
        changed = task.model_dump() | {"observed_fraction": observed_fraction}
        task = Task.checked(changed, source="--observed-fraction")
    if draws is None:
        draws = 10 if task.observed_fraction < 1 else 1
    if draws < 1:
        raise InputError(f"--draws is {draws}. Pass 1 or more.")
    samples = read_samples(Path(data), task)
    rows = {"model": model.eval()} | (
        {} if model.linear is None else {"linear": LinearFloor(model)}
    )
    mean = torch.tensor(model.description.normalisation["outputs"].mean, dtype=torch.float64)

    size, done = max(_POINTS_PER_BATCH // len(samples[0].target.points), 1), 0
    scores: dict[str, list[torch.Tensor]] = {}
    for batch in fixed_batches(samples, RandomView(task), size=size, seed=seed, draws=draws):
        predictions = {name: batch.through(module) for name, module in rows.items()}
        for name, values in (predictions | {"constant": mean.expand_as(batch.targets)}).items():
            both = torch.stack([relative_l2(values, batch), mean_squared(values, batch)])
            scores.setdefault(name, []).append(both)
        done += len(batch.points)
        progress("Evaluating", done, len(samples) * draws)
    means = {name: torch.cat(parts, dim=1).mean(dim=1).tolist() for name, parts in scores.items()}
    return {
        "samples": len(samples),
        "draws": draws,
        "observed_fraction": task.observed_fraction,
        "errors": {
            name: {"relative_l2": l2, "rmse": mse**0.5} for name, (l2, mse) in means.items()
        },
    }
