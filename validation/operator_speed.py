"""The operators' cost on one thread, as ratios within one run. Run it while nothing else does.

python -m validation.operator_speed [peers] [scaling] [million]

`peers` and `scaling` need PhysicsNeMo, which `make operator-speed` installs apart.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import permutations
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn

from eddyscope.jobs._isolation import call_isolated
from eddyscope.operators import HGSolver, TransolverXP
from eddyscope.operators.layers import _attention, _rotary
from eddyscope.operators.models import _transolver

_ROUNDS = 9, 5  # of inference and of training, whose medians are given
_PICTURE = Path("out/operator_speed.png")
_OURS, _THEIRS, _PRODUCTS = "TransolverXP", "PhysicsNeMo Transolver", "Matrix products alone"


class Size(NamedTuple):
    points: int
    width: int = 128
    slices: int = 64
    mlp_ratio: int = 1


def _ours(size: Size, **changes: Any) -> nn.Module:
    sizes: dict[str, Any] = {
        "width": size.width,
        "slices": size.slices,
        "mlp_ratio": size.mlp_ratio,
    }
    return TransolverXP(dimension=2, in_channels=2, out_channels=1, **sizes | changes)


def _theirs(size: Size, *, flare: bool = False) -> nn.Module:
    from physicsnemo.models.flare import FLARE
    from physicsnemo.models.transolver import Transolver

    return (FLARE if flare else partial(Transolver, use_te=False))(
        functional_dim=2,
        embedding_dim=2,
        out_dim=1,
        n_layers=8,
        n_head=8,
        n_hidden=size.width,
        slice_num=size.slices,
        mlp_ratio=size.mlp_ratio,
    )


_MODELS: dict[str, Callable[[Size], nn.Module]] = {
    _THEIRS: _theirs,
    "PhysicsNeMo FLARE": partial(_theirs, flare=True),
    _OURS: _ours,
    "TransolverXP, gram_points=0": partial(_ours, gram_points=0),
    "Transolver, ours": partial(_ours, coordinates="none"),
}


def _seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def _peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


@torch.no_grad()
def _infer(model: nn.Module, inputs: Tensor) -> None:
    model.eval()(*inputs)


def _step(model: nn.Module, optimiser: torch.optim.Optimizer, inputs: Tensor) -> None:
    optimiser.zero_grad()
    model.train()(*inputs).square().mean().backward()
    optimiser.step()


def _tasks(name: str, size: Size) -> list[Callable[[], None]]:
    """Inference, and a step of training."""
    torch.manual_seed(0)
    model, inputs = _MODELS[name](size), torch.rand(2, 1, size.points, 2)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    return [partial(_infer, model, inputs), partial(_step, model, optimiser, inputs)]


@contextmanager
def _timing_coordinates() -> Iterator[list[float]]:
    """The seconds of each call that only the coordinates cause, from the comb to the rotation."""
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start, result = time.process_time(), function(*arguments)
            spent.append(time.process_time() - start)
            return result

        return call

    with ExitStack() as stack:
        for owner, name in [
            (_transolver, "combed"),
            (_rotary.Rotary, "moments"),
            (_rotary.Rotary, "forward"),
            (_attention, "rotate"),
        ]:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        yield spent


def _products_alone(size: Size) -> Callable[[], None]:
    """Plain Transolver's matrix products, on a tile that stays in the cache. Training has three."""
    count, channels, hidden = 1024, size.width // 8, size.mlp_ratio * size.width
    shapes = [(count, size.width, size.width)] * 3 + [(count, size.width, hidden)] * 2
    pairs = [(torch.rand(n, k), torch.rand(k, m)) for n, k, m in shapes]
    thin = list(permutations((size.slices, channels, count)))[:3]
    pairs += [(torch.rand(8, n, k), torch.rand(8, k, m)) for n, k, m in thin]
    work = [(a, b, a @ b) for a, b in pairs] * round(8 * size.points / count)

    def multiply() -> None:
        for a, b, out in work:
            torch.matmul(a, b, out=out)

    return multiply


_own_tasks = cache(_tasks)


def _turn(name: str, size: Size, task: int) -> float:
    torch.set_num_threads(1)
    if name == _PRODUCTS:
        return _seconds(_products_alone(size)) * (3 if task else 1)
    return _seconds(_own_tasks(name, size)[task])


