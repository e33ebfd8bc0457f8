"""From frames to the rise: find the pulse, take off what came before it, mend dead pixels."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording

_FEWEST_FRAMES = 8
_FEWEST_PIXELS = 8
_NOISE_PIXELS = 4096
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """The frames from the pulse's start onward, in the recording's own unit."""

    rise: NDArray[np.float32]  # (frames, rows, columns)
    times: NDArray[np.float64]  # from the pulse's start
    start: float  # from the recording's first frame
    pulse: float
    noise: float  # of one pixel in one frame
    mended: NDArray[np.bool_]  # pixels that were dead, and now repeat their nearest neighbour
    clipped: NDArray[np.bool_]  # pixels that ran past the camera's range

    def at(self, time: float) -> NDArray[np.float32]:
        """A copy of the frame nearest to `time`."""
        return self.rise[np.argmin(np.abs(self.times - time))].copy()


def prepare(recording: Recording, times: NDArray[np.float64]) -> Prepared:
    count, rows, columns = recording.frames.shape
    if count < _FEWEST_FRAMES or min(rows, columns) < _FEWEST_PIXELS:
        raise InputError(
            f"{recording.name} has {count} frames of {rows} x {columns} pixels, too few to inspect."
            "\nIf the axes are in another order, pass --time-axis."
        )
    frames = np.empty((count, rows, columns), dtype=np.float32)
    for block in recording.blocks():
        frames[block] = recording.frames[block]
    finite = np.isfinite(frames)
    kept = finite.any(axis=(1, 2))  # a frame that is all NaN was dropped by the camera
    broken = ~finite[kept].all(axis=0)
    if broken.mean() > 0.5 or kept.sum() < _FEWEST_FRAMES:
        raise InputError(f"{recording.name} is mostly NaN.\nExport it again, as numbers.")
    if not kept.all():
        frames, times = frames[kept], times[kept]
    frames[:, broken] = 0

    curve = frames.sum(axis=(1, 2), dtype=np.float64) / np.sum(~broken)
    start, end = _find_pulse(recording.name, times, curve)
    first = max(int(np.searchsorted(times, start, side="right")), 1)
    last = int(np.argmax(curve))
    # Past its range, a camera repeats its highest value or gives none.
    plateau = np.sum(frames == frames.max(axis=0), axis=0) >= max(3, (last - first) // 10)
    lost = finite[kept][0] & ~finite[kept][last - 1 : last + 1].any(axis=0)
    rise = frames[first:]
    rise -= frames[:first].mean(axis=0, dtype=np.float64).astype(np.float32)

    peak = rise[last - first]
    dead = (
        broken | (peak < 0.05 * scipy.ndimage.median_filter(peak, 5)) | (np.ptp(rise, axis=0) == 0)
    )
    if dead.any():
        row, column = nearest_outside(dead)
        rise[:, dead] = rise[:, row[dead], column[dead]]
    return Prepared(
        rise=rise,
        times=times[first:] - start,
        start=start,
        pulse=end - start,
        noise=_noise(rise),
        mended=dead,
        clipped=(plateau & ~dead) | lost,
    )


def nearest_outside(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each pixel, the row and the column of the nearest that is not in `mask`."""
    return scipy.ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)


def _find_pulse(
    name: str, times: NDArray[np.float64], curve: NDArray[np.float64]
) -> tuple[float, float]:
    """When the heating starts and ends, each to a fraction of a frame."""
    peak = int(np.argmax(curve))
    height = curve[peak] - curve[: peak + 1].min()
    jitter = _MAD_TO_DEVIATION * np.median(np.abs(np.diff(curve, 2))) / np.sqrt(6)
    if not height > max(20 * jitter, 0):
        raise InputError(
            f"{name} shows no heating pulse: its mean does not rise above its noise.\n"
            "Record from before the pulse until after it. If time is not the first axis, pass "
            "--time-axis."
        )
    last_cold = int(np.flatnonzero(curve[:peak] < curve[peak] - 0.9 * height)[-1])
    rise = curve - np.median(curve[: last_cold + 1])
    early = slice(last_cold + 1, max(int(np.argmax(rise > 0.4 * rise[peak])), last_cold + 4))
    if early.stop > peak:  # a flash
        return float(times[last_cold]), float(times[peak])
    start = _switched(times[early], rise[early], times[0])
    after = slice(peak + 1, peak + 1 + early.stop - early.start)
    if len(times[after]) < 2:
        return start, float(times[peak])
    # Switching off adds a second rise with the opposite sign.
    before = slice(peak - max((peak - last_cold) // 4, 2), peak)
    heating = np.polyval(
        np.polyfit(np.sqrt(times[before] - start), rise[before], 1), np.sqrt(times[after] - start)
    )
    return start, _switched(times[after], heating - rise[after], times[peak - 1])


def _switched(times: NDArray[np.float64], rise: NDArray[np.float64], earliest: float) -> float:
    """Under a constant flux the rise's square grows linearly, from the moment that it starts."""
    slope, intercept = np.polyfit(times, rise**2, 1)
    return float(np.clip(-intercept / slope, earliest, times[0] - 1e-9))


def _noise(rise: NDArray[np.float32]) -> float:
    """From second differences in time, which the slow signal hardly enters."""
    curves = rise.reshape(len(rise), -1)
    bends = np.diff(curves[:, :: max(curves.shape[1] // _NOISE_PIXELS, 1)], 2, axis=0)
    if not bends.size:
        return 0.0
    bends = bends - np.median(bends, axis=1, keepdims=True)
    return float(
        np.median(np.sqrt(np.mean(np.minimum(bends**2, np.quantile(bends**2, 0.99)), axis=1)))
        / np.sqrt(6)
    )
