"""Learned bases over a set of points: pooling points into states, and reading states back.

Each head assigns every point to M slices by a softmax. A slice's weights, as a function over the
points, are a basis, and its state is the mean of the points' values under it. All sums over points
are taken in tiles, so the N x heads x M weights are never held at once outside training.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

TINY = 1e-12


class Pooled(NamedTuple):
    states: Float[Tensor, "batch heads slices channels"]
    gram: Float[Tensor, "batch heads slices slices"]  # of the bases, not yet normalised


def tiles(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


class Slicing(nn.Module):
    def __init__(self, width: int, heads: int, slices: int):
        super().__init__()
        self.heads = heads
        self.to_selector = nn.Linear(width, width)
        self.to_value = nn.Linear(width, width)
        self.prototypes = nn.Parameter(nn.init.orthogonal_(torch.empty(slices, width // heads)))
        self.log_temperature = nn.Parameter(torch.full((heads, 1, 1), 0.5).log())

    def _by_head(self, features: Tensor) -> Tensor:
        return features.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _keys(self) -> Tensor:
        return self.prototypes / self.log_temperature.exp()

    def slice_weights(
        self, features: Float[Tensor, "batch points width"]
    ) -> Float[Tensor, "batch heads points slices"]:
        return (self._by_head(self.to_selector(features)) @ self._keys().mT).softmax(dim=-1)

    def pool(
        self,
        features: Float[Tensor, "batch points width"],
        measure: Float[Tensor, "batch points"],
        tile: int,
    ) -> Pooled:
        """States and Gram matrix under `measure`: quadrature weights that sum to one."""
        sums = gram = features.new_zeros(())
        for part in tiles(features.shape[1], tile):
            weights = self.slice_weights(features[:, part])
            weighted = (weights * measure[:, None, part, None]).mT
            sums = sums + weighted @ self._by_head(self.to_value(features[:, part]))
            gram = gram + weighted @ weights
        # A point's weights sum to one, so a row of the Gram matrix sums to that slice's mass.
        return Pooled(sums / (gram.sum(dim=-1, keepdim=True) + TINY), gram)

    def read(
        self,
        features: Float[Tensor, "batch points width"],
        states: Float[Tensor, "batch heads slices channels"],
    ) -> Float[Tensor, "batch points width"]:
        """Each point's mixture of the states, which is attention with the prototypes as keys."""
        keys = self._keys().expand(len(features), -1, -1, -1)
        selectors = self._by_head(self.to_selector(features))
        mixed = F.scaled_dot_product_attention(selectors, keys, states, scale=1.0)
        return mixed.transpose(1, 2).flatten(2)
