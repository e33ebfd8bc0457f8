"""A crack: a cross-section of a trunk and its branches, swept along a trace."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, WrapValidator, model_validator

from eddyscope.core._settings import MM, NonNegative, Positive, Settings
from eddyscope.core.cracks._crack_face import (
    MOST_FACETS,
    Contact,
    Roughness,
    Sweep,
    faces_of,
    open_parts,
    sweep_of,
)
from eddyscope.core.cracks._limb import AIR_W_MK, Branch, Limb, Width

if TYPE_CHECKING:
    from shapely import Polygon
    from shapely.geometry.base import BaseGeometry

FLATTEST_OPEN_DEG = 3
_LEAST_COVER = 0.02 * MM
_FULL_LENGTH = 4.0  # metres: past the ends of any specimen
_ALL_ALONG = -_FULL_LENGTH, _FULL_LENGTH


def _number_or_full(value: Any, _: Any) -> Any:
    """One message, where pydantic would give one for each of the two types."""
    if value == "full":
        return value
    if isinstance(value, int | float) and 0.1 <= value < math.inf:
        return float(value)
    raise ValueError(f'should be a number from 0.1 up, or "full", and is {value!r}.')


SurfaceLength = Annotated[float | Literal["full"], WrapValidator(_number_or_full)]


def _name_or_shares(value: Any, _: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if value in ("rectangular", "semi-elliptical"):
        return value
    if (
        isinstance(value, list | tuple)
        and 3 <= len(value) <= MOST_FACETS + 1
        and all(isinstance(share, int | float) and 0 <= share < math.inf for share in value)
        and max(value) > 0
    ):
        return tuple(map(float, value))
    raise ValueError(
        f'should be "rectangular", "semi-elliptical", or a list of 3 to {MOST_FACETS + 1} depths '
        f"from one end to the other, none below 0, and is {value!r}."
    )


Front = Annotated[
    Literal["rectangular", "semi-elliptical"] | tuple[float, ...], WrapValidator(_name_or_shares)
]


class Crack(Settings):
    """A slot with its tips cut square to its walls. Depths and lengths are of centre lines.

    With a `cover_mm` it is buried: that much steel lies over its highest corner. Heat crosses it
    by `conductance_w_m2k`, which is that of the air in its opening unless it is stated.
    """

    centre_mm: tuple[float, float] = (0.0, 0.0)
    surface_length_mm: SurfaceLength = 10.0
    depth_mm: Positive | None = None
    slant_length_mm: Positive | None = None
    dip_deg: Annotated[float, Field(ge=0, le=90)] = 30.0
    dip_direction_deg: float = 0.0
    width_mm: Width = 0.2
    cover_mm: NonNegative = 0.0
    profile: Front = "rectangular"
    branches: Annotated[tuple[Branch, ...], Field(max_length=20)] = ()
    conductance_w_m2k: NonNegative | None = None
    contacts: Annotated[tuple[Contact, ...], Field(max_length=50)] = ()
    roughness: Roughness | None = None

    @model_validator(mode="after")
    def _can_be_cut(self) -> Self:
        if self.depth_mm is not None and self.slant_length_mm is not None:
            raise ValueError("depth_mm and slant_length_mm are both given. Keep one.")
        if not self.buried and self.dip_deg < FLATTEST_OPEN_DEG:
            raise ValueError(
                f"an open crack dips at least {FLATTEST_OPEN_DEG}°. Raise dip_deg, or bury it with "
                "cover_mm."
            )
        if self.buried and self.cover_mm * MM < _LEAST_COVER:
            raise ValueError("cover_mm is under 0.02. Raise it, or set 0 for an open crack.")
        if self.dip_deg == 0 and self.slant_length_mm is None:
            raise ValueError("a level crack has no length from its depth. Give slant_length_mm.")
        if self.full and (self.profile != "rectangular" or self.roughness):
            raise ValueError(
                "a crack with a profile or a roughness has ends. Give surface_length_mm in mm."
            )
        trunk, *branches = self.limbs
        if trunk.length < 0.05 * MM or trunk.corners[1:3, 1].max() > -0.999 * _LEAST_COVER:
            raise ValueError("the tip is not below the surface or the cover. Make it deeper.")
        for number, branch in enumerate(branches, start=1):
            if self.branches[number - 1].start_mm * MM > trunk.length * (1 + 1e-9):
                raise ValueError(
                    f"branches[{number}] starts past the trunk's tip, at "
                    f"{trunk.length / MM:.3g} mm. Lower its start_mm."
                )
            if branch.corners[1:3, 1].max() > -0.999 * _LEAST_COVER:
                raise ValueError(f"branches[{number}] breaks the surface. Turn or shorten it.")
            if self.depth_mm is not None and branch.tip[1] < trunk.tip[1] - 1e-12:
                raise ValueError(
                    f"branches[{number}] goes deeper than depth_mm. Give the trunk's "
                    "slant_length_mm instead."
                )
        if branches and self._encloses_steel():
            raise ValueError("the branches cut a piece of steel loose. Turn or shorten them.")
        return self

    @model_validator(mode="after")
    def _has_its_facets_and_contacts(self) -> Self:
        if self.roughness and (steepest := np.abs(self.sweep.slopes).max()) > 1:
            raise ValueError(
                "a facet of the trace turns by over 45°. For this crack, lower roughness.trace_mm "
                f"to {0.9 * self.roughness.trace_mm / steepest:.2g} or less."
            )
        for number, contact in enumerate(self.contacts, start=1):
            if (limb := contact.branch or 0) > len(self.branches):
                raise ValueError(
                    f"contacts[{number}].branch is {limb}, and the crack has "
                    f"{len(self.branches)} branches. Remove the key for a contact on the trunk."
                )
            whole, left = (faces_of(self.limbs, self.sweep, c)[limb] for c in ([], [contact]))
            if whole.area - left.area < 1e-9 * whole.area:
                first, _, last, _ = np.divide(whole.bounds, MM)
                bare = self.model_copy(update={"contacts": ()})
                down = bare.open_lengths(tuple(contact.bounds[:, 0]))[limb] / MM
                raise ValueError(
                    f"contacts[{number}] lies off the crack's face, which runs from {first:.3g} to "
                    f"{last:.3g} mm along its trace, and there reaches {down:.3g} mm down its "
                    "slope. Change its down_mm or along_mm."
                )
        return self

    def _encloses_steel(self) -> bool:
        import shapely

        around = shapely.box(-_FULL_LENGTH, -_FULL_LENGTH, _FULL_LENGTH, 0)
        return bool(shapely.get_num_geometries(around - self.shape) > 1)

    @property
    def buried(self) -> bool:
        return self.cover_mm > 0

    @property
    def full(self) -> bool:
        """Whether it runs across the whole specimen."""
        return self.surface_length_mm == "full"

    @property
    def limbs(self) -> list[Limb]:
        """The trunk, then the branches."""
        dip = math.radians(self.dip_deg)

        def gap(limb: "Crack | Branch") -> tuple[float, float]:
            width = (limb.width_mm or self.width_mm) * MM
            stated = limb.conductance_w_m2k, self.conductance_w_m2k, AIR_W_MK / width
            return width, next(value for value in stated if value is not None)

        def grown(top: float, length: float) -> list[Limb]:
            trunk = Limb(np.array([0.0, -top]), dip, length, *gap(self))
            return [trunk] + [
                Limb(
                    trunk.start + branch.start_mm * MM * trunk.direction,
                    dip + math.radians(branch.angle_deg),
                    branch.length_mm * MM,
                    *gap(branch),
                )
                for branch in self.branches
            ]

        top = 0.0
        if self.buried:
            top = self.cover_mm * MM + max(limb.corners[:, 1].max() for limb in grown(0, 0))
        if self.slant_length_mm is not None:
            return grown(top, self.slant_length_mm * MM)
        return grown(top, ((self.depth_mm or 2.0) * MM - top) / math.sin(dip))

    @property
    def depth(self) -> float:
        """Of the deepest tip."""
        return float(-min(limb.tip[1] for limb in self.limbs))

    @property
    def sweep(self) -> Sweep:
        return _sweep(self)

    @property
    def faces(self) -> list["BaseGeometry"]:
        """Of each limb, the places (along, down) where its walls are apart."""
        return faces_of(self.limbs, self.sweep, self.contacts)

    def open_lengths(self, between: tuple[float, float] = _ALL_ALONG) -> list[float]:
        """How far down each limb the open part reaches, between two places along the trace.

        The open part is what no contact cuts off from the top.
        """
        import shapely

        stretch = shapely.box(between[0], -1, between[1], _FULL_LENGTH)
        parts = shapely.intersection(open_parts(self.limbs, self.faces), stretch)
        return [float(shapely.get_coordinates(part)[:, 1].max(initial=0)) for part in parts]

    def open_depth(self, between: tuple[float, float] = _ALL_ALONG) -> float:
        """Of the open part's deepest place there, or 0."""
        pairs = zip(self.limbs, self.open_lengths(between), strict=True)
        depths = (-limb.at(np.array([0, length]))[:, 1].min() for limb, length in pairs if length)
        return float(max(depths, default=0))

    def endless(self) -> "Crack":
        """With its deepest cross-section all along."""
        return self.model_copy(
            update={"surface_length_mm": "full", "profile": "rectangular", "roughness": None}
        )

    @property
    def slant_length(self) -> float:
        return float(self.limbs[0].length)

    @property
    def surface_length(self) -> float:
        """For a full crack, a length that no specimen holds."""
        return _FULL_LENGTH if self.surface_length_mm == "full" else self.surface_length_mm * MM

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([*self.centre_mm, 0.0]) * MM

    @property
    def axes(self) -> NDArray[np.float64]:
        """Unit vectors as rows: across the trace (the way it descends), along the trace, up."""
        cos, sin = math.cos(a := math.radians(self.dip_direction_deg)), math.sin(a)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    @property
    def normal(self) -> NDArray[np.float64]:
        return self.limbs[0].normal @ self.axes[::2]

    @property
    def section(self) -> NDArray[np.float64]:
        """The trunk's corners (across, z): top, tip, tip, top. An open one's walls run up to 0."""
        trunk = self.limbs[0]
        corners = trunk.corners
        if not self.buried:
            corners[[0, 3]] = np.outer([-1, 1], [trunk.width / 2 / math.sin(trunk.dip), 0])
        return corners

    @property
    def pieces(self) -> list[NDArray[np.float64]]:
        """The convex pieces of the cross-section."""
        return [self.section, *(limb.corners for limb in self.limbs[1:])]

    @property
    def shape(self) -> "Polygon":
        """The whole cross-section, in (across, z)."""
        import shapely

        return shapely.union_all([shapely.Polygon(piece) for piece in self.pieces])  # type: ignore[return-value]

    def swept(self, corners: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points of the cross-section at each corner of the trace: shape (corners, points, 3)."""
        sweep = self.sweep
        along = sweep.along if sweep.offsets.any() else sweep.along[[0, -1]]
        return self.placed(np.array([[(u, v, z) for u, z in corners] for v in along]))

    def placed(self, local: NDArray[np.float64]) -> NDArray[np.float64]:
        """The inverse of `local`."""
        return (local + self._off_line(local)) @ self.axes + self.centre

    def _off_line(self, local: NDArray[np.float64]) -> NDArray[np.float64] | float:
        if self.roughness is None:
            return 0.0
        return np.multiply.outer(self.sweep.offset(local[..., 1]), (1, 0, 0))

    def local(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points as (across from the trace, along from its middle, z)."""
        local = (points - self.centre) @ self.axes.T
        return local - self._off_line(local)

    def covers(self, xy: NDArray[np.float64], margin: float) -> NDArray[np.bool_]:
        """Which points of the surface lie over the crack, or within about `margin` of that."""
        across, along, _ = self.local(np.pad(xy, [(0, 0), (0, 1)])).T
        reach = np.vstack(self.pieces)[:, 0]
        beside = (across > reach.min() - margin) & (across < reach.max() + margin)
        return beside & (np.abs(along) < self.surface_length / 2 + margin)

    @property
    def truth(self) -> dict[str, Any]:
        """Its settings, with both the depth and the slant length filled in."""
        lengths = {"depth_mm": self.depth, "slant_length_mm": self.slant_length}
        if self.contacts:
            lengths["open_depth_mm"] = self.open_depth()
        return self.model_dump(mode="json") | {k: round(v / MM, 6) for k, v in lengths.items()}


@lru_cache(maxsize=256)
def _sweep(crack: Crack) -> Sweep:
    return sweep_of(crack.limbs, crack.surface_length, crack.profile, crack.roughness)
