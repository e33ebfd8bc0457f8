"""The learned kernel between two meshes (eq. 22), of which one tile is formed at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._precision import full_precision
from eddyscope.operators.points._products import small_product
from eddyscope.operators.points._quadrature import Probe


class Kernel(NamedTuple):
    """A softmax over the observations for each anchor."""

    anchors: Float[Tensor, "batch anchors dimension"]
    points: tuple[Float[Tensor, "batch _ dimension"], ...]
    log_measure: tuple[Float[Tensor, "batch _"], ...]
    log_totals: Float[Tensor, "batch anchors 1"]

    def log_tile(self, number: int) -> Tensor:
        with full_precision(self.anchors):
            scores = self.anchors @ self.points[number].mT + self.log_measure[number][:, None]
            return scores - self.log_totals

    def carry(self, number: int, bases: Tensor) -> Tensor:
        """One tile's share of the bases (batch, heads, slices, points), on the anchors."""
        carried = small_product(bases.flatten(1, 2), self.log_tile(number).exp().mT)
        return carried.unflatten(1, bases.shape[1:3]).to(self.anchors.dtype)


class MeshKernel(nn.Module):
    def __init__(self, dimension: int):
        super().__init__()
        # Starting from a multiple of the identity, anchors first look to their own side.
        self.anchor_map = nn.Parameter(dimension * torch.eye(dimension))
        self.point_map = nn.Parameter(3.0 * torch.eye(dimension))

    def forward(self, anchors: Tensor, probes: Sequence[Probe]) -> Kernel:
        tiny = torch.finfo(anchors.dtype).tiny
        with full_precision(anchors):
            kernel = Kernel(
                anchors @ self.anchor_map / anchors.shape[-1],
                tuple(probe.points @ self.point_map for probe in probes),
                tuple(probe.measure.clamp_min(tiny).log() for probe in probes),
                anchors.new_zeros((*anchors.shape[:2], 1)),
            )
        totals = [kernel.log_tile(number).logsumexp(dim=-1) for number in range(len(probes))]
        return kernel._replace(log_totals=torch.stack(totals, -1).logsumexp(-1, keepdim=True))
