"""Samples as padded tensors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from eddyscope.core._field import Floats, Sample

# Makes a sample from an item of a dataset, which need not be a sample itself.
Transform = Callable[[Any, np.random.Generator], Sample]


@dataclass(frozen=True)
class Batch:
    """What a loss is given beside the prediction. In a mask, True is a real point."""

    points: Tensor
    values: Tensor
    queries: Tensor
    targets: Tensor
    mask: Tensor | None
    query_mask: Tensor | None
    weights: Tensor | None
    grid_shape: tuple[int, ...] | None

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Batch":
        observed, target = [s.observed for s in samples], [s.target for s in samples]
        weights = [f.weights for f in observed if f.weights is not None]
        grid_shapes = {field.grid_shape for field in observed}
        return cls(
            points=_padded([field.points for field in observed]),
            values=_padded([field.channels() for field in observed]),
            queries=_padded([field.points for field in target]),
            targets=_padded([field.channels() for field in target]),
            mask=_mask([len(field.points) for field in observed]),
            query_mask=_mask([len(field.points) for field in target]),
            weights=_padded(weights) if len(weights) == len(samples) else None,
            grid_shape=grid_shapes.pop() if len(grid_shapes) == 1 else None,
        )

    def through(self, model: nn.Module) -> Tensor:
        """The model's prediction. Keywords that have no value are not passed."""
        dtype = getattr(model, "input_dtype", torch.get_default_dtype())
        keywords = {
            "grid_shape": self.grid_shape,
            "mask": self.mask,
            "query_mask": self.query_mask,
            "weights": None if self.weights is None else self.weights.to(dtype),
        }
        prediction: Tensor = model(
            *(tensor.to(dtype) for tensor in (self.points, self.values, self.queries)),
            **{name: value for name, value in keywords.items() if value is not None},
        )
        return prediction

    def errors(self, prediction: Tensor) -> Tensor:
        """Prediction minus target, and zero on the padding."""
        error = prediction - self.targets.to(prediction)
        return error if self.query_mask is None else error * self.query_mask[..., None]

    @property
    def counts(self) -> Tensor:
        """How many real target values each sample has."""
        batch, queries, channels = self.targets.shape
        real = torch.full((batch,), queries) if self.query_mask is None else self.query_mask.sum(1)
        return real * channels


def fixed_batches(
    samples: Sequence[Any], transform: Transform | None, *, size: int, seed: int, draws: int = 1
) -> Iterator[Batch]:
    """Each sample `draws` times, transformed in the same way whenever the seed is the same."""
    pairs = [(index, draw) for index in range(len(samples)) for draw in range(draws)]
    for start in range(0, len(pairs), size):
        yield Batch.of(
            [
                transform(samples[index], np.random.default_rng([seed, index, draw]))
                if transform
                else samples[index]
                for index, draw in pairs[start : start + size]
            ]
        )


def _padded(arrays: Sequence[Floats]) -> Tensor:
    return pad_sequence([torch.tensor(np.ascontiguousarray(a)) for a in arrays], batch_first=True)


def _mask(lengths: list[int]) -> Tensor | None:
    if len(set(lengths)) == 1:
        return None
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
