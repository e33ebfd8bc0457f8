"""Drag and lift from a flow's fields, by the conventions of the published figures."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from eddyscope.benchmarks._problem import Scores
from eddyscope.core._field import Floats

Index = NDArray[np.integer]

# The density and the shear term are the published code's conventions, and not sound physics.
_CAR_DENSITY, _CAR_SPEED, _CAR_VISCOSITY = 0.3, 20.0, 1.8e-5
_CORNER_SIGNS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1], [-1, 1, -1, 1]])
_AIR_VISCOSITY = 1.56e-5  # kinematic


def car_drag(points: Floats, quads: Index, velocity: Floats, pressure: Floats) -> float:
    """The coefficient along z. The corners of each quad run counter-clockwise from outside."""
    corners = points[quads].astype(float)
    a, b, c, d = corners.transpose(1, 0, 2)
    halves = np.cross(b - a, c - a) / 2, np.cross(c - a, d - a) / 2
    areas = sum(np.linalg.norm(half, axis=1) for half in halves)
    normals = (halves[0] + halves[1])[:, 2] / (np.linalg.norm(sum(halves), axis=1) + 1e-300)
    spans = np.linalg.norm(_CORNER_SIGNS @ corners, axis=-1) + 1e-8
    shear = (velocity[quads, 2] @ _CORNER_SIGNS.T / spans).sum(axis=1)
    force = -np.sum((pressure[quads].mean(axis=1) + _CAR_VISCOSITY * shear) * areas * normals)
    front = ConvexHull(points[np.unique(quads), :2]).volume
    return float(2 * force / (_CAR_DENSITY * _CAR_SPEED**2 * front))


def velocity_gradient(points: Floats, quads: Index, velocity: Floats) -> Floats:
    """du_i / dx_j at the corners of a plane mesh, of shape (points, 2, 2)."""
    import pyvista

    mesh = pyvista.UnstructuredGrid(
        {pyvista.CellType.QUAD: quads}, np.pad(points.astype(float), [(0, 0), (0, 1)])
    )
    mesh.point_data["u"] = np.pad(velocity.astype(float), [(0, 0), (0, 1)])
    return np.array(mesh.compute_derivative("u")["gradient"]).reshape(-1, 3, 3)[:, :2, :2]


def airfoil_coefficients(
    points: Floats,
    segments: Index,
    *,
    inward: Floats,
    gradient: Floats,
    pressure: Floats,
    inflow: Floats,
) -> tuple[float, float]:
    """Drag and lift, for a chord of one and a pressure over the density."""
    strain = (gradient + gradient.mT) / 2
    strain = strain - np.trace(strain, axis1=1, axis2=2)[:, None, None] / 3 * np.eye(2)
    shear = -2 * _AIR_VISCOSITY * np.einsum("nij,nj->ni", strain, inward)
    normals = inward[segments].mean(axis=1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    stress = shear[segments].mean(axis=1) + pressure[segments].mean(axis=1)[:, None] * normals
    lengths = np.linalg.norm(np.subtract(*points[segments.T].astype(float)), axis=1)
    (fx, fy), (u, v) = lengths @ stress, inflow
    return 2 * (fx * u + fy * v) / math.hypot(u, v) ** 3, 2 * (fy * u - fx * v) / math.hypot(
        u, v
    ) ** 3


def force_scores(name: str, pairs: Sequence[Sequence[float]]) -> Scores:
    """From each case's predicted and true coefficient."""
    from scipy.stats import spearmanr

    ours, true = np.transpose(pairs)
    ranked = spearmanr(ours, true).statistic if np.ptp(ours) and np.ptp(true) else math.nan
    return {name: float(np.mean(np.abs(ours / true - 1))), f"{name}_rank": float(ranked)}
