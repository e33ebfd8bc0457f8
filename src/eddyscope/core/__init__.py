"""The records that every other part passes around."""

from eddyscope.core._camera import Camera
from eddyscope.core._coil import Coil
from eddyscope.core._crack import Crack
from eddyscope.core._crack_face import Contact, Roughness
from eddyscope.core._errors import InputError
from eddyscope.core._field import Cells, Field, Sample
from eddyscope.core._head_checks import HeadChecks, Scatter
from eddyscope.core._known import Known, Particulars
from eddyscope.core._landmarks import Landmark
from eddyscope.core._limb import Branch
from eddyscope.core._magnetisation import BHCurve
from eddyscope.core._material import Material
from eddyscope.core._population import Population
from eddyscope.core._recording import Recording
from eddyscope.core._rig import Excitation, Rig, Specimen
from eddyscope.core._sampling import Sampling
from eddyscope.core._scene import Scene
from eddyscope.core._simulation import Notice, Response, Simulation, Voxels
from eddyscope.core._study import Catalogue, Study
from eddyscope.core._tolerances import Tolerances

__all__ = [
    "BHCurve",
    "Branch",
    "Camera",
    "Catalogue",
    "Cells",
    "Coil",
    "Contact",
    "Crack",
    "Excitation",
    "Field",
    "HeadChecks",
    "InputError",
    "Known",
    "Landmark",
    "Material",
    "Notice",
    "Particulars",
    "Population",
    "Recording",
    "Response",
    "Rig",
    "Roughness",
    "Sample",
    "Sampling",
    "Scatter",
    "Scene",
    "Simulation",
    "Specimen",
    "Study",
    "Tolerances",
    "Voxels",
]
