"""Slicing a tile of points as the equations have it, for an accelerator and for a trace."""

from typing import NamedTuple, Protocol

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._paths import leading
from eddyscope.operators.points._precision import full_precision
from eddyscope.operators.points._products import applied, small_product


class Tile(Protocol):
    """What each way of slicing makes of one tile of points."""

    @property
    def sums(self) -> Tensor:
        """Under each basis, the integral of each channel, and in a last column that of one."""

    @property
    def bases(self) -> Tensor:
        """The weights (batch, heads, slices, points) at as many first points as were asked for."""

    def spread(self, states: Tensor, out: nn.Module, onto: Tensor | None) -> Tensor:
        """`onto`, plus each point's mixture of the states (eq. 5) through `out`. Call it once."""


class Plain(NamedTuple):
    weights: Float[Tensor, "batch heads slices points"]
    sums: Float[Tensor, "batch heads slices _"]
    probed: int

    @property
    def bases(self) -> Tensor:
        return leading(self.weights, self.probed, dim=-1)

    def spread(self, states: Tensor, out: nn.Module, onto: Tensor | None) -> Tensor:
        return applied(out, by_point(states.mT @ self.weights), onto)


def slice_weights(
    keys: Float[Tensor, "heads slices channels"],
    bias: Float[Tensor, "heads slices 1"] | None,
    selectors: Float[Tensor, "batch heads channels points"],
) -> Float[Tensor, "batch heads slices points"]:
    scores = logits(keys, bias, selectors)
    with full_precision(scores):  # where autocast would store them twice, and in float32
        return scores.softmax(dim=-2)


def logits(keys: Tensor, bias: Tensor | None, selectors: Tensor) -> Tensor:
    product = keys @ selectors
    return product if bias is None else product + bias.to(product.dtype)


def pooled(
    weights: Float[Tensor, "batch heads slices points"],
    values: Float[Tensor, "batch heads channels points"],
    measure: Float[Tensor, "batch points"],
) -> Float[Tensor, "batch heads slices _"]:
    measure = measure[:, None, None]
    parts = [small_product(weights, rows.mT) for rows in (values * measure, measure)]
    return torch.cat(parts, dim=-1).to(measure.dtype)


def by_point(by_head: Float[Tensor, "batch heads channels points"]) -> Tensor:
    """Shape (batch, points, width)."""
    return by_head.flatten(1, 2).mT
