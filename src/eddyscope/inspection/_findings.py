"""What an inspection yields."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

FORMAT_VERSION = 1

OPEN_PART = (
    "Depths are those of a crack's open part, down to where its faces touch. The crack may go on "
    "unseen below that."
)

BLIND_DEG = 40  # to each side of the current, within which a trace is not covered

# Why a result is inconclusive, where its code does not say it plainly.
_INCONCLUSIVE_REASONS = {
    "": "no indication was found, and no coverage was stated",
    "pixel_size": "the size of a pixel is not known",
    "not_heated": "too little of the view is heated steel",
    "too_faint": "the heating is too faint to show cracks",
    "lossy": "the frames were compressed with loss",
    "late_start": "the heating began unseen",
    "other_material": "the model is for another class of metal",
    "saturated": "the view runs past the camera's range",
    "contradiction": "the settings contradict each other",
    "coarse_pixels": "the pixels are too coarse",
    "vibration": "the view shakes",
    "unsteady_power": "the power is not steady",
    "thick_skin": "the skin is too thick",
    "motion": "the part or the camera moves",
}

_SKEW_FROM: dict[str | None, str] = {
    "row": "row",
    "frame": "image's edge",
    "travel": "direction of travel",
}

Trace = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class FieldCrack:
    """One crack of a field. Its depth is that of the deepest within half a diffusion length."""

    position_mm: float | None  # along the row from its first crack, or along the way of a scan
    trace_px: Trace
    depth_mm: float | None
    depth_interval_mm: tuple[float, float | None] | None
    not_sized: str | None


@dataclass(frozen=True, kw_only=True)
class Indication:
    """One entry of `findings.json`. Intervals are 90%; an upper end of None is "deeper than".

    The depth and the slant length are those of the crack's open part: where its faces touch along
    its whole length, the current crosses, and all below is hidden. `no_upper_end` says why an
    interval is "deeper than".

    A cluster has the sizes of its deepest crack. So has a field, whose slant length is the length
    of its pockets, and which has the keys from `count` on. `buried`, `branched` and `faces_touch`
    are None where the model cannot tell. A crack that runs out of sight has no upper end to its
    surface length, and its other sizes are those of the part that shows.
    """

    id: int
    kind: str = "crack"
    row: float
    column: float
    trace_px: Trace
    x_mm: float | None
    y_mm: float | None
    signal_to_noise: float
    phase_contrast_deg: float
    surface_length_mm: float | None = None
    surface_length_interval_mm: tuple[float, float | None] | None = None
    depth_mm: float | None = None
    depth_interval_mm: tuple[float, float | None] | None = None
    depth_of: str = "open_part"
    no_upper_end: str | None = None
    no_upper_end_message: str | None = None
    dip_deg: float | None = None
    dip_interval_deg: tuple[float, float] | None = None
    dip_direction_deg: float | None = None
    slant_length_mm: float | None = None
    slant_length_interval_mm: tuple[float, float | None] | None = None
    buried: bool | None = None
    cover_mm: float | None = None
    cover_interval_mm: tuple[float, float] | None = None
    branched: bool | None = None
    faces_touch: bool | None = None
    refinement: dict[str, Any] | None = None
    costliest_unknown: str | None = None
    costliest_unknown_message: str | None = None
    not_sized: str | None = None
    not_sized_message: str | None = None
    position_mm: float | None = None  # along a scanned part
    count: int | None = None
    spacing_mm: float | None = None
    spacing_interval_mm: tuple[float, float] | None = None
    extent_mm: float | None = None
    extent_interval_mm: tuple[float, float] | None = None
    skew_deg: float | None = None
    skew_interval_deg: tuple[float, float] | None = None
    skew_from: str | None = None
    outline_px: tuple[tuple[float, float], ...] | None = None
    cracks: tuple[FieldCrack, ...] | None = None

    @property
    def depth_in_words(self) -> str:
        return in_words(self.depth_mm, self.depth_interval_mm, digits=2, more="deeper")

    @property
    def no_upper_end_in_words(self) -> str | None:
        words = {"beyond_reach": "too deep for this pulse", "several": "several cracks"}
        return self.no_upper_end and f"may be {words.get(self.no_upper_end, self.no_upper_end)}"

    @property
    def message(self) -> str | None:
        """Why the depth is missing or has no upper end, and what to do about it."""
        return self.not_sized_message or self.no_upper_end_message

    @property
    def partly_seen(self) -> bool:
        return (self.surface_length_interval_mm or (0, 0))[1] is None

    @property
    def sized_whole(self) -> bool:
        return not (self.partly_seen or self.unsized_cracks)

    @property
    def unsized_cracks(self) -> int:
        return sum(bool(crack.not_sized) for crack in self.cracks or ())

    @property
    def field_in_words(self) -> str:
        if self.spacing_mm is None:
            return f"{self.count} cracks"
        spacing = in_words(self.spacing_mm, self.spacing_interval_mm, digits=2)
        extent = in_words(self.extent_mm, self.extent_interval_mm, digits=1)
        skew = in_words(self.skew_deg, self.skew_interval_deg, digits=0)
        row, column = (sum(ends) / 2 for ends in zip(*self.trace_px, strict=True))
        return (
            f"{self.count} cracks, {spacing} mm apart over {extent} mm, and turned {skew} deg "
            f"from a right angle to the {_SKEW_FROM[self.skew_from]}"
        ) + f". The deepest is at row {row:.0f}, column {column:.0f}" * (not self.not_sized)

    @property
    def slant_in_words(self) -> str:
        return in_words(self.slant_length_mm, self.slant_length_interval_mm, digits=1)

    @property
    def form_in_words(self) -> str:
        """What is known of its kind, beyond its being a crack."""
        cover = in_words(self.cover_mm, self.cover_interval_mm, digits=1)
        words = [
            {"cluster": "cluster" if self.not_sized else "deepest of a cluster"}.get(self.kind),
            f"deepest of a field of {self.count}" if self.count and not self.not_sized else None,
            f"of which {self.unsized_cracks} are not sized"
            if self.unsized_cracks and not self.not_sized
            else None,
            f"a field of {self.count}" if self.count and self.not_sized else None,
            {True: f"buried under {cover} mm", False: "surface-breaking", None: None}[self.buried],
            {True: "branched", False: "unbranched", None: None}[self.branched],
            "faces touch" if self.faces_touch else None,
            "extends beyond the view, where it may be deeper" if self.partly_seen else None,
        ]
        return ", ".join(filter(None, words))

    @property
    def dip_in_words(self) -> str:
        return in_words(self.dip_deg, self.dip_interval_deg, digits=0)

    @property
    def length_in_words(self) -> str:
        if self.surface_length_mm and not self.surface_length_interval_mm:
            return f"about {self.surface_length_mm:.1f}"
        return in_words(self.surface_length_mm, self.surface_length_interval_mm, digits=1)


def outward(low: float, high: float, digits: int) -> tuple[float, float]:
    """Rounded so that the interval never shrinks. An end that is already round stays."""
    scale = 10**digits
    return math.floor(low * scale + 1e-6) / scale, math.ceil(high * scale - 1e-6) / scale


def in_words(
    value: float | None,
    interval: tuple[float, float | None] | None,
    *,
    digits: int,
    more: str = "longer",
) -> str:
    if interval is None:
        return "not sized"
    low, high = interval
    least, most = outward(low, low if high is None else high, digits)
    if high is None:
        return f"{more} than {least:.{digits}f}"
    return f"{round(value or 0, digits) + 0.0:.{digits}f} ({least:.{digits}f} to {most:.{digits}f})"


def indication_of(entry: dict[str, Any]) -> Indication:
    """From `findings.json`."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    def keys(stored: dict[str, Any]) -> dict[str, Any]:
        return {key: frozen(value) for key, value in stored.items()}

    cracks = entry.get("cracks") and tuple(FieldCrack(**keys(crack)) for crack in entry["cracks"])
    return Indication(**keys(entry | {"cracks": cracks}))


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Where, and of which cracks, "none was found" means that there is none.

    Directions are those of a crack's trace, counter-clockwise from the columns' direction. They
    are None where that of the current is not known.
    """

    share: float
    share_of: str  # the view, the region or the scan
    area_mm2: float
    smallest_depth_mm: float | None
    smallest_length_mm: float | None
    directions_not_covered_deg: tuple[tuple[int, int], ...] | None
    buried_cracks_covered: bool = False
    scanned_mm: tuple[float, float] | None = None  # these three are of a scan
    gaps_mm: tuple[tuple[float, float], ...] = ()
    speed_checked: bool | None = None

    @property
    def whole(self) -> str:
        return _whole_in_words(self.share_of, self.scanned_mm)

    @property
    def gaps_in_words(self) -> str:
        ranges = ", ".join(f"from {low:g} to {high:g} mm" for low, high in self.gaps_mm[:6])
        return f"Nothing is covered {ranges}{' and elsewhere' * (len(self.gaps_mm) > 6)}."

    @property
    def limits(self) -> str:
        if (blind := self.directions_not_covered_deg) is None:
            turned = (
                f"Cracks within {BLIND_DEG} deg of the current may be missed, and the current's "
                "direction is not known."
            )
        elif blind:
            turned = (
                "Cracks that lie near the current's direction, at {} to {} deg in the image, may "
                "be missed. To cover them, record again with the coil turned by 90 deg."
            ).format(*blind[0])
        else:
            turned = "Every direction is covered."
        speed = " No texture confirms the speed, and a wrong one hides faint cracks."
        ends = " What did not cross the whole view, at each end of the scan, is not inspected."
        return (
            f"{turned} Buried cracks may be missed. The camera's focus was not checked."
            f"{ends * bool(self.scanned_mm)}{speed * (self.speed_checked is False)}"
        )

    @property
    def message(self) -> str:
        if self.smallest_depth_mm is None:
            return "Nothing is covered: no crack can be ruled out anywhere."
        return (
            f"Covered: {self.share:.0%} of {self.whole} ({self.area_mm2:.0f} mm²), for cracks at "
            f"least {self.smallest_length_mm:g} mm long and open to a depth of "
            f"{self.smallest_depth_mm:g} mm. {self.limits}"
        ) + f" {self.gaps_in_words}" * bool(self.gaps_mm)


def _whole_in_words(name: str, span: Sequence[float] | None) -> str:
    return f"the {name}" + (" from {:g} to {:g} mm".format(*span) if span else "")


def result_in(findings: Mapping[str, Any]) -> str:
    """Findings from before coverage was stated claim no `clear`."""
    return str(
        findings.get("result") or ("indications" if findings.get("indications") else "inconclusive")
    )


def verdict_of(findings: Mapping[str, Any], indications: Sequence[Indication]) -> str:
    if (result := result_in(findings)) == "indications":
        return _of_indications(indications)
    if result == "inconclusive":
        why = _INCONCLUSIVE_REASONS.get(
            code := findings.get("inconclusive") or "", code.replace("_", " ")
        )
        return f"Inconclusive: {why}"
    coverage, suspects = findings["coverage"], len(findings["suspects"])
    whole = _whole_in_words(coverage["share_of"], coverage["scanned_mm"])
    return (
        f"Clear: no crack found, with {coverage['share']:.0%} of {whole} covered for cracks from "
        f"{coverage['smallest_depth_mm']:g} mm deep"
    ) + f", beside {suspects} suspect{'s' * (suspects > 1)}" * bool(suspects)


def _of_indications(indications: Sequence[Indication]) -> str:
    count = len(indications)
    verdict = f"{count} indication{'s' * (count > 1)}"
    if fields := [found for found in indications if found.kind == "field"]:
        apart = f" {fields[0].spacing_mm:.1f} mm apart" if fields[0].spacing_mm else ""
        one = f"a field of {fields[0].count} cracks{apart}"
        verdict += (
            f", {'among them ' * (count > 1)}{f'{len(fields)} fields' if fields[1:] else one}"
        )
    sized = [(i.depth_mm, i.depth_interval_mm) for i in indications if i.depth_interval_mm]
    if not sized:
        return f"{verdict}, not sized"
    # A crack with no upper bound may be the deepest, whatever its estimate.
    depth, (low, high) = max(sized, key=lambda entry: (entry[1][1] is None, entry[0]))
    if unsized := sum(1 if i.not_sized else i.unsized_cracks for i in indications):
        verdict += f", {unsized} not sized; of the rest, the deepest open part is"
    elif count > 1 or fields:
        verdict += "; the deepest open part is"
    elif indications[0].kind == "cluster":
        verdict += "; a cluster, whose deepest open part is"
    else:
        verdict += "; its open part is"
    low, high = outward(low, low, 2)[0], high and outward(high, high, 2)[1]
    if high is None:
        return f"{verdict} deeper than {low:.2f} mm"
    in_view = " within the view" * any(indication.partly_seen for indication in indications)
    return f"{verdict} {depth:.2f} mm deep ({low:.2f} to {high:.2f}){in_view}"
