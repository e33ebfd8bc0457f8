"""A crack's own frame: across and along its trace, from its middle."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.inspection.preprocessing._course import Array


@dataclass(frozen=True)
class CrackFrame:
    """In pixels. Places in an image are (row, column), with rows running down."""

    middle: Array
    heading: float  # of the axis across, in radians counter-clockwise from the columns' direction
    half_length: float

    @classmethod
    def between(cls, ends: Array) -> "CrackFrame":
        down, right = ends[1] - ends[0]
        return cls(ends.mean(axis=0), math.atan2(-right, -down), math.hypot(down, right) / 2)

    @property
    def axes(self) -> Array:
        """Across and along, as rows."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return np.array([[-sin, cos], [-cos, -sin]])

    @property
    def ends(self) -> Array:
        return self.pixels(np.array([(0, -self.half_length), (0, self.half_length)]))

    def local(self, pixels: NDArray[Any]) -> Array:
        return (pixels - self.middle) @ self.axes.T

    def pixels(self, local: Array) -> Array:
        return self.middle + local @ self.axes

    def moved(self, across: float, along: float, turn: float, half_length: float) -> "CrackFrame":
        return CrackFrame(self.pixels(np.array([across, along])), self.heading + turn, half_length)
