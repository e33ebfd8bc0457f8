"""The infrared camera."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from eddyscope.core._settings import MM, Count, FilePath, NonNegative, Positive, Rising, Settings


class Camera(Settings):
    """Looks straight down. Columns run along +x and rows along -y."""

    rows: Count = 48
    columns: Count = 64
    pixel_mm: Annotated[float, Field(gt=0, le=20)] = 0.5
    centre_mm: tuple[float, float] = (0.0, 0.0)
    fps: Positive = 50.0
    before_s: NonNegative = 0.2
    after_s: NonNegative = 0.4
    noise_mk: NonNegative = 30.0
    emissivity: Annotated[float, Field(gt=0, le=1)] = 1.0
    emissivity_variation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    blur_px: Annotated[float, Field(ge=0, le=20)] = 0.0
    bits: Annotated[int, Field(ge=4, le=24)] | None = None
    range_c: Annotated[tuple[float, float], Rising] = (0.0, 150.0)  # what the bits span
    dead_pixel_fraction: Annotated[float, Field(ge=0, le=0.2)] = 0.0
    coil_shadow: bool = False
    noise_from: FilePath | None = None  # a recording whose noise replaces noise_mk

    @property
    def pixel_size(self) -> float:
        return self.pixel_mm * MM

    def position(self, row: Any, column: Any) -> NDArray[np.float64]:
        """(x, y) in metres, on the last axis, of zero-based and possibly fractional pixels."""
        x = self.centre_mm[0] + (np.asarray(column) - (self.columns - 1) / 2) * self.pixel_mm
        y = self.centre_mm[1] - (np.asarray(row) - (self.rows - 1) / 2) * self.pixel_mm
        return np.stack(np.broadcast_arrays(x, y), axis=-1) * MM

    def pixel(self, position: NDArray[np.float64]) -> NDArray[np.float64]:
        """(row, column) on the last axis: the inverse of `position`."""
        offset = (position / MM - self.centre_mm) / self.pixel_mm
        row, column = (self.rows - 1) / 2 - offset[..., 1], (self.columns - 1) / 2 + offset[..., 0]
        return np.stack([row, column], axis=-1)

    @property
    def pixel_centres(self) -> NDArray[np.float64]:
        """Shape (rows, columns, 2)."""
        return self.position(*np.indices((self.rows, self.columns)))
