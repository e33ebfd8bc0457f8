"""Coordinates of the bases in a common orthonormal frame, from their Gram matrix alone.

Any X with X X^T = K places the bases so that their angles are kept. The methods differ in the
frame. Neither has a sign or an order to choose, which is what makes eigenvectors unstable.
"""

from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators._slicing import TINY

_RIDGE = 1e-3  # keeps equal slices, and fewer points than slices, differentiable
_NEWTON_SCHULZ_STEPS = 18


def _cholesky(cosines: Tensor) -> Tensor:
    """The frame that Gram-Schmidt gives, taking the bases in order."""
    return torch.linalg.cholesky_ex(cosines).L


def _square_root(cosines: Tensor) -> Tensor:
    """The orthonormal frame nearest to the bases themselves."""
    norm = cosines.flatten(-2).norm(dim=-1)[..., None, None]
    identity = torch.eye(cosines.shape[-1], dtype=cosines.dtype, device=cosines.device)
    root, inverse = cosines / norm, identity
    for _ in range(_NEWTON_SCHULZ_STEPS):
        correction = 1.5 * identity - 0.5 * inverse @ root
        root, inverse = root @ correction, correction @ inverse
    return root * norm.sqrt()


METHODS: dict[str, Callable[[Tensor], Tensor]] = {
    "gram_schmidt": _cholesky,
    "symmetric": _square_root,
    "none": torch.zeros_like,
}


def basis_coordinates(
    gram: Float[Tensor, "*batch bases bases"], method: str
) -> Float[Tensor, "*batch bases bases"]:
    """One row per basis, each basis being scaled to unit norm first."""
    scale = (gram.diagonal(dim1=-2, dim2=-1) + TINY).rsqrt()
    ridge = _RIDGE * torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    return METHODS[method](gram * scale[..., None] * scale[..., None, :] + ridge)


class Rotary(nn.Module):
    """Rotation angles for the channel pairs of each state, from its basis's coordinates.

    One projection serves the whole model. Self-attention has half as many bases as
    cross-attention, and uses its first rows.
    """

    frequencies: Tensor

    def __init__(self, slices: int, channels: int, method: str):
        super().__init__()
        self.method = method
        per_coordinate = 2 if channels % 4 == 0 else 1
        self.projection = nn.Parameter(torch.randn(2 * slices, channels // 2 // per_coordinate))
        frequencies = 10_000.0 ** (-torch.arange(per_coordinate) / per_coordinate)
        self.register_buffer("frequencies", frequencies, persistent=False)

    def forward(
        self, gram: Float[Tensor, "batch heads bases bases"]
    ) -> Float[Tensor, "batch heads bases pairs"]:
        latent = basis_coordinates(gram, self.method) @ self.projection[: gram.shape[-1]]
        return (latent[..., None] * self.frequencies).flatten(-2)


def rotate(
    states: Float[Tensor, "*batch channels"], angles: Float[Tensor, "*batch pairs"]
) -> Float[Tensor, "*batch channels"]:
    even, odd = states[..., 0::2], states[..., 1::2]
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)
