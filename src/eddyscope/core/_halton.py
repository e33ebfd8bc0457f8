"""Halton's points. SciPy has them too, but importing its statistics costs each solve a second."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def halton(numbers: ArrayLike) -> NDArray[np.float64]:
    """The points with these numbers in the unit cube, on a last axis, in bases 2, 3 and 5."""
    bases = np.array([2, 3, 5])
    rest = np.asarray(numbers)[..., None] + 0 * bases
    points, weight = np.zeros(rest.shape), 1.0 / bases
    while rest.any():
        rest, digits = np.divmod(rest, bases)
        points, weight = points + digits * weight, weight / bases
    return points
