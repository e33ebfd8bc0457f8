"""The surface's response to a coil that is switched on and stays on.

Any pulse is that step less a delayed copy, and by similarity a longer pulse is a smaller crack. So
one solve serves many pulses, cameras and sizes.
"""

import pkgutil
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._settings import MM
from eddyscope.core.bench._coil import Coil
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation._simulate import SOLVERS
from eddyscope.simulation.imaging._solution import Solution
from eddyscope.simulation.imaging._view import View

_AROUND = 4 * MM
_MANY = 4  # cracks, whose ends would take most of the elements


@dataclass(frozen=True)
class StepRequest:
    """The response is wanted at the centres of the camera's pixels, and at the sampling's times.

    With `coils`, each frequency has its own, in place of the scene's.
    """

    scene: Scene
    voxels: Voxels
    coils: tuple[Coil, ...] = ()
    solver: str = "surface"
    quality: str = "standard"

    @property
    def times(self) -> Array:
        return self.scene.sampling.times(self.scene.excitation.pulse_s)


@dataclass(frozen=True)
class StepResponses:
    """The first axis of each array is the frequencies."""

    rise: NDArray[np.float32]  # (F, times, rows, columns), in K
    source: NDArray[np.float32]  # (F, layers, rows, columns) of the voxels, in W/m³
    field: Array  # (F,): the peak H along the top face, median around the middle, in A/m


def solve_steps(request: StepRequest, size_factor: float = 1.0) -> StepResponses:
    scene, voxels = request.scene, request.voxels
    solution = _solution(request, Discretisation(request.quality, size_factor))
    view = View(scene, divisions=1)
    under = View(scene.model_copy(update={"camera": voxels.camera}), divisions=2)
    middle = scene.camera.overhead.centre_mm
    probes = np.array(middle) * MM + np.mgrid[-1:1:10j, -1:1:10j].reshape(2, -1).T * _AROUND
    return StepResponses(
        rise=view.rise(solution.top(view.xy, request.times)),
        source=(np.array(list(solution.voxel_power(voxels, under))) / voxels.volumes).astype("f4"),
        field=np.median(solution.surface_field(probes), axis=1),
    )


def _solution(request: StepRequest, discretisation: Discretisation) -> Solution:
    scene = request.scene
    if not request.coils:
        return pkgutil.resolve_name(SOLVERS[request.solver].function)(scene, discretisation)
    from eddyscope.simulation.geometry._mesh import ElementSizes, mesh_scene
    from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
    from eddyscope.simulation.solvers._surface import SurfaceSolution

    sizes = ElementSizes(top=8, side=25)
    if request.quality == "draft":
        least = 0.1 if len(scene.cracks) < _MANY else 0.3
        sizes = ElementSizes(
            crack=1, near=1.7, view=2.8, top=14, side=40, grading=0.85, least=least
        )
    sizes = sizes.scaled(discretisation.size_factor)
    scene = with_cuttable_cracks(scene)
    drives = [Filaments(coil.paths) for coil in request.coils]
    return SurfaceSolution(mesh_scene(scene, sizes), scene, *drives, order=discretisation.order(2))
