"""A camera's noise: white, or that of a real recording."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._errors import InputError
from eddyscope.core.bench._camera import Camera
from eddyscope.formats import read_recording

Images = NDArray[np.float32]
Noise = Callable[[tuple[int, ...], np.random.Generator], Images]

_FEWEST_QUIET = 4
_MOST_QUIET = 100
_WILD = 8  # times the typical noise: such a pixel is faulty, and not noisy


def noise_of(camera: Camera) -> Noise:
    """A function that draws frames of noise, in kelvin."""
    if camera.noise_from is not None:
        return partial(_replayed, _quiet_frames(camera.noise_from))
    return lambda shape, random: random.standard_normal(shape, np.float32) * (camera.noise_mk / 1e3)


def _quiet_frames(path: Path) -> Images:
    """The frames before any heating, each less their common mean."""
    recording = read_recording(path)
    if recording.in_counts:
        raise InputError(
            f"{path} is in counts, so its noise has no size in kelvin.\n"
            "Give camera.noise_from a recording in degrees."
        )
    frames = np.nan_to_num(np.asarray(recording.frames[:_MOST_QUIET], dtype=np.float32))
    frames = frames - frames[0]
    jitter = np.median(np.abs(np.diff(frames[:_FEWEST_QUIET], axis=0))) if len(frames) > 1 else 0
    # Heating moves most pixels one way, or a few of them far. Noise does neither.
    low, middle, high = np.quantile(frames, [0.01, 0.5, 0.99], axis=(1, 2))
    heated = (middle > 2 * jitter) | (high + low > 3 * jitter)
    count = max(int(np.argmax(heated)) - 1, 0) if heated.any() else len(frames)
    if count < _FEWEST_QUIET or not jitter > 0:
        raise InputError(
            f"{path} does not begin with {_FEWEST_QUIET} frames that show noise and no heating.\n"
            "Give camera.noise_from a recording that starts well before the pulse, or has none."
        )
    quiet = (frames[:count] - frames[:count].mean(axis=0)) * (count / (count - 1)) ** 0.5
    quiet[:, quiet.std(axis=0) > _WILD * jitter] = 0
    return quiet


def _replayed(quiet: Images, shape: tuple[int, ...], random: np.random.Generator) -> Images:
    """Runs of the quiet frames, each shifted afresh, which keeps their stripes and flicker."""
    runs = []
    for _ in range(0, shape[0], len(quiet)):
        rows, columns = (
            (np.arange(wanted) + random.integers(size)) % size
            for wanted, size in zip(shape[1:], quiet.shape[1:], strict=True)
        )
        runs.append(quiet[:, rows[:, None], columns] * int(random.choice([-1, 1])))
    return np.concatenate(runs)[: shape[0]]
