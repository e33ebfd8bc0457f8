"""A crack as six numbers of order one, in which near cracks are near."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._crack import Crack
from eddyscope.core._study import Population

X, Y, TURN, TILT, LOG_DEPTH, LENGTH = range(6)
NAMES = ("x", "y", "turn", "tilt", "log_depth", "length")
SIZE = len(NAMES)

# A shape is (x mm, y mm, turn deg, tilt deg, ln(depth mm), length mm). Networks see it less
# these centres, in these units.
CENTRES = np.array([0.0, 0.0, 0.0, 90.0, 0.5, 10.0])
UNITS = np.array([2.0, 2.0, 20.0, 30.0, 0.5, 3.0])


@dataclass(frozen=True)
class ShapeCode:
    """The turn is the trace's, from the middle of the population's range.

    The tilt is the dip counted from one side: it passes 90 as a crack leans through the vertical,
    where dip and direction would jump.
    """

    population: Population

    @property
    def heading(self) -> float:
        return sum(self.population.dip_direction_deg) / 2

    def of(self, crack: Crack) -> NDArray[np.float64]:
        turn = (crack.dip_direction_deg - self.heading + 90) % 360 - 90
        turn, tilt = (turn, crack.dip_deg) if turn < 90 else (turn - 180, 180 - crack.dip_deg)
        return np.array(
            [*crack.centre_mm, turn, tilt, np.log(crack.depth * 1e3), crack.surface_length_mm]
        )

    def across(self, shape: NDArray[np.float64]) -> float:
        """The direction, in degrees, from which the tilt is counted."""
        return float(self.heading + shape[TURN])

    def dip_direction(self, shape: NDArray[np.float64]) -> float:
        return (self.across(shape) + (180 if shape[TILT] > 90 else 0)) % 360


def dip_of(tilt: float) -> float:
    return float(90 - abs(tilt - 90))
