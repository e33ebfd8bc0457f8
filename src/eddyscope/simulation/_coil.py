"""The field of a coil in free space."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def filament_field(
    paths: Sequence[NDArray[np.float64]], points: NDArray[np.float64]
) -> NDArray[np.float64]:
    """H in A/m at points (N, 3), for 1 A along each polyline: Biot-Savart on straight segments."""
    field = np.zeros_like(points)
    for path in paths:
        for start, end in pairwise(path):
            a, b = points - start, points - end
            norm_a, norm_b = np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)
            product = norm_a * norm_b
            size = (norm_a + norm_b) / (product * (product + np.einsum("ij,ij->i", a, b)))
            field += np.cross(a, b) * size[:, None]
    return field / (4 * np.pi)
