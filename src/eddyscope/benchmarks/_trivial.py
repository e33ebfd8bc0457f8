"""Estimators that need no network."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from scipy.interpolate import RBFInterpolator

from eddyscope.benchmarks._problem import Predictor, Problem, one_size, some
from eddyscope.benchmarks._sparse import Drawn, Index
from eddyscope.core._field import Floats, Sample
from eddyscope.training.data._samples import Samples
from eddyscope.training.data._scale import Moments, Scale
from eddyscope.training.model._parametric import Parametric

LINEAR_SAMPLES, _MOST_VALUES = 1200, 400_000_000
_POINTWISE_SAMPLES = 200
_FIRST = 8  # samples, which show whether all have the same number of points
_RIDGES = 10.0 ** np.arange(-10, 1.1, 0.5)  # of the mean eigenvalue
_VALIDATION_SAMPLES = 40
_COLUMNS_AT_ONCE = 8192
_FOR_REPEATED_POINTS = 1e-12


def _one_layout(problem: Problem) -> bool:
    return not problem.sizes_vary and one_size(problem.sets.training[:_FIRST])


def _asked(sample: Sample) -> Index | slice:
    return sample.asked if isinstance(sample, Drawn) else slice(None)


def mean(problem: Problem) -> Predictor:
    """At each point, or over all points where meshes differ in size."""
    training = problem.sets.training
    if _one_layout(problem):
        field = sum(s.target.channels().astype(float) for s in training) / len(training)
        return lambda sample: np.asarray(field)[_asked(sample)]
    level = np.mean([sample.target.channels().mean(axis=0) for sample in training], axis=0)
    return lambda sample: np.tile(level, (len(sample.target.points), 1))


def _scale_of_parameters(samples: Samples) -> Scale:
    if samples[0].parameters is None:
        return Scale.of_nothing(0)
    moments = Moments()
    moments.add(np.array([samples[n].parameters for n in some(samples, _POINTWISE_SAMPLES)]))
    return moments.scale


def _parametric(problem: Problem) -> Predictor:
    training = problem.sets.training
    mesh = training[0].target
    model = Parametric(
        _scale_of_parameters(training),
        count=len(mesh.points),
        dimension=mesh.dimension,
        channels=mesh.channels().shape[1],
    )
    model.fit(training[:LINEAR_SAMPLES])

    def predict(sample: Sample) -> Floats:
        points, parameters = torch.tensor(sample.target.points), torch.tensor(sample.parameters)
        return model(points[None], parameters[None])[0].numpy()

    return predict


def _validation_error(problem: Problem, predict: Predictor) -> float:
    """Summed over the channels, each relative to its own size."""
    seen = problem.seen(problem.sets.validation)
    samples = [seen[n] for n in some(seen, _VALIDATION_SAMPLES)]
    truth = np.vstack([sample.target.channels() for sample in samples])
    misses = np.vstack([*map(predict, samples)]) - truth
    return float(np.sum(np.linalg.norm(misses, axis=0) / (np.linalg.norm(truth, axis=0) + 1e-30)))


def pointwise(problem: Problem) -> Predictor:
    """Least squares from a point's own place and inputs to its outputs.

    Each coefficient is itself linear in the sample's parameters.
    """
    seen = problem.seen(problem.sets.training)
    chosen = some(seen, _POINTWISE_SAMPLES)
    scale = _scale_of_parameters(seen)

    def terms(sample: Sample) -> Floats:
        points, observed = sample.target.points, sample.observed
        at_same_points = [observed.channels()] if np.array_equal(observed.points, points) else []
        plain = np.column_stack([np.ones(len(points)), points, *at_same_points])
        if sample.parameters is None:
            return plain
        return np.kron([1, *(sample.parameters - scale.mean) / scale.deviation], plain)

    pairs = ((terms(s), s.target.channels()) for s in map(seen.__getitem__, chosen))
    gram, moments = (
        sum(per_sample) for per_sample in zip(*((x.T @ x, x.T @ y) for x, y in pairs), strict=True)
    )
    weights = np.linalg.lstsq(gram, moments, rcond=1e-14)[0]
    return lambda sample: terms(sample) @ weights


def interpolation(problem: Problem) -> Predictor:
    """A thin-plate spline through the observed points. It needs no training set."""

    def predict(sample: Sample) -> Floats:
        points = sample.observed.points.astype(float)
        flat = np.linalg.matrix_rank(points - points[0], rtol=1e-5) < points.shape[1]
        spline = RBFInterpolator(
            points,
            sample.observed.channels(),
            kernel="linear" if flat else "thin_plate_spline",
            smoothing=_FOR_REPEATED_POINTS,
        )
        return np.asarray(spline(sample.target.points))

    return predict


class _RidgeRegression:
    """From a sample's whole input, and its points if they vary, to its whole target.

    On some of the input's points, it is Gaussian conditioning under the training covariance.
    """

    def __init__(self, samples: Sequence[Sample]):
        first = samples[0].observed
        self._moves = any(
            not np.array_equal(s.observed.points, first.points) for s in samples[:_FIRST]
        )
        shapes = self._terms(samples[0]).shape, samples[0].target.channels().shape
        chosen = some(samples, min(LINEAR_SAMPLES, _MOST_VALUES // sum(map(math.prod, shapes))))
        self._inputs, self._targets = (
            np.empty((len(chosen), *shape), np.float32) for shape in shapes
        )
        for row, sample in enumerate(samples[n] for n in chosen):
            self._inputs[row], self._targets[row] = self._terms(sample), sample.target.channels()
        self._means = self._inputs.mean(axis=0), self._targets.mean(axis=0)
        self._inputs -= self._means[0]
        self._targets -= self._means[1]
        self._whole: tuple[Floats, Floats] | None = None

    def _terms(self, sample: Sample) -> Floats:
        observed = sample.observed
        constants = np.empty(0) if sample.parameters is None else sample.parameters
        shared = np.broadcast_to(constants, (len(observed.points), len(constants)))
        return np.hstack(
            [observed.points[:, : None if self._moves else 0], observed.channels(), shared]
        )

    def predictions(self, sample: Sample, ridges: Floats) -> Floats:
        """One for each of `ridges`."""
        seen = sample.seen if isinstance(sample, Drawn) else slice(None)
        inputs = self._inputs[:, seen].reshape(len(self._inputs), -1)
        if self._whole is None or isinstance(sample, Drawn):
            self._whole = _spectrum(inputs)
        sizes, directions = self._whole
        departure = (self._terms(sample) - self._means[0][seen]).ravel()
        likeness = sum(
            part @ departure_block
            for part, departure_block in zip(*map(_blocks, (inputs, departure)), strict=True)
        )
        shrunk = likeness @ directions / (sizes + ridges[:, None] * sizes.mean() + 1e-300)
        weights = (shrunk @ directions.T).astype(np.float32)
        return (self._means[1] + np.tensordot(weights, self._targets, 1))[:, _asked(sample)]


def _blocks(array: Floats) -> Iterator[Floats]:
    """Of its last axis, in double precision."""
    for start in range(0, array.shape[-1], _COLUMNS_AT_ONCE):
        yield array[..., start : start + _COLUMNS_AT_ONCE].astype(float)


def _spectrum(rows: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the rows' Gram matrix, less its null space."""
    if rows.shape[1] < len(rows):
        directions, roots, _ = np.linalg.svd(rows.astype(float), full_matrices=False)
        return roots**2, directions
    sizes, directions = np.linalg.eigh(sum(part @ part.T for part in _blocks(rows)))
    kept = sizes >= 1e-12 * sizes[-1]
    return sizes[kept], directions[:, kept]


def linear(problem: Problem) -> Predictor:
    """Ridge regression, with the ridge that does best on validation samples.

    Where meshes differ, it is the better of `pointwise` and a fit to the parameters alone.
    """
    training, validation = problem.sets.training, problem.seen(problem.sets.validation)
    if not _one_layout(problem):
        if training[0].parameters is None:
            return pointwise(problem)
        return min(
            pointwise(problem), _parametric(problem), key=partial(_validation_error, problem)
        )
    ridge = _RidgeRegression(
        training if isinstance(validation[0], Drawn) else problem.seen(training)
    )
    errors = np.zeros(len(_RIDGES))
    for sample in (validation[n] for n in some(validation, _VALIDATION_SAMPLES)):
        misses = ridge.predictions(sample, _RIDGES) - sample.target.channels()
        errors += np.linalg.norm(misses[:, problem.scored(sample)], axis=(1, 2))
    return lambda sample: ridge.predictions(sample, _RIDGES[[errors.argmin()]])[0]


TRIVIAL_BASELINES: dict[str, Callable[[Problem], Predictor]] = {
    "mean": mean,
    "linear": linear,
    "pointwise": pointwise,
    "interpolation": interpolation,
}
