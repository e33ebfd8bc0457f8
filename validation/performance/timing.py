"""One model at one task, in the process that serves it."""

import gc
import re
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch
from torch import nn

from eddyscope.training import Batch, Schedule
from eddyscope.training.loop._checkpoint import History, TrainingState
from eddyscope.training.loop._losses import mean_squared
from eddyscope.training.loop._step import Stepper
from validation.performance.contestants import MODELS, PARTS, PARTS_ON_A_GPU, PRODUCTS, Size
from validation.performance.products import matrix_products

_WARM_UPS = {"cpu": 1, "cuda": 5}  # a graph is recorded at the third step and proven at the fourth
_SECONDS_ON_A_GPU = 0.15


class TimedCase(NamedTuple):
    model: str
    size: Size
    compiled: bool
    precision: str
    task: str
    device: str


class StepCost(NamedTuple):
    seconds: float
    gigabytes: float  # beyond the weights and the libraries


class _NotRunError(Exception):
    pass


_only_compiling = ContextVar("only_compiling", default=False)


def _inductor(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
    """PyTorch's own compiler. Many may compile at once for a size that only one has room to run."""
    with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
        compiled = torch._dynamo.lookup_backend("inductor")(graph, inputs)

    def run(*tensors: Any) -> Any:
        if _only_compiling.get():
            raise _NotRunError
        return compiled(*tensors)

    return run


@cache
def _model(entry: TimedCase) -> nn.Module:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = (MODELS | PARTS | PARTS_ON_A_GPU)[entry.model](entry.size).to(entry.device)
    if entry.compiled:
        model.compile(fullgraph=True, backend=_inductor)
    return model.train(entry.task == "training")


def _batch(count: int, device: str) -> Batch:
    points, values, targets = (
        torch.rand(1, count, channels, device=device) for channels in (2, 2, 1)
    )
    return Batch(points, values, points.clone(), targets, None, None, None, None)


def _task(entry: TimedCase, batch: Batch, graphs: bool) -> Callable[[], object]:
    """A step is the trainer's own for every model: the loss, its gradient, a clip and AdamW."""
    mixed, device = entry.precision == "bfloat16", batch.points.device
    if entry.model == PRODUCTS:
        count, dtype = batch.points.shape[1], getattr(torch, entry.precision)
        return matrix_products(entry.size, count, entry.task == "training", dtype, device)
    model = _model(entry)
    if entry.task == "inference":
        precision = torch.autocast(device.type, torch.bfloat16, enabled=mixed)
        return torch.no_grad()(precision(partial(model, batch.points, batch.values)))
    run = TrainingState(model, torch.optim.AdamW(model.parameters(), fused=True), History(step=100))
    schedule = Schedule(learning_rate=1e-5, mixed_precision=mixed, graphs=graphs)
    return partial(Stepper(run, mean_squared, schedule).descend, batch, 0.5)


def precompile(entry: TimedCase, counts: list[int]) -> None:
    """Compiles for a free count of points, with the choices that suit the largest."""
    _only_compiling.set(True)
    for count in sorted(counts, reverse=True) if entry.compiled else [100]:
        batch = _batch(count, entry.device)
        for tensor in batch.tensors.values():
            torch._dynamo.mark_dynamic(tensor, 1)
        with suppress(_NotRunError):
            _task(entry, batch, graphs=False)()
    _only_compiling.set(False)
    _idle[entry] = _memory("VmRSS")


_idle: dict[TimedCase, int] = {}


def _memory(name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))
    assert found is not None
    return 1024 * int(found[1])


def measure_cost(entry: TimedCase, points: int, graphs: bool, warm: bool) -> StepCost | None:
    """None if the device's memory is too small."""
    try:
        if entry.device != "cpu":
            return _on_a_gpu(_task(entry, _batch(points, entry.device), graphs), graphs)
    except torch.OutOfMemoryError:
        return None
    finally:
        gc.collect()
        torch.cuda.empty_cache()
    task = _task(entry, _batch(points, "cpu"), graphs)
    for _ in range(0 if warm else _WARM_UPS["cpu"]):
        task()
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak
    start = time.process_time()
    task()
    return StepCost(time.process_time() - start, (_memory("VmHWM") - _idle[entry]) / 1e9)


def _on_a_gpu(task: Callable[[], object], graphs: bool) -> StepCost:
    """The host runs ahead, as it does in training, so a step lasts from one event to the next."""

    def seconds(count: int) -> float:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
        events[0].record()
        for event in events[1:]:
            task()
            event.record()
        torch.cuda.synchronize()
        return median(map(torch.cuda.Event.elapsed_time, events, events[1:])) / 1e3

    # A graph's memory is reserved for it, and does not count as allocated.
    kind = "reserved_bytes" if graphs else "allocated_bytes"
    torch.cuda.reset_peak_memory_stats()
    idle, first = torch.cuda.memory_stats()[f"{kind}.all.current"], seconds(1)
    if graphs or first < _SECONDS_ON_A_GPU or torch.cuda.max_memory_allocated() < 2**33:
        first = seconds(_WARM_UPS["cuda"])
    if graphs:
        torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    typical = seconds(max(3, min(round(_SECONDS_ON_A_GPU / first), 30)))
    return StepCost(typical, (torch.cuda.memory_stats()[f"{kind}.all.peak"] - idle) / 1e9)
