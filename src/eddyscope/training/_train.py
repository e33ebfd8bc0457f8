"""From a configuration to a stored model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eddyscope.core._errors import InputError
from eddyscope.core._field import Sample
from eddyscope.core._files import PathLike, owning
from eddyscope.core._progress import Progress, silent
from eddyscope.training._batch import Batch
from eddyscope.training._config import Task, TrainingConfig
from eddyscope.training._fit import Schedule, fit, mean_loss
from eddyscope.training._losses import Loss, mean_squared, relative_l2
from eddyscope.training._model import Description, LinearFloor, Model, Scale
from eddyscope.training._samples import RandomView, read_samples, split
from eddyscope.training._storage import provenance, write_model

_MOST_MODES = 256
_NUGGETS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_NUGGET_POINTS = 500_000  # predicted for each candidate


def train(config: TrainingConfig, out: PathLike, *, progress: Progress = silent) -> dict[str, Any]:
    """Train a model into the folder `out`, or go on from the checkpoint there.

    Returns the steps and seconds taken, the best validation loss, and the loss curve.
    """
    folder, data, schedule = Path(out), config.data, config.training
    samples = read_samples(data.path, data)
    if len({sample.group or id(sample) for sample in samples}) < 2:
        raise InputError(
            f"{data.path} holds one sample.\nTraining and validating need at least two."
        )
    training, validation = split(samples, data.validation_fraction, schedule.seed)
    view = RandomView(data, data.query_count)
    torch.manual_seed(schedule.seed)
    model = Model(_describe(config, training))
    loss = relative_l2 if schedule.loss == "relative_l2" else _standardised_mse(model)

    settings = config.model_dump(mode="json", exclude={"data": {"path"}}) | {
        "data_sha256": _digest(samples)
    }
    with owning(folder, marker="training.json", settings=settings):
        _fit_linear(model, training, validation, schedule, loss, view)
        history = fit(
            model,
            training,
            validation,
            schedule,
            loss=loss,
            transform=view,
            checkpoint=folder / "checkpoint.safetensors",
            progress=progress,
        )
        summary = {
            "steps": history.step,
            "seconds": round(history.seconds, 1),
            "loss": schedule.loss,
            "validation_loss": history.best_loss,
            "curve": history.curve,
        }
        content = model.description.model_dump(mode="json")
        content |= {"training": summary, "made_by": provenance(schedule.seed)}
        write_model(folder, model, kind="operator", content=content)
    return summary


def _fit_linear(
    model: Model,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    schedule: Schedule,
    loss: Loss,
    view: RandomView,
) -> None:
    """Too small a noise term fails rarely but badly, which few validation draws would miss.

    So there are many draws, and of the terms that do about equally well the largest is taken.
    """
    if model.linear is None:
        return
    points, fields = training[0].target.points, np.stack([s.target.channels() for s in training])
    model.linear.fit(*model.scaled(*map(torch.tensor, (points, fields, points)))[:2])
    draws = np.clip(_NUGGET_POINTS // (len(validation) * len(points)), 1, 20)
    thorough = schedule.model_copy(update={"validation_draws": int(draws)})
    scores = {}
    for nugget in _NUGGETS:
        model.linear.nugget.fill_(nugget)
        scores[nugget] = mean_loss(LinearFloor(model), validation, thorough, loss, view)
    model.linear.nugget.fill_(max(n for n in scores if scores[n] <= 1.005 * min(scores.values())))


def _describe(config: TrainingConfig, training: Sequence[Sample]) -> Description:
    data, observed, target = config.data, training[0].observed, training[0].target
    points = Scale.of_points(np.concatenate([observed.points, target.points]))
    inputs, outputs = sum(observed.components.values()), sum(target.components.values())
    domain = points.apply(torch.tensor(np.array([target.points.min(0), target.points.max(0)])))

    networks: dict[str, dict[str, Any]] = {}
    if data.inputs == data.targets:  # a field is completed from some of its own values
        networks["linear"] = {
            "count": len(target.points),
            "dimension": target.dimension,
            "channels": outputs,
            "rank": min(len(training), len(target.points) * outputs, _MOST_MODES),
            "on_grid": target.grid_shape is not None,
        }
    prior = config.model.linear_prior and "linear" in networks
    networks["hgsolver"] = config.model.model_dump(exclude={"name", "linear_prior"}) | {
        "dimension": observed.dimension,
        "in_channels": inputs * (2 if prior else 1),
        "out_channels": outputs,
        "query_channels": 2 * outputs if prior else 0,
        "grid_axes": len(observed.grid_shape or ()) if data.observed_fraction == 1 else 0,
        "domain": domain.tolist(),
    }
    return Description(
        task=Task(**{name: getattr(data, name) for name in Task.model_fields}),
        inputs=observed.components,
        outputs=target.components,
        units={**observed.units, **target.units},
        normalisation={
            "points": points,
            "inputs": Scale.of_values([sample.observed for sample in training]),
            "outputs": Scale.of_values([sample.target for sample in training]),
        },
        networks=networks,
        linear_prior=prior,
    )


def _standardised_mse(model: Model) -> Loss:
    deviation = torch.tensor(model.description.normalisation["outputs"].deviation)

    def loss(prediction: Tensor, batch: Batch) -> Tensor:
        return mean_squared(
            prediction / deviation, replace(batch, targets=batch.targets / deviation)
        )

    return loss


def _digest(samples: Sequence[Sample]) -> str:
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(sample.observed.channels().tobytes() + sample.target.channels().tobytes())
    return digest.hexdigest()
