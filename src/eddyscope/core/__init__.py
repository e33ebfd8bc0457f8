"""The records that every other part passes around."""

from eddyscope.core._errors import InputError
from eddyscope.core._field import Cells, Field, Sample
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._coil import Coil
from eddyscope.core.bench._known import InspectionSettings, Particulars
from eddyscope.core.bench._landmarks import Landmark
from eddyscope.core.bench._magnetisation import BHCurve
from eddyscope.core.bench._material import Material
from eddyscope.core.bench._rig import Excitation, Rig, Specimen
from eddyscope.core.bench._tolerances import Tolerances
from eddyscope.core.cracks._crack import Crack
from eddyscope.core.cracks._crack_face import Contact, Roughness
from eddyscope.core.cracks._head_checks import HeadChecks, Scatter
from eddyscope.core.cracks._limb import Branch
from eddyscope.core.scenes._population import Population
from eddyscope.core.scenes._recording import Recording
from eddyscope.core.scenes._sampling import Sampling
from eddyscope.core.scenes._scene import Scene
from eddyscope.core.scenes._simulation import Notice, Response, Simulation, Voxels
from eddyscope.core.scenes._study import Catalogue, Study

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
    "InspectionSettings",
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
