import numpy as np
import pytest
import torch

from eddyscope.core._field import unit_grid
from eddyscope.operators.models._linear import LinearEstimator

POINTS = torch.tensor(unit_grid((4, 5)))


def fitted(fields, rank, on_grid=True):
    estimator = LinearEstimator(count=20, dimension=2, channels=1, rank=rank, on_grid=on_grid)
    estimator.fit(POINTS, fields[..., None].float())
    return estimator


@pytest.mark.parametrize("observed", [3, 12])  # fewer and more than the modes
def test_it_is_gaussian_conditioning(observed):
    random = np.random.default_rng(0)
    fields = random.normal(size=(200, 6)) @ random.normal(size=(6, 20)) + 3
    mean, covariance = fields.mean(axis=0), np.cov(fields.T, bias=True)
    values = fields[0, :observed]
    gains = np.linalg.solve(
        covariance[:observed, :observed] + 1e-3 * np.eye(observed), covariance[:observed]
    ).T
    guess = fitted(torch.tensor(fields), 6)(
        POINTS[None, :observed], torch.tensor(values)[None, :, None], POINTS[None]
    )
    np.testing.assert_allclose(
        guess.mean.ravel(), mean + gains @ (values - mean[:observed]), atol=1e-4
    )
    variance = np.diag(covariance - gains @ covariance[:observed]) + 1e-3
    np.testing.assert_allclose(guess.spread.ravel(), np.sqrt(variance), atol=1e-4)


@pytest.mark.parametrize(("on_grid", "tolerance"), [(True, 0.01), (False, 0.2)])
def test_planes_are_recovered_between_the_training_points(on_grid, tolerance):
    slopes = torch.randn(100, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    queries, slope = (
        torch.tensor([[0.1, 0.33], [0.6, 0.5]]).double(),
        torch.tensor([1.0, -2.0]).double(),
    )
    guess = fitted(slopes @ POINTS.T, 2, on_grid)(
        POINTS[None], (POINTS @ slope)[None, :, None], queries[None]
    )
    np.testing.assert_allclose(guess.mean.ravel(), queries @ slope, atol=tolerance)
