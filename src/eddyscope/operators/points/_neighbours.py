"""Nearest observations, with weights that change smoothly as the set of them changes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree
from torch import Tensor


def gather(
    values: Float[Tensor, "batch points channels"], index: Int[Tensor, "batch queries near"]
) -> Float[Tensor, "batch queries near channels"]:
    first = torch.arange(len(values), device=index.device)[:, None, None] * values.shape[1]
    return values.flatten(0, 1).index_select(0, (index + first).flatten()).unflatten(0, index.shape)


class Neighbourhood(NamedTuple):
    nearest: Int[Tensor, "batch queries near"]
    offsets: Float[Tensor, "batch queries near dimension"]  # from the query to the neighbour
    weights: Float[Tensor, "batch queries near"]


@lru_cache(maxsize=1)
def _tree(cloud: bytes, dimension: int) -> KDTree:
    """Kept, since most data come on one mesh."""
    return KDTree(np.frombuffer(cloud).reshape(-1, dimension))


class NeighbourSearch:
    def __init__(
        self,
        points: Float[Tensor, "batch points dimension"],
        mask: Bool[Tensor, "batch points"],
        count: int,
    ):
        self._points, self._count = points, count
        self._real = [np.flatnonzero(row) for row in mask.cpu().numpy()]
        clouds = points.detach().cpu().double().numpy()
        self._trees = [
            _tree(cloud[real].tobytes(), cloud.shape[1])
            for cloud, real in zip(clouds, self._real, strict=True)
        ]

    def around(self, queries: Float[Tensor, "batch queries dimension"]) -> Neighbourhood:
        """A weight falls to zero at the distance of the first point that is left out.

        So it does not matter which of several equally distant points is taken, and the order of
        a cloud changes nothing.
        """
        places, indices = queries.detach().cpu().double().numpy(), []
        for tree, real, where in zip(self._trees, self._real, places, strict=True):
            index = tree.query(where, k=self._count + 1)[1]
            indices.append(real[np.where(index < tree.n, index, 0)])
        nearest = torch.from_numpy(np.stack(indices)).to(queries.device)
        # In double precision, since ties leave only rounding between the distances.
        offsets = gather(self._points, nearest).double() - queries[:, :, None]
        squared = offsets.square().sum(dim=-1)
        window = squared[..., -1:] - squared[..., :-1]
        window = window / (window.sum(dim=-1, keepdim=True) + 1e-4 * squared[..., -1:] + 1e-30)
        sizes = window.new_tensor([tree.n for tree in self._trees])[:, None, None]
        even = (torch.arange(self._count, device=queries.device) < sizes) / sizes
        weights = torch.where(sizes > self._count, window, even).to(queries)
        return Neighbourhood(nearest[..., :-1], offsets[:, :, :-1].to(queries), weights)
