"""The operators by name."""

from functools import partial
from typing import Any

from torch import nn

from eddyscope.operators._checks import check_choice
from eddyscope.operators._hgsolver import HGSolver
from eddyscope.operators._transolver import TransolverXP

OPERATORS: dict[str, partial[Any]] = {
    "hgsolver": partial(HGSolver),
    "hgsolver-paper": partial(
        HGSolver,
        encoder_layers=4,
        decoder_layers=4,
        coordinates="fpca",
        slicing="gumbel",
        unit_bases=False,
        one_gram=False,
        slice_queries=True,
        local_layers=0,
        neighbours=0,
    ),
    "transolver-xp": partial(TransolverXP),
    "transolver": partial(TransolverXP, coordinates="none"),
    "transolver++": partial(
        TransolverXP, coordinates="none", slicing="gumbel", one_projection=True
    ),
}


def build_operator(name: str, **arguments: Any) -> nn.Module:
    """`hgsolver`, `hgsolver-paper`, `transolver-xp`, `transolver` or `transolver++`.

    Each is `HGSolver` or `TransolverXP` with some settings, which `arguments` add to or override.
    """
    check_choice("operator", name, OPERATORS)
    return OPERATORS[name](**arguments)
