"""Steps in time of a spectrum v, for dv/dt = decay v + rest(v)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._field import Floats

Spectrum = NDArray[np.complexfloating]

STABLE = 2.0  # the greatest step times speed times wavenumber; the method's limit is 2.8


def advance(
    v: Spectrum, decay: Floats, rest: Callable[[Spectrum], Spectrum], *, time: float, steps: int
) -> Spectrum:
    """Fourth-order Runge-Kutta, with the decay integrated exactly."""
    dt = time / steps
    half, whole = np.exp(decay * (dt / 2)), np.exp(decay * dt)
    for _ in range(steps):
        a = rest(v)
        b = rest(half * (v + dt / 2 * a))
        c = rest(half * v + dt / 2 * b)
        d = rest(whole * v + dt * half * c)
        v = whole * (v + dt / 6 * a) + dt / 3 * half * (b + c) + dt / 6 * d
    return v
