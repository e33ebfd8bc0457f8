"""The one trainer. It knows no model by name."""

import logging
import math
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.training.data._batch import Batch, Transform, fixed_batches
from eddyscope.training.loop._checkpoint import Checkpoints, History, Run
from eddyscope.training.loop._devices import device_of, process_count, process_number, summed
from eddyscope.training.loop._losses import Loss, relative_l2
from eddyscope.training.loop._schedule import Schedule

_log = logging.getLogger(__name__)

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
    history, trained = run.history, _for_training(model, schedule)
    checkpoints = Checkpoints(run, checkpoint)
    clock = time.monotonic if schedule.clock == "wall" else time.process_time
    started = clock() - history.seconds
    batches = _batches(training, transform, schedule, history.step, device_of(model))

    with closing(batches):
        while not history.finished:
            share = schedule.share_done(history.step, history.seconds)
            value = _descend(run, trained, next(batches), loss, schedule, share)
            totals = summed(value, clock() - started)
            value, history.seconds = (total / process_count() for total in totals)
            history.losses.append(value)
            history.step += 1

            reached = schedule.share_done(history.step, history.seconds)
            history.finished = reached >= 1
            validating = int(reached * _VALIDATIONS) > int(share * _VALIDATIONS)
            if validating and math.isfinite(value):
                value = mean_loss(model, validation, schedule, loss, transform)
            if not math.isfinite(value):
                raise _diverged(history.step, checkpoint, checkpoints.step)
            if validating:
                _record(run, value)
            checkpoints.after_a_sound_step(validated=validating)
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
    optimiser = torch.optim.AdamW(
        model.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    run = Run(model, optimiser)
    if checkpoint is not None and Path(checkpoint).exists():
        run.restore(Path(checkpoint))
    step = run.history.step
    if summed(abs(step - summed(step)[0] / process_count()))[0]:
        raise InputError(
            f"The processes do not all see the same {checkpoint}.\nChoose a folder that they share."
        )
    return run


def _for_training(model: nn.Module, schedule: Schedule) -> nn.Module:
    on_cuda = device_of(model).type == "cuda"
    if schedule.mixed_precision and on_cuda and not torch.cuda.is_bf16_supported(False):
        raise InputError("This GPU has no bfloat16.\nLeave out training.mixed_precision.")
    if schedule.compile:
        _log.info("Compiling, which takes minutes, and again for meshes of other sizes.")
        model.compile()
    if process_count() == 1:
        return model
    return DistributedDataParallel(model, find_unused_parameters=True)


def _descend(
    run: Run, trained: nn.Module, batch: Batch, loss: Loss, schedule: Schedule, share: float
) -> float:
    """One step. If the gradient is not a number, the weights stay and NaN is returned."""
    trained.train()
    run.optimiser.zero_grad()
    device = batch.points.device
    seed = np.random.SeedSequence([schedule.seed, run.history.step, process_number()])
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        generators = torch.cuda.default_generators
        own = generators[device.index] if device.type == "cuda" else torch.default_generator
        own.manual_seed(int(seed.generate_state(1)[0]))
        with torch.autocast(device.type, torch.bfloat16, enabled=schedule.mixed_precision):
            prediction = batch.through(trained)
        value = loss(prediction, batch).mean()
        value.backward()
    limit = schedule.gradient_clip or math.inf
    if not nn.utils.clip_grad_norm_(run.model.parameters(), limit).isfinite():
        return math.nan
    for group in run.optimiser.param_groups:
        group.update(lr=schedule.rate(share), betas=(schedule.momentum(share), schedule.betas[1]))
    run.optimiser.step()
    return value.item()


def _record(run: Run, score: float) -> None:
    history = run.history
    if score < history.best_loss:
        run.best = {name: value.clone() for name, value in run.model.state_dict().items()}
    mean = float(np.mean(history.losses))
    history.curve.append({"step": history.step, "training_loss": mean, "validation_loss": score})
    history.losses.clear()


def _diverged(step: int, checkpoint: PathLike | None, kept: int) -> DivergedError:
    safe = f" {checkpoint} holds step {kept}, which was sound." if kept else ""
    return DivergedError(
        f"The loss stopped being a number at step {step}.{safe}\n"
        "Lower training.learning_rate and run again, or check the data for huge values."
    )


def _batches(
    samples: Sequence[Any],
    transform: Transform | None,
    schedule: Schedule,
    first: int,
    device: torch.device,
) -> Generator[Batch, None, None]:
    """While an accelerator works on one batch, the next is read."""
    make = partial(_training_batch, samples, transform, schedule)
    if device.type == "cpu":
        yield from map(make, count(first))
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(make, first)
        for step in count(first + 1):
            batch, coming = coming.result(), reader.submit(make, step)
            yield batch.to(device)


def _training_batch(
    samples: Sequence[Any], transform: Transform | None, schedule: Schedule, step: int
) -> Batch:
    """A function of the seed and the step alone, which is what makes resuming exact."""
    chosen, start = [], (step * process_count() + process_number()) * schedule.batch_size
    for position in range(start, start + schedule.batch_size):
        epoch, place = divmod(position, len(samples))
        sample = samples[int(_shuffled(len(samples), schedule.seed, epoch)[place])]
        random = np.random.default_rng([schedule.seed, epoch, place, 1])
        chosen.append(transform(sample, random) if transform else sample)
    return Batch.of(chosen)


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
