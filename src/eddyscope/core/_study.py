"""A rig with a population of cracks to draw specimens from."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from eddyscope.core._rig import Rig
from eddyscope.core._scene import Dip, Scene, Width
from eddyscope.core._settings import MM, Count, Positive, Seed, Settings
from eddyscope.core._simulation import Voxels


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"a range is [low, high], and this is {list(ends)}. Swap the ends.")
    return ends


_Range = AfterValidator(_rising)


class Population(Settings):
    """Ranges of one straight crack per specimen. Each value is drawn uniformly."""

    depth_mm: Annotated[tuple[Positive, Positive], _Range] = (0.3, 6.0)
    dip_deg: Annotated[tuple[Dip, Dip], _Range] = (20.0, 90.0)
    max_slant_length_mm: Positive = 8.0
    surface_length_mm: Annotated[tuple[Positive, Positive], _Range] = (4.0, 16.0)
    width_mm: Annotated[tuple[Width, Width], _Range] = (0.1, 0.2)
    # Half of the cracks descend in this range of directions, and half the opposite way.
    dip_direction_deg: Annotated[tuple[float, float], _Range] = (-30.0, 30.0)
    x_mm: Annotated[tuple[float, float], _Range] = (-9.0, 9.0)
    y_mm: Annotated[tuple[float, float], _Range] = (-3.0, 3.0)
    sound_fraction: Annotated[float, Field(ge=0, le=1)] = 0.04

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.deepest_mm(self.dip_deg[0]) < self.depth_mm[0]:
            raise ValueError(
                "at the lowest dip, no crack within max_slant_length_mm is as deep as depth_mm "
                "asks. Raise max_slant_length_mm or the lowest dip."
            )
        return self

    def deepest_mm(self, dip_deg: float) -> float:
        return min(self.depth_mm[1], self.max_slant_length_mm * math.sin(math.radians(dip_deg)))

    def draw(self, random: np.random.Generator) -> dict[str, object]:
        """The keys of one crack."""
        dip = random.uniform(*self.dip_deg)
        side = 180 * int(random.integers(2))
        return {
            "centre_mm": (random.uniform(*self.x_mm), random.uniform(*self.y_mm)),
            "surface_length_mm": random.uniform(*self.surface_length_mm),
            "depth_mm": random.uniform(self.depth_mm[0], self.deepest_mm(dip)),
            "dip_deg": dip,
            "dip_direction_deg": (random.uniform(*self.dip_direction_deg) + side) % 360,
            "width_mm": random.uniform(*self.width_mm),
        }


class Study(Rig):
    """A rig, ranges to draw cracks from, a count and a seed."""

    count: Annotated[Count, Field(le=100_000)] = 600
    seed: Seed = 0
    population: Population = Population()

    @property
    def voxels(self) -> Voxels:
        """One grid for the heat source of every specimen."""
        return Voxels.down_to(self.camera, self.population.depth_mm[1] * MM)

    def scene(self, index: int) -> Scene:
        """Specimen number `index`, which depends on the seed and not on the count."""
        random = np.random.default_rng([self.seed, index])
        sound = random.random() < self.population.sound_fraction
        cracks = [] if sound else [self.population.draw(random)]
        return Scene.checked(
            {**dict(self.rig), "cracks": cracks},
            source=f"Specimen {index}, drawn from the study's [population],",
        )