def _coordinates_share(name: str, size: Size) -> float:
    with _timing_coordinates() as spent:
        total = sum(_turn(name, size, 0) for _ in range(3))
    return sum(spent) / total


def peers() -> None:
    """Whole models of 8 layers and 8 heads take turns, each in a process of its own.

    In a shared one, a model would find the memory that another had just freed.
    """
    for size in (Size(11_271), Size(8_000, width=256, slices=32, mlp_ratio=2)):
        with ExitStack() as stack:
            processes = {
                name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
                for name in (*_MODELS, _PRODUCTS)
            }
            rows = {name: f"{name:30}" for name in processes}
            for task, count in enumerate(_ROUNDS):
                _, *rounds = (
                    {n: own.submit(_turn, n, size, task).result() for n, own in processes.items()}
                    for _ in range(count + 1)
                )
                for name in rows:
                    ratio = median(times[_THEIRS] / times[name] for times in rounds)
                    rows[name] += f"{1e3 * median(t[name] for t in rounds):9.0f} ms {ratio:5.2f}x"
            for name in (name for name in rows if _OURS in name):
                rows[name] += (
                    f"{processes[name].submit(_coordinates_share, name, size).result():14.1%}"
                )
        print(f"{size}\n{'':30}{'inference':>19}{'training step':>19}{'coordinates':>14}")
        print(*rows.values(), sep="\n", flush=True)


def inference_cost(name: str, points: int, slices: int) -> tuple[float, float, float]:
    """Seconds, those of the coordinates, and the memory added. For a process of its own."""
    _tasks(name, Size(100))[0]()
    infer, before = _tasks(name, Size(points, slices=slices))[0], _peak_gb()
    infer()
    with _timing_coordinates() as spent:
        seconds = _seconds(infer)
    return seconds, sum(spent), _peak_gb() - before


def scaling() -> None:
    """Inference against points and slices, as in the paper's appendix A.4."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6.5), layout="constrained")
    sweeps = {
        "points, with 64 slices": {n: Size(n) for n in (2_000, 6_000, 20_000, 60_000)},
        "slices, with 11,271 points": {m: Size(11_271, slices=m) for m in (16, 32, 64, 128, 256)},
    }
    for (times, memory), (label, sizes) in zip(
        figure.subplots(2, 2).T, sweeps.items(), strict=True
    ):
        for name in (_THEIRS, "PhysicsNeMo FLARE", _OURS):
            measure = partial(
                call_isolated, "validation.operator_speed:inference_cost", timeout=600
            )
            costs = [measure(name, size.points, size.slices) for size in sizes.values()]
            seconds, coordinates, gigabytes = zip(*costs, strict=True)
            times.loglog(list(sizes), seconds, "o-", label=name)
            memory.loglog(list(sizes), [1e3 * size for size in gigabytes], "o-")
        times.loglog(list(sizes), coordinates, "o:", color="C2", label="its coordinates")
        for axes, unit in [(times, "inference (s)"), (memory, "memory added (MB)")]:
            axes.set_xticks(list(sizes), [f"{size:,}" for size in sizes])
            axes.set_xticks([], minor=True)
            axes.set(xlabel=label, ylabel=unit)
    figure.legend(*times.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    _PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(_PICTURE, dpi=90)
    print(f"Wrote {_PICTURE}")


@torch.no_grad()
def hgsolver_cost(count: int) -> tuple[float, float]:
    """Seconds, and the whole process's peak memory."""
    torch.manual_seed(0)
    model = HGSolver(dimension=3, in_channels=13, out_channels=1, width=128).eval()
    inputs = [torch.rand(1, count, channels) for channels in (3, 13, 3)]
    model(*(tensor[:, :1000] for tensor in inputs))
    return _seconds(partial(model, *inputs)), _peak_gb()


def million() -> None:
    """HGSolver as it comes, with as many queries as observations."""
    times = []
    for count in (100_000, 1_000_000):
        seconds, peak = call_isolated(
            "validation.operator_speed:hgsolver_cost", count, timeout=3600
        )
        print(f"{count:,} points: {seconds:.1f} s, peak {peak:.2f} GB", flush=True)
        times.append(seconds)
    print(f"Ten times the points cost {times[1] / times[0]:.1f} times the time")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for benchmark in (peers, scaling, million):
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            benchmark()
