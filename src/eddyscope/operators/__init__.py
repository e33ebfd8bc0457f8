"""Neural operators, as ordinary `torch.nn.Module`s."""

from eddyscope.operators._catalogue import build_operator
from eddyscope.operators._rollout import rollout
from eddyscope.operators.models._hgsolver import HGSolver
from eddyscope.operators.models._transolver import TransolverXP
from eddyscope.operators.points._kernels import use_kernels

__all__ = ["HGSolver", "TransolverXP", "build_operator", "rollout", "use_kernels"]
