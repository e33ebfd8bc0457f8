"""How sums over points are taken: in tiles, under weights that add up to one.

A tile's slice weights fit in a processor's cache, where a whole mesh's would not.
"""

import math
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

_POINTS_PER_TILE = {"cpu": 2048}  # over the whole batch
_POINTS_PER_ACCELERATOR_TILE = 262_144
_SMALLEST_TILE = 256
_TEETH = 3000  # of the comb, across the points' box
_RAMP = 0.1  # of a tooth's width


class Quadrature(NamedTuple):
    """Each tuple has one entry per tile. `probe` and `places` may end before the points do."""

    measure: tuple[Float[Tensor, "batch _"], ...]
    probe: tuple[Float[Tensor, "batch _"], ...]  # the measure under which bases are compared
    places: tuple[Float[Tensor, "batch _ dimension"], ...]  # in the unit box
    point_count: Float[Tensor, "batch"]
    grid_shape: tuple[int, ...] | None = None


def tile_size(tile: int | None, points: Tensor) -> int:
    points_per_tile = _POINTS_PER_TILE.get(points.device.type, _POINTS_PER_ACCELERATOR_TILE)
    return tile or max(points_per_tile // len(points), _SMALLEST_TILE)


def measure_of(
    points: Float[Tensor, "batch points dimension"],
    mask: Bool[Tensor, "batch points"],
    weights: Float[Tensor, "batch points"] | None = None,
) -> Float[Tensor, "batch points"]:
    measure = mask.to(points) if weights is None else weights.to(points).masked_fill(~mask, 0)
    return measure / measure.sum(dim=1, keepdim=True)


def box_of(points: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and the highest corner of each sample's real points."""
    low = points.masked_fill(~mask[..., None], math.inf).amin(dim=1, keepdim=True)
    high = points.masked_fill(~mask[..., None], -math.inf).amax(dim=1, keepdim=True)
    return low, high


def _in_unit_box(points: Tensor, mask: Tensor) -> Tensor:
    low, high = box_of(points, mask)
    return (points - low) / torch.where(high > low, high - low, 1)


def whole(
    points: Float[Tensor, "batch points dimension"],
    mask: Bool[Tensor, "batch points"],
    measure: Float[Tensor, "batch points"],
    tile: int,
) -> Quadrature:
    """Bases are compared on all the points."""
    parts, places = measure.split(tile, dim=1), _in_unit_box(points, mask).split(tile, dim=1)
    return Quadrature(parts, parts, places, mask.sum(dim=1).to(points))


def combed(
    points: Float[Tensor, "batch points dimension"],
    mask: Bool[Tensor, "batch points"],
    measure: Float[Tensor, "batch points"],
    tile: int,
    count: int,
) -> tuple[Quadrature, Int[Tensor, "batch points"]]:
    """Bases are compared on about `count` points, which the returned order puts first.

    They are those under the teeth of a fine, oblique comb. The choice is a continuous function of
    a point's place and weight, so neither the order of a cloud nor rounding changes it.
    """
    places, dimension = _in_unit_box(points.detach().double(), mask), points.shape[-1]
    slopes = _TEETH * 2 ** (torch.arange(1, dimension + 1).to(places) / (dimension + 1))
    off_centre = ((places @ slopes) % 1 - 0.5).abs().to(measure)
    width = (count * measure.detach()).clamp_min(1e-12)
    cover = ((0.5 - off_centre / width) / _RAMP + 0.5).clamp(0, 1)
    probe = measure * cover / width.clamp_max(1)
    # A small sample is taken whole, and so is one that the comb all but misses.
    few = (mask.sum(dim=1) <= count) | ((probe > 0).sum(dim=1) < count / 4)
    probe = torch.where(few[:, None], measure, probe)

    order = (probe == 0).to(torch.uint8).argsort(dim=1, stable=True)
    first = order[:, : int((probe > 0).sum(dim=1).max())]
    probe = probe.gather(1, first) / probe.sum(dim=1, keepdim=True)
    quadrature = Quadrature(
        measure.gather(1, order).split(tile, dim=1),
        probe.split(tile, dim=1),
        _in_unit_box(points, mask).take_along_dim(first[..., None], dim=1).split(tile, dim=1),
        mask.sum(dim=1).to(points),
    )
    return quadrature, order
