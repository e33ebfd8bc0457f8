"""Samples of the four tasks, and their scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eddyscope.benchmarks._aletheia._arrays import Arrays
from eddyscope.benchmarks._aletheia._metrics import Metrics
from eddyscope.benchmarks._aletheia._specimens import Specimen
from eddyscope.benchmarks._floors import some
from eddyscope.benchmarks._problem import Predictor, Scores
from eddyscope.core._crack import Crack
from eddyscope.core._field import Field, Floats, Sample, axis_lines
from eddyscope.core._settings import MM
from eddyscope.simulation._camera import emissivity_patches
from eddyscope.training._samples import Samples

TASKS = {
    "Q2T": ("source", "rise"),
    "T2Q": ("rise", "source"),
    "T2T": ("earlier", "later"),
    "S2Q": ("surface", "source"),
}
NEAR_A_CRACK = 2 * MM

_UNITS = {"source": "W/cm³", "rise": "K", "later": "K"}
_FORECAST = 2  # frames
_NOISE_K, _EMISSIVITY_VARIATION = 0.03, 0.1
_SAMPLES_FOR_DEVIATION = 50
# For x, y and z: places in the block from -1 to 1, and where the models see them. In a block of
# 100 x 70 x 45 mm, the cracks lie within 14 mm of the middle and 6 mm of the top.
_STRETCH: Sequence[tuple[list[float], list[float]]] = (
    ([-1, -0.28, 0.28, 1], [-1, -0.7, 0.7, 1]),
    ([-1, 1], [-1, 1]),
    ([-1, 1 - 24 / 45, 1 - 12 / 45, 1], [-1, -0.75, -0.35, 1]),
)
_SECTION_MM = 16, 10, 8  # that a figure shows, from the middle of the top


def near(points: Floats, cracks: Sequence[Crack]) -> NDArray[np.bool_]:
    import shapely

    found = np.zeros(len(points), dtype=bool)
    for crack in cracks:
        across, along, z = crack.local(points.astype(float)).T
        beside = shapely.contains_xy(crack.shape.buffer(NEAR_A_CRACK), across, z)
        found |= beside & (np.abs(along) < crack.surface_length / 2 + NEAR_A_CRACK)
    return found


def extrapolation(sample: Sample) -> Floats:
    """The line through the last two frames."""
    before, last = np.hsplit(sample.observed.channels()[:, -2:], 2)
    return last + (last - before) * np.arange(1, _FORECAST + 1)


@dataclass(frozen=True)
class Task:
    """A sample's number is its specimen's place times the frequencies, plus its frequency's."""

    name: str
    specimens: Sequence[Specimen]
    volume: Arrays
    surface: Arrays

    def number(self, place: int, frequency: int) -> int:
        return place * len(self.specimens[0].frequencies) + frequency

    def which(self, number: int) -> tuple[Specimen, int]:
        place, frequency = divmod(number, len(self.specimens[0].frequencies))
        return self.specimens[place], frequency

    @cached_property
    def points(self) -> Field:
        return self.volume.points()

    @cached_property
    def _volume(self) -> Field:
        return self._as_seen(self.points)

    @cached_property
    def _surface(self) -> Field:
        return self._as_seen(self.surface.points())

    def _as_seen(self, field: Field) -> Field:
        own = self.points.points
        if self.volume.published:
            points = (field.points - own.mean(axis=0)) / own.std(axis=0)
        else:
            half = np.abs(own).max(axis=0)
            unit = field.points / half * (1, 1, 2) + (0, 0, 1)
            points = np.column_stack(
                [np.interp(u, *k) for u, k in zip(unit.T, _STRETCH, strict=True)]
            )
        return replace(field, points=points.astype(np.float32))

    def _values(self, quantity: str, specimen: Specimen, frequency: int) -> Floats:
        arrays = self.surface if quantity == "surface" else self.volume
        values = arrays.read(specimen, "source" if quantity == "source" else "rise", frequency)
        if quantity in ("earlier", "later"):
            values = values[:, :-_FORECAST] if quantity == "earlier" else values[:, -_FORECAST:]
        if self.volume.published:
            deviation = values.std(axis=0, dtype=float)
            values = (values - values.mean(axis=0, dtype=float)) / np.where(
                deviation > 1e-4, deviation, np.inf
            )
        return values.astype(np.float32, copy=False)

    def sample(self, number: int) -> Sample:
        given, wanted = TASKS[self.name]
        observed, target = (
            replace(
                self._surface if quantity == "surface" else self._volume,
                values={quantity: self._values(quantity, *self.which(number))},
                units={} if self.volume.published else _UNITS,
            )
            for quantity in (given, wanted)
        )
        return Sample(observed=observed, target=target)

    @cached_property
    def _pixel_size(self) -> list[float]:
        x, y, _ = axis_lines(self.surface.points().points)
        return [float(np.diff(line).mean()) for line in (y, x)]

    def through_camera(self, sample: Sample, random: np.random.Generator) -> Sample:
        rise, shape = sample.observed.values["surface"], sample.observed.grid_shape or ()
        patches = emissivity_patches(shape, self._pixel_size, random).reshape(-1, 1)
        seen = _NOISE_K * random.standard_normal(rise.shape, np.float32)
        seen += rise * (1 + _EMISSIVITY_VARIATION * patches).astype(np.float32)
        return replace(sample, observed=replace(sample.observed, values={"surface": seen}))

    def judge(self, predict: Predictor, samples: Samples, *, training: Samples) -> Scores:
        targets = [training[n].target.channels() for n in some(training, _SAMPLES_FOR_DEVIATION)]
        deviation = 1.0 if self.volume.published else float(np.std(targets))
        metrics = Metrics(self.points, published=self.volume.published, deviation=deviation)
        scores = defaultdict(list)
        for entry, sample in zip(samples.entries, samples, strict=True):
            prediction, truth = predict(sample), sample.target.channels()
            own = metrics(prediction, truth) | self._of_crack(entry.number, prediction, truth)
            for key, value in own.items():
                scores[key].append(value)
        return {key: float(np.mean(values)) for key, values in scores.items()}

    def _of_crack(self, number: int, prediction: Floats, truth: Floats) -> Scores:
        """The error near the crack, over what the crack adds to a sound specimen's field there."""
        specimen, frequency = self.which(number)
        if specimen.sound is None or self.volume.published:
            return {}
        if not (close := near(self.points.points, specimen.cracks)).any():
            return {}
        added = truth - self._values(TASKS[self.name][1], specimen.sound, frequency)
        error = np.linalg.norm((prediction - truth)[close]) / np.linalg.norm(added[close])
        return {"crack_nrmse": float(error)}

    def picture(self, sample: Sample, values: Floats) -> Field:
        """The section across the crack under the coil, at the last time, in millimetres."""
        points, name = self.points.points / MM, TASKS[self.name][1]
        shown = (np.abs(points) <= _SECTION_MM).all(axis=1)
        if self.points.grid_shape:
            shown &= points[:, 1] == points[np.abs(points[:, 1]).argmin(), 1]
        columns = len(np.unique(points[shown, 0]))
        return Field(
            points=points[shown] * (1, 0, 1),
            values={name: values[shown, -1]},
            units={"points": "mm", **sample.target.units},
            grid_shape=(columns, shown.sum() // columns) if self.points.grid_shape else None,
        )
