"""Takes the correlation out of a field's channels."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._paths import traced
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
        self._settled = False  # on the host, so that no later step waits to read `calls`

    def forward(
        self, values: Float[Tensor, "batch points channels"], measure: Float[Tensor, "batch points"]
    ) -> Float[Tensor, "batch points channels"]:
        with full_precision(values):
            if self.training and not self._settled:
                self._learn(values.detach(), measure.detach())
                self._settled = not traced() and bool(self.calls >= _CALLS)
            return values @ self.matrix.clone()  # which a later call in this step may change

    def _learn(self, values: Tensor, measure: Tensor) -> None:
        """A trace cannot know when to stop, so a call too many changes nothing."""
        learning = self.calls < _CALLS
        self.calls += learning
        latest = ((values * measure[..., None]).mT @ values).mean(dim=0)
        self.moments += learning * (latest - self.moments) / self.calls
        sizes, directions = torch.linalg.eigh(self.moments)
        gains = (sizes.clamp_min(0) + _FLOOR * sizes.mean() + 1e-12).rsqrt()
        self.matrix.copy_(torch.where(learning, directions * gains @ directions.T, self.matrix))

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self._settled = bool(self.calls >= _CALLS)
