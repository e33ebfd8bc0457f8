"""Samples as padded tensors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils.rnn import pad_sequence

from eddyscope.core._field import Field, Sample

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
    query_grid_shape: tuple[int, ...] | None = None
    parameters: Tensor | None = None
    surface: Tensor | None = None  # which queries lie on the surface

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Batch":
        observed, target = [s.observed for s in samples], [s.target for s in samples]
        return cls(
            points=_padded([field.points for field in observed]),
            values=_padded([field.channels() for field in observed]),
            queries=_padded([field.points for field in target]),
            targets=_padded([field.channels() for field in target]),
            mask=_mask([len(field.points) for field in observed]),
            query_mask=_mask([len(field.points) for field in target]),
            weights=_if_all([field.weights for field in observed]),
            grid_shape=_shared_grid(observed),
            query_grid_shape=_shared_grid(target),
            parameters=_if_all([sample.parameters for sample in samples]),
            surface=_if_all([sample.surface for sample in samples]),
        )

    def to(self, device: torch.device) -> "Batch":
        moved: dict[str, Any] = {
            name: value.to(device) for name, value in vars(self).items() if torch.is_tensor(value)
        }
        return replace(self, **moved)

    def through(self, model: nn.Module) -> Tensor:
        """The model's prediction. Keywords that have no value are not passed."""
        own = model.module if isinstance(model, DistributedDataParallel) else model
        dtype = getattr(own, "input_dtype", torch.get_default_dtype())
        keywords = {
            "grid_shape": self.grid_shape,
            "mask": self.mask,
            "query_mask": self.query_mask,
            "weights": None if self.weights is None else self.weights.to(dtype),
            "parameters": None if self.parameters is None else self.parameters.to(dtype),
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
    def real(self) -> Tensor:
        """Which queries are not padding."""
        every = torch.ones_like(self.queries[..., 0], dtype=torch.bool)
        return every if self.query_mask is None else self.query_mask

    @property
    def counts(self) -> Tensor:
        """How many real target values each sample has."""
        return self.real.sum(dim=1) * self.targets.shape[-1]


def fixed_batches(
    samples: Sequence[Any],
    transform: Transform | None,
    *,
    size: int,
    seed: int,
    draws: int = 1,
    share: slice = slice(None),
) -> Iterator[Batch]:
    """Each sample `draws` times, transformed in the same way whenever the seed is the same."""
    pairs = [(index, draw) for index in range(len(samples)) for draw in range(draws)][share]
    for start in range(0, len(pairs), size):
        yield Batch.of(
            [
                transform(samples[index], np.random.default_rng([seed, index, draw]))
                if transform
                else samples[index]
                for index, draw in pairs[start : start + size]
            ]
        )


def _padded(arrays: Sequence[NDArray[Any]]) -> Tensor:
    dtype = np.result_type(*arrays)
    return pad_sequence([torch.from_numpy(np.array(a, dtype)) for a in arrays], batch_first=True)


def _if_all(arrays: Sequence[NDArray[Any] | None]) -> Tensor | None:
    given = [array for array in arrays if array is not None]
    return _padded(given) if len(given) == len(arrays) else None


def _shared_grid(fields: Sequence[Field]) -> tuple[int, ...] | None:
    shapes = {field.grid_shape for field in fields}
    return shapes.pop() if len(shapes) == 1 else None


def _mask(lengths: list[int]) -> Tensor | None:
    if len(set(lengths)) == 1:
        return None
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
