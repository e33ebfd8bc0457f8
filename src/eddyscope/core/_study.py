"""A rig with a population of cracks to draw specimens from."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from eddyscope.core._crack import FLATTEST_OPEN_DEG, SurfaceLength, Width
from eddyscope.core._families import FAMILIES, FamilyName
from eddyscope.core._rig import ALETHEIA_KHZ, Excitation, Rig
from eddyscope.core._sampling import PUBLISHED, Sampling
from eddyscope.core._scene import Scene
from eddyscope.core._settings import MM, Count, OneOrMore, Positive, Rising, Seed, Settings
from eddyscope.core._simulation import Quality, Voxels

Dip = Annotated[float, Field(ge=FLATTEST_OPEN_DEG, le=90)]
_Span = Annotated[tuple[float, float], Rising]


class Population(Settings):
    """Ranges of one straight crack per specimen. Each value is drawn uniformly."""

    depth_mm: Annotated[tuple[Positive, Positive], Rising] = (0.3, 6.0)
    dip_deg: Annotated[tuple[Dip, Dip], Rising] = (20.0, 90.0)
    max_slant_length_mm: Positive = 8.0
    surface_length_mm: Annotated[tuple[Positive, Positive], Rising] = (4.0, 16.0)
    width_mm: Annotated[tuple[Width, Width], Rising] = (0.1, 0.2)
    # Half of the cracks descend in this range of directions, and half the opposite way.
    dip_direction_deg: _Span = (-30.0, 30.0)
    x_mm: _Span = (-9.0, 9.0)
    y_mm: _Span = (-3.0, 3.0)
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


class Catalogue(Settings):
    """Aletheia's cracks, each once, in an order that the study's seed shuffles."""

    families: Annotated[tuple[FamilyName, ...], OneOrMore, Field(min_length=1)] = tuple(FAMILIES)
    surface_length_mm: SurfaceLength = "full"
    x_mm: _Span = (0.0, 0.0)
    y_mm: _Span = (0.0, 0.0)
    dip_direction_deg: _Span = (0.0, 0.0)

    @property
    def size(self) -> int:
        return sum(FAMILIES[name].count for name in set(self.families))

    def member(self, seed: int, index: int) -> tuple[FamilyName, list[float]]:
        """The family and the angles of the study's specimen `index`."""
        number = int(np.random.default_rng(seed).permutation(self.size)[index])
        for name in filter(self.families.__contains__, FAMILIES):
            if number < FAMILIES[name].count:
                break
            number -= FAMILIES[name].count
        return name, FAMILIES[name].angles_of(number)

    def place(self, random: np.random.Generator) -> dict[str, object]:
        return {
            "centre_mm": (random.uniform(*self.x_mm), random.uniform(*self.y_mm)),
            "dip_direction_deg": random.uniform(*self.dip_direction_deg),
            "surface_length_mm": self.surface_length_mm,
        }


_DEEPEST_IN_CATALOGUE_MM = 4.1


class Study(Rig):
    """A rig, a count, a seed, and a population or a catalogue to take the cracks from."""

    count: Annotated[Count, Field(le=100_000)] = 600
    seed: Seed = 0
    solver: Literal["surface", "section", "volume"] = "surface"
    quality: Quality = "standard"
    population: Population = Population()
    catalogue: Catalogue | None = None
    sampling: Sampling = Sampling()

    @model_validator(mode="before")
    @classmethod
    def _the_whole_catalogue_by_default(cls, data: Any) -> Any:
        if isinstance(data, dict) and "count" not in data and data.get("catalogue") is not None:
            with suppress(ValidationError):  # the catalogue's own check words the fault
                return data | {"count": Catalogue.model_validate(data["catalogue"]).size}
        return data

    @model_validator(mode="after")
    def _has_enough_cracks(self) -> Self:
        if self.catalogue is not None and self.population != Population():
            raise ValueError("[population] and [catalogue] both give the cracks. Keep one.")
        if self.catalogue is not None and self.count > self.catalogue.size:
            raise ValueError(
                f"count is {self.count}, and these families have {self.catalogue.size} specimens. "
                "Lower it."
            )
        return self

    @classmethod
    def aletheia(
        cls, *, count: int | None = None, seed: int = 0, families: Sequence[str] = ()
    ) -> Self:
        """The paper's dataset: its cracks, ten frequencies and points. `count` takes a subset."""
        content = {
            "seed": seed,
            "catalogue": {"families": tuple(families or FAMILIES)},
            "excitation": Excitation(frequencies_khz=ALETHEIA_KHZ),
            "sampling": Sampling(points=PUBLISHED),
        }
        return cls.checked(content | ({} if count is None else {"count": count}), source="aletheia")

    @property
    def voxels(self) -> Voxels:
        """One grid for the heat source of every specimen."""
        deepest = _DEEPEST_IN_CATALOGUE_MM if self.catalogue else self.population.depth_mm[1]
        return Voxels.down_to(self.camera, deepest * MM)

    def family(self, index: int) -> str | None:
        """That of specimen number `index`, if it comes from the catalogue."""
        return self.catalogue.member(self.seed, index)[0] if self.catalogue else None

    def scene(self, index: int) -> Scene:
        """Specimen number `index`, which depends on the seed and not on the count."""
        random = np.random.default_rng([self.seed, index])
        if self.catalogue:
            name, angles = self.catalogue.member(self.seed, index)
            cracks = [FAMILIES[name].keys(*angles) | self.catalogue.place(random)]
        else:
            sound = random.random() < self.population.sound_fraction
            cracks = [] if sound else [self.population.draw(random)]
        table = "catalogue" if self.catalogue else "population"
        return Scene.checked(
            {**dict(self.rig), "cracks": cracks, "sampling": self.sampling},
            source=f"Specimen {index}, drawn from the study's [{table}],",
        )
