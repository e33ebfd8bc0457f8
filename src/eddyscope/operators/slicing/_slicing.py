"""Learned bases over a set of points: pooling points into states, and reading states back.

Each head assigns every point to M slices by a softmax. A slice's weights, as a function over the
points, are a basis, and its state is the mean of the points' values under it.

Projections put the points on the last axis. Heads are then whole blocks of memory, and nothing is
copied to split or join them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.layers._local import CONVOLUTIONS
from eddyscope.operators.points._quadrature import Quadrature
from eddyscope.operators.slicing._folded import Folded, assign_folded
from eddyscope.operators.slicing._fused import Assigned, assign, logits, pooled

TINY = 1e-12
SLICINGS = ("softmax", "gumbel")

_COLDEST = 0.01  # of an adaptive temperature, which could otherwise cross zero
_GRID_TEMPERATURES = 0.1, 5.0
_LEAST_MASS = 1e-5  # in points


@dataclass(frozen=True)
class SliceDesign:
    width: int
    heads: int
    slices: int
    gumbel: bool = False  # noise in training, and a temperature for each point (eq. 3)
    grid_axes: int = 0  # the projections are convolutions over that many axes
    one_projection: bool = False  # the selectors are the values too, as in Transolver++
    # Transolver's details: a bias for each slice, the temperature itself as the parameter, and a
    # least mass, so that a slice that no point chooses has the state zero.
    as_transolver: bool = False
    dropout: float = 0.0  # of the attention among the slices, and of what it adds to a point


class Slicing(nn.Module):
    def __init__(self, design: SliceDesign):
        super().__init__()
        self.design = design
        width, channels = design.width, design.width // design.heads

        def projection() -> nn.Module:
            if design.grid_axes:
                return CONVOLUTIONS[design.grid_axes](width, width, 3, padding=1)
            return nn.Linear(width, width)

        self.to_selector = projection()
        self.to_value = None if design.one_projection else projection()
        self.prototypes = nn.Parameter(nn.init.orthogonal_(torch.empty(design.slices, channels)))
        temperature = torch.full((design.heads, 1, 1), 0.5)
        if design.as_transolver:
            self.temperature = nn.Parameter(temperature)
            self.bias = nn.Parameter(torch.zeros(design.slices))
        else:
            self.log_temperature = nn.Parameter(temperature.log())
        if design.gumbel:
            self.to_temperature = nn.Parameter(torch.zeros(1, channels))

    def assign(
        self, features: Sequence[Tensor], quadrature: Quadrature
    ) -> Iterator[Assigned | Folded]:
        """From tiles of shape (batch, points, width)."""
        (keys, bias), grid_shape = self._keys(), quadrature.grid_shape
        design, selector, value = self.design, self.to_selector, self.to_value
        few = design.heads * design.slices <= design.width and not design.gumbel
        if few and type(selector) is nn.Linear and type(value) is nn.Linear:
            parts = list(zip(features, quadrature.measure, strict=True))
            yield from assign_folded(keys, bias, selector, value, parts)
            return
        own = self._project(self.to_value, features, grid_shape) if self.to_value else None
        tiles = zip(
            self._project(self.to_selector, features, grid_shape), quadrature.measure, strict=True
        )
        for selectors, measure in tiles:
            values = next(own) if own else selectors
            if self.design.gumbel:
                yield pooled(
                    self._gumbel_weights(logits(keys, bias, selectors), selectors), values, measure
                )
            else:
                yield assign(keys, bias, selectors, values, measure)

    def states(
        self, sums: Float[Tensor, "batch heads slices _"], count: Float[Tensor, "batch"]
    ) -> Float[Tensor, "batch heads slices channels"]:
        """From the total of `Assigned.sums` over the tiles (eq. 2)."""
        least = _LEAST_MASS / count[:, None, None, None] if self.design.as_transolver else TINY
        return sums[..., :-1] / (sums[..., -1:] + least)

    def read(
        self,
        features: Float[Tensor, "batch points width"],
        states: Float[Tensor, "batch heads slices channels"],
    ) -> Float[Tensor, "batch points width"]:
        """`Assigned.spread` without stored weights: fused attention whose keys are the slices."""
        keys, bias = self._keys()
        if self.design.gumbel:
            [selectors] = self._project(self.to_selector, [features], None)
            weights = self._gumbel_weights(logits(keys, bias, selectors), selectors)
            return (states.mT @ weights).flatten(1, 2).mT
        by_head = self.to_selector(features).unflatten(-1, (self.design.heads, -1)).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(
            by_head,
            keys.expand(len(features), -1, -1, -1),
            states,
            attn_mask=None if bias is None else bias.mT[None],
            scale=1.0,
        )
        return mixed.transpose(1, 2).flatten(2)

    def _temperature(self) -> Tensor:
        if not self.design.as_transolver:
            return self.log_temperature.exp()
        if self.design.grid_axes:
            return self.temperature.clamp(*_GRID_TEMPERATURES)
        return self.temperature

    def _keys(self) -> tuple[Tensor, Tensor | None]:
        """A temperature that all points share divides these, and not the far larger logits."""
        temperature = 1.0 if self.design.gumbel else self._temperature()
        bias = self.bias[:, None] / temperature if self.design.as_transolver else None
        return self.prototypes / temperature, bias

    def _gumbel_weights(self, scores: Tensor, selectors: Tensor) -> Tensor:
        if self.training:
            uniform = torch.rand_like(scores, dtype=self.prototypes.dtype).clamp_min(1e-20)
            scores = scores - uniform.log_().neg_().log_()
        temperature = self._temperature() + self.to_temperature @ selectors
        return (scores / temperature.clamp_min(_COLDEST)).softmax(dim=-2)

    def _project(
        self, layer: nn.Module, features: Sequence[Tensor], grid_shape: tuple[int, ...] | None
    ) -> Iterator[Tensor]:
        by_head = self.design.heads, -1
        if type(layer) is nn.Linear:
            for part in features:
                projected = torch.addmm(layer.bias[:, None], layer.weight, part.flatten(0, 1).T)
                yield projected.unflatten(1, part.shape[:2]).transpose(0, 1).unflatten(1, by_head)
        elif not self.design.grid_axes:  # an adapter has taken the layer's place
            yield from (layer(part).mT.unflatten(1, by_head) for part in features)
        else:
            image = torch.cat(list(features), dim=1).unflatten(1, grid_shape).movedim(-1, 1)
            projected = layer(image).flatten(2).unflatten(1, by_head)
            yield from projected.split(features[0].shape[1], dim=-1)
