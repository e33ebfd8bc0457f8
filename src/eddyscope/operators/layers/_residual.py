"""A layer's result, added to the features that it changes."""

import torch
from torch import Tensor, nn

from eddyscope.operators.points._paths import on_host, stock


def added(onto: Tensor | None, layer: nn.Module, inputs: Tensor) -> Tensor:
    """`onto + layer(inputs)`. On a processor the product accumulates, which saves a pass."""
    if onto is None:
        return layer(inputs)
    if not (on_host(onto) and stock(layer)) or torch.is_autocast_enabled("cpu"):
        return onto + layer(inputs)
    assert isinstance(layer, nn.Linear)
    total = onto.flatten(0, 1) + layer.bias
    return total.addmm_(inputs.flatten(0, 1), layer.weight.T).view_as(onto)
