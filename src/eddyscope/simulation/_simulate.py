"""One specimen, solved where a crash of the mesher cannot take the caller with it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from eddyscope.core._errors import InputError, check_choice
from eddyscope.core._field import Field
from eddyscope.core._settings import MM
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Quality, Simulation, Voxels
from eddyscope.jobs._isolation import JobError, call_isolated, call_pooled
from eddyscope.simulation._limits import check_solvable
from eddyscope.simulation.imaging._noise import noise_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Solver:
    function: str
    seconds: tuple[float, float]  # roughly, on one core: for a specimen, and for each frequency


SOLVERS = {
    "surface": Solver("eddyscope.simulation.solvers._surface:solve_surface", (10, 0.5)),
    "section": Solver("eddyscope.simulation.solvers._section:solve_section", (8, 3)),
    "volume": Solver("eddyscope.simulation.solvers._volume:solve_volume", (30, 200)),
}
_QUALITY_COST = {"draft": 0.6, "standard": 1, "fine": 6}

# Netgen's failures depend on the element size, so a slightly different one usually passes.
RETRY_FACTORS = (1.0, 0.93, 1.07, 0.85)
_PATIENCE = 30  # times the expected seconds, after which a solve counts as hung
_MOST_POINT_VALUES = 500_000_000


@dataclass(frozen=True)
class Request:
    """Everything that the process of a solve is told."""

    scene: Scene
    voxels: Voxels
    solver: str = "surface"
    quality: str = "standard"
    size_factor: float = 1.0
    points: Field | None = None
    on_mesh: bool = False
    family: str | None = None

    def __post_init__(self) -> None:
        check_choice("The solver", self.solver, SOLVERS)
        check_choice("The quality", self.quality, get_args(Quality))
        check_solvable(self.scene, self.solver, self.quality)

    @property
    def seconds(self) -> float:
        """A rough guess at its cost."""
        per_specimen, per_frequency = SOLVERS[self.solver].seconds
        seconds = per_specimen * max(len(self.scene.cracks), 1) + per_frequency * len(
            self.scene.excitation.frequencies
        )
        return seconds * _QUALITY_COST[self.quality] * (1.4 if self.scene.sampling.points else 1)


def simulate(
    scene: Scene,
    *,
    solver: str = "surface",
    quality: str = "standard",
    points: Field | ArrayLike | None = None,
) -> Simulation:
    """Heat and cool the scene's specimen at each of its frequencies.

    The `solver` is "surface", "section" or "volume", and the `quality` "draft", "standard" or
    "fine". `points`, in metres, adds the field "points" to each response.
    """
    deepest = max((crack.depth for crack in scene.cracks), default=0.0)
    noise_of(scene.camera)  # a recording that gives no noise is refused before the solve
    wanted = None if points is None else _checked(points, scene)
    voxels = Voxels.down_to(scene.camera, deepest)
    request = Request(scene, voxels, solver, quality, points=wanted, on_mesh=True)
    if request.seconds > 60:
        _log.info("Expect about %.0f min.", request.seconds / 60)
    return isolated(request)


def isolated(
    request: Request, function: str = "eddyscope.simulation._solve:solve", *, pooled: bool = False
) -> Any:
    """A `pooled` process stays for the next request, which saves a second of imports."""
    call = call_pooled if pooled else call_isolated
    return on_any_mesh(function, request, timeout=_PATIENCE * request.seconds, call=call)


def on_any_mesh(
    function: str, *arguments: Any, timeout: float, call: Callable[..., Any] | None = None
) -> Any:
    """Call `function` with the arguments and a factor on the element sizes, until a mesh works."""
    causes = []
    for factor in RETRY_FACTORS:
        try:
            return (call or call_isolated)(function, *arguments, factor, timeout=timeout)
        except JobError as error:
            causes.append(str(error))
    raise JobError(f"The solver failed on {len(causes)} meshes: {'; '.join(dict.fromkeys(causes))}")


def _checked(points: Field | ArrayLike, scene: Scene) -> Field:
    field = (
        points
        if isinstance(points, Field)
        else Field(points=np.atleast_2d(np.asarray(points, float)))
    )
    if field.points.ndim != 2 or field.dimension != 3 or not np.isfinite(field.points).all():
        raise InputError(
            "The points are not rows of three finite numbers.\nGive x, y and z for each."
        )
    excitation = scene.excitation
    inside, in_mm = (scene.specimen.holds(field.points * unit).mean() for unit in (1, MM))
    if inside == 0 or (inside < 0.5 < in_mm and np.abs(field.points).max() > 1):
        raise InputError(
            f"Only {inside:.0%} of the points lie in the specimen.\nGive them in metres from the "
            "middle of the top face, with z negative inside. For a file in other units, pass "
            "--length-unit."
        )
    count = len(field.points) * len(scene.sampling.times(excitation.pulse_s))
    if count * len(excitation.frequencies) > _MOST_POINT_VALUES:
        raise InputError(
            f"The points would take over {_MOST_POINT_VALUES:,} values.\n"
            "Ask for fewer points, times or frequencies at once."
        )
    return field
