"""What stays out of mixed precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor


def mixed_type(tensor: Tensor) -> torch.dtype | None:
    """That of autocast's products on its device, if it is on."""
    kind = tensor.device.type
    on = not tensor.is_meta and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if on else None


def full_precision(tensor: Tensor) -> AbstractContextManager[Any]:
    """For positions, Gram matrices and outputs, to which bfloat16's three digits do real harm."""
    return (
        torch.autocast(tensor.device.type, enabled=False) if mixed_type(tensor) else nullcontext()
    )
