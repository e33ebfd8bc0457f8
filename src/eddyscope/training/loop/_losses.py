"""Losses. Each gives one value per sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from eddyscope.training.data._batch import Batch

Loss = Callable[[Tensor, Batch], Tensor]


def _relative(errors: Tensor, targets: Tensor) -> Tensor:
    size = targets.flatten(1).norm(dim=1).clamp_min(1e-30)
    return errors.flatten(1).norm(dim=1) / size.to(errors)


def relative_l2(prediction: Tensor, batch: Batch) -> Tensor:
    """|prediction - target| / |target|, over all points and channels."""
    return _relative(batch.errors(prediction), batch.targets)


def mean_squared(prediction: Tensor, batch: Batch) -> Tensor:
    return batch.errors(prediction).square().sum(dim=(1, 2)) / batch.counts


def relative_gradient(prediction: Tensor, batch: Batch, *, zero_border: bool = False) -> Tensor:
    """The relative L2 errors of the central differences along each axis of the grid, added up.

    With `zero_border`, as for the papers' Darcy flow, the field is taken as zero outside the grid
    and the prediction as zero on its border. Otherwise the border has no differences.
    """
    assert batch.query_grid_shape is not None
    shape = batch.query_grid_shape
    ours, true = (t.to(prediction).mT.unflatten(2, shape) for t in (prediction, batch.targets))
    if zero_border:
        ours = F.pad(F.pad(ours, [-1, -1] * len(shape)), [1, 1] * len(shape))
    terms = []
    for axis in range(2, ours.ndim):
        pair = [field.movedim(axis, -1) for field in (ours - true, true)]
        pair = [F.pad(field, (1, 1)) for field in pair] if zero_border else pair
        terms.append(_relative(*(field[..., 2:] - field[..., :-2] for field in pair)))
    return torch.stack(terms).sum(dim=0)


def volume_and_surface(
    prediction: Tensor, batch: Batch, *, weight: float, only_there: Tensor
) -> Tensor:
    """The mean square off the surface, plus `weight` times that on it, as for AirfRANS.

    If some channels exist `only_there`, as ShapeNet-Car's pressure does, they alone make the second
    term, and the others are taken over all points.
    """
    assert batch.surface is not None
    squares, only_there = batch.errors(prediction).square(), only_there.to(prediction.device)
    surface, real = batch.surface[..., None], batch.real[..., None]
    parts = (real & ~surface, surface)
    if only_there.any():
        parts = (real & ~only_there, surface & only_there)
    volume, skin = (
        (squares * part).sum(dim=(1, 2)) / part.expand_as(squares).sum(dim=(1, 2)).clamp_min(1)
        for part in parts
    )
    return volume + weight * skin


def standardised(loss: Loss, deviation: Tensor) -> Loss:
    """Of each channel in units of its deviation."""

    def scaled(prediction: Tensor, batch: Batch) -> Tensor:
        unit = deviation.to(prediction)
        return loss(prediction / unit, replace(batch, targets=batch.targets / unit))

    return scaled


def relative_l2_by_target(owners: Sequence[int], steepness: Sequence[float]) -> Loss:
    """The mean over targets, so that one in large units does not drown the others.

    `owners` has each channel's target. A target's gradient, and not its value, is multiplied by its
    `steepness`, which lifts that of a small change on a large mean clear of Adam's epsilon.
    """
    channels = [[n for n, owner in enumerate(owners) if owner == t] for t in range(len(steepness))]

    def loss(prediction: Tensor, batch: Batch) -> Tensor:
        errors = batch.errors(prediction)
        each = torch.stack([_relative(errors[..., c], batch.targets[..., c]) for c in channels], 1)
        return (each.detach() + each.new_tensor(steepness) * (each - each.detach())).mean(dim=1)

    return loss
