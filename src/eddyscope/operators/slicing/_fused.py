"""Slicing a tile on a processor, in as few passes over its slice weights as can be.

The weights are made in one buffer. Their gradient is made once, too, where pooling and spreading
would each store one: that from spreading is a product of two thin factors, and `spread` sends
back those factors, as the gradients of two placeholders that `assign` gave it.
"""

import math
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from eddyscope.operators.points._precision import small_product

_LARGEST_TOTAL = 1e25


class Assigned(NamedTuple):
    """One tile of points."""

    weights: Float[Tensor, "batch heads slices points"]
    # Under each basis, the integral of each channel, and in a last column that of one.
    sums: Float[Tensor, "batch heads slices _"]
    placeholders: tuple[Tensor, ...] = ()

    def spread(self, states: Tensor, out: nn.Module) -> Tensor:
        """Each point's mixture of the states (eq. 5), through `out`. Call it only once."""
        mixed = (
            _Spread.apply(states, self.weights, *self.placeholders)  # type: ignore[no-untyped-call]
            if self.placeholders
            else states.mT @ self.weights
        )
        return out(mixed.flatten(1, 2).mT)


def pooled(weights: Tensor, values: Tensor, measure: Tensor) -> Assigned:
    measure = measure[:, None, None]
    sums = torch.cat([small_product(weights, rows.mT) for rows in (values * measure, measure)], -1)
    return Assigned(weights, sums.to(measure.dtype))


def assign(
    keys: Float[Tensor, "heads slices channels"],
    bias: Float[Tensor, "heads slices 1"] | None,
    selectors: Float[Tensor, "batch heads channels points"],
    values: Float[Tensor, "batch heads channels points"],
    measure: Float[Tensor, "batch points"],
) -> Assigned:
    """The weights are the softmax over the slices of `keys @ selectors + bias`."""
    on_processor = selectors.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
    traced = torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()
    if traced or not on_processor:
        return pooled(logits(keys, bias, selectors).softmax(dim=-2), values, measure)
    weights, sums, *placeholders = _Assign.apply(  # type: ignore[no-untyped-call]
        keys, bias, selectors, values, measure
    )
    return Assigned(weights, sums, tuple(placeholders))


def logits(keys: Tensor, bias: Tensor | None, selectors: Tensor) -> Tensor:
    product = keys @ selectors
    return product if bias is None else product.add_(bias)


class _Assign(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        keys: Tensor,
        bias: Tensor | None,
        selectors: Tensor,
        values: Tensor,
        measure: Tensor,
    ) -> tuple[Tensor, ...]:
        # Powers of two take half the time of `exp`.
        bits = None if bias is None else bias / math.log(2)
        weights = logits(keys / math.log(2), bits, selectors).exp2_()
        totals = weights.sum(dim=-2, keepdim=True)
        least, most = totals.aminmax()
        if least > 1 / _LARGEST_TOTAL and most < _LARGEST_TOTAL:
            weights *= totals.reciprocal_()
        else:  # only then is the largest logit worth finding and subtracting
            weights = logits(keys, bias, selectors).softmax(dim=-2)
        context.save_for_backward(keys, selectors, values, measure, weights)
        context.set_materialize_grads(False)
        shapes = (*weights.shape[:3], values.shape[2]), values.shape
        placeholders = [values.new_zeros(()).expand(shape) for shape in shapes]
        return weights, pooled(weights, values, measure).sums, *placeholders

    @staticmethod
    def backward(context: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        keys, selectors, values, measure, weights = context.saved_tensors
        direct, of_sums, states, of_mixed = gradients
        if of_sums is None:
            of_sums = weights.new_zeros((*weights.shape[:3], values.shape[2] + 1))
        measure = measure[:, None, None].expand_as(values[:, :, :1])
        left, right = [of_sums], [values * measure, measure]
        if states is not None and of_mixed is not None:
            left, right = [*left, states], [*right, of_mixed]
        of_weights = torch.cat(left, dim=-1) @ torch.cat(right, dim=-2)
        if direct is not None:
            of_weights += direct
        place = {} if torch.is_grad_enabled() else {"grad_input": of_weights}
        through_softmax = torch.ops.aten._softmax_backward_data
        of_logits = through_softmax(of_weights, weights, -2, weights.dtype, **place)
        of_weighted = of_sums[..., :-1].mT @ weights
        _, wants_bias, _, _, wants_measure = context.needs_input_grad
        return (
            (of_logits @ selectors.mT).sum(dim=0),
            of_logits.sum(dim=-1, keepdim=True).sum(dim=0) if wants_bias else None,
            keys.mT @ of_logits,
            of_weighted * measure,
            (of_weighted * values).sum(dim=(1, 2)) + (of_sums[..., -1:] * weights).sum(dim=(1, 2))
            if wants_measure
            else None,
        )


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weights: Tensor, *placeholders: Tensor) -> Tensor:
        context.save_for_backward(states, weights)
        return states.mT @ weights

    @staticmethod
    def backward(context: Any, of_mixed: Tensor) -> tuple[Tensor | None, ...]:
        states, weights = context.saved_tensors
        return weights @ of_mixed.mT, None, states, of_mixed
