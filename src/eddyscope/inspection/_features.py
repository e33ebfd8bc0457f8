"""What the networks read: how each pixel's course in time differs from that of sound steel.

Each pixel is divided by its own mean level. So no gain changes the features, whether it comes
from emissivity, the current or the camera's unit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._field import Floats
from eddyscope.core._rig import Rig

# Corners of overlapping triangular windows: shares of the pulse, then of the cooling after it.
_HEATING = (0.03, 0.12, 0.25, 0.45, 0.7, 0.95)
_COOLING = (0.2, 0.5, 0.8, 0.95)
WINDOWS = len(_HEATING) + len(_COOLING) - 2

GAIN = 8.0  # brings the features to order one
_WELL_HEATED = 0.2  # of the strongest heating; the features of colder pixels fade out


def half_space_rise(times: NDArray[np.float64], pulse: float) -> NDArray[np.float64]:
    """Under a pulse of even flux, up to a factor."""
    return np.sqrt(times.clip(0)) - np.sqrt((times - pulse).clip(0))


def window_corners(rig: Rig) -> NDArray[np.float64]:
    """Seconds from the pulse's start."""
    pulse = rig.excitation.pulse_s
    return np.r_[
        np.multiply(_HEATING, pulse), pulse + np.multiply(_COOLING, min(rig.camera.after_s, pulse))
    ]


def window_weights(rig: Rig, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shape (windows, frames). An ideal half-space gives the same in every window, at any times."""
    corners = window_corners(rig)
    weights = np.array([np.interp(times, corners[k : k + 3], (0, 1, 0)) for k in range(WINDOWS)])
    ideal = half_space_rise(times, rig.excitation.pulse_s)
    return weights / np.maximum(weights @ ideal, 1e-30)[:, None]


def window_means(rig: Rig, rise: Floats, times: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.tensordot(window_weights(rig, times).astype(np.float32), rise, 1).astype(np.float32)


@dataclass(frozen=True)
class Features:
    images: NDArray[np.float32]  # (windows, rows, columns)
    course: NDArray[np.float32]  # the logarithmic difference that all pixels share, by window
    level: float  # the recording's rise over the sound reference's


def features_of(means: Floats, sound: Floats) -> Features:
    heating = sound.mean(axis=0) / sound.mean(axis=0).max()
    ratio = means / np.maximum(sound, 1e-3 * sound.max())
    heated = heating > _WELL_HEATED
    level = max(float(np.median(ratio.mean(axis=0)[heated])), 1e-30)
    logs = np.log(np.maximum(ratio / level, 0.02))
    logs -= logs.mean(axis=0)
    course = np.median(logs[:, heated], axis=1)
    images = GAIN * (logs - course[:, None, None]) * np.minimum(heating / _WELL_HEATED, 1).clip(0)
    return Features(images.astype(np.float32), course, level)


def coil_pattern(sound: Floats) -> NDArray[np.float32]:
    """The features that sound steel would have against a half-space that is heated evenly."""
    return features_of(sound, np.broadcast_to(sound.mean(axis=0), sound.shape)).images
