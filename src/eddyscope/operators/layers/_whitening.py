"""Takes the correlation out of a field's channels."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._precision import full_precision

_CALLS = 32
_FLOOR = 1e-3  # of the mean variance: a weaker direction is not raised in full


class Whitening(nn.Module):
    """Multiplies by the inverse root of the channels' second moments.

    Frames of one recording are much alike, and what tells a deep source from a shallow one lies in
    their small differences, which a network is slow to find. The moments are those of the first
    calls in training, and are fixed from then on.
    """

    calls: Tensor
    moments: Tensor
    matrix: Tensor

    def __init__(self, channels: int):
        super().__init__()
        self.register_buffer("calls", torch.zeros((), dtype=torch.long))
        self.register_buffer("moments", torch.zeros(channels, channels))
        self.register_buffer("matrix", torch.eye(channels))

    def forward(
        self, values: Float[Tensor, "batch points channels"], measure: Float[Tensor, "batch points"]
    ) -> Float[Tensor, "batch points channels"]:
        with full_precision(values):
            if self.training and self.calls < _CALLS:
                self._learn(values.detach(), measure.detach())
            return values @ self.matrix

    def _learn(self, values: Tensor, measure: Tensor) -> None:
        self.calls += 1
        own = ((values * measure[..., None]).mT @ values).mean(dim=0)
        self.moments += (own - self.moments) / self.calls
        sizes, directions = torch.linalg.eigh(self.moments)
        gains = (sizes.clamp_min(0) + _FLOOR * sizes.mean() + 1e-12).rsqrt()
        self.matrix = directions * gains @ directions.T
