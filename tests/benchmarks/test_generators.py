"""Each generator converges to an exact solution, and draws fields of the stated covariance."""

import math

import numpy as np
import pytest
from scipy.special import ive, jv

from eddyscope.benchmarks._equations._burgers import initial_velocity, solve_burgers
from eddyscope.benchmarks._equations._darcy import permeability, solve_darcy
from eddyscope.benchmarks._equations._navier_stokes import initial_vorticity, solve_navier_stokes

TAU = 2 * math.pi


def test_burgers_converges_to_the_cole_hopf_solution():
    """Of u = 0.3 + sin(2 pi x), which steepens to a front and drifts."""
    t, x = np.meshgrid(*[np.linspace(0, 1, 33)] * 2, indexing="ij")
    n = np.arange(1, 200)[:, None, None]
    terms = 2 * ive(n, 1 / (2 * TAU * 0.01)) * np.exp(-0.01 * (TAU * n) ** 2 * t)
    phase = TAU * n * (x - 0.3 * t)
    heat = ive(0, 1 / (2 * TAU * 0.01)) + (terms * np.cos(phase)).sum(axis=0)
    exact = 0.3 + 2 * 0.01 * (terms * TAU * n * np.sin(phase)).sum(axis=0) / heat
    errors = [
        np.abs(solve_burgers(0.3 + np.sin(TAU * np.arange(n) / n), size=33) - exact).max()
        for n in (128, 256, 512)
    ]
    assert errors[0] > 10 * errors[1] > 100 * errors[2]
    assert errors[2] < 1e-4


def test_darcy_converges_at_second_order_with_a_varying_permeability():
    errors = []
    for n in (17, 33, 65):
        x, y = np.indices((n, n)) / (n - 1)
        u, a = np.sin(math.pi * x) * np.sin(TAU * y), 1 + 3 * x
        f = 5 * math.pi**2 * a * u - 3 * math.pi * np.cos(math.pi * x) * np.sin(TAU * y)
        errors.append(np.abs(solve_darcy(a, f) - u).max())
    assert np.divide(errors[:-1], errors[1:]) == pytest.approx(4, rel=0.03)


def test_darcy_gives_the_known_peak_of_a_uniform_square():
    assert solve_darcy(np.full((85, 85), 3.0)).max() == pytest.approx(0.0736713 / 3, rel=2e-4)


def test_navier_stokes_forces_and_damps_a_wave_exactly():
    x, y = np.indices((16, 16)) / 16
    wave, rate = np.sin(TAU * (x + y)), 1e-3 * 2 * TAU**2
    w = solve_navier_stokes(2 * wave, 0.1 * wave, frames=3, viscosity=1e-3)
    fading = np.exp(-rate * np.arange(1, 4))
    np.testing.assert_allclose(
        w, wave[..., None] * (2 * fading + 0.1 / rate * (1 - fading)), atol=1e-8
    )


def test_navier_stokes_converges_to_a_steady_flow_in_which_advection_balances_the_forcing():
    """The stream function is A exp(sin 2 pi x) sin 2 pi y, and u = psi_y, v = -psi_x."""
    errors, amplitude, viscosity = [], 0.01, 1e-2
    for n in (12, 18, 24):
        x, y = TAU * np.indices((n, n)) / n
        g, k = np.exp(np.sin(x)), np.arange(-30, 31)[:, None, None]
        series = jv(k, -1j) * np.exp(1j * k * x)  # of g, whose derivatives follow term by term
        d1, d2, d3, d4 = ((series * (1j * k) ** p).sum(axis=0).real for p in range(1, 5))
        w = amplitude * TAU**2 * (g - d2) * np.sin(y)
        advection = amplitude**2 * TAU**4 * (g * (d1 - d3) - d1 * (g - d2)) * np.sin(y) * np.cos(y)
        diffusion = viscosity * amplitude * TAU**4 * (2 * d2 - d4 - g) * np.sin(y)
        later = solve_navier_stokes(w, advection - diffusion, frames=1, viscosity=viscosity)
        errors.append(np.abs(later[..., 0] - w).max() / np.abs(w).max())
    assert errors[0] > 10 * errors[1] > 100 * errors[2]
    assert errors[2] < 1e-5 < 0.01 < np.abs(advection).max() / np.abs(w).max()


def test_the_random_fields_have_their_stated_covariances():
    random = np.random.default_rng(0)
    u = np.array([initial_velocity(16, random) for _ in range(4000)])
    lags = np.exp(-2 * np.sin(math.pi * np.arange(16) / 16) ** 2)
    assert (u * u[:, :1]).mean(axis=0) == pytest.approx(lags, abs=0.06)

    k = TAU * np.arange(-16, 16)
    variance = 2 * 7**3 * (((k[:, None] ** 2 + k**2 + 49) ** -2.5).sum() - 49**-2.5)
    w = np.array([initial_vorticity(32, random) for _ in range(1000)])
    assert w.var() == pytest.approx(variance, rel=0.06)

    a = np.array([permeability(17, random) for _ in range(300)])
    assert set(np.unique(a)) == {3, 12}
    assert (a == 12).mean() == pytest.approx(0.5, abs=0.02)
