"""Vorticity on the unit torus: w_t + u . grad w = nu Laplacian w + f, with w = v_x - u_y.

Arrays have x on their first axis.
"""

import math

import numpy as np
import scipy.fft

from eddyscope.benchmarks._equations._stepping import STABLE, Spectrum, advance
from eddyscope.core._field import Floats

_CHECKS = 4  # of the speed, in each unit of time
_FEWEST_STEPS = 3  # between them


def _wavenumbers(n: int) -> tuple[Floats, Floats]:
    return 2 * math.pi * n * scipy.fft.fftfreq(n)[:, None], 2 * math.pi * n * scipy.fft.rfftfreq(n)


def solve_navier_stokes(
    initial: Floats, forcing: Floats, *, frames: int, viscosity: float = 1e-5
) -> Floats:
    """w at the times 1, 2, ..., on the last axis, in the precision of `initial`.

    The lowest two thirds of the Fourier modes are kept.
    """
    n, real = len(initial), initial.dtype
    kx, ky = (k.astype(real) for k in _wavenumbers(n))
    squares, highest = kx**2 + ky**2, 2 * math.pi * n / 3
    kept = (np.abs(kx) < highest) & (ky < highest)
    to_velocity = 1j * np.stack(np.broadcast_arrays(ky, -kx)) / np.where(squares, squares, np.inf)
    # u . grad w = (d_xx - d_yy)(u v) + d_xy (v² - u²), which saves a transform (Basdevant, 1983).
    of_product, of_difference = kept * (kx**2 - ky**2), kept * kx * ky
    push = kept * scipy.fft.rfft2(forcing.astype(real))

    def rest(w: Spectrum) -> Spectrum:
        u, v = scipy.fft.irfft2(to_velocity * w, (n, n))
        product, difference = scipy.fft.rfft2(np.stack([u * v, v * v - u * u]))
        return push + of_product * product + of_difference * difference

    w, result = kept * scipy.fft.rfft2(initial), []
    for _ in range(frames):
        for _ in range(_CHECKS):
            speed = float(np.abs(scipy.fft.irfft2(to_velocity * w, (n, n))).sum(axis=0).max())
            steps = max(math.ceil(speed * highest / STABLE / _CHECKS), _FEWEST_STEPS)
            w = advance(w, -viscosity * squares, rest, time=1 / _CHECKS, steps=steps)
        result.append(scipy.fft.irfft2(w, (n, n)))
    return np.stack(result, axis=-1)


def initial_vorticity(n: int, random: np.random.Generator) -> Floats:
    """A Gaussian field of covariance 2 * 7^3 (-Laplacian + 49)^-2.5, less its mean.

    The FNO paper prints the factor 7^1.5. Its generator takes that, times the root of two, as the
    amplitude, and this follows the generator.
    """
    kx, ky = _wavenumbers(n)
    roots = np.sqrt(2 * 7**3 * (kx**2 + ky**2 + 49) ** -2.5)
    roots[0, 0] = 0
    return scipy.fft.irfft2(n * roots * scipy.fft.rfft2(random.standard_normal((n, n))), (n, n))


def draw_navier_stokes(
    random: np.random.Generator, count: int, *, nodes: int, size: int, frames: int
) -> Floats:
    phase = 2 * math.pi * np.add.outer(np.arange(nodes), np.arange(nodes)) / nodes
    forcing, stride = 0.1 * (np.sin(phase) + np.cos(phase)), nodes // size
    starts = (initial_vorticity(nodes, random).astype(np.float32) for _ in range(count))
    return np.array(
        [solve_navier_stokes(w, forcing, frames=frames)[::stride, ::stride] for w in starts]
    )
