"""Muon (Jordan et al., 2024): a matrix steps along the orthogonal matrix nearest its momentum.

PyTorch's own takes no convolutions, and iterates on one matrix at a time in bfloat16.
"""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_POLYNOMIAL, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
_ADAM_STEP = 0.2  # the root mean square of AdamW's steps, so that one learning rate serves both
_LEAST_SIDE = 16  # a narrower matrix reads the inputs or gives the outputs


def orthogonalised(matrices: Tensor) -> Tensor:
    """With singular values of about 0.7 to 1.2, by Newton and Schulz's iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    first, third, fifth = _POLYNOMIAL
    result = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-30)
    for _ in range(_ROUNDS):
        square = result @ result.mT
        odd = torch.baddbmm(square, square, square, beta=third, alpha=fifth)
        result = torch.baddbmm(result, odd, result, beta=first)
    return result


def _hidden_matrices(model: nn.Module) -> dict[Tensor, None]:
    convolutions = nn.Conv1d, nn.Conv2d, nn.Conv3d
    return dict.fromkeys(
        weight
        for module in model.modules()
        if not isinstance(module, nn.Embedding)
        for weight in module.parameters(recurse=False)
        if (weight.ndim == 2 or (weight.ndim > 2 and isinstance(module, convolutions)))
        and weight.is_floating_point()
        and min(weight.flatten(1).shape) >= _LEAST_SIDE
    )


class Muon(torch.optim.AdamW):
    """For the hidden matrices and convolutions of `model`. All else is left to AdamW."""

    def __init__(self, model: nn.Module, **settings: Any):
        super().__init__(model.parameters(), **settings)
        self._matrices = _hidden_matrices(model)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        by_shape = defaultdict[torch.Size, dict[Tensor, Tensor]](dict)
        for matrix in self._matrices:
            if matrix.grad is not None:
                by_shape[matrix.shape][matrix], matrix.grad = matrix.grad, None
        super().step()
        for gradients in by_shape.values():
            self._descend(list(gradients), list(gradients.values()))

    def _descend(self, matrices: list[Tensor], gradients: list[Tensor]) -> None:
        [group] = self.param_groups
        for matrix in matrices:
            if not self.state[matrix]:  # AdamW's keys, so that either goes on from a checkpoint
                moments = {name: torch.zeros_like(matrix) for name in ("exp_avg", "exp_avg_sq")}
                self.state[matrix] = moments | {"step": matrix.new_zeros((), dtype=torch.float32)}
        momenta = [self.state[matrix]["exp_avg"] for matrix in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch.stack(gradients).lerp_(torch.stack(momenta), _MOMENTUM).flatten(2)
        # A gradient that is not a number leaves the weights as they were.
        steps = orthogonalised(ahead).nan_to_num_(0, 0, 0).reshape(-1, *matrices[0].shape)
        rate = group["lr"] * _ADAM_STEP * math.sqrt(max(ahead.shape[1:]))
        torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(matrices, steps.contiguous().unbind(), alpha=-rate)
