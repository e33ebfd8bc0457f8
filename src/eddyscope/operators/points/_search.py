"""The indices of the nearest points, found where the points are.

A cloud has its padding at infinity. Indices are nearest first, and where a cloud has too few
points, the rest are any.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial import KDTree
from torch import Tensor

from eddyscope.operators.points._paths import on_host, traced

_PAIRS_AT_A_TIME = 2**27
# Up to either, every pair is compared, which needs no word from the host.
_MOST_PAIRS, _SMALL_CLOUD = 2**31, 4096
_MOST_PAIRS_IN_A_KERNEL = 2**38
_FIRST_LEAVES = 12
_BLOCK = {"QUERIES": 16, "POINTS": 128, "num_warps": 4}


class Search:
    """Among `cloud`, of shape (batch, points, dimension), for any number of calls."""

    def __init__(self, cloud: Tensor, count: int, kernel: bool = False):
        self._cloud, self._count, self._kernel = cloud.detach(), count, kernel
        self._trees: list[_Tree | _Leaves] = []

    def nearest(self, queries: Tensor) -> Tensor:
        """Shape (batch, queries, count)."""
        cloud, queries, count = self._cloud, queries.detach(), self._count
        if traced():
            # An exported program needs nothing of ours. ONNX has its own form of the operation.
            if torch.compiler.is_exporting() and not torch.onnx.is_in_onnx_export():
                return _among_all(cloud, queries, count)
            return torch.ops.eddyscope.nearest(cloud, queries, count, self._kernel)
        size, host = cloud.shape[1], on_host(cloud)
        if self._kernel and size * queries.shape[1] <= _MOST_PAIRS_IN_A_KERNEL:
            return in_a_kernel(cloud, queries, count)
        if not host and (size <= _SMALL_CLOUD or size * queries.shape[1] <= _MOST_PAIRS):
            parts = queries.split(_PAIRS_AT_A_TIME // (len(cloud) * size) + 1, dim=1)
            return torch.cat([_among_all(cloud, part, count) for part in parts], dim=1)
        if not self._trees:
            self._trees = [_tree_of(points) if host else _Leaves(points) for points in cloud]
        pairs = zip(self._trees, queries, strict=True)
        return torch.stack([tree.nearest(places, count) for tree, places in pairs])


@torch.library.custom_op("eddyscope::nearest", mutates_args=())
def _nearest(cloud: Tensor, queries: Tensor, count: int, kernel: bool) -> Tensor:
    return Search(cloud, count, kernel).nearest(queries)


@_nearest.register_fake
def _(cloud: Tensor, queries: Tensor, count: int, kernel: bool) -> Tensor:
    return queries.new_empty((*queries.shape[:2], count), dtype=torch.long)


def _closest(candidates: Tensor, queries: Tensor, count: int) -> Any:
    """By differences, since a matrix product would lose near points to rounding."""
    squared = (candidates[..., 0] - queries[..., :1]).square()
    for axis in range(1, queries.shape[-1]):
        apart = candidates[..., axis] - queries[..., axis, None]
        squared = squared.addcmul(apart, apart)
    return squared.topk(count, dim=-1, largest=False)


def _among_all(cloud: Tensor, queries: Tensor, count: int) -> Tensor:
    padded = F.pad(cloud, (0, 0, 0, count), value=math.inf)
    return _closest(padded[:, None], queries, count).indices.clamp_max(cloud.shape[1] - 1)


def in_a_kernel(cloud: Tensor, queries: Tensor, count: int) -> Tensor:
    from eddyscope.operators.kernels._nearest import nearest

    (batch, asked, dimension), slots = queries.shape, 1 << (count - 1).bit_length()
    found = queries.new_empty((batch, asked, count), dtype=torch.long)
    tensors = cloud.float().contiguous(), queries.float().contiguous(), found
    with torch.cuda.device(cloud.get_device()):
        launch = nearest[(batch * -(-asked // _BLOCK["QUERIES"]),)]
        launch(*tensors, cloud.shape[1], asked, dimension, count, slots, **_BLOCK)
    return found


class _Tree:
    """On a processor."""

    def __init__(self, cloud: bytes, dimension: int):
        points = np.frombuffer(cloud).reshape(-1, dimension)
        real = np.flatnonzero(np.isfinite(points[:, 0]))
        self._tree, self._numbers = KDTree(points[real], balanced_tree=False), np.r_[real, 0]

    def nearest(self, queries: Tensor, count: int) -> Tensor:
        places = queries.double().numpy()
        threads = torch.get_num_threads() if len(places) > _SMALL_CLOUD else 1
        found = self._tree.query(places, k=range(1, count + 1), workers=threads)[1]
        return torch.from_numpy(self._numbers[found])


_kept_tree = lru_cache(maxsize=1)(_Tree)  # since most data come on one mesh


def _tree_of(points: Tensor) -> _Tree:
    return _kept_tree(points.double().numpy().tobytes(), points.shape[1])


class _Leaves:
    """A large cloud on an accelerator, halved again and again along its widest side."""

    def __init__(self, points: Tensor):
        count, dimension = points.shape
        leaves = 2 ** round(math.log2(count * _FIRST_LEAVES) / 2)
        self._points = F.pad(points, (0, 0, 0, -count % leaves), value=math.inf)[None]
        self._numbers = torch.arange(self._points.shape[1], device=points.device)[None]
        self._numbers = self._numbers.clamp_max(count - 1)
        while len(self._points) < leaves:
            low, high = self._boxes()
            widest = (high - low).argmax(dim=1)[:, None, None]
            order = self._points.take_along_dim(widest, dim=2).argsort(dim=1)
            halves = 2 * len(order), -1
            self._points = self._points.take_along_dim(order, dim=1).view(*halves, dimension)
            self._numbers = self._numbers.take_along_dim(order[..., 0], dim=1).view(halves)
        self._low, self._high = self._boxes()

    def _boxes(self) -> tuple[Tensor, Tensor]:
        return self._points.amin(dim=1), self._points.nan_to_num(posinf=-math.inf).amax(dim=1)

    def nearest(self, queries: Tensor, count: int, visited: int = _FIRST_LEAVES) -> Tensor:
        """Exactly: a query looks again, in more leaves, if one that it left out may be nearer."""
        leaves, size, dimension = self._points.shape
        visited = min(max(visited, math.ceil(count / size)), leaves)
        parts = queries.split(_PAIRS_AT_A_TIME // (dimension * (leaves + visited * size)) + 1)
        found, sure = zip(*(self._visit(part, count, visited) for part in parts), strict=True)
        numbers = torch.cat(found)
        if visited < leaves and len(again := (~torch.cat(sure)).nonzero()[:, 0]):
            numbers[again] = self.nearest(queries[again], count, 4 * visited)
        return numbers

    def _visit(self, queries: Tensor, count: int, visited: int) -> tuple[Tensor, Tensor]:
        outside = (self._low - queries[:, None]).maximum(queries[:, None] - self._high)
        gaps, leaves = outside.clamp_min(0).square().sum(dim=-1).topk(visited, largest=False)
        squared, places = _closest(self._points[leaves].flatten(1, 2), queries, count)
        return self._numbers[leaves].flatten(1).gather(1, places), squared[:, -1] <= gaps[:, -1]
