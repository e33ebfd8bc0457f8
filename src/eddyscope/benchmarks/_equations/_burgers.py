"""Burgers' equation u_t + u u_x = nu u_xx, periodic on [0, 1]."""

import math

import numpy as np
import scipy.fft

from eddyscope.benchmarks._equations._stepping import STABLE, Spectrum, advance
from eddyscope.core._field import Floats


def solve_burgers(initial: Floats, *, size: int, viscosity: float = 0.01) -> Floats:
    """From u at x = i / n on the last axis, u at `size` times and places from 0 to 1, both ends
    included, as (..., time, place). The lowest two thirds of the Fourier modes are kept.
    """
    count = initial.shape[-1]
    k = 2 * math.pi * np.arange(count // 3)

    def advection(v: Spectrum) -> Spectrum:
        u = scipy.fft.irfft(v, count, norm="forward")
        return -0.5j * k * scipy.fft.rfft(u * u, norm="forward")[..., : len(k)]

    # No later speed exceeds the first.
    time = 1 / (size - 1)
    steps = math.ceil(time * float(np.abs(initial).max()) * k[-1] / STABLE + 1e-9)
    spectra = [scipy.fft.rfft(initial, norm="forward")[..., : len(k)]]
    for _ in range(size - 1):
        spectra.append(advance(spectra[-1], -viscosity * k**2, advection, time=time, steps=steps))
    waves = np.where(k, 2, 1)[:, None] * np.exp(1j * k[:, None] * np.linspace(0, 1, size))
    return (np.stack(spectra, axis=-2) @ waves).real


def initial_velocity(count: int, random: np.random.Generator) -> Floats:
    """A Gaussian process of covariance exp(-2 sin²(pi |x - x'|))."""
    covariance = np.exp(-2 * np.sin(math.pi * np.arange(count) / count) ** 2)
    roots = np.sqrt(np.maximum(scipy.fft.rfft(covariance).real, 0))
    return scipy.fft.irfft(roots * scipy.fft.rfft(random.standard_normal(count)), count)


def draw_burgers(random: np.random.Generator, count: int, *, nodes: int, size: int) -> Floats:
    initial = np.array([initial_velocity(nodes, random) for _ in range(count)])
    return solve_burgers(initial, size=size)
