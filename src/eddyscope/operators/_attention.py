"""Position-enhanced physics attention (PPA): attention among slices, rotated by their bases."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators._coordinates import Rotary, rotate
from eddyscope.operators._slicing import Slicing, tiles


class StateAttention(nn.Module):
    def __init__(self, channels: int):
        super().__init__()
        self.to_query = nn.Linear(channels, channels, bias=False)
        self.to_key = nn.Linear(channels, channels, bias=False)
        self.to_value = nn.Linear(channels, channels, bias=False)

    def forward(
        self, asking: Tensor, asking_angles: Tensor, known: Tensor, known_angles: Tensor
    ) -> Tensor:
        return F.scaled_dot_product_attention(
            rotate(self.to_query(asking), asking_angles),
            rotate(self.to_key(known), known_angles),
            self.to_value(known),
        )


class SelfPPA(nn.Module):
    def __init__(self, width: int, heads: int, slices: int):
        super().__init__()
        self.slicing = Slicing(width, heads, slices)
        self.attention = StateAttention(width // heads)
        self.out = nn.Linear(width, width)

    def forward(
        self,
        features: Float[Tensor, "batch points width"],
        measure: Float[Tensor, "batch points"],
        rotary: Rotary,
        tile: int,
    ) -> Float[Tensor, "batch points width"]:
        states, gram = self.slicing.pool(features, measure, tile)
        angles = rotary(gram)
        states = self.attention(states, angles, states, angles)
        parts = features.split(tile, dim=1)
        return torch.cat([self.out(self.slicing.read(part, states)) for part in parts], dim=1)


class Kernel(NamedTuple):
    """A softmax over the observations for each anchor, of which a tile is formed at a time."""

    anchors: Float[Tensor, "batch anchors dimension"]
    points: Float[Tensor, "batch points dimension"]
    log_measure: Float[Tensor, "batch points"]
    log_totals: Float[Tensor, "batch anchors 1"]

    def log_tile(self, part: slice) -> Float[Tensor, "batch anchors tile"]:
        scores = self.anchors @ self.points[:, part].mT + self.log_measure[:, None, part]
        return scores - self.log_totals


class MeshKernel(nn.Module):
    """The learned kernel that carries functions from the observations to the anchors."""

    def __init__(self, dimension: int):
        super().__init__()
        # Starting from a multiple of the identity, anchors first look to their own side.
        self.anchor_map = nn.Parameter(dimension * torch.eye(dimension))
        self.point_map = nn.Parameter(3.0 * torch.eye(dimension))

    def forward(self, anchors: Tensor, points: Tensor, measure: Tensor, tile: int) -> Kernel:
        kernel = Kernel(
            anchors @ self.anchor_map / anchors.shape[-1],
            points @ self.point_map,
            measure.clamp_min(torch.finfo(measure.dtype).tiny).log(),
            anchors.new_zeros((*anchors.shape[:2], 1)),
        )
        totals = [kernel.log_tile(part).logsumexp(dim=-1) for part in tiles(points.shape[1], tile)]
        return kernel._replace(log_totals=torch.stack(totals, -1).logsumexp(-1, keepdim=True))


class CrossPPA(nn.Module):
    """The anchors' states attend to the observations'. Any query then reads the result."""

    def __init__(self, width: int, heads: int, slices: int):
        super().__init__()
        self.asking = Slicing(width, heads, slices)
        self.known = Slicing(width, heads, slices)
        self.attention = StateAttention(width // heads)
        self.out = nn.Linear(width, width)

    def states(
        self,
        anchors: Float[Tensor, "batch anchors width"],
        features: Float[Tensor, "batch points width"],
        measure: Float[Tensor, "batch points"],
        kernel: Kernel,
        rotary: Rotary,
        tile: int,
    ) -> Float[Tensor, "batch heads slices channels"]:
        count = anchors.shape[1]
        asking = self.asking.pool(anchors, anchors.new_full(anchors.shape[:2], 1 / count), tile)
        known = self.known.pool(features, measure, tile)

        # With both sets of bases on the anchors, their joint Gram matrix is a true one.
        carried = features.new_zeros(())
        for part in tiles(features.shape[1], tile):
            weights = self.known.slice_weights(features[:, part])
            carried = carried + torch.einsum("ban,bhnm->bham", kernel.log_tile(part).exp(), weights)
        bases = torch.cat([self.asking.slice_weights(anchors), carried], dim=-1)
        asking_angles, known_angles = rotary(bases.mT @ bases / count).chunk(2, dim=2)
        return self.attention(asking.states, asking_angles, known.states, known_angles)

    def forward(
        self,
        queries: Float[Tensor, "batch queries width"],
        states: Float[Tensor, "batch heads slices channels"],
    ) -> Float[Tensor, "batch queries width"]:
        return self.out(self.asking.read(queries, states))
