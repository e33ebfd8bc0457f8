"""The softmax of a matrix product, which is most of what slicing costs on a processor."""

import math
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

_LARGEST_TOTAL = 1e25


class _InPlace(torch.autograd.Function):
    """Three passes over one buffer. PyTorch's softmax takes a second, and a slower exponential."""

    @staticmethod
    def forward(context: Any, keys: Tensor, selectors: Tensor) -> Tensor:
        weights = (keys / math.log(2) @ selectors).exp2_()
        totals = weights.sum(dim=-2, keepdim=True)
        least, most = totals.aminmax()
        if least > 1 / _LARGEST_TOTAL and most < _LARGEST_TOTAL:
            weights *= totals.reciprocal_()
        else:  # only then is the largest logit worth finding and subtracting
            weights = (keys @ selectors).softmax(dim=-2)
        context.save_for_backward(keys, selectors, weights)
        return weights

    @staticmethod
    def backward(context: Any, of_weights: Tensor) -> tuple[Tensor, Tensor]:
        keys, selectors, weights = context.saved_tensors
        of_logits = torch.ops.aten._softmax_backward_data(of_weights, weights, -2, weights.dtype)
        return (of_logits @ selectors.mT).sum_to_size(keys.shape), keys.mT @ of_logits


def softmax_of_product(
    keys: Float[Tensor, "heads slices channels"],
    selectors: Float[Tensor, "batch heads channels points"],
) -> Float[Tensor, "batch heads slices points"]:
    """Over the slices."""
    plain = selectors.device.type != "cpu" or torch.is_autocast_enabled("cpu")
    if plain or torch.compiler.is_compiling() or not selectors.numel():
        return (keys @ selectors).softmax(dim=-2)
    return _InPlace.apply(keys, selectors)  # type: ignore[no-untyped-call]
