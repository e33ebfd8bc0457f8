"""The one trainer. It knows no model by name."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.training.data._batch import Transform, fixed_batches
from eddyscope.training.data._feed import Feed
from eddyscope.training.loop._checkpoint import Checkpoints, History, Run
from eddyscope.training.loop._devices import device_of, process_count, process_number, summed
from eddyscope.training.loop._losses import Loss, relative_l2
from eddyscope.training.loop._schedule import Schedule
from eddyscope.training.loop._step import Stepper
from eddyscope.training.loop._trials import own_random_state

_VALIDATIONS = 20


class DivergedError(InputError):
    """The loss or its gradient is not a number."""


def fit(
    model: nn.Module,
    training: Sequence[Any],
    validation: Sequence[Any],
    schedule: Schedule,
    *,
    loss: Loss = relative_l2,
    transform: Transform | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> History:
    """Train `model` on its own device, and leave it with the weights that did best on `validation`.

    The two sets hold `Sample`s, or anything from which `transform(item, random)` makes one. That
    is drawn afresh at each step, and once for validation. If the file `checkpoint` exists, the run
    goes on from it as though it had not stopped. In a group of `torch.distributed`, every process
    makes this same call, and takes its share of each step.
    """
    if not (len(training) and len(validation)):
        raise InputError("Training needs at least one training and one validation sample.")
    if schedule.epochs:
        steps = schedule.epochs * len(training) / (schedule.batch_size * process_count())
        schedule = schedule.model_copy(update={"steps": math.ceil(steps)})
    run = _resumed(model, schedule, checkpoint)
    history, device, stepper = run.history, device_of(model), Stepper(run, loss, schedule)
    checkpoints, unread = Checkpoints(run, checkpoint), list[Tensor]()
    clock = time.monotonic if schedule.clock == "wall" else time.process_time
    started = clock() - history.seconds
    feed = Feed(
        samples=training,
        transform=transform,
        size=schedule.batch_size,
        seed=schedule.seed,
        process=process_number(),
        processes=process_count(),
    )
    model.train()
    batches, current = feed.batches(history.step, device), device if device.type == "cuda" else -1

    with closing(batches), own_random_state(device), torch.cuda.device(current):
        while not history.finished:
            share = schedule.share_done(history.step, history.seconds)
            unread.append(stepper.descend(next(batches), share))
            history.seconds = summed(clock() - started)[0] / process_count()
            history.step += 1

            reached = schedule.share_done(history.step, history.seconds)
            history.finished = reached >= 1
            validating = int(reached * _VALIDATIONS) > int(share * _VALIDATIONS)
            if validating or len(unread) >= _steps_between_readings(device):
                values = [
                    total / process_count() for total in summed(*torch.stack(unread).tolist())
                ]
                unread.clear()
                for step, value in enumerate(values, start=history.step - len(values) + 1):
                    _check_finite(value, step, checkpoints)
                history.losses += values
                if validating:
                    score = mean_loss(model, validation, schedule, loss, transform)
                    _check_finite(score, history.step, checkpoints)
                    _record(run, score)
                checkpoints.after_sound_steps(validated=validating)
            progress("Training", history.step, round(history.step / reached))

    if schedule.keep == "best":
        model.load_state_dict(run.best)
    model.eval()
    return history


@torch.no_grad()
def mean_loss(
    model: nn.Module,
    samples: Sequence[Any],
    schedule: Schedule,
    loss: Loss,
    transform: Transform | None,
) -> float:
    model.eval()
    total, draws = 0.0, schedule.validation_draws
    for batch in fixed_batches(
        samples,
        transform,
        size=schedule.batch_size,
        seed=schedule.seed,
        draws=draws,
        share=slice(process_number(), None, process_count()),
    ):
        batch = batch.to(device_of(model))
        total += float(loss(batch.through(model), batch).sum())
    return summed(total)[0] / (len(samples) * draws)


def _resumed(model: nn.Module, schedule: Schedule, checkpoint: PathLike | None) -> Run:
    optimiser = partial(torch.optim.AdamW, weight_decay=schedule.weight_decay, fused=True)
    if checkpoint is not None and Path(checkpoint).exists():
        run = Run.restored(Path(checkpoint), model, optimiser)
    else:
        run = Run(model, optimiser(model.parameters()))
    step = run.history.step
    if summed(abs(step - summed(step)[0] / process_count()))[0]:
        raise InputError(
            f"The processes do not all see the same {checkpoint}.\nChoose a folder that they share."
        )
    return run


def _steps_between_readings(device: torch.device) -> int:
    """To read a loss, the host must wait until an accelerator has caught up."""
    return 1 if device.type == "cpu" else 32


def _record(run: Run, score: float) -> None:
    history = run.history
    if score < history.best_loss:
        run.best = {name: value.clone() for name, value in run.model.state_dict().items()}
    mean = float(np.mean(history.losses))
    history.curve.append({"step": history.step, "training_loss": mean, "validation_loss": score})
    history.losses.clear()


def _check_finite(value: float, step: int, checkpoints: Checkpoints) -> None:
    if not math.isfinite(value):
        kept = checkpoints.step
        safe = f" {checkpoints.path} holds step {kept}, which was sound." if kept else ""
        raise DivergedError(
            f"The loss stopped being a number at step {step}.{safe}\n"
            "Lower training.learning_rate and run again, or check the data for huge values."
        )
