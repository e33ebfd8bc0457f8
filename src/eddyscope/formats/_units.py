"""The units that frames come in. Fahrenheit becomes Celsius as it is read."""

import re
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from eddyscope.core._recording import Recording
from eddyscope.formats._content import LazyFrames

Stated = Literal["kelvin", "celsius", "fahrenheit", "counts"]
UNITS: tuple[Stated, ...] = get_args(Stated)


def unit_named(text: str) -> Stated | None:
    """From such as `K`, `°C`, `degC` or `Celsius`."""
    word = re.sub(r"^(\W|deg(rees?)?[ _]?)", "", text.strip().lower())
    return next((unit for unit in UNITS if word in (unit, unit[0])), None)


def with_unit(recording: Recording, unit: Stated | None) -> Recording:
    if unit != "fahrenheit":
        return replace(recording, unit=unit)
    frames = recording.frames
    dtype = np.result_type(frames.dtype, np.float32)
    celsius = LazyFrames(frames.shape, dtype, lambda run: (frames[run].astype(dtype) - 32) / 1.8)
    return replace(recording, frames=celsius, unit="celsius")
