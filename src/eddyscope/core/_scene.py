"""Cracks, and a rig with cracks in it."""

import math
from itertools import combinations
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from eddyscope.core._rig import Rig
from eddyscope.core._settings import MM, Positive, Settings

Dip = Annotated[float, Field(ge=3, le=90)]
Width = Annotated[float, Field(ge=0.02, le=2)]

_CLEARANCE = 0.1 * MM  # the least steel left between a crack and a face, or another crack


class Crack(Settings):
    """A straight, rectangular slot, open to the surface, with its tip cut square to its walls.

    Depth and slant length are those of the slot's centre line.
    """

    centre_mm: tuple[float, float] = (0.0, 0.0)
    surface_length_mm: Annotated[float, Field(ge=0.5)] = 10.0
    depth_mm: Positive | None = None
    slant_length_mm: Positive | None = None
    dip_deg: Dip = 30.0
    dip_direction_deg: float = 0.0
    width_mm: Width = 0.2

    @model_validator(mode="after")
    def _has_one_depth(self) -> Self:
        if self.depth_mm is not None and self.slant_length_mm is not None:
            raise ValueError("depth_mm and slant_length_mm are both given. Keep one.")
        if self.section[:, 1].min() > -0.05 * MM or self.section[1:3, 1].max() > -0.02 * MM:
            raise ValueError("the tip is not below the surface. Make it deeper or narrower.")
        return self

    @property
    def depth(self) -> float:
        if self.slant_length_mm is not None:
            return self.slant_length_mm * MM * math.sin(math.radians(self.dip_deg))
        return (self.depth_mm or 2.0) * MM

    @property
    def slant_length(self) -> float:
        return self.depth / math.sin(math.radians(self.dip_deg))

    @property
    def surface_length(self) -> float:
        return self.surface_length_mm * MM

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([*self.centre_mm, 0.0]) * MM

    @property
    def axes(self) -> NDArray[np.float64]:
        """Unit vectors as rows: across the trace (the way it descends), along the trace, up."""
        cos, sin = math.cos(a := math.radians(self.dip_direction_deg)), math.sin(a)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    @property
    def normal(self) -> NDArray[np.float64]:
        dip = math.radians(self.dip_deg)
        return np.array([math.sin(dip), 0, math.cos(dip)]) @ self.axes

    @property
    def section(self) -> NDArray[np.float64]:
        """Corners (across, z) of the cross-section: mouth, tip, tip, mouth."""
        cos, sin = math.cos(a := math.radians(self.dip_deg)), math.sin(a)
        half = self.width_mm * MM / 2
        tip, side = self.slant_length * np.array([cos, -sin]), half * np.array([sin, cos])
        return np.array([[-half / sin, 0], tip - side, tip + side, [half / sin, 0]])

    @property
    def corners(self) -> NDArray[np.float64]:
        """Shape (2, 4, 3): the section at each end."""
        half = self.surface_length / 2
        local = np.array([[(u, v, z) for u, z in self.section] for v in (-half, half)])
        return local @ self.axes + self.centre

    def local(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points as (across, along, z) from the middle of the mouth."""
        return (points - self.centre) @ self.axes.T


class Scene(Rig):
    """A rig, and the cracks in its specimen."""

    cracks: tuple[Crack, ...] = ()

    @model_validator(mode="after")
    def _cracks_fit(self) -> Self:
        limits = self.specimen.size * (0.5, 0.5, 1)
        for number, crack in enumerate(self.cracks, start=1):
            reach = np.abs(crack.corners).max(axis=(0, 1))
            for axis in np.flatnonzero(reach > limits - _CLEARANCE):
                raise ValueError(
                    f"cracks[{number}] leaves the specimen: it reaches {reach[axis] / MM:.4g} mm "
                    f"along {'xyz'[axis]}, and the steel ends at {limits[axis] / MM:g} mm. "
                    "Move it, make it smaller, or enlarge specimen.size_mm."
                )
        for (i, first), (j, second) in combinations(enumerate(self.cracks, start=1), 2):
            if _touch(first, second):
                raise ValueError(f"cracks[{i}] and cracks[{j}] touch. Move them apart.")
        return self


def _touch(first: Crack, second: Crack) -> bool:
    """Two convex prisms touch unless they part along the cross product of two of their edges."""
    edges = np.concatenate([[*np.diff(c.corners[0], axis=0), *c.axes[:2]] for c in (first, second)])
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    axes = np.cross(edges[:, None], edges[None]).reshape(-1, 3)
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    axes = (axes / np.maximum(lengths, 1e-9))[lengths[:, 0] > 1e-9]
    a, b = (crack.corners.reshape(-1, 3) @ axes.T for crack in (first, second))
    return bool(np.max(a.min(axis=0) - b.max(axis=0)) < _CLEARANCE)
