"""Training examples: simulated specimens, seen as an imperfect bench would see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._crack import Crack
from eddyscope.core._field import Field, Sample
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Simulation
from eddyscope.inspection import _shape
from eddyscope.inspection._features import (
    features_of,
    half_space_rise,
    window_corners,
    window_means,
    window_weights,
)
from eddyscope.inspection._imperfections import Imperfections, most_noise
from eddyscope.inspection._model import InspectionModel

_SOURCE_QUERIES = 3072
_EMULATOR_QUERIES = 256
_MIDDLE_JITTER_MM = 0.7
# A reconstruction is reused for many steps. Hiding it now and then keeps a sizer from learning
# it by heart.
_SOURCE_DROPOUT = 0.25


@dataclass(frozen=True)
class Example:
    crack: Crack | None
    means: NDArray[np.float32]
    excess: NDArray[np.float32]

    @classmethod
    def of(cls, model: InspectionModel, specimen: Simulation) -> "Example":
        study, response = model.study, specimen.responses[0]
        means = window_means(study, response.rise, study.frame_times - study.camera.before_s)
        return cls(next(iter(specimen.scene.cracks), None), means, model.to_excess(response.source))

    def mirrored(self, in_x: bool, in_y: bool) -> "Example":
        flip = np.s_[:, :: -1 if in_y else 1, :: -1 if in_x else 1]
        crack = self.crack
        if crack is not None:
            (x, y), direction = crack.centre_mm, crack.dip_direction_deg
            direction = 180 - direction if in_x else direction
            crack = crack.model_copy(
                update={
                    "centre_mm": (-x if in_x else x, -y if in_y else y),
                    "dip_direction_deg": -direction if in_y else direction,
                }
            )
        return Example(crack, self.means[flip], self.excess[flip])


class Views:
    """Transforms that turn an example into a fresh sample for each of the three networks."""

    def __init__(self, model: InspectionModel):
        self._model, study = model, model.study
        self._sound = model.sound_means.numpy()
        middles = window_corners(study)[1:-1]
        self._imperfections = Imperfections(study, self._sound, middles)
        self._to_rise = half_space_rise(middles, study.excitation.pulse_s).astype(np.float32)[
            :, None, None
        ]
        self._pixels = study.camera.pixel_centres.reshape(-1, 2)
        times = study.frame_times - study.camera.before_s
        weights = window_weights(study, times)
        weights = weights - weights.sum(axis=1, keepdims=True) * (times <= 0) / np.sum(times <= 0)
        # The camera's noise as the windows see it, that of the background included.
        self._noise = (np.linalg.qr(weights.T).R.T * most_noise(study)).astype(np.float32)
        centred = not any((*study.coil.centre_mm, *study.camera.centre_mm))
        self._symmetric = centred and study.coil.azimuth_deg % 90 == model.code.heading % 90 == 0

    def images(self, example: Example, random: np.random.Generator) -> NDArray[np.float32]:
        white = random.standard_normal(example.means.shape, dtype=np.float32)
        noise = random.random() * np.tensordot(self._noise, white, 1)
        means = self._imperfections(example.means * self._to_rise, random) / self._to_rise
        return features_of(means + noise, self._sound).images

    def reconstructed(self, examples: Sequence[Example], seed: int) -> list[Example]:
        """The examples with HGSolver's source in place of the true one, as a sizer meets it."""
        random = np.random.default_rng(seed)
        return [
            replace(e, excess=self._model.reconstruct(self.images(e, random))) for e in examples
        ]

    def for_source(self, example: Example, random: np.random.Generator) -> Sample:
        example = self._turned(example, random)
        pixels = self._some_pixels(example, _SOURCE_QUERIES, 1.5 * MM, random)
        voxels = pixels + len(self._pixels) * random.integers(len(example.excess), size=len(pixels))
        target = Field(
            points=self._model.voxel_points.reshape(-1, 3)[voxels],
            values={"excess": example.excess.ravel()[voxels]},
        )
        return Sample(observed=self._model.surface(self.images(example, random)), target=target)

    def for_sizer(self, example: Example, random: np.random.Generator) -> Sample:
        example = self._turned(example, random)
        assert example.crack is not None
        guess = example.crack.centre[:2] + random.normal(0, _MIDDLE_JITTER_MM * MM, 2)
        excess = example.excess * np.float32(
            random.uniform(0.8, 1.2) * (random.random() > _SOURCE_DROPOUT)
        )
        sample, origin = self._model.crop(
            self.images(example, random), excess, self._model.study.camera.pixel(guess)
        )
        shape = (self._model.code.of(example.crack) - origin) / _shape.UNITS
        return replace(sample, target=replace(sample.target, values={"shape": shape[None]}))

    def for_emulator(self, example: Example, random: np.random.Generator) -> Sample:
        example = self._turned(example, random)
        assert example.crack is not None
        images = features_of(example.means, self._sound).images
        pixels = self._some_pixels(example, _EMULATOR_QUERIES, 3 * MM, random)
        target = Field(
            points=self._pixels[pixels] / MM,
            values={"features": images.reshape(len(images), -1).T[pixels]},
        )
        return Sample(
            observed=self._model.as_point(self._model.code.of(example.crack)), target=target
        )

    def _turned(self, example: Example, random: np.random.Generator) -> Example:
        return example.mirrored(*(random.random(2) < 0.5)) if self._symmetric else example

    def _some_pixels(
        self, example: Example, count: int, margin: float, random: np.random.Generator
    ) -> NDArray[np.int64]:
        """Most of them over the crack or within `margin` of it, and the rest anywhere."""
        chances = np.full(len(self._pixels), 0.3 / len(self._pixels))
        if (crack := example.crack) is not None:
            across, along, _ = crack.local(np.pad(self._pixels, [(0, 0), (0, 1)])).T
            near = (np.abs(along) < crack.surface_length / 2 + margin) & (across > -margin)
            near &= across < crack.section[2, 0] + margin
            chances += 0.7 * near / max(near.sum(), 1)
        return random.choice(len(chances), count, p=chances / chances.sum())
