"""Losses. Each gives one value per sample."""

from collections.abc import Callable

from torch import Tensor

from eddyscope.training._batch import Batch

Loss = Callable[[Tensor, Batch], Tensor]


def relative_l2(prediction: Tensor, batch: Batch) -> Tensor:
    """|prediction - target| / |target|, over all points and channels."""
    size = batch.targets.flatten(1).norm(dim=1).clamp_min(1e-30)
    return batch.errors(prediction).flatten(1).norm(dim=1) / size.to(prediction)


def mean_squared(prediction: Tensor, batch: Batch) -> Tensor:
    return batch.errors(prediction).square().sum(dim=(1, 2)) / batch.counts
