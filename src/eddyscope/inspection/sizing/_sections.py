"""The heat source under sized cracks: a section of each, and all of them as one field."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eddyscope.core._field import Field, Floats
from eddyscope.core._settings import MM
from eddyscope.inspection._findings import Indication
from eddyscope.inspection.model import _source
from eddyscope.inspection.model._profile import ACROSS, ALONG_COUNT
from eddyscope.inspection.preprocessing._course import Array, Images
from eddyscope.inspection.sizing._judge import JudgedCrack

_MOST_SEEN = 0.9  # of a section's height, which leaves room to label the rest


class Section(NamedTuple):
    """The heat source across the middle of a crack, the way that it descends."""

    values: Images  # (layers, bands)
    across: Array  # the bands' middles, in metres
    depths: Array  # of the layers' faces
    unit: str
    reached: float  # the depth past which a deeper crack looks the same
    seen: float  # the depth below which the recording says nothing of this crack


def sources_of(
    judged: Sequence[JudgedCrack], in_counts: bool
) -> tuple[dict[int | None, Section], Field | None]:
    """Under those that are sized, by their places. Counts do not tell the heating's strength."""
    sections, sources, traces = dict[int | None, Section](), [], []
    unit = "W/m^3 for each K that a count is" if in_counts else "W/m^3"
    for place, crack in enumerate(judged):
        if (reading := crack.reading) is None or crack.sizes is None:
            continue
        resampled, frame, known = reading.resampled, reading.frame, crack.sizes.estimate.known
        length, pulse = known.reach * resampled.lattice.grid.pixel_size, resampled.accounts[0].pulse
        assert pulse is not None
        per_kelvin = _source.flux_per_kelvin(reading.model.scope.heat_capacity, length, pulse)
        level = _source.level_around(
            resampled.course.level, resampled.course.hidden, frame, known.reach
        )
        side = 1 if crack.sizes.estimate.singles["forward"] >= 0.5 else -1
        bands = reading.profile(known.reach).bands[:, ::side]
        values = reading.model.networks.reconstruct(bands, crack.sizes.estimate.answers)[
            ..., ::side
        ]
        values *= _source.SOURCE_UNIT * level * per_kelvin / length
        sources.append(_source.CrackSource(values=values, frame=frame, reach=known.reach))
        middle = ALONG_COUNT // 2
        across = (ACROSS - side * crack.sizes.estimate.singles["across"]) * length
        section = values[:, middle - 1 : middle + 2, ::side].mean(axis=1)
        depths, seen = _source.LAYERS * length, _lowest_seen(crack.indication)
        reached = min(max(reading.model.scope.depths[1] * length, seen), _MOST_SEEN * depths[-1])
        seen = min(seen, reached)
        sections[place] = Section(section, across, depths, unit, reached, seen)
        traces.append(resampled.lattice.position(frame.ends))
    if not sources:
        return {}, None
    voxels = _source.source_field(sources, resampled.course, resampled.lattice, per_kelvin, unit)
    nearest = np.argmin([_distance(voxels.points[:, :2], *trace) for trace in traces], axis=0)
    unseen = -voxels.points[:, 2] > np.array([cut.seen for cut in sections.values()])[nearest]
    return sections, replace(voxels, values={**voxels.values, "unseen": unseen.astype(np.float32)})


def _lowest_seen(found: Indication) -> float:
    """The far end of the depth's interval, or its near end where it has no other."""
    assert found.depth_interval_mm is not None
    low, high = found.depth_interval_mm
    return (high or low) * MM


def _distance(points: Floats, start: Array, end: Array) -> Array:
    """From each point to a line between two ends."""
    along = end - start
    shares = ((points - start) @ along / (along @ along)).clip(0, 1)
    return np.asarray(np.linalg.norm(points - start - shares[:, None] * along, axis=1))
