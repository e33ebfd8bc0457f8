"""Whether a layer runs on the Triton kernels."""

import logging
from functools import cache
from subprocess import CalledProcessError

import torch
from torch import Tensor, nn

from eddyscope.operators.points._paths import traced

_log = logging.getLogger(__name__)


class WithKernels(nn.Module):
    kernels = False

    def on_kernels(self, tensor: Tensor) -> bool:
        return self.kernels and _suits(tensor)


def use_kernels(model: nn.Module, enabled: bool = True) -> None:
    """Have `model` slice and find neighbours by fused Triton kernels, which need far less memory.

    They take float32 and half precision on NVIDIA's cards from Ampere on. Elsewhere, and in
    Gumbel slicing, nothing changes.
    """
    for module in model.modules():
        if isinstance(module, WithKernels):
            module.kernels = enabled


def _suits(tensor: Tensor) -> bool:
    return (
        tensor.is_cuda
        and tensor.dtype != torch.float64
        and torch.version.hip is None
        and torch.cuda.get_device_capability(tensor.device)[0] >= 8
        and not (torch.compiler.is_exporting() or torch._C._are_functorch_transforms_active())
        and (traced() or _triton_runs(tensor.device))
    )


@cache
def _triton_runs(device: torch.device) -> bool:
    """It may be absent, or lack the C compiler with which it builds its launchers."""
    try:
        from eddyscope.operators.kernels._nearest import greet

        with torch.cuda.device(device):
            greet[(1,)](torch.empty(1, dtype=torch.int32, device=device))
    except (ImportError, RuntimeError, OSError, CalledProcessError) as error:
        _log.warning("Going on without the fused kernels, since Triton does not run: %s", error)
        return False
    return True
