"""Lets a model that predicts on the points that it reads answer elsewhere."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.baselines._baseline import Baseline, Given
from eddyscope.operators.points._neighbours import NeighbourSearch, gather
from eddyscope.operators.points._quadrature import box_of

_NEIGHBOURS = 4
_NEAR = 0.05  # the distance up to which its channel grows evenly


def carry(
    given: Given, values: Float[Tensor, "batch points channels"]
) -> tuple[Float[Tensor, "batch queries channels"], Float[Tensor, "batch queries 1"]]:
    """Shepard's interpolation at the queries, and their distance to the nearest observation.

    A query outside the observations' box, as one under a surface is, reads at its foot on the box.
    """
    feet = given.queries.clamp(*box_of(given.points, given.mask))
    near = NeighbourSearch(given.points, given.mask, _NEIGHBOURS).around(feet)
    shares = (near.weights + 1e-6) / (near.offsets.square().sum(dim=-1) + 1e-14)
    shares = shares / shares.sum(dim=-1, keepdim=True)
    distance = (near.offsets[:, :, 0] + feet - given.queries).norm(dim=-1, keepdim=True)
    return (gather(values, near.nearest) * shares[..., None]).sum(dim=2), distance


class Carried(Baseline):
    """`network` runs on the queries, with the values carried there and one channel for how far."""

    def __init__(self, network: nn.Module, dimension: int, in_channels: int, parameter_count: int):
        super().__init__(dimension, in_channels, parameter_count)
        self.network = network

    def predict(self, given: Given) -> Tensor:
        values, distance = carry(given, given.values)
        values = torch.cat([values, torch.asinh(distance / _NEAR)], dim=-1)
        mask = None if given.query_mask.all() else given.query_mask
        return self.network(given.queries, values, mask=mask)
