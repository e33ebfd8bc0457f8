"""What an inspection claims: its coverage, its result, and its decision against a limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection._findings import BLIND_DEG, Coverage, Indication, outward
from eddyscope.inspection.detection._coverage import ASPECT
from eddyscope.inspection.preprocessing._course import Array, Images, Mask
from eddyscope.inspection.preprocessing._settle import degrees_apart

_LEAST_TO_BE_CLEAR, _LEAST_TO_ACCEPT = 0.33, 0.8  # shares of the view
_MOST_OF_THE_VIEW, _MOST, _GREATEST = 0.81, 0.92, 3.0
_DEPTHS_MM = np.geomspace(0.005, 50, 921)


class Along(NamedTuple):
    """What a scan covers, in millimetres along the part."""

    span: tuple[float, float]
    gaps: tuple[tuple[float, float], ...]
    speed_checked: bool  # against the texture


@dataclass(frozen=True)
class Tally:
    """How much of the part shows cracks of each depth. Areas are in square millimetres."""

    areas: Array  # where a crack of each of `_DEPTHS_MM` would be found
    whole: float  # that was to be inspected

    @classmethod
    def of(cls, smallest: Images, wanted: Mask, pixel_mm: float) -> "Tally":
        counts = np.searchsorted(np.sort(smallest[wanted]), _DEPTHS_MM, side="right")
        return cls(counts.astype(float) * pixel_mm**2, float(wanted.sum()) * pixel_mm**2)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.areas + other.areas, self.whole + other.whole)

    def share(self, depth_mm: float) -> float:
        return float(np.interp(depth_mm, _DEPTHS_MM, self.areas, left=0) / max(self.whole, 1e-30))

    @property
    def is_enough(self) -> bool:
        return self.share(self.stated_depth_mm or 0) >= _LEAST_TO_BE_CLEAR

    @property
    def stated_depth_mm(self) -> float | None:
        """A deeper crack is found over more of the view, so this is a compromise.

        It is the least that is found over most of the view, or else over most of what shows any
        crack. But it stays near the least of all, unless too little is then covered.
        """
        if not (seen := self.areas[-1]):
            return None

        def covering(area: float) -> float:
            return float(_DEPTHS_MM[np.searchsorted(self.areas, min(area, seen))])

        most = covering(min(_MOST * seen, _MOST_OF_THE_VIEW * self.whole))
        depth = min(most, _GREATEST * covering(0.1 * seen))
        depth = max(depth, covering(1.02 * _LEAST_TO_BE_CLEAR * self.whole))
        return outward(depth, depth, 2)[1]


def smallest_of(maps: Sequence[Images], directions: Sequence[float | None]) -> Images:
    """Of several recordings: a crack of each direction that is claimed must show in one of them."""
    if not (known := [(maps[n], d) for n, d in enumerate(directions) if d is not None]):
        return np.min(maps, axis=0)
    showing = {
        tuple(n for n, (_, d) in enumerate(known) if degrees_apart(trace, d) >= BLIND_DEG)
        for trace in range(180)
    }
    return np.max([np.min([known[n][0] for n in some], axis=0) for some in showing if some], axis=0)


def _blind(directions: Sequence[float | None]) -> tuple[tuple[int, int], ...] | None:
    """The range of traces that lie near every known direction of the current, if there is one."""
    if not (known := [direction for direction in directions if direction is not None]):
        return None
    turns = [(direction - known[0] + 90) % 180 - 90 for direction in known]
    low, high = max(turns) - BLIND_DEG, min(turns) + BLIND_DEG
    middle = (known[0] + (low + high) / 2 + 45) % 180 - 45
    half = (high - low) / 2
    return ((math.floor(middle - half), math.ceil(middle + half)),) if half > 0 else ()


def coverage_of(
    tally: Tally, directions: Sequence[float | None], of: str, along: Along | None
) -> Coverage:
    depth = tally.stated_depth_mm
    share = math.floor(100 * tally.share(depth or 0)) / 100
    return Coverage(
        share=share,
        share_of=of,
        area_mm2=round(share * tally.whole, 1),
        smallest_depth_mm=depth,
        smallest_length_mm=depth and outward(0, ASPECT * depth, 1)[1],
        directions_not_covered_deg=_blind(directions),
        scanned_mm=along and along.span,
        gaps_mm=along.gaps if along else (),
        speed_checked=along and along.speed_checked,
    )


def shortfall(coverage: Coverage, hidden: float) -> Notice | None:
    """Why so little is covered that the result is not `clear`. A share of the view is `hidden`."""
    if coverage.share >= _LEAST_TO_BE_CLEAR:
        return None
    share = f"Only {coverage.share:.0%} of the {coverage.share_of} would show a crack"
    if hidden > (1 - coverage.share) / 2:
        return Notice(
            "not_heated",
            f"{share}. Most of the rest is not heated, behind the coil or off the part. Move the "
            "coil, or pass --region to inspect the heated steel alone.",
        )
    return Notice(
        "too_faint",
        f"{share}. In the rest, the heating is too weak against the noise, the shaking or the "
        "surface's texture. Heat more strongly and evenly, or pass --region to inspect the best "
        "heated steel alone. If the picture has fine stripes, they may be cracks too close for "
        "these pixels: move the camera nearer. If it is a scan, pass --speed-mm-s.",
    )


def decision_on(
    limit: float,
    indications: Sequence[Indication],
    suspects: Sequence[Indication],
    tally: Tally,
    coverage: Coverage,
    limitation: Notice | None,
) -> tuple[str, str]:
    """With its reason. `limitation` is why cracks may have been missed anywhere."""
    said = f"the limit of {limit:g} mm"

    def named(found: Sequence[Indication], one: str, many: str) -> str:
        numbers = ", ".join(str(crack.id) for crack in found[:8]) + " and more" * (len(found) > 8)
        return f"Indications {numbers} {many}." if found[1:] else f"Indication {numbers} {one}."

    if past := [i for i in indications if i.depth_interval_mm and i.depth_interval_mm[0] >= limit]:
        return "reject", named(past, f"is deeper than {said}", f"are deeper than {said}")
    reasons = []
    if unsized := [i for i in indications if i.depth_interval_mm is None]:
        reasons.append(named(unsized, "is not sized", "are not sized"))
    sized = [(i, i.depth_interval_mm[1]) for i in indications if i.depth_interval_mm]
    if near := [i for i, high in sized if high is None or high >= limit]:
        reasons.append(named(near, f"may reach {said}", f"may reach {said}"))
    if cut := [i for i, _ in sized if i not in near and not i.sized_whole]:
        rest = "in part, and may be deeper elsewhere"
        reasons.append(named(cut, f"is sized only {rest}", f"are sized only {rest}"))
        reasons.append("Record again with every crack, and its ends, well inside the view.")
    if suspects:
        reasons.append("A suspect was seen, just under the detection threshold.")
    reasons += [coverage.gaps_in_words] * bool(coverage.gaps_mm)
    share = math.floor(100 * tally.share(limit)) / 100
    if limitation is not None:
        reasons.append("The recording cannot rule cracks out.")
    elif share < _LEAST_TO_ACCEPT:
        reasons.append(
            f"A crack of {limit:g} mm would be found over {share:.0%} of the area, and acceptance "
            f"needs {_LEAST_TO_ACCEPT:.0%}."
        )
    if reasons:
        return "review", " ".join(reasons)
    found = f"Every interval is shallower than {said}" if indications else "No crack was found"
    found += f", and one of {limit:g} mm would be found over {share:.0%} of {coverage.whole}."
    return "accept", f"{found} {coverage.limits}"
