"""The records that every other part passes around."""

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, Sample
from eddyscope.core._recording import Recording
from eddyscope.core._rig import Camera, Coil, Excitation, Material, Rig, Specimen
from eddyscope.core._scene import Crack, Scene
from eddyscope.core._simulation import Notice, Response, Simulation
from eddyscope.core._study import Population, Study

__all__ = [
    "Camera",
    "Coil",
    "Crack",
    "Excitation",
    "Field",
    "InputError",
    "Material",
    "Notice",
    "Population",
    "Recording",
    "Response",
    "Rig",
    "Sample",
    "Scene",
    "Simulation",
    "Specimen",
    "Study",
]
