"""A rig with cracks in its specimen."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from eddyscope.core._crack import Crack
from eddyscope.core._rig import Rig
from eddyscope.core._sampling import Sampling
from eddyscope.core._settings import MM

_CLEARANCE = 0.1 * MM  # the least steel left between a crack and a face, or another crack


class Scene(Rig):
    """A rig, the cracks in its specimen, and the points at which fields are wanted."""

    cracks: Annotated[tuple[Crack, ...], Field(max_length=100)] = ()
    sampling: Sampling = Sampling()

    @model_validator(mode="after")
    def _cracks_fit(self) -> Self:
        limits = self.specimen.size * (0.5, 0.5, 1)
        for number, crack in enumerate(self.cracks, start=1):
            ends = crack.swept(np.vstack(crack.pieces))
            reach = np.abs(ends.mean(axis=0) if crack.full else ends.reshape(-1, 3)).max(axis=0)
            for axis in np.flatnonzero(reach > limits - _CLEARANCE):
                raise ValueError(
                    f"cracks[{number}] leaves the specimen: it reaches {reach[axis] / MM:.4g} mm "
                    f"along {'xyz'[axis]}, and the steel ends at {limits[axis] / MM:g} mm. "
                    "Move it, make it smaller, or enlarge specimen.size_mm."
                )
        for i, j in touching(self.cracks):
            raise ValueError(f"cracks[{i + 1}] and cracks[{j + 1}] touch. Move them apart.")
        return self


def touching(cracks: Sequence[Crack]) -> list[tuple[int, int]]:
    prisms = [[crack.swept(piece) for piece in crack.pieces] for crack in cracks]
    return [
        (i, j)
        for (i, first), (j, second) in combinations(enumerate(prisms), 2)
        if any(_touch(a, b) for a, b in product(first, second))
    ]


def _touch(first: NDArray[np.float64], second: NDArray[np.float64]) -> bool:
    """Two convex prisms touch unless they part along the cross product of two of their edges."""
    edges = np.concatenate(
        [[*(p[0] - np.roll(p[0], 1, axis=0)), p[1, 0] - p[0, 0]] for p in (first, second)]
    )
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    axes = np.cross(edges[:, None], edges[None]).reshape(-1, 3)
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    axes = (axes / np.maximum(lengths, 1e-9))[lengths[:, 0] > 1e-9]
    a, b = (prism.reshape(-1, 3) @ axes.T for prism in (first, second))
    return bool(np.max(a.min(axis=0) - b.max(axis=0)) < _CLEARANCE)
