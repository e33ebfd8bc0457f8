"""Sound steel on one mesh, quick to solve again for another coil or material."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eddyscope.core.bench._rig import Rig
from eddyscope.core.scenes._scene import Scene
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Array, Discretisation
from eddyscope.simulation.electromagnetics._impedance import Impedance
from eddyscope.simulation.geometry._faces import Faces
from eddyscope.simulation.geometry._mesh import SKIN, mesh_scene
from eddyscope.simulation.solvers._surface import element_sizes
from eddyscope.simulation.thermal._heat import Conduction, source_depth_deficit
from eddyscope.simulation.thermal._layers import layers_of


class SoundBlock:
    def __init__(self, rig: Rig, xy: Array, size_factor: float):
        """For points `xy` of the top face. Later rigs keep its block, frequencies and pulse."""
        scene = Scene(**dict(rig))
        mesh = mesh_scene(scene, element_sizes(scene, Discretisation(size_factor=size_factor)))
        self._faces, self._material = Faces(mesh, SKIN), rig.specimen.material
        self._impedance = Impedance(self._faces, ())
        self._conduction = Conduction(mesh, scene)
        space = self._conduction.space
        self._values = self._faces.matrix(space, space.TrialFunction())
        found, self._spots = self._faces.on_top(xy)
        self._order = np.argsort(found)

    def rises(self, rig: Rig, times: Sequence[Array]) -> list[Array]:
        """For each frequency, the rise (its times, points)."""
        faces, material, excitation = self._faces, rig.specimen.material, rig.excitation
        coil = Filaments(rig.coil.paths)
        skins = [
            *self._impedance.solve(coil, material, excitation.frequencies, excitation.currents)
        ]
        loss = np.column_stack([skin.loss for skin in skins])
        heating = self._conduction.heat((self._values.T @ (loss * faces.weights[:, None])).T)
        # Another material has the same modes, but for the slight cooling by the air.
        heating = replace(
            heating,
            rates=heating.rates * material.diffusivity / self._material.diffusivity,
            drives=heating.drives * self._material.heat_capacity / material.heat_capacity,
        )
        rises = []
        for n, (skin, seconds) in enumerate(zip(skins, times, strict=True)):
            courses, shapes = heating.at(faces.places(self._spots), seconds)
            depths, losses = layers_of(skin.loss, skin.depth, faces.weights)
            deficits = [
                source_depth_deficit(material, seconds, skin_depth=depth, pulse=excitation.pulse_s)
                for depth in depths
            ]
            on_top = faces.evaluate(faces.fit(losses), self._spots).T
            rises.append((courses[n] @ shapes - np.hstack(deficits) @ on_top)[:, self._order])
        return rises
