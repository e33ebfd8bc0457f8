"""How fast the part moves through the view, from its texture."""

import math

import numpy as np
import scipy.fft
import scipy.ndimage

from eddyscope.core._recording import Recording
from eddyscope.inspection.preprocessing._course import Array, Images, Mask
from eddyscope.inspection.preprocessing._lattice import binned
from eddyscope.inspection.preprocessing._timing import real

_LONGEST_SIDE = 320  # pixels, to which frames are binned
_AT_A_GLANCE, _CLOSELY = 3, 20  # pairs of frames for each lag
_CLEAR = 7.0  # deviations, by which a peak of the correlation stands out
_LEAST_SHIFT = 2.5  # pixels
_FARTHEST = 0.38  # of the view
_ROUND = 0.15  # a peak's lesser curvature over its greater: stripes fix no motion along them


def velocity_of(recording: Recording, excluded: Mask) -> Array | None:
    """In (rows, columns) a second. None unless the texture moves steadily by a view or more."""
    assert recording.times is not None
    if _tracked(recording, excluded, _AT_A_GLANCE, 4) is None:
        return None
    velocity = _tracked(recording, excluded, _CLOSELY, 2)
    if velocity is None or np.abs(velocity * np.ptp(recording.times) / excluded.shape).max() < 1:
        return None
    return velocity


def _tracked(recording: Recording, excluded: Mask, pairs: int, growth: int) -> Array | None:
    """Each longer lag is searched near where the one before points, so no pattern repeats."""
    times, count = recording.times, recording.frames.shape[0]
    assert times is not None
    step = math.ceil(max(excluded.shape) / _LONGEST_SIDE)
    usable = binned(~excluded, step) == 1

    def frame(number: int) -> Images:
        whole = recording.frames[number : number + 1][0]
        return binned(np.where(real(whole), whole, 0).astype("f4"), step)

    def sharp(image: Images) -> Images:
        fine, broad = (scipy.ndimage.gaussian_filter(image, width) for width in (0.8, 3))
        return (fine - broad) * usable

    spread = np.linspace(0.1 * count, 0.9 * count - 1, 2 * pairs + 1).astype(int)
    some = np.array([sharp(frame(number)) for number in spread.tolist()])
    still = np.median(some, axis=0)
    # The heating scales the texture, and stands still. So it must not pull the peak to zero.
    usual = np.sqrt(scipy.ndimage.gaussian_filter(np.mean((some - still) ** 2, axis=0), 6))
    usual += 0.25 * usual.max() + 1e-30
    shape, half = [2 * side for side in usable.shape], np.array(usable.shape)

    def spectrum(number: int) -> Array:
        return scipy.fft.rfft2(((sharp(frame(number)) - still) / usual).clip(-3, 3), shape)

    # Less overlaps at a longer shift, which would pull the peak to zero too.
    energy = scipy.ndimage.gaussian_filter(np.mean(((some - still) / usual).clip(-3, 3) ** 2, 0), 2)
    overlap = np.abs(scipy.fft.rfft2(np.sqrt(energy), shape)) ** 2
    overlap = scipy.fft.fftshift(scipy.fft.irfft2(overlap, shape))
    overlap = np.maximum(overlap, 0.1 * overlap.max() + 1e-30)
    firsts = np.linspace(0.15 * count, 0.65 * count, pairs).astype(int)
    earlier, velocity, agreed, lag = [*map(spectrum, firsts.tolist())], None, 0, 1
    while firsts[-1] + lag < count:
        seconds = float(np.median(times[firsts + lag] - times[firsts]))
        cross = sum(spectrum(n + lag) * e.conj() for n, e in zip(firsts, earlier, strict=True))
        correlation = scipy.fft.fftshift(scipy.fft.irfft2(cross, shape)) / overlap
        shift = _peak(correlation, None if velocity is None else velocity * seconds)
        if shift is not None and np.hypot(*shift) > _LEAST_SHIFT:
            velocity, agreed = shift / seconds, agreed + 1
        elif velocity is not None or (lag >= 16 and pairs == _AT_A_GLANCE and shift is None):
            break
        farthest = (
            math.inf
            if velocity is None
            else _FARTHEST * lag / np.abs(velocity * seconds / half).max()
        )
        if 1.15 * lag > farthest:
            break
        lag = math.ceil(min(growth * lag, farthest))
    return None if velocity is None or agreed < 1 + (growth == 2) else velocity * step


def _peak(correlation: Array, expected: Array | None) -> Array | None:
    """Its shift, to a fraction of a pixel, if it is clear and round."""
    middle = np.array(correlation.shape) // 2
    reach = (
        np.ceil(_FARTHEST * middle)
        if expected is None
        else np.full(2, 2 + 0.1 * np.hypot(*expected))
    )
    around = middle + (0 if expected is None else expected)
    low, high = np.clip([around - reach, around + reach + 1], 1, 2 * middle - 1).astype(int)
    searched = correlation[low[0] : high[0], low[1] : high[1]]
    row, column = low + np.unravel_index(np.argmax(searched), searched.shape)
    inner = correlation[middle[0] // 2 : -middle[0] // 2, middle[1] // 2 : -middle[1] // 2]
    if not correlation[row, column] > _CLEAR * 1.4826 * np.median(np.abs(inner)):
        return None
    near = correlation[row - 1 : row + 2, column - 1 : column + 2]
    skew = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
    bends = np.array([[near[:, 1] @ (1, -2, 1), skew], [skew, near[1] @ (1, -2, 1)]])
    greater, lesser = -np.linalg.eigvalsh(bends)
    if not lesser > _ROUND * greater > 0:
        return None
    slopes = np.array([near[2, 1] - near[0, 1], near[1, 2] - near[1, 0]]) / 2
    return np.asarray((row, column) - middle - np.linalg.solve(bends, slopes).clip(-1, 1))
