"""Which of the three ways through a layer a call takes, and what all three must agree on.

A processor has tuned routines, and may look at any value. An accelerator must not make the host
wait for one. A trace, for the compiler or for export, must not depend on the count of points.
"""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from subprocess import CalledProcessError
from typing import Any

import torch
from torch import Tensor, nn

_log = logging.getLogger(__name__)


def traced() -> bool:
    return torch.compiler.is_compiling()


def on_host(tensor: Tensor) -> bool:
    """Whether its values are at hand, at no cost."""
    return (
        not traced()
        and tensor.device.type == "cpu"
        and not torch._C._are_functorch_transforms_active()
    )


def has_triton(tensor: Tensor) -> bool:
    """Whether our kernels may take it. They were proven on NVIDIA's cards with bfloat16."""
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
        _log.info("Going on without the fused kernels, since Triton does not run: %s", error)
        return False
    return True


def stock(*layers: nn.Module | None) -> bool:
    """Whether their weights say all, which they do not once an adapter has taken one's place."""
    return all(type(layer) is nn.Linear for layer in layers)


def surely(condition: Any) -> bool:
    """Of sizes. In a trace, whether it holds at every count of points."""
    if not traced():
        return bool(condition)
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(condition)


def leading(tensor: Tensor, count: int, dim: int) -> Tensor:
    """The first `count` entries. In a trace that has too few, the last one repeats."""
    size = tensor.shape[dim]
    if surely(count == size):
        return tensor
    if surely(count <= size):
        return tensor.narrow(dim, 0, count)
    return tensor.index_select(dim, torch.arange(count, device=tensor.device).clamp_max(size - 1))


def constant(values: tuple[Any, ...], like: Tensor) -> Tensor:
    """As `like.new_tensor`, but sent to an accelerator only once."""
    if traced() or like.device.type == "cpu":
        return torch.tensor(values, dtype=like.dtype, device=like.device)
    return _sent(values, like.dtype, like.device)


@cache  # for good, since a CUDA graph may read it
def _sent(values: tuple[Any, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)


def differentiable_gradients(
    plain: Callable[..., Tensor], inputs: Sequence[Tensor], gradient: Tensor
) -> tuple[Tensor, ...]:
    """For a second derivative, a tuned routine's backward pass gives way to its plain twin's."""
    return tuple(torch.func.vjp(plain, *inputs)[1](gradient))
