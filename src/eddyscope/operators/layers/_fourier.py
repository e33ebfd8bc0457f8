"""Gaussian random Fourier features of position (Tancik et al., 2020)."""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn


class FourierFeatures(nn.Module):
    """cos and sin of 2 pi y B, with B drawn once from a normal of deviation `scale`."""

    projection: Tensor

    def __init__(self, dimension: int, features: int, scale: float):
        super().__init__()
        self.register_buffer("projection", scale * torch.randn(dimension, features // 2))

    def forward(
        self, points: Float[Tensor, "*batch dimension"]
    ) -> Float[Tensor, "*batch features"]:
        angles = 2 * math.pi * points @ self.projection
        return torch.cat([angles.cos(), angles.sin()], dim=-1)
