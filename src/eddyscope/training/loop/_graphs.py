"""A step's gradients as a CUDA graph, which replays thousands of small kernels with one launch.

A graph repeats what it recorded, whatever Python would now do. So it is trusted only once it has
given, on another batch, what the plain step gives.
"""

import logging
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from eddyscope.training.data._batch import Batch
from eddyscope.training.loop._trials import agree, on_trial

_log = logging.getLogger(__name__)

_SIGHTINGS = 3  # of a shape, before it is taken to recur
_MOST_GRAPHS = 8
MOST_POINTS = 2**18  # in a batch. Past that, launches cost little, and a graph holds much memory.
_TOLERANCE = 0.02  # sums in bfloat16 differ by their order

# Leaves the gradients on the parameters, and returns the loss.
Step = Callable[[Batch], Tensor]


@dataclass
class _Graph:
    replay: Callable[[], Any]
    batch: Batch
    loss: Tensor
    gradients: list[Tensor | None]
    proven: bool = False


class Graphs:
    """A `Step` that replays `step` for each shape of batch that recurs."""

    def __init__(self, model: nn.Module, step: Step):
        self._model, self._step, self._parameters = model, step, list(model.parameters())
        self._graphs, self._seen = dict[Hashable, _Graph](), Counter[Hashable]()
        self._usable, self._pool = True, None

    def __call__(self, batch: Batch) -> Tensor:
        shape = tuple(
            (value.shape, value.dtype) if torch.is_tensor(value) else value
            for value in vars(batch).values()
        )
        if (graph := self._graphs.get(shape)) is None:
            self._seen[shape] += 1
            if self._seen[shape] == _SIGHTINGS and self._has_room(batch):
                self._record(shape, batch)
        elif graph.proven or self._proves(graph, batch):
            return self._replayed(graph, batch)
        return self._step(batch)

    def _has_room(self, batch: Batch) -> bool:
        points = max(each.shape[:2].numel() for each in (batch.points, batch.queries))
        return self._usable and len(self._graphs) < _MOST_GRAPHS and points <= MOST_POINTS

    def _record(self, shape: Hashable, batch: Batch) -> None:
        copies: dict[str, Any] = {name: each.clone() for name, each in batch.tensors.items()}
        inputs = replace(batch, **copies)

        def step() -> tuple[Tensor, list[Tensor | None]]:
            return self._step(inputs), [parameter.grad for parameter in self._parameters]

        try:
            with on_trial(self._model):
                replay, (loss, gradients), self._pool = _captured(step, self._pool)
        except RuntimeError as error:
            self._give_up(str(error).partition("\n")[0])
        else:
            self._graphs[shape] = _Graph(replay, inputs, loss, gradients)

    def _proves(self, graph: _Graph, batch: Batch) -> bool:
        results = []
        for step in (self._step, lambda batch: self._replayed(graph, batch)):
            with on_trial(self._model):
                results.append([step(batch), *(each.grad for each in self._parameters)])
        graph.proven = agree(results[0], results[1], _TOLERANCE)
        if not graph.proven:
            self._give_up("a replay gave another result")
        return graph.proven

    def _replayed(self, graph: _Graph, batch: Batch) -> Tensor:
        for name, tensor in batch.tensors.items():
            getattr(graph.batch, name).copy_(tensor)
        graph.replay()
        for parameter, gradient in zip(self._parameters, graph.gradients, strict=True):
            parameter.grad = gradient
        return graph.loss.clone()

    def _give_up(self, why: str) -> None:
        _log.info("Training goes on without CUDA graphs: %s.", why.rstrip("."))
        self._usable, self._graphs = False, {}


def _captured(step: Callable[[], Any], pool: Any) -> tuple[Callable[[], Any], Any, Any]:
    """Its replay, the tensors that this fills, and the memory that all graphs may share."""
    side, graph, mode = (
        torch.cuda.Stream(),
        torch.cuda.CUDAGraph(),
        torch.cuda.get_sync_debug_mode(),
    )
    side.wait_stream(torch.cuda.current_stream())
    try:  # a step that waits for the host fails here, and not halfway through a capture
        torch.cuda.set_sync_debug_mode("error")
        with torch.cuda.stream(side):
            step()
    finally:
        torch.cuda.set_sync_debug_mode(mode)
        torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, pool=pool, stream=side, capture_error_mode="thread_local"):
        outputs = step()
    return graph.replay, outputs, graph.pool()
