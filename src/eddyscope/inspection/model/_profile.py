"""What the networks read: the heating curves around a crack, in bands across and along its trace.

The bands are set in diffusion lengths. In them, cracks of one shape look alike on any rig.
"""

import math
from dataclasses import dataclass

import numpy as np

from eddyscope.inspection.detection._patches import Patch
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.preprocessing._course import WINDOWS, Array, Images, Mask, TimeCourse

ACROSS = 0.36 * np.sinh(np.linspace(-2.75, 2.75, 23))  # the bands' middles
ALONG_COUNT = 13
CHANNELS = WINDOWS + 1  # and how much of the band is seen
PROFILE_SHAPE = ALONG_COUNT, len(ACROSS), CHANNELS

_GAIN = 8.0  # brings the curves to order one
_GUESSED = 0.02
_NOISY = 0.03  # a pixel with this share of noise counts half
_TERMS = (0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)  # the background's powers: across, along

BACKGROUND_SIZE = len(_TERMS) * WINDOWS  # the last of the circumstances

# What a mirror across the trace, and one along it, does to the signs of the circumstances.
_PARITIES = [(1, 1)] * 17 + [(-1, -1)] + [((-1) ** i, (-1) ** j) for i, j in _TERMS] * WINDOWS
CIRCUMSTANCE_SIGNS = np.transpose(_PARITIES).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class BenchPrior:
    """What is known of a bench, beyond what its recording shows. A spread is a half-width."""

    reach: float  # the middle of the diffusion length's range, in pixels
    reach_spread: float  # of its logarithm
    pixel_spread: float  # of the logarithm of the pixel's size
    skin: tuple[float, float] | None = None  # the range of its depth, in pixels
    current: float | None = None  # in radians counter-clockwise from the columns' direction


@dataclass(frozen=True)
class Profile:
    bands: Images  # of PROFILE_SHAPE, less a smooth background
    background: Array  # (windows, terms)
    quality: Array  # of the recording there

    @property
    def seen(self) -> float:
        """The share of the steel beside the trace that shows."""
        return float(self.bands[2:-2, np.abs(ACROSS) < 1, -1].mean())

    @property
    def seen_beyond(self) -> float:
        """The same share further out, where the background is taken."""
        return float(self.bands[2:-2, np.abs(ACROSS) > 1, -1].mean())

    def circumstances(self, frame: CrackFrame, known: BenchPrior) -> Images:
        """The numbers that the networks read beside the bands."""
        skin, current = np.zeros(3), np.zeros(3)
        if known.skin is not None:
            low, high = np.log(np.divide(known.skin, known.reach))
            skin[:] = 1, np.clip((low + high) / 2 + 3, -3, 3), min((high - low) / 2, 1.5)
        if known.current is not None:
            angle = 2 * (known.current - frame.heading)
            current[:] = 1, math.cos(angle), math.sin(angle)
        spreads = 8 * known.reach_spread - 1, 30 * known.pixel_spread
        parts = self.quality, spreads, skin, current, self.background.ravel()
        return np.concatenate(parts, dtype=np.float32)


def along_bands(half: float) -> Array:
    """Their middles, for a crack of this half-length. They are closest at its ends."""
    half = max(half, 0.3)
    inner = half - min(1.0, 0.55 * half)
    one = [inner / 2, inner, half - min(0.38, 0.27 * half), half, half + 0.4, half + 1.05]
    return np.r_[-np.flip(one), 0, one]


def profile_of(
    course: TimeCourse, frame: CrackFrame, reach: float, apart: Mask, patch: Patch
) -> Profile:
    """`apart` is what belongs to other indications."""
    along, pixel = along_bands(frame.half_length / reach), 1 / reach
    limits = np.array([ACROSS[-1] + 0.4, along[-1] + 0.4])
    corners = frame.pixels(reach * limits * [(1, 1), (1, -1), (-1, 1), (-1, -1)])
    low, high = np.clip([corners.min(axis=0), corners.max(axis=0) + 1], 0, course.hidden.shape)
    box = tuple(slice(int(first), int(last)) for first, last in zip(low, high, strict=True))
    pixels = np.argwhere(~(course.hidden[box] | apart[box])) + low.astype(int)
    local = frame.local(pixels) / reach
    inside = np.all(np.abs(local) < limits, axis=1)
    (rows, columns), local = pixels[inside].T, local[inside]

    noise = course.noise / math.sqrt(course.frames_in_pulse) / course.level[rows, columns]
    trust = 1 / (1 + (noise / _NOISY) ** 2)
    values = np.vstack([_GAIN * course.logs[:, rows, columns] * trust, trust]).astype(np.float32)
    across_shares = _shares(ACROSS, local[:, 0], pixel)
    along_shares = _shares(along, local[:, 1], pixel)
    sums = (along_shares[:, None] * values) @ across_shares.T
    means, seen = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6), (1.5 * sums[:, -1]).clip(0, 1)

    background, fitted = _background(means, seen, along)
    bands = np.concatenate([np.arcsinh(means - fitted) * seen[:, None], seen[:, None]], axis=1)
    near = noise[np.abs(local[:, 0]) < 1.5]
    moments = (course.weights * np.sqrt(course.times)) @ np.log(course.times)
    quality = [
        math.log(along[-3]) - 0.5,
        min(along[-3], 4) / 2 - 1,
        2 * math.log(pixel) + 2.8,
        math.log(max(np.median(near) if len(near) else 1, 1e-5)) / 1.5 + 4.5,
        math.log(course.frames_in_pulse) - 3,
        5 * moments[0] + 10,
        *np.log1p(np.divide(course.guessed, _GUESSED)),
        min(patch.breadth * course.reach / reach, 4) - 1,
        2 * patch.in_a_row,
    ]
    return Profile(bands.transpose(0, 2, 1).astype(np.float32), background, np.array(quality))


def _shares(middles: Array, places: Array, pixel: float) -> Images:
    """Shape (bands, places). Along a row of pixels, a band's shares add up to 1."""
    widths = np.hypot(0.38 * np.gradient(middles), 0.36 * pixel).astype(np.float32)[:, None]
    offsets = (places.astype(np.float32) - middles.astype(np.float32)[:, None]) / widths
    return np.exp(-np.minimum(0.5 * offsets**2, 20)) * (pixel / math.sqrt(2 * math.pi) / widths)


def _background(means: Array, seen: Array, along: Array) -> tuple[Array, Array]:
    """A quadratic surface through the bands that are far from the crack."""
    u, v = np.meshgrid(ACROSS / ACROSS[-1], along / along[-1])
    far = np.hypot(ACROSS, (np.abs(along) - along[-3]).clip(0)[:, None])
    weights = (seen * (0.02 + (far / 1.5).clip(0, 1) ** 3)).ravel()
    terms = np.array([(u**i * v**j).ravel() for i, j in _TERMS])
    flat = means.transpose(0, 2, 1).reshape(-1, WINDOWS)
    stiffness = np.diag([1e-3] + [0.3] * (len(_TERMS) - 1))
    amounts = np.linalg.solve((terms * weights) @ terms.T + stiffness, (terms * weights) @ flat)
    fitted = (terms.T @ amounts).reshape(len(along), len(ACROSS), WINDOWS).transpose(0, 2, 1)
    return np.arcsinh(amounts.T), fitted
