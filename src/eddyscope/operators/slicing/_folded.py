"""Slicing where all heads' slices together are no more than the width.

The layers on either side of the slices are then folded into the keys and the states, which are
few. Each point meets three matrix products in place of six.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._paths import leading, stock
from eddyscope.operators.points._precision import full_precision
from eddyscope.operators.points._products import applied, product, products, small_product


class Folded(NamedTuple):
    by_point: Float[Tensor, "batch points heads slices"]
    sums: Tensor
    probed: int

    @property
    def bases(self) -> Tensor:
        return leading(self.by_point, self.probed, dim=1).movedim(1, -1)

    def spread(self, states: Tensor, out: nn.Module, onto: Tensor | None) -> Tensor:
        if stock(out):
            assert isinstance(out, nn.Linear)
            # A point's weights add up to one in each head, so the heads can share the bias.
            heads = states.shape[1]
            through = states @ out.weight.T.unflatten(0, (heads, -1)) + out.bias / heads
            return products(self.by_point.flatten(2), through.flatten(1, 2), onto)
        mixed = (self.by_point.transpose(1, 2) @ states).transpose(1, 2).flatten(2)
        return applied(out, mixed, onto)


class Folding:
    def __init__(
        self,
        keys: Float[Tensor, "heads slices channels"],
        bias: Float[Tensor, "heads slices 1"] | None,
        to_selector: nn.Linear,
        to_value: nn.Linear,
    ):
        self._by_head = keys.shape[0], keys.shape[1]
        selector, self._value = (
            torch.cat([layer.weight, layer.bias[:, None]], dim=1).unflatten(0, (keys.shape[0], -1))
            for layer in (to_selector, to_value)
        )
        folded = keys @ selector
        self._shift = (folded[..., -1:] + (0 if bias is None else bias)).flatten()
        self._matrix = folded[..., :-1].flatten(0, 1).contiguous()

    def assign(self, features: Tensor, measure: Tensor | None = None, probed: int = 0) -> Folded:
        """Without a measure, the tile has no sums, and only reads states back."""
        scores = product(features.flatten(0, 1), self._matrix.T, self._shift)
        scores = scores.view(*features.shape[:2], *self._by_head)
        with full_precision(scores):
            weights = scores.softmax(dim=-1)
        if measure is None:
            return Folded(weights, weights.new_empty(0), probed)
        weighted = weights.flatten(2) * measure[..., None]
        parts = small_product(weighted.mT, features).to(measure), weighted.sum(dim=1)[..., None]
        pooled = torch.cat(parts, dim=-1).unflatten(1, self._by_head)
        sums = small_product(pooled, self._value.mT).to(measure)
        return Folded(weights, torch.cat([sums, pooled[..., -1:]], dim=-1), probed)
