"""Coordinates of the bases in a common orthonormal frame.

Any X with X X^T = K, their Gram matrix, places the bases so that their angles are kept. The first
three methods differ only in the frame.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from eddyscope.operators.slicing._slicing import TINY

_RIDGE = 1e-3  # keeps equal slices, and fewer points than slices, differentiable
_NEWTON_SCHULZ_STEPS = 18
_LEAST_GAP = 1e-6  # between eigenvalues, below which their vectors pass no gradient


def _ridged(cosines: Tensor) -> Tensor:
    return cosines + _RIDGE * torch.eye(
        cosines.shape[-1], dtype=cosines.dtype, device=cosines.device
    )


def _cholesky(cosines: Tensor) -> Tensor:
    """The frame that Gram-Schmidt gives, taking the bases in order (eq. 27 and 28)."""
    return torch.linalg.cholesky_ex(_ridged(cosines)).L


def _square_root(cosines: Tensor) -> Tensor:
    """The orthonormal frame nearest to the bases themselves."""
    cosines = _ridged(cosines)
    norm = cosines.flatten(-2).norm(dim=-1)[..., None, None]
    identity = torch.eye(cosines.shape[-1], dtype=cosines.dtype, device=cosines.device)
    root, inverse = cosines / norm, identity
    for _ in range(_NEWTON_SCHULZ_STEPS):
        correction = 1.5 * identity - 0.5 * inverse @ root
        root, inverse = root @ correction, correction @ inverse
    return root * norm.sqrt()


class _Eigen(torch.autograd.Function):
    """`eigh`, whose own gradient divides by the gaps between eigenvalues, and so by zero."""

    @staticmethod
    def forward(context: Any, matrix: Tensor) -> tuple[Tensor, Tensor]:
        # A run that has diverged must reach its loss, and `eigh` would raise on the way.
        values, vectors = torch.linalg.eigh(matrix.nan_to_num(0, 0, 0))
        context.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(context: Any, of_values: Tensor, of_vectors: Tensor) -> Tensor:
        values, vectors = context.saved_tensors
        gaps = values[..., None, :] - values[..., :, None]
        turning = vectors.mT @ of_vectors * gaps / (gaps.square() + _LEAST_GAP**2)
        return vectors @ ((turning + turning.mT) / 2 + of_values.diag_embed()) @ vectors.mT


def _principal_components(cosines: Tensor) -> Tensor:
    """The frame of the centred bases' principal components, the largest first (eq. 11 to 16)."""
    centred = cosines - cosines.mean(dim=-1, keepdim=True)
    centred = centred - centred.mean(dim=-2, keepdim=True)
    values, vectors = _Eigen.apply(centred)  # type: ignore[no-untyped-call]
    values = values.clamp_min(0)[..., None, :]
    # Any fixed direction settles the signs, so long as no symmetry of the bases can favour it.
    direction = cosines.new_ones(cosines.shape[-1]).cumsum(0).sqrt().frac()
    signs = torch.where(direction @ vectors < 0, -1, 1)[..., None, :]
    # The root of an eigenvalue, but fading out smoothly where the vector is only rounding noise.
    return (vectors * signs * values * (values + _RIDGE).rsqrt()).flip(-1)


FRAMES: dict[str, Callable[[Tensor], Tensor]] = {
    "gram_schmidt": _cholesky,
    "symmetric": _square_root,
    "fpca": _principal_components,
}
METHODS = (*FRAMES, "fourier", "none")


def basis_coordinates(
    gram: Float[Tensor, "*batch bases bases"],
    method: str,
    lengths: Float[Tensor, "*#batch #bases"] | float = 1.0,
) -> Float[Tensor, "*batch bases bases"]:
    """One row per basis, each basis being scaled to its length first."""
    scale = lengths * (gram.diagonal(dim1=-2, dim2=-1) + TINY).rsqrt()
    return FRAMES[method](gram * scale[..., None] * scale[..., None, :])


def wave_numbers(dimension: int, count: int) -> Float[Tensor, "dimension count"]:
    """Of the slowest cosines on the unit box, the constant aside."""
    side = math.ceil((count + 1) ** (1 / dimension)) + 1
    waves = sorted(product(range(side), repeat=dimension), key=lambda k: sum(n * n for n in k))
    return math.pi * torch.tensor(waves[1 : count + 1]).T


def strongest_waves(
    projections: Float[Tensor, "*batch bases waves"], squares: Float[Tensor, "*batch bases 1"]
) -> Float[Tensor, "*batch bases waves"]:
    """The unit bases' projections on the half of the waves that tell them apart best (eq. 29).

    A wave keeps its column, and fades out as its variance nears that of the first one left out.
    So waves that trade places in the ranking change nothing abruptly.
    """
    unit = projections * (squares + TINY).rsqrt()
    centred = unit - unit.mean(dim=-2, keepdim=True)
    variance = centred.square().mean(dim=-2, keepdim=True)
    cut = variance.topk(variance.shape[-1] // 2, largest=False).values[..., -1:]
    return centred * (variance - cut).clamp_min(0) / (variance + TINY)
