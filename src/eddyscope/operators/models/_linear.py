"""The best linear guess of a field from some of its values, given its training covariance."""

import math
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree
from torch import Tensor, nn


class Estimate(NamedTuple):
    mean: Float[Tensor, "batch queries channels"]
    spread: Float[Tensor, "batch queries channels"]
    # How far each observation is from what the others predict for it, in deviations.
    surprise: Float[Tensor, "batch points channels"]


class LinearEstimator(nn.Module):
    """Gaussian conditioning on the training set's mean and leading modes.

    Away from the training points those are interpolated: linearly on an axis-aligned grid, and
    by inverse squared distance on a cloud.
    """

    points: Tensor
    basis: Tensor  # (points, channels, 1 + rank): the mean, then each mode times its deviation
    nugget: Tensor  # the variance that is put down to noise

    def __init__(self, *, count: int, dimension: int, channels: int, rank: int, on_grid: bool):
        super().__init__()
        self.on_grid = on_grid
        self.register_buffer("points", torch.zeros(count, dimension, dtype=torch.float64))
        self.register_buffer("basis", torch.zeros(count, channels, 1 + rank))
        self.register_buffer("nugget", torch.tensor(1e-3))

    def fit(
        self,
        points: Float[Tensor, "points dimension"],
        fields: Float[Tensor, "samples points channels"],
    ) -> None:
        mean, rank = fields.mean(dim=0), self.basis.shape[-1] - 1
        _, sizes, modes = torch.linalg.svd((fields - mean).flatten(1), full_matrices=False)
        modes = (modes * sizes[:, None] / math.sqrt(len(fields)))[:rank]
        self.points.copy_(points)
        self.basis.copy_(torch.cat([mean[..., None], modes.T.unflatten(0, mean.shape)], dim=-1))

    @torch.no_grad()
    def forward(
        self,
        points: Float[Tensor, "batch points dimension"],
        values: Float[Tensor, "batch points channels"],
        queries: Float[Tensor, "batch queries dimension"],
        mask: Bool[Tensor, "batch points"] | None = None,
    ) -> Estimate:
        seen = self._at(points).double()
        departure = values.double() - seen[..., 0]
        if mask is not None:
            seen, departure = (
                seen * mask[..., None, None],
                departure.masked_fill(~mask[..., None], 0),
            )
        modes, departure = seen[..., 1:].flatten(1, 2), departure.flatten(1)[..., None]

        # Solved among the observations or among the modes, whichever are fewer.
        nugget, (count, rank) = float(self.nugget), modes.shape[1:]
        small = modes @ modes.mT if count < rank else modes.mT @ modes
        small.diagonal(dim1=1, dim2=2).add_(nugget)
        inverse = torch.linalg.inv(small)
        asked = self._at(queries)
        wanted = asked[..., 1:].flatten(1, 2).double()
        if count < rank:
            shared = wanted @ modes.mT
            gains = shared @ inverse
            change, variance = gains @ departure, wanted.square().sum(-1) - (gains * shared).sum(-1)
            surprise = (inverse @ departure)[..., 0] / inverse.diagonal(dim1=1, dim2=2).sqrt()
        else:
            amplitudes = inverse @ (modes.mT @ departure)
            change, variance = wanted @ amplitudes, nugget * (wanted @ inverse * wanted).sum(-1)
            leverage = (modes @ inverse * modes).sum(-1)
            surprise = (departure - modes @ amplitudes)[..., 0] / (nugget * (1 - leverage)).sqrt()
        shape = asked.shape[:-1]
        return Estimate(
            (asked[..., 0] + change.reshape(shape)).to(values),
            (variance.clamp_min(0) + nugget).sqrt().reshape(shape).to(values),
            surprise.reshape(values.shape).to(values),
        )

    def _at(self, points: Tensor) -> Tensor:
        """The basis at any points, as a weighted sum of its rows."""
        known, wanted = self.points.cpu().numpy(), points.flatten(0, 1).cpu().double().numpy()
        distance, index = KDTree(known).query(wanted, k=list(range(1, 2 ** known.shape[1] + 1)))
        if distance[:, 0].max() < 1e-6:
            rows = self.basis[torch.from_numpy(index[:, 0])]
        elif self.on_grid:
            axes = [np.unique(column) for column in known.T]
            grid = self.basis.cpu().numpy()[np.lexsort(known.T[::-1])]
            interpolate = RegularGridInterpolator(
                axes,
                grid.reshape(*map(len, axes), *grid.shape[1:]),
                bounds_error=False,
                fill_value=None,
            )
            rows = torch.from_numpy(interpolate(wanted)).to(self.basis)
        else:
            weights = torch.from_numpy(1 / (distance**2 + 1e-24))
            weights = (weights / weights.sum(dim=1, keepdim=True)).to(self.basis)
            near = self.basis[torch.from_numpy(index.clip(max=len(known) - 1))]
            rows = torch.einsum("qk,qkcr->qcr", weights, near)
        return rows.unflatten(0, points.shape[:2])
