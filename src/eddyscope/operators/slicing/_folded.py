"""Slicing where all heads' slices together are no more than the width.

The layers on either side of the slices are then folded into the keys and the states, which are
few. Each point meets three matrix products in place of six.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._precision import small_product


class Folded(NamedTuple):
    """One tile of points, used as an `Assigned` is."""

    by_point: Float[Tensor, "batch points heads slices"]
    sums: Float[Tensor, "batch heads slices _"]

    @property
    def weights(self) -> Tensor:
        return self.by_point.movedim(1, -1)

    def spread(self, states: Tensor, out: nn.Module) -> Tensor:
        if type(out) is not nn.Linear:  # an adapter has taken its place
            return out((self.weights.mT @ states).transpose(1, 2).flatten(2))
        # A point's weights add up to one in each head, so the heads can share the bias.
        heads = states.shape[1]
        through = states @ out.weight.T.unflatten(0, (heads, -1)) + out.bias / heads
        return self.by_point.flatten(2) @ through.flatten(1, 2)


def assign_folded(
    keys: Float[Tensor, "heads slices channels"],
    bias: Float[Tensor, "heads slices 1"] | None,
    to_selector: nn.Linear,
    to_value: nn.Linear,
    tiles: Sequence[tuple[Tensor, Tensor]],
) -> Iterator[Folded]:
    """From tiles of features, each with its measure."""
    heads, slices, _ = keys.shape

    def by_head(layer: nn.Linear) -> Tensor:
        return torch.cat([layer.weight, layer.bias[:, None]], dim=1).unflatten(0, (heads, -1))

    folded, values = keys @ by_head(to_selector), by_head(to_value)
    shift = (folded[..., -1:] + (0 if bias is None else bias)).flatten()
    matrix = folded[..., :-1].flatten(0, 1).contiguous()
    for features, measure in tiles:
        weights = F.linear(features, matrix, shift).unflatten(2, (heads, slices)).softmax(dim=-1)
        weighted = weights.flatten(2) * measure[..., None]
        parts = small_product(weighted.mT, features).to(measure), weighted.sum(dim=1)[..., None]
        pooled = torch.cat(parts, dim=-1).unflatten(1, (heads, slices))
        sums = small_product(pooled, values.mT).to(measure)
        yield Folded(weights, torch.cat([sums, pooled[..., -1:]], dim=-1))
