"""Small networks that size a crack from its profile, once the sizers have found where it lies."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu

from eddyscope.core._population import TRAITS
from eddyscope.inspection._profile import PROFILE_SIZE, SETTING_SIZE
from eddyscope.inspection._shape import (
    CENTRES,
    LENGTH,
    LOG_DEPTH,
    LOG_TRUNK,
    SIZE,
    TILT,
    UNITS,
    Shape,
)

GAUGED = [TILT, LOG_DEPTH, LENGTH, LOG_TRUNK]
NUMBERS = len(GAUGED)

# Components are divided by this power of their spread. With none the faint ones, which tell a
# branch, are lost. With all of it the noise is learned.
_WHITENING = 0.2
_COMPONENT_SIZE = 2.0  # their root mean square
_USUAL_LEAN_DEG = 35
_USUAL_LOG_ERROR, _USUAL_LOG_REST = -2.5, -4.0


def frame_of(located: Shape) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The origin and the unit of the gauged numbers, for a profile that was taken at `located`."""
    side = 1 if located[TILT] > 90 else -1
    origin, unit = CENTRES.copy(), UNITS.copy()
    origin[TILT] += side * _USUAL_LEAN_DEG
    origin[LENGTH] = located[LENGTH]
    unit[TILT] *= side
    return origin[GAUGED], unit[GAUGED]


def target_of(true: Shape, located: Shape) -> NDArray[np.float64]:
    origin, unit = frame_of(located)
    return np.r_[(true[GAUGED] - origin) / unit, true[SIZE:]]


class _Linears(nn.Module):
    """So many linear layers side by side, along the first axis."""

    def __init__(self, count: int, inputs: int, outputs: int):
        super().__init__()
        self.weight = nn.Parameter(
            torch.empty(count, inputs, outputs).uniform_(-1, 1) / inputs**0.5
        )
        self.bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class Gauges(nn.Module):
    """Their answers lie along the queries' axis.

    Each has the gauged numbers and the traits' logits, and then a critic's view of that answer:
    logits that can be trusted, and the log of each number's error. A gauge soon knows its
    specimens by heart, so each is denied some, and the critic learns from its answers to those.
    """

    centre: Tensor
    axes: Tensor
    gains: Tensor

    def __init__(self, *, count: int, components: int, width: int):
        super().__init__()
        self.count, answer = count, NUMBERS + len(TRAITS)
        self.register_buffer("centre", torch.zeros(PROFILE_SIZE))
        self.register_buffer("axes", torch.zeros(PROFILE_SIZE, components))
        self.register_buffer("gains", torch.zeros(components))
        self.first = _Linears(count, components + SETTING_SIZE, width)
        self.layers = nn.ModuleList(_Linears(count, width, width) for _ in range(3))
        self.last = _Linears(count, width, answer)
        self.critic = nn.Sequential(
            nn.Linear(answer + SETTING_SIZE + 1, 32), nn.GELU(), nn.Linear(32, answer)
        )

    def set_axes(self, values: Tensor, seed: int) -> None:
        """The principal components of the profiles among these values."""
        profiles = values[:, :PROFILE_SIZE]
        self.centre.copy_(profiles.mean(dim=0))
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            _, spreads, axes = torch.svd_lowrank(profiles - self.centre, 2 * len(self.gains))
        spreads = spreads[: len(self.gains)] / len(profiles) ** 0.5
        gains = spreads.clamp(min=1e-6) ** -_WHITENING
        self.axes[:, : len(gains)] = axes[:, : len(gains)]
        self.gains[: len(gains)] = (
            _COMPONENT_SIZE * gains / (spreads * gains).square().mean().sqrt()
        )

    def forward(self, points: Tensor, values: Tensor, queries: Tensor) -> Tensor:
        """The values at the one point are the profile and its setting."""
        profile, setting = values[:, 0].tensor_split([PROFILE_SIZE], dim=-1)
        profile = profile - self.centre
        components = profile @ self.axes
        features = torch.cat([components * self.gains, setting], dim=-1)
        features = self.first(features.expand(self.count, -1, -1))
        for layer in self.layers:
            features = features + layer(gelu(features))
        answers = self.last(gelu(features))

        # What the components leave over shows how rough or how strange a recording is.
        rest = profile.square().sum(-1, keepdim=True) - components.square().sum(-1, keepdim=True)
        log_rest = (rest / PROFILE_SIZE).clamp(min=1e-8).log() / 2 - _USUAL_LOG_REST
        numbers, logits = answers.detach().tensor_split([NUMBERS], dim=-1)
        context = torch.cat([setting, log_rest], dim=-1).expand(self.count, -1, -1)
        view = self.critic(torch.cat([numbers, torch.asinh(logits / 2), context], dim=-1))
        trusted, log_errors = view.tensor_split([-NUMBERS], dim=-1)
        return torch.cat([answers, 2 * trusted, log_errors + _USUAL_LOG_ERROR], -1).transpose(0, 1)
