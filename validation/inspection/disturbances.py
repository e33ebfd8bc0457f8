"""What a real bench adds to a clean recording in kelvin, one thing at a time."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.ndimage
import scipy.signal

from eddyscope.core import Camera, Landmark, Recording
from eddyscope.core._field import Floats

Disturbance = Callable[[Recording, np.random.Generator], Recording]

_DISTANCE_MM = 250


def _noise(recording: Recording) -> float:
    return float(np.std(np.diff(recording.frames[:2], axis=0)) / math.sqrt(2))


def _cold(recording: Recording) -> float:
    return float(np.median(recording.frames[:1]))


def a_second_before(recording: Recording, random: np.random.Generator) -> Recording:
    assert recording.times is not None
    period = recording.times[1]
    wait = random.normal(
        _cold(recording), _noise(recording), (round(1 / period), *recording.frames.shape[1:])
    )
    frames = np.concatenate([wait, recording.frames[:]])
    return replace(recording, frames=frames, times=np.arange(len(frames)) * period)


def warmer(recording: Recording, random: np.random.Generator) -> Recording:
    return replace(recording, frames=recording.frames[:] + 15)


def dead_pixels(recording: Recording, random: np.random.Generator) -> Recording:
    frames = recording.frames[:].copy()
    dead = random.random(frames.shape[1:]) < 0.005
    frames[:, dead] = random.choice([0, 273.15, 423.15, np.nan], dead.sum())
    return replace(recording, frames=frames)


def dropped_frames(recording: Recording, random: np.random.Generator) -> Recording:
    assert recording.times is not None
    count = len(recording.times)
    kept = np.sort(random.choice(count, round(0.95 * count), replace=False))
    times = recording.times[kept]
    return replace(recording, frames=recording.frames[:][kept], times=times - times[0])


def _across(recording: Recording, random: np.random.Generator) -> Floats:
    """Each pixel's distance from a line at any place and angle, in pixels and with a sign."""
    rows, columns = np.indices(shape := recording.frames.shape[1:])
    angle, (row, column) = random.uniform(0, math.pi), random.uniform(0.3, 0.7, 2) * shape
    return (rows - row) * math.cos(angle) + (columns - column) * math.sin(angle)


def _band(distances: Floats, half: float) -> Floats:
    """The share of each pixel that a band covers."""
    return (half + 0.5 - np.abs(distances)).clip(0, 1)


def grinding_marks(recording: Recording, random: np.random.Generator) -> Recording:
    """Even stripes of emissivity all over the view, 3 to 12 pixels apart."""
    waves = np.sin(2 * np.pi * _across(recording, random) / random.uniform(3, 12))
    cold = _cold(recording)
    return replace(recording, frames=cold + (recording.frames[:] - cold) * (1 + 0.25 * waves))


def paint(recording: Recording, random: np.random.Generator) -> Recording:
    """A line that is 1.3 to 3 times as bright as the steel, and lags by 1 to 6% of a pulse."""
    cold, lag = _cold(recording), random.uniform(0.01, 0.06) * recording.frames.shape[0] / 2
    rise, kept = recording.frames[:] - cold, lag / (1 + lag)
    coat = random.uniform(1.3, 3) * scipy.signal.lfilter([1 - kept], [1, -kept], rise, axis=0)
    share = _band(_across(recording, random), random.uniform(0.7, 0.08 * rise.shape[1] + 1))
    return replace(recording, frames=cold + rise + share * (coat - rise))


def warm_coil(recording: Recording, random: np.random.Generator) -> Recording:
    """Across the view. It warms evenly during the pulse, by 0.3 to 5 times the steel's rise."""
    frames, cold = recording.frames[:], _cold(recording)
    curve = frames.mean(axis=(1, 2)) - cold
    first, last = int(np.argmax(curve > 0.05 * curve.max())) - 1, int(np.argmax(curve))
    ramp = np.interp(np.arange(len(curve)), [first, last], [0, curve.max()])
    copper = cold + math.exp(random.uniform(-1.2, 1.6)) * ramp[:, None, None]
    share = _band(_across(recording, random), random.uniform(0.04, 0.1) * frames.shape[1] + 1)
    copper = random.normal(copper, _noise(recording), frames.shape)
    return replace(recording, frames=frames + share * (copper - frames))


def stripe(recording: Recording, random: np.random.Generator) -> Recording:
    """Four pixels wide, with sharp edges, at any place and angle."""
    across = _across(recording, random)
    cold = _cold(recording)
    frames = cold + (recording.frames[:] - cold) * np.where(np.abs(across) < 2, 1.5, 1)
    return replace(recording, frames=frames)


def vibration(recording: Recording, random: np.random.Generator) -> Recording:
    """Each frame moves by up to half a pixel along each axis."""

    def moved(frame: Floats) -> Floats:
        return scipy.ndimage.shift(frame, random.uniform(-0.5, 0.5, 2), order=3, mode="nearest")

    return replace(recording, frames=np.array([moved(frame) for frame in recording.frames[:]]))


DISTURBANCES: dict[str, Disturbance] = {
    "a second more before the pulse": a_second_before,
    "a part 15 K warmer": warmer,
    "0.5% dead pixels": dead_pixels,
    "5% dropped frames": dropped_frames,
    "a stripe of 1.5 times the emissivity": stripe,
    "half a pixel of vibration": vibration,
}


def oblique_camera(tilt_deg: float, *, roll_deg: float, pixel_mm: float, side: int) -> Camera:
    """A pinhole camera that looks at the origin, tilted about the x axis, with four landmarks."""
    tilt, roll = math.radians(tilt_deg), math.radians(roll_deg)
    right, up = np.array([1, 0, 0]), np.array([0, math.cos(tilt), math.sin(tilt)])
    right, up = np.array([[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]]) @ (
        right,
        up,
    )
    towards, landmarks = np.cross(right, up), []
    for x, y in [(-12, -9), (12, -9), (12, 9), (-12, 9)]:
        scale = _DISTANCE_MM / (_DISTANCE_MM - towards[:2] @ (x, y)) / pixel_mm
        row, column = (side - 1) / 2 + scale * np.array([-up[:2], right[:2]]) @ (x, y)
        landmarks.append(Landmark(row=row, column=column, x_mm=x, y_mm=y))
    return Camera(rows=side, columns=side, landmarks=tuple(landmarks))
