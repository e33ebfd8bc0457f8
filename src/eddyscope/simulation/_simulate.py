"""One specimen, solved where a crash of the mesher cannot take the caller with it."""

from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._scene import Scene
from eddyscope.core._simulation import Simulation, Voxels
from eddyscope.jobs._isolation import JobError, call_isolated

SOLVERS = {"surface": "eddyscope.simulation._surface:solve_surface"}

# Netgen's failures depend on the element size, so a slightly different one usually passes.
_RETRY_FACTORS = (1.0, 0.93, 1.07)
_SECONDS_PER_CRACK_AND_FREQUENCY = 180


def simulate(scene: Scene, *, solver: str = "surface") -> Simulation:
    """Heat and cool the scene's specimen at each of its frequencies."""
    deepest = max((crack.depth for crack in scene.cracks), default=0.0)
    return simulate_on(scene, Voxels.down_to(scene.camera, deepest), solver=solver)


def simulate_on(
    scene: Scene, voxels: Voxels, *, solver: str = "surface", size_factor: float = 1.0
) -> Simulation:
    if solver not in SOLVERS:
        raise InputError(f"There is no solver '{solver}'. {suggestion(solver, SOLVERS)}")
    work = len(scene.cracks) + len(scene.excitation.frequencies)
    causes = []
    for factor in _RETRY_FACTORS:
        try:
            result: Simulation = call_isolated(
                SOLVERS[solver],
                scene,
                voxels,
                size_factor * factor,
                timeout=_SECONDS_PER_CRACK_AND_FREQUENCY * work,
            )
        except JobError as error:
            causes.append(str(error))
        else:
            return result
    raise JobError(f"The solver failed on {len(causes)} meshes: {'; '.join(dict.fromkeys(causes))}")
