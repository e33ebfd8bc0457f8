"""Indications, from the phase of each pixel's heating and cooling.

Phase does not change when a pixel's signal is scaled, so emissivity does not show in it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
import scipy.stats
from numpy.typing import NDArray

from eddyscope.core._field import Floats
from eddyscope.core._settings import MM

THRESHOLD_DEG = 4.0
_THRESHOLD_IN_NOISE = 7.0
_THRESHOLD_IN_TEXTURE = 6.0
_MOST_FOR_TEXTURE_DEG = 8.0  # or else a view full of cracks would pass for texture
_LAG_WEIGHT = 0.5  # an open crack leads in phase, so a lag must be twice as strong to be called
_OUTLINE = 0.45  # of the threshold: how faint an indication's edge may be
_SMOOTHING_PX = 0.7
_BACKGROUND_SPAN = 8.5 * MM
_BACKGROUND_CELLS = 17
_GAP = 0.2  # of the background's span: patches nearer to each other than this are one


@dataclass(frozen=True)
class Phase:
    angle: NDArray[np.float64]  # degrees of lead, at one cycle over the window
    noise_gain: NDArray[np.float64]  # degrees of noise per unit of noise in a frame


@dataclass(frozen=True, kw_only=True)
class Patch:
    """An indication as the images show it, in pixels."""

    region: NDArray[np.bool_]
    trace: NDArray[np.float64]  # (row, column) of each end
    peak: tuple[int, int]
    contrast: float
    signal_to_noise: float

    @property
    def middle(self) -> NDArray[np.float64]:
        return self.trace.mean(axis=0)


def phase_of(rise: Floats, times: NDArray[np.float64], window: float) -> Phase:
    """The first Fourier coefficient over `window` seconds, by the trapezoid rule on any times."""
    edges = np.clip(np.r_[0, (times[1:] + times[:-1]) / 2, 2 * times[-1]], 0, window)
    weights = np.diff(edges) * np.exp(-2j * np.pi * times / window)
    real, imaginary = np.tensordot(
        np.stack([weights.real, weights.imag]).astype(rise.dtype), rise, 1
    )
    coefficient = real.astype(float) + 1j * imaginary
    # Measured from the mean's phase, the angles stay far from where they wrap round.
    angle = np.degrees(np.angle(coefficient * np.conj(coefficient.mean())))
    size = np.maximum(np.abs(coefficient), 1e-30)
    return Phase(angle, np.degrees(np.linalg.norm(weights) / np.sqrt(2) / size))


def phase_contrast(angle: NDArray[np.float64], pixel_size: float | None) -> NDArray[np.float64]:
    """The phase minus its running median, which holds what the coil's broad pattern leaves."""
    smooth = scipy.ndimage.gaussian_filter(angle, _SMOOTHING_PX)
    span = _span(angle.shape, pixel_size)
    stride = max(round(span / _BACKGROUND_CELLS), 1)
    coarse = scipy.ndimage.median_filter(
        smooth[::stride, ::stride], round(span / stride) | 1, mode="nearest"
    )
    background = scipy.ndimage.map_coordinates(
        coarse, np.indices(angle.shape) / stride, order=1, mode="nearest"
    )
    return smooth - background


def smoothed_noise(noise: NDArray[np.float64]) -> NDArray[np.float64]:
    """The contrast's noise, from that of each pixel's phase."""
    variance = scipy.ndimage.gaussian_filter(noise**2, _SMOOTHING_PX) / (
        4 * np.pi * _SMOOTHING_PX**2
    )
    return np.maximum(np.sqrt(variance), 1e-3)


def call_threshold(
    contrast: NDArray[np.float64], noise: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Degrees, per pixel: the usual threshold, unless noise or the surface's texture ask more."""
    texture = scipy.stats.median_abs_deviation(contrast, axis=None, scale="normal")
    least = np.clip(_THRESHOLD_IN_TEXTURE * texture, THRESHOLD_DEG, _MOST_FOR_TEXTURE_DEG)
    return np.maximum(least, _THRESHOLD_IN_NOISE * noise)


def find_patches(
    contrast: NDArray[np.float64], noise: NDArray[np.float64], pixel_size: float | None
) -> list[Patch]:
    """Patches in falling order of signal to noise.

    A patch takes in contrast of either sign. That is what joins the two hot tips of a deep
    crack: the steel between them lags.
    """
    strength = contrast / call_threshold(contrast, noise)
    seeds = np.maximum(strength, -_LAG_WEIGHT * strength) > 1
    if not seeds.any():
        return []
    eight = np.ones((3, 3))
    parts, _ = scipy.ndimage.label(np.abs(strength) > _OUTLINE, eight)
    called = np.isin(parts, parts[seeds])
    reach = _GAP * _span(contrast.shape, pixel_size) / 2
    labels, count = scipy.ndimage.label(
        scipy.ndimage.distance_transform_edt(~called) <= reach + 0.5, eight
    )
    patches = [_patch(called & (labels == n), contrast, noise) for n in range(1, count + 1)]
    return sorted(patches, key=lambda patch: -patch.signal_to_noise)


def _span(shape: tuple[int, ...], pixel_size: float | None) -> float:
    return max(
        min(shape) / 3 if pixel_size is None else min(_BACKGROUND_SPAN / pixel_size, max(shape)), 5
    )


def _patch(
    region: NDArray[np.bool_], contrast: NDArray[np.float64], noise: NDArray[np.float64]
) -> Patch:
    """The trace runs along the part that leads in phase, unless hardly any does."""
    pixels, values = np.argwhere(region), contrast[region]
    signed = values if values.max() > -0.3 * values.min() else -values
    core = signed > 0.3 * signed.max()
    centre = np.average(pixels[core], axis=0, weights=signed[core])
    offsets = pixels[core] - centre
    direction = np.linalg.eigh((offsets.T * signed[core]) @ offsets)[1][:, -1]
    along = offsets @ direction
    row, column = pixels[np.argmax(signed)]
    return Patch(
        region=region,
        trace=np.clip(
            centre + np.outer([along.min(), along.max()], direction),
            0,
            np.subtract(region.shape, 1),
        ),
        peak=(int(row), int(column)),
        contrast=float(np.abs(values).max()),
        signal_to_noise=float(np.max(np.abs(values) / noise[region])),
    )
