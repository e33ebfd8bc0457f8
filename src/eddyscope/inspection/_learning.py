"""Training an inspection model's networks, one after another, each resumable."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from eddyscope.core._progress import Progress
from eddyscope.inspection._examples import Example, Views
from eddyscope.inspection._model import InspectionModel
from eddyscope.inspection._shape import SIZE
from eddyscope.training._batch import Batch, Transform
from eddyscope.training._fit import fit
from eddyscope.training._losses import Loss, mean_squared
from eddyscope.training._schedule import Schedule

_SOURCE = Schedule(steps=2500, batch_size=4, learning_rate=4e-3, validation_draws=1)
_EMULATOR = Schedule(steps=4000, batch_size=16, learning_rate=5e-3, validation_draws=2)
_SIZER = Schedule(
    steps=5000, batch_size=16, learning_rate=2e-3, weight_decay=0.05, validation_draws=4
)
_DOUBT_WEIGHT, _TRAIT_WEIGHT = 0.03, 0.3
_LEAST_ERROR = 0.003  # or the cover of open cracks, which is exact, would take the likelihood over


def shape_loss(prediction: Tensor, batch: Batch) -> Tensor:
    """Absolute error, the traits' cross-entropy, and a Laplace likelihood of the expected error.

    The last is light, so that it fits the error without moving it. Each sizer is judged alone.
    """
    numbers, logits, log_error = prediction.tensor_split([SIZE, -SIZE], dim=-1)
    targets = batch.targets.to(prediction).expand(-1, prediction.shape[1], -1)
    true_numbers, traits = targets.tensor_split([SIZE], dim=-1)
    error = (numbers - true_numbers).abs()
    doubt = (error.detach() + _LEAST_ERROR) * (-log_error).exp() + log_error
    entropy = nn.functional.binary_cross_entropy_with_logits(logits, traits, reduction="none")
    return (error + _DOUBT_WEIGHT * doubt).mean(dim=(1, 2)) + _TRAIT_WEIGHT * entropy.mean((1, 2))


def learn(
    model: InspectionModel,
    training: Sequence[Example],
    validation: Sequence[Example],
    checkpoints: Path,
    *,
    effort: float,
    progress: Progress,
) -> None:
    views, seed = Views(model), model.study.seed

    def run(
        name: str,
        network: nn.Module,
        sets: Sequence[Sequence[Example]],
        schedule: Schedule,
        loss: Loss,
        view: Transform,
    ) -> None:
        changes = {"steps": max(round(effort * schedule.steps), 1), "seed": seed}
        fit(
            network,
            sets[0],
            sets[1],
            schedule.model_copy(update=changes),
            loss=loss,
            transform=view,
            checkpoint=checkpoints / f"{name}.safetensors",
            progress=lambda _, done, total: progress(f"Training {name}", done, total),
        )

    run("source", model.source, [training, validation], _SOURCE, mean_squared, views.for_source)
    cracked = [[e for e in part if e.cracks] for part in (training, validation)]
    run("emulator", model.emulator, cracked, _EMULATOR, mean_squared, views.for_emulator)
    reconstructed = [views.reconstructed(part, seed, progress) for part in cracked]
    run("sizers", model.sizers, reconstructed, _SIZER, shape_loss, views.for_sizer)
