"""A report's figures. Each is an SVG that stands alone, so the page and the PDF share them."""

import math
from typing import Any, NamedTuple

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.inspection._evidence import Curves, FittedProfiles
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.report._pages import svg_of
from eddyscope.inspection.report._pictures import (
    HEAT,
    SIGNED,
    address_of,
    axis,
    picture,
    three_digits,
)
from eddyscope.inspection.sizing._sections import Section

_MOST_POINTS = 400  # of a curve
_SECTION_PIXELS = 60, 150
_THINNEST_BAND = 0.12  # of a section's height
_WIDTH, _WIDE = 300, 640  # of a chart's axes


class Figure(NamedTuple):
    title: str
    svg: str


def _upward(low: float, high: float) -> list[tuple[float, str]]:
    return [(1 - place, label) for place, label in axis(low, high)]


def curves(shown: Curves, unit: str) -> Figure:
    title = "Heating and cooling, on it (red) and around it (grey)"
    step = math.ceil(len(shown.times) / _MOST_POINTS)
    times, courses = shown.times[::step], np.array([shown.on, shown.around])[:, ::step]
    first, low, high = min(times[0], 0), min(courses.min(), 0), max(1.05 * courses.max(), 1e-6)
    xs = _WIDTH * (times - first) / (times[-1] - first)
    lines = [
        " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, course, strict=True))
        for course in 140 * (high - courses) / (high - low)
    ]
    axes = {"x": axis(first, times[-1]), "y": _upward(low, high)}
    return Figure(title, svg_of("curves", title, lines, unit, **axes))


def depths_along(field: Indication, limit: float | None) -> Figure | None:
    """None unless a crack of it has a place and a depth."""
    cracks = [crack for crack in field.cracks or () if crack.position_mm is not None]
    sized = [
        (c.position_mm, c.depth_mm, *c.depth_interval_mm) for c in cracks if c.depth_interval_mm
    ]
    if not sized or field.spacing_mm is None:
        return None
    places = np.array([crack.position_mm for crack in cracks], float)
    left, right = places.min() - field.spacing_mm, places.max() + field.spacing_mm
    bottom = 1.15 * max(np.nanmax(np.array(sized, float)[:, 1:]), limit or 0)
    marks = np.nan_to_num(np.array(sized, float), nan=bottom) - (left, 0, 0, 0)
    marks = (marks / (right - left, *[bottom] * 3) * (_WIDE, 150, 150, 150)).round(1).tolist()
    unsized = [
        _WIDE * (p - left) / (right - left)
        for p, c in zip(places, cracks, strict=True)
        if c.not_sized
    ]
    title = "The depth of its cracks along the field, with 90% intervals"
    x_title = "mm along the part" if field.skew_from == "travel" else "mm from its first crack"
    axes = {"x": axis(left, right, 10), "y": axis(0, bottom), "x_title": x_title}
    return Figure(
        title, svg_of("depths", title, marks, unsized, limit and 150 * limit / bottom, **axes)
    )


def section(source: Section, found: Indication) -> Figure:
    """The source around the open part."""
    assert found.depth_interval_mm and found.depth_mm and found.dip_deg
    across, depths, seen = source.across / MM, source.depths / MM, source.seen / MM
    left, right, bottom = 0.55 * across[0], across[-1], depths[-1]
    rows, columns = ((np.arange(count) + 0.5) / count for count in _SECTION_PIXELS)
    layers = source.values[np.searchsorted(depths, rows * seen) - 1]
    image = np.array([np.interp(left + columns * (right - left), across, row) for row in layers])
    (low, high), depth, scale = (
        found.depth_interval_mm,
        min(found.depth_mm, seen),
        _WIDTH / (right - left),
    )
    tip = depth / math.tan(math.radians(found.dip_deg))
    title = "The crack's open part, over the reconstructed heat source"
    shown = {
        "address": address_of(np.sqrt(image / max(image.max(), 1e-30)), HEAT),
        "height": round(scale * bottom),
        "crack": [-left * scale, (tip - left) * scale, depth * scale],
        "interval": [low * scale] if high else [],
        "unseen": _unseen(source, bounded=high is not None),
        "x": axis(left, right),
        "y": axis(0, bottom),
        "x_title": f"mm towards {round(found.dip_direction_deg or 0) % 360}°",
    }
    return Figure(title, svg_of("section", title, shown, found.id))


def peak_in_words(source: Section) -> str:
    peak = three_digits(float(source.values.max()) * MM**3)
    return f"{peak} W/mm³" if source.unit == "W/m^3" else "its maximum"


def _unseen(source: Section, *, bounded: bool) -> list[dict[str, Any]]:
    """The bands below what was seen, from the top. One too thin for its label joins the next."""
    seen, reached = (depth / source.depths[-1] for depth in (source.seen, source.reached))
    below = "below the open part" if bounded else "the crack may go on"
    if reached - seen < _THINNEST_BAND:
        return [{"top": seen, "bottom": 1, "label": f"Unseen: {below}, beyond the heat's reach"}]
    return [
        {"top": seen, "bottom": reached, "label": f"Unseen: {below}"},
        {"top": reached, "bottom": 1, "label": "Unseen: beyond the heat's reach"},
    ]


def fit(fitted: FittedProfiles) -> list[Figure]:
    """Measured, fitted and residual, early in the heating and late in the cooling."""
    images = {"Measured": fitted.measured, "Fitted": fitted.fitted}
    images["Residual"] = fitted.measured - fitted.fitted
    pictures = [
        picture(f"{name}, {moment}", bands[..., window], "of the contrast", SIGNED, (-limit, limit))
        for window, moment in [(0, "early in the heating"), (-2, "late in the cooling")]
        for limit in [float(np.abs(fitted.measured[..., window]).max())]
        for name, bands in images.items()
    ]
    return [Figure(panel.title, svg_of("profile", panel)) for panel in pictures]
