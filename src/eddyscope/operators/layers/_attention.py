"""Position-enhanced physics attention (PPA): attention among slices, rotated by their bases.

Without a `Rotary` it is Transolver's physics attention.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.layers._kernel import Kernel
from eddyscope.operators.layers._rotary import Rotary, rotate
from eddyscope.operators.points._paths import traced
from eddyscope.operators.points._quadrature import Quadrature
from eddyscope.operators.slicing._slicing import SliceDesign, Slicing

_MOST_KEPT_WEIGHTS = 2**26  # past which inference forms them again to read the states back


class Tiled(NamedTuple):
    """Features, of shape (batch, points, width) in each tile, and how to integrate them."""

    features: Sequence[Tensor]
    quadrature: Quadrature


class StateAttention(nn.Module):
    def __init__(self, channels: int, dropout: float = 0.0):
        super().__init__()
        self.dropout = dropout
        self.to_query = nn.Linear(channels, channels, bias=False)
        self.to_key = nn.Linear(channels, channels, bias=False)
        self.to_value = nn.Linear(channels, channels, bias=False)

    def forward(
        self,
        asking: Tensor,
        asking_angles: Tensor | None,
        known: Tensor,
        known_angles: Tensor | None,
    ) -> Tensor:
        # By hand, since fused attention has no second derivative, and the states are few.
        queries = rotate(self.to_query(asking), asking_angles) / math.sqrt(asking.shape[-1])
        shares = (queries @ rotate(self.to_key(known), known_angles).mT).softmax(dim=-1)
        return F.dropout(shares, self.dropout, self.training) @ self.to_value(known)


class SelfPPA(nn.Module):
    """Equation 18."""

    def __init__(self, design: SliceDesign):
        super().__init__()
        self.slicing = Slicing(design)
        self.attention = StateAttention(design.width // design.heads, design.dropout)
        self.out = nn.Linear(design.width, design.width)

    def forward(
        self, points: Tiled, rotary: Rotary | None, onto: Sequence[Tensor | None]
    ) -> Iterator[Tensor]:
        """Each tile's change, added to its entry of `onto`.

        It is made as it is asked for, so that the next layer finds it in the cache.
        """
        features, quadrature = points
        keep, kept = self._keeps_weights(features), []
        sums = moments = quadrature.point_count.new_zeros(())
        for number, tile in enumerate(self.slicing.assign(features, _for(rotary, quadrature))):
            sums = sums + tile.sums
            if rotary is not None and number < len(quadrature.probes):
                moments = moments + rotary.moments(tile.bases, quadrature.probes[number])
            if keep:
                kept.append(tile)
        angles = None if rotary is None else rotary(moments, quadrature.point_count[:, None])
        states = self.slicing.states(sums, quadrature.point_count)
        states = self.attention(states, angles, states, angles)
        for part, before in zip(features, onto, strict=True):
            if keep:
                yield kept.pop(0).spread(states, self.out, before)
            else:
                yield self.slicing.read(part, states, self.out, before)

    def _keeps_weights(self, features: Sequence[Tensor]) -> bool:
        design = self.slicing.design
        cannot_form_again = bool(design.grid_axes) or (design.gumbel and self.training)
        if cannot_form_again or traced() or torch.is_grad_enabled():
            return True
        count = sum(part.shape[:2].numel() for part in features) * design.heads * design.slices
        return count <= _MOST_KEPT_WEIGHTS


def _for(rotary: Rotary | None, quadrature: Quadrature) -> Quadrature:
    """Without a rotation, no bases are compared."""
    return quadrature._replace(probes=()) if rotary is None else quadrature


class CrossPPA(nn.Module):
    """The anchors' states attend to the observations' (eq. 19). Any query then reads the result."""

    def __init__(self, design: SliceDesign, *, one_gram: bool = True):
        super().__init__()
        self.one_gram = one_gram
        self.asking = Slicing(design)
        self.known = Slicing(design)
        self.attention = StateAttention(design.width // design.heads)
        self.out = nn.Linear(design.width, design.width)

    def states(
        self, anchors: Tiled, observed: Tiled, kernel: Kernel | None, rotary: Rotary | None
    ) -> Float[Tensor, "batch heads slices channels"]:
        here, there = anchors.quadrature, observed.quadrature
        sums = carried = own_gram = there.point_count.new_zeros(())
        for number, tile in enumerate(self.known.assign(observed.features, _for(rotary, there))):
            sums = sums + tile.sums
            if rotary is not None and kernel is not None and number < len(there.probes):
                carried = carried + kernel.carry(number, tile.bases)
                if not self.one_gram:
                    own_gram = own_gram + rotary.moments(tile.bases, there.probes[number])
        known = self.known.states(sums, there.point_count)
        [tile] = self.asking.assign(anchors.features, _for(rotary, here))
        asking = self.asking.states(tile.sums, here.point_count)
        if rotary is None:
            return self.attention(asking, None, known, None)

        # With both sets of bases on the anchors, their joint Gram matrix is a true one.
        bases, slices = torch.cat([tile.bases.to(carried), carried], dim=2), carried.shape[2]
        moments = rotary.moments(bases, here.probes[0])
        if not self.one_gram:
            moments[..., slices:, slices:] = own_gram
        counts = torch.cat([q.point_count[:, None].expand(-1, slices) for q in (here, there)], 1)
        asking_angles, known_angles = rotary(moments, counts).chunk(2, dim=2)
        return self.attention(asking, asking_angles, known, known_angles)

    def forward(
        self,
        queries: Float[Tensor, "batch queries width"],
        states: Float[Tensor, "batch heads slices channels"],
        onto: Float[Tensor, "batch queries width"] | None,
    ) -> Float[Tensor, "batch queries width"]:
        return self.asking.read(queries, states, self.out, onto)
