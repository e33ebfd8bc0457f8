"""The steel's elements: points in them, parcels of a heat source, and cells for ParaView."""

from collections.abc import Iterator, Sequence
from typing import Any

import ngsolve
import numpy as np
import scipy.spatial
from numpy.typing import NDArray

from eddyscope.core._field import Cells, Field, Floats
from eddyscope.core._halton import halton
from eddyscope.simulation._faces import COORDINATES, Array
from eddyscope.simulation._solution import Packets

# By the count of vertices: VTK's type, and the order in which it wants Netgen's vertices.
_SOLIDS = {
    4: (10, [0, 2, 1, 3]),
    5: (14, [3, 2, 1, 0, 4]),
    6: (13, [0, 1, 2, 3, 4, 5]),
    8: (12, [0, 3, 2, 1, 4, 7, 6, 5]),
}
_VERTICES = {10: 3, 20: 4, 22: 5, 23: 6, 25: 8}  # by Netgen's type of element
_TRIANGLE = {3: (5, [0, 1, 2])}
# A look-up on a face can land in the air, so such points are moved in: by more, if that fails.
_NUDGES = (1e-7, 2e-6, 4e-5)
_CANDIDATES = range(1, 3), range(3, 10), range(10, 40)
_FEWEST_PARCELS, _MOST_PARCELS = 8, 8192


def _elements(mesh: ngsolve.Mesh) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each element's vertices, padded with -1, and whether it is steel."""
    elements = (mesh.ngmesh.Elements3D() if mesh.dim == 3 else mesh.ngmesh.Elements2D()).NumPy()
    nodes = elements["nodes"][:, :8].astype(np.intp) - 1
    counts = np.select([elements["type"] == kind for kind in _VERTICES], list(_VERTICES.values()))
    nodes[np.arange(nodes.shape[1]) >= counts[:, None]] = -1
    return nodes, (np.array(mesh.GetMaterials()) == "steel")[elements["index"] - 1]


def locate(mesh: ngsolve.Mesh, points: Array) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Which of the points lie in the steel, and their places, ordered by element."""
    nodes, in_steel = _elements(mesh)
    vertices = mesh.ngmesh.Coordinates()[nodes[in_steel, : mesh.dim + 1].ravel()]
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    waiting = np.flatnonzero(np.all((points > low - 1e-8) & (points < high + 1e-8), axis=1))
    found, places = [], []
    if np.all(np.sum(nodes >= 0, axis=1) == 4):
        hit, place = _in_tetrahedra(mesh, nodes, np.flatnonzero(in_steel), points[waiting])
        found, places, waiting = [waiting[hit]], [place], waiting[~hit]
    for nudge in _NUDGES:
        moved = np.vstack([np.clip(points[waiting], low + nudge, high - nudge), (low + high) / 2])
        place = mesh(*moved.T.copy())[:-1]  # NGSolve takes no empty arrays
        hit = (place["nr"] >= 0) & in_steel[place["nr"]]
        found.append(waiting[hit])
        places.append(place[hit])
        waiting = waiting[~hit]
    place = np.concatenate(places, dtype=places[0].dtype)
    order = np.argsort(place["nr"], kind="stable")  # NGSolve is quicker so
    return np.concatenate(found)[order], place[order]


def _in_tetrahedra(
    mesh: ngsolve.Mesh, nodes: NDArray[np.intp], steel: NDArray[np.intp], points: Array
) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Try those with the nearest centres, which finds most points sooner than NGSolve does."""
    corners = mesh.ngmesh.Coordinates()[nodes[steel, :4]]
    inverse = np.linalg.inv(corners[:, :3] - corners[:, 3:])
    stretch = np.median(np.ptp(corners, axis=1), axis=0)
    tree = scipy.spatial.KDTree(corners.mean(axis=1) / stretch)
    element, local = np.full(len(points), -1), np.zeros_like(points)
    for ranks in _CANDIDATES:
        waiting = np.flatnonzero(element < 0)
        for near in np.minimum(
            tree.query(points[waiting] / stretch, k=list(ranks))[1].T, len(steel) - 1
        ):
            own, near = waiting[element[waiting] < 0], near[element[waiting] < 0]
            at = np.einsum("ni,nij->nj", points[own] - corners[near, 3], inverse[near])
            within = (at.min(axis=1) > -1e-9) & (at.sum(axis=1) < 1 + 1e-9)
            element[own[within]], local[own[within]] = near[within], at[within]
    hit = element >= 0
    places = _centres(mesh)[steel[element[hit]]]
    places["x"], places["y"], places["z"] = local[hit].T
    return hit, places


