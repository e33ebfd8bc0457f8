"""The one trainer. It knows no model by name."""

import math
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.core._settings import Count, NonNegative, Positive, Seed, Settings
from eddyscope.training._batch import Batch, Transform, fixed_batches
from eddyscope.training._checkpoint import History, Run
from eddyscope.training._losses import Loss, relative_l2

_WARM_UP = 0.05
_GRADIENT_NORM = 1.0
_VALIDATIONS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 30


class Schedule(Settings):
    """AdamW, with a short warm-up and then a cosine decay.

    With `minutes`, the decay also keeps pace with the clock, so the run ends in time.
    """

    steps: Count = 2000
    minutes: Positive | None = None
    batch_size: Count = 8
    learning_rate: Positive = 2e-3
    weight_decay: NonNegative = 1e-2
    validation_draws: Count = 1
    seed: Seed = 0

    def share_done(self, step: int, seconds: float) -> float:
        return min(max(step / self.steps, seconds / (60 * (self.minutes or math.inf))), 1.0)

    def rate(self, share: float) -> float:
        warmth = min(share / _WARM_UP + 1e-2, 1.0)
        return self.learning_rate * warmth * (1 + math.cos(math.pi * share)) / 2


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
    """Train `model`, and leave it with the weights that did best on `validation`.

    The two sets hold `Sample`s, or anything from which `transform(item, random)` makes one. That
    is drawn afresh at each step, and once for validation. If the file `checkpoint` exists, the run
    goes on from it as though it had not stopped.
    """
    if not (len(training) and len(validation)):
        raise InputError("Training needs at least one training and one validation sample.")
    optimiser = torch.optim.AdamW(
        model.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    run = Run(model, optimiser)
    if checkpoint is not None and Path(checkpoint).exists():
        run.restore(Path(checkpoint))
    history, losses = run.history, []
    saved = time.monotonic()
    started = saved - history.seconds

    while not history.finished:
        share = schedule.share_done(history.step, history.seconds)
        batch = _training_batch(training, transform, schedule, history.step)
        losses.append(_descend(run, batch, loss, schedule.rate(share)))
        history.step += 1
        history.seconds = time.monotonic() - started

        reached = schedule.share_done(history.step, history.seconds)
        history.finished = reached >= 1
        if int(reached * _VALIDATIONS) > int(share * _VALIDATIONS):
            score = mean_loss(model, validation, schedule, loss, transform)
            if score < history.best_loss or not run.best:
                run.best = {name: value.clone() for name, value in model.state_dict().items()}
            history.curve.append(
                {
                    "step": history.step,
                    "training_loss": float(np.mean(losses)),
                    "validation_loss": score,
                }
            )
            losses.clear()
        due = history.finished or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS
        if checkpoint is not None and due:
            run.save(Path(checkpoint))
            saved = time.monotonic()
        progress("Training", history.step, round(history.step / reached))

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
    batches = fixed_batches(
        samples,
        transform,
        size=schedule.batch_size,
        seed=schedule.seed,
        draws=schedule.validation_draws,
    )
    return float(torch.cat([loss(batch.through(model), batch) for batch in batches]).mean())


def _descend(run: Run, batch: Batch, loss: Loss, rate: float) -> float:
    run.model.train()
    run.optimiser.zero_grad()
    value = loss(batch.through(run.model), batch).mean()
    value.backward()
    if not nn.utils.clip_grad_norm_(run.model.parameters(), _GRADIENT_NORM).isfinite():
        raise InputError(
            f"The loss stopped being a number at step {run.history.step + 1}.\n"
            "Lower training.learning_rate, and check the data for huge values."
        )
    for group in run.optimiser.param_groups:
        group["lr"] = rate
    run.optimiser.step()
    return value.item()


def _training_batch(
    samples: Sequence[Any], transform: Transform | None, schedule: Schedule, step: int
) -> Batch:
    """A function of the seed and the step alone, which is what makes resuming exact."""
    chosen = []
    for position in range(step * schedule.batch_size, (step + 1) * schedule.batch_size):
        epoch, place = divmod(position, len(samples))
        sample = samples[int(_shuffled(len(samples), schedule.seed, epoch)[place])]
        random = np.random.default_rng([schedule.seed, epoch, place, 1])
        chosen.append(transform(sample, random) if transform else sample)
    return Batch.of(chosen)


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
