"""Samples from a dataset folder or a file of arrays, and the random views of them that train."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eddyscope.core._camera import Camera
from eddyscope.core._errors import InputError, suggestion
from eddyscope.core._field import Field, Floats, Sample, unit_grid
from eddyscope.formats._content import Arrays, listing
from eddyscope.formats._dataset import Dataset
from eddyscope.formats._reading import read_content
from eddyscope.formats._specimen import read_specimen
from eddyscope.training._config import Task


def read_samples(path: Path, task: Task) -> list[Sample]:
    if path.is_dir():
        return _from_dataset(Dataset(path), task)
    arrays = read_content(path)
    if not isinstance(arrays, Mapping):
        raise InputError(
            f"{path} holds one recording or mesh, and many samples are needed.\n"
            "Name a dataset folder, or a file of arrays whose first axis runs over the samples."
        )
    observed, target = (
        fields_of(path, arrays, n, task.points) for n in (task.inputs, task.targets)
    )
    if len(observed) != len(target):
        raise InputError(
            f"{path} has {len(observed)} samples of the inputs and {len(target)} of the targets.\n"
            "Put the samples on the first axis of each array."
        )
    for number, field in enumerate([*observed, *target]):
        if not np.isfinite(field.channels()).all():
            raise InputError(
                f"{path} has NaN or infinite values in sample {number % len(observed)}.\n"
                "Remove that sample, or fill them in."
            )
    return [Sample(observed=o, target=t) for o, t in zip(observed, target, strict=True)]


def fields_of(
    path: Path, arrays: Arrays, names: Sequence[str], points_name: str | None
) -> list[Field]:
    """Arrays are (samples, *grid) or, on N named points, (samples, N[, components])."""
    for name in [*names, *filter(None, [points_name])]:
        if name not in arrays:
            raise InputError(f"{path} has no array '{name}'. {suggestion(name, arrays)}")
    chosen = {name: arrays[name] for name in names}
    shape = chosen[names[0]].shape
    grid_shape = None if points_name else shape[1:]
    if points_name:
        points = arrays[points_name].astype(float)
        fits = points.ndim == 2 and all(
            a.shape[:2] == (shape[0], len(points)) for a in chosen.values()
        )
    else:
        fits = 2 <= len(shape) <= 4 and all(a.shape == shape for a in chosen.values())
    if not fits or 0 in shape:
        raise InputError(
            f"{path} has arrays that do not make samples: {listing(arrays)}.\n"
            "Give each the shape (samples, *grid), or (samples, N) with points (N, dimension)."
        )
    points = points if points_name else unit_grid(shape[1:])
    flat = {
        name: array.astype(np.result_type(array, np.float32)).reshape(shape[0], len(points), -1)
        for name, array in chosen.items()
    }
    return [
        Field(points=points, values={n: a[i] for n, a in flat.items()}, grid_shape=grid_shape)
        for i in range(shape[0])
    ]


def surface_field(camera: Camera, rise: Floats) -> Field:
    """The camera's pixels as points of the top face, with one component per frame."""
    points = np.pad(camera.pixel_centres.reshape(-1, 2), [(0, 0), (0, 1)])
    values = {"rise": rise.reshape(len(rise), -1).T}
    return Field(points=points, values=values, units={"rise": "K"}, grid_shape=rise.shape[1:])


def _from_dataset(dataset: Dataset, task: Task) -> list[Sample]:
    if (task.inputs, task.targets) != (("rise",), ("heat_source",)):
        raise InputError(
            f"{dataset.folder} is a simulated dataset, whose input is 'rise' and whose target is "
            f"'heat_source'.\nThis task reads {list(task.inputs)} and predicts "
            f"{list(task.targets)}."
        )
    if not dataset:
        raise InputError(
            f"{dataset.folder} holds no specimens yet.\nRun `eddyscope generate` again."
        )
    specimens = [read_specimen(path, fields=False) for path in dataset.paths]
    first = specimens[0]
    voxels = first.voxels.field(first.responses[0].source)  # one copy of the points serves all
    return [
        Sample(
            observed=surface_field(specimen.scene.camera, response.rise),
            target=replace(voxels, values={"heat_source": response.source.ravel()}),
            group=str(number),
        )
        for number, specimen in enumerate(specimens)
        for response in specimen.responses
    ]


def split(
    samples: Sequence[Sample], fraction: float, seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Training and validation samples, with no group on both sides."""
    groups = [sample.group or f"#{number}" for number, sample in enumerate(samples)]
    names = sorted(set(groups))
    count = min(max(round(fraction * len(names)), 1), len(names) - 1)
    held = set(np.random.default_rng(seed).permutation(names)[:count])
    pairs = list(zip(samples, groups, strict=True))
    return [s for s, g in pairs if g not in held], [s for s, g in pairs if g in held]


@dataclass(frozen=True)
class RandomView:
    """A transform: some of the observations, with noise, and some of the targets."""

    task: Task
    query_count: int | None = None

    def __call__(self, sample: Sample, random: np.random.Generator) -> Sample:
        observed, target = sample.observed, sample.target
        if self.task.observed_fraction < 1:
            count = max(round(self.task.observed_fraction * len(observed.points)), 1)
            observed = observed.subset(random.choice(len(observed.points), count, replace=False))
        if noise := self.task.input_noise:
            noisy = {n: v + random.normal(0, noise, v.shape) for n, v in observed.values.items()}
            observed = replace(observed, values=noisy)
        if self.query_count is not None and len(target.points) > self.query_count:
            target = target.subset(
                random.choice(len(target.points), self.query_count, replace=False)
            )
        return Sample(observed=observed, target=target, group=sample.group)
