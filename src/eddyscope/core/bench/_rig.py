"""The bench: a steel block, a coil, its excitation and a camera."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from eddyscope.core._settings import (
    MM,
    NonNegative,
    OneOrMore,
    Positive,
    Settings,
    SettingsFile,
)
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._coil import Coil
from eddyscope.core.bench._known import InspectionSettings, Particulars
from eddyscope.core.bench._material import Material, material_named

ZERO_CELSIUS = 273.15
MOST_CAMERA_VALUES = 500_000_000

# The peak currents with which Aletheia's authors drove 1, 4, 9, ... 100 kHz.
ALETHEIA_KHZ = tuple(float(n**2) for n in range(1, 11))
_ALETHEIA_AMPERES = [5175, 2835, 2070, 1665, 1485, 1035, 990, 900, 855, 675]


_Side = Annotated[float, Field(ge=2, le=1000)]


class Specimen(Settings):
    """A block. The origin is the middle of its top face, and z is up."""

    size_mm: tuple[_Side, _Side, _Side] = (100.0, 70.0, 45.0)
    material: Material = Material()
    ambient_c: Annotated[float, Field(gt=-ZERO_CELSIUS)] = 20.0
    convection_w_m2k: NonNegative = 5.0

    @field_validator("material", mode="before")
    @classmethod
    def _named_material(cls, value: Any) -> Any:
        return material_named(value) if isinstance(value, str) else value

    @property
    def size(self) -> NDArray[np.float64]:
        return np.array(self.size_mm) * MM

    def holds(self, points: NDArray[Any]) -> NDArray[np.bool_]:
        """Which points lie in the block, or as near to it as single precision leaves them."""
        return np.all(np.abs(points / self.size + (0, 0, 0.5)) < 0.5 + 1e-6, axis=1)


class Excitation(Settings):
    frequencies_khz: Annotated[tuple[Positive, ...], OneOrMore, Field(min_length=1)] = (25.0,)
    currents_a: Annotated[tuple[Positive, ...], OneOrMore] | None = None
    pulse_s: Positive = 0.6

    @model_validator(mode="after")
    def _a_current_for_each_frequency(self) -> Self:
        if len({f"{f:g}" for f in self.frequencies_khz}) < len(self.frequencies_khz):
            raise ValueError("frequencies_khz names a frequency twice. Remove one.")
        if self.currents_a is not None and len(self.currents_a) != len(self.frequencies_khz):
            raise ValueError(
                f"currents_a has {len(self.currents_a)} values and frequencies_khz has "
                f"{len(self.frequencies_khz)}. Give one current for each frequency."
            )
        return self

    @property
    def frequencies(self) -> tuple[float, ...]:
        return tuple(1e3 * f for f in self.frequencies_khz)

    @property
    def currents(self) -> tuple[float, ...]:
        """Peak, per turn. Unless given, Aletheia's, interpolated between its frequencies."""
        usual = np.interp(self.frequencies_khz, ALETHEIA_KHZ, _ALETHEIA_AMPERES)
        return self.currents_a or tuple(usual.tolist())


class Rig(SettingsFile):
    """Everything about a measurement but the cracks."""

    specimen: Specimen = Specimen()
    coil: Coil = Coil()
    excitation: Excitation = Excitation()
    camera: Camera = Camera()
    inspection: InspectionSettings | None = None
    report: Particulars | None = None

    @model_validator(mode="after")
    def _sees_the_specimen(self) -> Self:
        half = np.array(self.specimen.size_mm[:2]) / 2
        if np.any(np.abs(self.camera.overhead.centre_mm) > half):
            raise ValueError("camera.centre_mm is off the specimen. Move it onto the top face.")
        if np.any(np.abs(self.coil.centre_mm) > half + 100):
            raise ValueError("coil.centre_mm is over 100 mm from the specimen. Move it nearer.")
        low, high = self.camera.range_c
        if self.camera.bits is not None and not low <= self.specimen.ambient_c < high:
            raise ValueError("specimen.ambient_c is outside camera.range_c. Widen the range.")
        if self.camera.fps * self.excitation.pulse_s < 1:
            raise ValueError("no frame falls within the pulse. Raise camera.fps.")
        if self.frame_count * self.camera.rows * self.camera.columns > MOST_CAMERA_VALUES:
            raise ValueError(
                f"the camera would take over {MOST_CAMERA_VALUES:,} values. "
                "Lower camera.rows, camera.columns or camera.fps."
            )
        return self

    @property
    def rig(self) -> "Rig":
        """The rig alone, without what a scene or a study adds to it."""
        return Rig(**{name: getattr(self, name) for name in Rig.model_fields})

    @property
    def frame_count(self) -> int:
        seconds = self.camera.before_s + self.excitation.pulse_s + self.camera.after_s
        return round(seconds * self.camera.fps)

    @property
    def frame_times(self) -> NDArray[np.float64]:
        """Seconds from the first frame."""
        return np.arange(self.frame_count) / self.camera.fps