def _centres(mesh: ngsolve.Mesh) -> NDArray[Any]:
    """A place in each element."""
    return mesh.MapToAllElements(ngsolve.IntegrationRule([(0.2,) * mesh.dim], [0.0]), ngsolve.VOL)


def evaluate(function: ngsolve.CoefficientFunction, places: NDArray[Any]) -> Array:
    """The real part, as (components, places)."""
    return function(places).real.T if len(places) else np.empty((function.dim, 0))


def among(
    count: int, found: NDArray[np.intp], rise: Floats, source: Floats
) -> tuple[Floats, Floats]:
    """The values at the points that were found, put back among all of them."""
    rises, sources = np.full((len(rise), count), np.nan, np.float32), np.zeros(count, np.float32)
    rises[:, found], sources[found] = rise, source
    return rises, sources


def steel_mesh(mesh: ngsolve.Mesh) -> Field:
    """Its points are the first unknowns of a hierarchical space on the steel, in their order."""
    nodes, in_steel = _elements(mesh)
    nodes = nodes[in_steel]
    used, counts = np.unique(nodes[nodes >= 0]), np.sum(nodes >= 0, axis=1)
    connectivity, types = [], []
    for count, (kind, order) in (_SOLIDS if mesh.dim == 3 else _TRIANGLE).items():
        if (counts == count).any():
            cells = np.searchsorted(used, nodes[counts == count][:, order])
            connectivity.append(np.insert(cells, 0, count, axis=1).ravel())
            types.append(np.full(len(cells), kind))
    return Field(
        points=np.array(mesh.ngmesh.Coordinates()[used]),
        cells=Cells(np.concatenate(connectivity), np.concatenate(types)),
    )


def parcels(
    mesh: ngsolve.Mesh,
    sources: Sequence[ngsolve.CoefficientFunction],
    spacing: float,
    box: tuple[Array, Array] | None = None,
) -> Iterator[Packets]:
    """Each source at Halton points of the elements that reach into `box`.

    An element's parcels add up to its own integral, however few of them resolve the skin.
    """
    nodes, in_steel = _elements(mesh)
    corners = mesh.ngmesh.Coordinates()[np.where(nodes >= 0, nodes, nodes[:, :1])]
    low, high = corners.min(axis=1), corners.max(axis=1)
    if box is not None:
        in_steel &= np.all((high > box[0]) & (low < box[1]), axis=1)
    # The source lies in sheets along the faces, so an element's two longest sides set its count.
    sides = np.sort(high - low, axis=1)[:, 1:].prod(axis=1) / spacing ** (mesh.dim - 1)
    wanted = np.clip(sides * (2 if mesh.dim == 3 else 64), _FEWEST_PARCELS, _MOST_PARCELS).astype(
        int
    )
    cube = halton(np.arange(_MOST_PARCELS) + 1)
    centres = _centres(mesh)
    for source in sources:
        power = np.array(
            ngsolve.Integrate(
                source, mesh, order=8, definedon=mesh.Materials("steel"), element_wise=True
            )
        )
        counts = np.where(power > 1e-7 * power.sum(), wanted, 1) * in_steel
        own = np.repeat(np.arange(len(counts)), counts)
        places = centres[own]
        turn = np.arange(len(own)) - np.repeat(np.cumsum(counts) - counts, counts)
        places["x"], places["y"], places["z"] = _in_element(
            cube[turn], np.sum(nodes >= 0, axis=1)[own]
        ).T
        values = evaluate(source, places)[0] + 1e-300
        watts = values * (power / np.maximum(np.bincount(own, values, len(power)), 1e-300))[own]
        yield Packets(COORDINATES(places)[:, : mesh.dim], watts)


def _in_element(cube: Array, vertices: NDArray[np.integer]) -> Array:
    """Points of the unit cube, spread evenly over the reference element with so many vertices."""
    a, b, c = cube.T
    on_triangle = np.isin(vertices, (3, 4, 6))
    x, y = np.where(on_triangle, np.sqrt(a) * np.array([b, 1 - b]), [a, b])
    shrink = np.where(np.isin(vertices, (4, 5)), np.cbrt(c), 1)
    z = np.select([vertices == 3, vertices >= 6], [0, c], 1 - shrink)
    return np.column_stack([x * shrink, y * shrink, z])
