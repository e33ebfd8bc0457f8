"""Nearest observations, with weights that change smoothly as the set of them changes."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from eddyscope.operators.points._search import Search


def gather(
    values: Float[Tensor, "batch points channels"], index: Int[Tensor, "batch ..."]
) -> Tensor:
    """Shape (*index.shape, channels)."""
    first = torch.arange(values.shape[0], device=index.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (index.flatten(1) + first).flatten())
    return rows.view(*index.shape, values.shape[2])


class Neighbourhood(NamedTuple):
    nearest: Int[Tensor, "batch queries near"]
    offsets: Float[Tensor, "batch queries near dimension"]  # from the query to the neighbour
    weights: Float[Tensor, "batch queries near"]
    # 1 where the query is an observed point, falling to 0 where another is as near as the nearest.
    coincidence: Float[Tensor, "batch queries 1"]


class NeighbourSearch:
    def __init__(
        self,
        points: Float[Tensor, "batch points dimension"],
        mask: Bool[Tensor, "batch points"],
        count: int,
        kernel: bool = False,
    ):
        self._points, self._count = points, count
        self._sizes = mask.sum(dim=1)[:, None, None]
        self._search = Search(points.masked_fill(~mask[..., None], math.inf), count + 1, kernel)

    def around(self, queries: Float[Tensor, "batch queries dimension"]) -> Neighbourhood:
        """A weight falls to zero at the distance of the first point that is left out.

        So it does not matter which of several equally distant points is taken, and the order of
        a cloud changes nothing.
        """
        nearest, sizes = self._search.nearest(queries), self._sizes
        # In double precision, since ties leave only rounding between the distances.
        offsets = gather(self._points, nearest).double() - queries[:, :, None]
        squared = torch.stack(offsets.square().unbind(dim=-1)).sum(dim=0)
        window = squared[..., -1:] - squared[..., :-1]
        window = window / (window.sum(dim=-1, keepdim=True) + 1e-4 * squared[..., -1:] + 1e-30)
        even = (torch.arange(self._count, device=queries.device) < sizes).double() / sizes
        lead = (squared[..., 1:2] - squared[..., :1]) / (squared[..., 1:2] + 1e-30)
        return Neighbourhood(
            nearest[..., :-1],
            offsets[:, :, :-1].to(queries.dtype),
            torch.where(sizes > self._count, window, even).to(queries.dtype),
            (lead**3 * (sizes > 1)).to(queries.dtype),
        )
