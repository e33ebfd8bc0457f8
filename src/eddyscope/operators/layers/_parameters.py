"""Scalars that hold for a whole sample, such as a frequency or a time."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class ParameterEmbedding(nn.Module):
    """Cosines and sines of each scalar, through two layers. For one, it is Transolver's of time."""

    frequencies: Tensor

    def __init__(self, count: int, width: int):
        super().__init__()
        frequencies = 10_000.0 ** (-torch.arange(width // 2) / (width // 2))
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.layers = nn.Sequential(
            nn.Linear(count * 2 * len(frequencies), width), nn.SiLU(), nn.Linear(width, width)
        )

    def forward(self, parameters: Float[Tensor, "batch count"]) -> Float[Tensor, "batch 1 width"]:
        angles = parameters[..., None] * self.frequencies
        return self.layers(torch.cat([angles.cos(), angles.sin()], dim=-1).flatten(1))[:, None]
