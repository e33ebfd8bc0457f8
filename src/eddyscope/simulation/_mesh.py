"""Geometry and meshing.

A mesh has the regions `steel` and `air`, and these boundaries:

    top    the steel's top face
    wall   the broad faces of cracks
    rim    their narrow faces: tips and ends
    side   the rest of the steel that touches air
    far    where the scattered potential is zero

OpenCASCADE's tolerances suit millimetres, so solids are in those. Meshes are in metres.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import ngsolve
import numpy as np
from netgen import occ
from netgen.meshing import MeshingParameters
from numpy.typing import NDArray

from eddyscope.core._scene import Crack, Scene
from eddyscope.core._settings import MM

SKIN = "top|wall|rim|side"
CRACK_FACES = "wall|rim"

_FAR_MM = 300.0
_VIEW_CELLS = 400  # a wider view is meshed more coarsely, to bound the cost


@dataclass(frozen=True)
class ElementSizes:
    """In millimetres."""

    crack: float = 0.7
    near: float = 1.5
    top: float = 6.0
    side: float = 20.0

    def scaled(self, factor: float) -> "ElementSizes":
        return ElementSizes(*(factor * s for s in (self.crack, self.near, self.top, self.side)))


def mesh_scene(scene: Scene, sizes: ElementSizes) -> ngsolve.Mesh:
    """The block in a box of air.

    The whole view is refined, cracked or sound, so that mesh noise does not betray a crack.
    """
    x, y, z = scene.specimen.size_mm
    block = occ.Box((-x / 2, -y / 2, -z), (x / 2, y / 2, 0))
    block.faces.name, block.faces.maxh = "side", max(sizes.side, max(x, y, z) / 12)
    top = block.faces.Max(occ.Z)
    top.name, top.maxh = "top", max(sizes.top, math.sqrt(x * y) / 40)
    far = max(_FAR_MM, 3 * max(x, y, z))
    box = occ.Box((-far,) * 3, (far,) * 3)
    box.faces.name = "far"

    camera = scene.camera
    half_view = np.array([camera.columns, camera.rows]) * camera.pixel_mm / 2 + 1
    low = np.maximum(camera.centre_mm - half_view, (-x / 2, -y / 2))
    high = np.minimum(camera.centre_mm + half_view, (x / 2, y / 2))
    size = max(sizes.near, math.sqrt(np.prod(high - low) / _VIEW_CELLS))
    return mesh_solids(block, box, scene.cracks, sizes, refine=[(_lattice(low, high, size), size)])


def mesh_solids(
    block: occ.TopoDS_Shape,
    box: occ.TopoDS_Shape,
    cracks: Sequence[Crack],
    sizes: ElementSizes,
    *,
    refine: Sequence[tuple[NDArray[np.float64], float]] = (),
) -> ngsolve.Mesh:
    """Cut the cracks out of `block`, and fill the rest of `box` with air."""
    steel = block
    for crack in cracks:
        steel = steel - _slot(crack, sizes.crack)
    air = box - steel
    steel.solids.name, air.solids.name = "steel", "air"

    parameters = MeshingParameters(grading=0.75, closeedgefac=0, optsteps3d=1)
    for points, size in [*refine, *((_around(c, sizes.near), sizes.near) for c in cracks)]:
        for x, y in points:
            parameters.RestrictH(x=x, y=y, z=0, h=size)
    mesh = occ.OCCGeometry(occ.Glue([steel, air])).GenerateMesh(mp=parameters)
    mesh.Scale(MM)
    result = ngsolve.Mesh(mesh)
    # Netgen can give up on a solid and still return the rest.
    for name, solid in [("steel", steel), ("air", air)]:
        meshed = ngsolve.Integrate(1, result, definedon=result.Materials(name), order=0)
        if not math.isclose(meshed, solid.mass * MM**3, rel_tol=1e-6):
            raise RuntimeError(f"the mesher did not fill the {name}")
    return result


def _slot(crack: Crack, size: float) -> occ.TopoDS_Shape:
    first, second = crack.corners / MM
    # Upright above the mouth, so that no face of the slot lies in the top face.
    outline = [*first, first[-1] + (0, 0, 1), first[0] + (0, 0, 1), first[0]]
    wire = occ.Wire([occ.Segment(tuple(a), tuple(b)) for a, b in pairwise(outline)])
    slot = occ.Prism(occ.Face(wire), occ.Vec(*(second[0] - first[0])))
    for face in slot.faces:
        centre = np.array([face.center[axis] for axis in range(3)]) * MM
        off_centre = abs((centre - crack.centre) @ crack.normal)
        on_wall = math.isclose(off_centre, crack.width_mm * MM / 2, rel_tol=1e-6)
        at_end = abs(crack.local(centre)[1]) > crack.surface_length / 4
        face.name, face.maxh = "wall" if on_wall and not at_end else "rim", size
    return slot


def _around(crack: Crack, size: float) -> NDArray[np.float64]:
    """Points of the top face, over the crack and 2 mm around it."""
    half = crack.surface_length_mm / 2 + 2
    local = _lattice(np.array([-2, -half]), np.array([crack.section[2, 0] / MM + 2, half]), size)
    return local @ crack.axes[:2, :2] + crack.centre_mm


def _lattice(
    low: NDArray[np.float64], high: NDArray[np.float64], size: float
) -> NDArray[np.float64]:
    lines = [
        np.linspace(a, b, math.ceil(2 * (b - a) / size) + 1) for a, b in zip(low, high, strict=True)
    ]
    return np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 2)
