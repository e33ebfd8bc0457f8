"""What stays out of mixed precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor


def full_precision(tensor: Tensor) -> AbstractContextManager[Any]:
    """For positions, Gram matrices and outputs, to which bfloat16's three digits do real harm."""
    kind = tensor.device.type
    return torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext()


def small_product(left: Tensor, right: Tensor) -> Tensor:
    """For sums under weights of one over the number of points, which float16 would flush."""
    kind = left.device.type
    if not (torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind) == torch.float16):
        return left @ right
    with full_precision(left):
        return left.float() @ right.float()
