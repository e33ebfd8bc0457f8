"""What a file holds."""

import logging
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from eddyscope.core._field import Field
from eddyscope.core._files import PathLike
from eddyscope.core._settings import MM
from eddyscope.core.scenes._recording import Recording
from eddyscope.core.scenes._simulation import Notice
from eddyscope.formats._content import is_blank
from eddyscope.formats._reading import RecordingOptions, read_any
from eddyscope.formats.datasets._aletheia_download import find_downloaded
from eddyscope.formats.datasets._dataset import Dataset, is_dataset

_log = logging.getLogger(__name__)

# What programs write where they have no value: a huge number, or a customary one.
_LEAST_FILL = 0.99e20
_FILLS = (-9999, -99999, -999999)


def describe(path: PathLike, **options: Unpack[RecordingOptions]) -> dict[str, Any]:
    """The summary that `eddyscope info --json` prints. The options are `read_recording`'s."""
    if is_dataset(Path(path)):
        dataset = Dataset(path)
        study = dataset.study.model_dump(mode="json", exclude={"count"})
        return {
            "kind": "dataset",
            "specimens": len(dataset),
            "failed": len(dataset.failed),
            "study": study,
        }
    if Path(path).is_dir() and (found := find_downloaded(Path(path))):
        return {
            "kind": "aletheia",
            "specimens": len(found),
            "frequencies_khz": sorted(
                {hertz / 1e3 for specimen in found for hertz in specimen.frequencies}
            ),
            "point_sets": sorted({name for specimen in found for name in specimen.point_sets}),
        }
    content = read_any(path, **options)
    if isinstance(content, Recording):
        return _recording(content)
    if isinstance(content, Field):
        return {
            "kind": "field",
            "points": len(content.points),
            "dimension": content.dimension,
            "arrays": list(content.values),
            "times": None if content.times is None else content.times.tolist(),
            "cells": 0 if content.cells is None else len(content.cells.types),
            "cell_arrays": list(content.cell_values),
            "constants": list(content.constants),
            "units": dict(content.units),
            "text_arrays": [*content.labels, *content.cell_labels, *content.constant_labels],
        }
    return {"kind": "arrays", "shapes": {name: list(a.shape) for name, a in content.items()}}


def _recording(recording: Recording) -> dict[str, Any]:
    extremes, blank = [], []
    for block in recording.blocks():
        values = recording.frames[block]
        blank += (block.start + np.flatnonzero(is_blank(values))).tolist()
        if (finite := values[np.isfinite(values)]).size:
            extremes += [float(finite.min()), float(finite.max())]
    notices = list(recording.notices)
    for fill in [value for value in extremes if abs(value) > _LEAST_FILL or value in _FILLS][:1]:
        message = (
            f"{recording.name} holds {fill:g}, which looks like a fill value and is read as a "
            "measurement. Export it with NaN in its place."
        )
        _log.warning("%s", message)
        notices.append(Notice("fill_value", message))
    return {
        "kind": "recording",
        **dict(zip(["frames", "rows", "columns"], recording.frames.shape, strict=True)),
        "unit": recording.unit,
        "min": min(extremes, default=None),
        "max": max(extremes, default=None),
        "times": None if recording.times is None else recording.times.tolist(),
        "pixel_mm": recording.pixel_size and recording.pixel_size / MM,
        "frequency_khz": recording.frequency and recording.frequency / 1e3,
        "pulse_s": recording.pulse,
        "blank_frames": blank,
        **recording.radiometry,
        "warnings": [notice.as_json() for notice in notices],
    }
