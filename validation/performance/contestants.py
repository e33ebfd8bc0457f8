"""The models that are timed, all with 8 layers and 8 heads."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from eddyscope.operators import HGSolver, TransolverXP, use_kernels
from validation.performance.peers import peers

LAYERS = HEADS = 8
REFERENCE, PRODUCTS = "PhysicsNeMo Transolver", "Matrix products alone"


class Size(NamedTuple):
    width: int = 128
    slices: int = 64
    mlp_ratio: int = 1


class _Peer(nn.Module):
    def __init__(self, name: str, size: Size, **settings: Any):
        super().__init__()
        self.model = peers()[name](
            functional_dim=2,
            embedding_dim=2,
            out_dim=1,
            n_layers=LAYERS,
            n_head=HEADS,
            n_hidden=size.width,
            slice_num=size.slices,
            mlp_ratio=size.mlp_ratio,
            **settings,
        )

    def forward(self, points: Tensor, values: Tensor, queries: Tensor | None = None) -> Tensor:
        return self.model(values, points).float()


def _ours(kind: type[nn.Module], size: Size, **changes: Any) -> nn.Module:
    return kind(dimension=2, in_channels=2, out_channels=1, **size._asdict(), **changes)


def _on_kernels(kind: type[nn.Module], size: Size) -> nn.Module:
    use_kernels(model := _ours(kind, size))
    return model


MODELS: dict[str, Callable[[Size], nn.Module]] = {
    REFERENCE: partial(_Peer, "Transolver", use_te=False),
    "PhysicsNeMo FLARE": partial(_Peer, "FLARE"),
    "TransolverXP": partial(_ours, TransolverXP),
    "HGSolver": partial(_ours, HGSolver),
}
# These show what a part costs or saves, and are not compiled.
PARTS: dict[str, Callable[[Size], nn.Module]] = {
    "TransolverXP, no coordinates": partial(_ours, TransolverXP, coordinates="none"),
}
PARTS_ON_A_GPU = {
    f"{kind.__name__}, kernels": partial(_on_kernels, kind) for kind in (TransolverXP, HGSolver)
}
