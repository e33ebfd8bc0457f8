"""Neural operators, as ordinary `torch.nn.Module`s."""

from eddyscope.operators._hgsolver import HGSolver

__all__ = ["HGSolver"]
