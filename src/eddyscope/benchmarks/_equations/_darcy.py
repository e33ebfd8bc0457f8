"""Darcy flow: -div(a grad u) = f on the unit square, with u = 0 on its edge."""

import math

import numpy as np
import scipy.fft
from scipy import sparse
from scipy.sparse.linalg import splu

from eddyscope.core._field import Floats

_PERMEABILITIES = 12.0, 3.0


def solve_darcy(a: Floats, f: Floats | float = 1.0) -> Floats:
    """On n x n nodes that include the edge, by second-order differences."""
    n = len(a)
    slope = sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(n - 1, n - 2)) * (n - 1)
    same = sparse.eye_array(n - 2)
    gradient = sparse.vstack([sparse.kron(slope, same), sparse.kron(same, slope)])
    between = [(a[1:] + a[:-1])[:, 1:-1], (a[:, 1:] + a[:, :-1])[1:-1]]
    stiffness = gradient.T @ sparse.diags_array(np.concatenate(between, axis=None) / 2) @ gradient
    factors = splu(stiffness.tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    inner = factors.solve(np.broadcast_to(f, a.shape)[1:-1, 1:-1].flatten())
    return np.pad(inner.reshape(n - 2, n - 2), 1)


def permeability(nodes: int, random: np.random.Generator) -> Floats:
    """12 where a field of covariance (-Laplacian + 9)^-2 is positive, and 3 elsewhere.

    The Laplacian has Neumann ends. As in the published data, the field has no constant part.
    """
    k = math.pi * np.arange(nodes)
    amplitudes = random.standard_normal((nodes, nodes)) / (k[:, None] ** 2 + k**2 + 9)
    amplitudes[0, 0] = 0
    # The transform doubles every cosine but the constant, and an eigenfunction has sqrt(2) of it.
    shares = np.where(k, math.sqrt(0.5), 1)
    field = scipy.fft.dctn(amplitudes * shares[:, None] * shares, type=1)
    return np.where(field > 0, *_PERMEABILITIES)


def draw_darcy(random: np.random.Generator, count: int, *, nodes: int, size: int) -> Floats:
    """The permeability and the pressure on the last axis, on `size` of the nodes a side."""
    stride, fields = (nodes - 1) // (size - 1), []
    for _ in range(count):
        a = permeability(nodes, random)
        fields.append(np.stack([a, solve_darcy(a)], axis=-1)[::stride, ::stride])
    return np.array(fields)
