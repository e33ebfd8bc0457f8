"""The `surface` solver: a scalar potential in the air, and a corrected impedance for the steel."""

from functools import partial

import ngsolve
import numpy as np

from eddyscope.core._scene import Scene
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Notice, Response, Simulation, Voxels
from eddyscope.simulation._coil import filament_field
from eddyscope.simulation._eddy_currents import solve_eddy_currents
from eddyscope.simulation._heat import Conduction
from eddyscope.simulation._mesh import ElementSizes, mesh_scene
from eddyscope.simulation._sampling import Sampler, temperature_field
from eddyscope.simulation._skin import Skin


def solve_surface(scene: Scene, voxels: Voxels, size_factor: float = 1.0) -> Simulation:
    """Solve in this process, with all element sizes multiplied by `size_factor`."""
    mesh = mesh_scene(scene, ElementSizes().scaled(size_factor))
    return solve_on(mesh, scene, voxels)


def solve_on(mesh: ngsolve.Mesh, scene: Scene, voxels: Voxels) -> Simulation:
    material, excitation = scene.specimen.material, scene.excitation
    skin = Skin(mesh, scene.cracks, partial(filament_field, scene.coil.paths))
    conduction = Conduction(skin, scene.specimen, pulse=excitation.pulse_s)
    sampler = Sampler(skin, scene, voxels)
    responses = []
    for frequency, current in zip(excitation.frequencies, excitation.currents, strict=True):
        currents = solve_eddy_currents(skin, material, frequency=frequency, current=current)
        heating = conduction.heat(currents.loss(skin.quadrature))
        responses.append(
            Response(
                frequency=frequency,
                rise=sampler.rise(currents, heating),
                source=sampler.source(currents),
                absorbed_power=heating.power,
                flux_density=material.permeability * sampler.typical_field(currents),
                temperature=temperature_field(scene, heating),
            )
        )
    return Simulation(
        scene=scene, voxels=voxels, responses=tuple(responses), warnings=tuple(_limits(scene))
    )


def _limits(scene: Scene) -> list[Notice]:
    """Where the skin is too thick for a surface impedance."""
    frequency = min(scene.excitation.frequencies)
    skin_depth = scene.specimen.material.skin_depth(frequency)
    said = f"the skin depth at {frequency / 1e3:g} kHz is {skin_depth / MM:.2g} mm"
    notices = []
    if skin_depth > min(0.5 * MM, np.min(scene.specimen.size) / 10):
        notices.append(Notice("thick_skin", f"The surface solver needs a thin skin, and {said}."))
    for number, crack in enumerate(scene.cracks, start=1):
        if crack.depth < 1.5 * skin_depth or (crack.dip_deg < 30 and skin_depth > 0.2 * MM):
            notices.append(
                Notice(
                    "thin_ligament",
                    f"Crack {number} lies under little steel, and {said}. "
                    "Temperatures over it may be off by 10% or more.",
                )
            )
    return notices
