"""How thin the steel is beside a crack, for the wedge correction."""

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._scene import Crack

_THICK = 1.0  # metres: as good as a half-space
_TOUCHING = 1e-9


def half_thickness(
    crack: Crack, points: NDArray[np.float64], normals: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Radius of the largest disc in the steel that touches each boundary point.

    The disc lies in the crack's cross-section, and `normals` point into the steel. It is bounded
    by the crack and by the top face. Beyond the crack's ends the steel counts as thick.
    """
    local, direction = crack.local(points), normals @ crack.axes.T
    beside = (np.abs(local[:, 1]) < crack.surface_length / 2 - _TOUCHING) & (
        np.abs(direction[:, 1]) < 1e-6
    )
    point, normal = local[beside][:, ::2], direction[beside][:, ::2]
    section = crack.section
    outline = np.array([(-_THICK, 0), *section, (_THICK, 0)])
    radii = [_to_corner(point, normal, corner) for corner in section]
    radii += [_to_edge(point, normal, outline[i], outline[i + 1]) for i in range(len(outline) - 1)]
    result = np.full(len(points), _THICK)
    result[beside] = np.min(radii, axis=0)
    return result


def _to_corner(
    point: NDArray[np.float64], normal: NDArray[np.float64], corner: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The radius at which the growing disc reaches a corner."""
    offset = corner - point
    ahead = np.sum(offset * normal, axis=1)
    radius = np.sum(offset**2, axis=1) / (2 * np.maximum(ahead, _TOUCHING))
    return np.where(ahead > _TOUCHING, np.minimum(radius, _THICK), _THICK)


def _to_edge(
    point: NDArray[np.float64],
    normal: NDArray[np.float64],
    start: NDArray[np.float64],
    end: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The radius at which it becomes tangent to an edge that has the steel on its right."""
    length = np.linalg.norm(end - start)
    tangent = (end - start) / length
    inward = np.array([tangent[1], -tangent[0]])
    height = (point - start) @ inward
    radius = height / np.maximum(1 - normal @ inward, _TOUCHING)
    along = (point + radius[:, None] * normal - start) @ tangent
    return np.where((height > _TOUCHING) & (along >= 0) & (along <= length), radius, _THICK)
