"""The features in a crack's own frame: across its trace, in bands along it.

There two cracks of one shape look alike wherever they lie, so a few hundred specimens teach
what a network that reads the camera's pixels would need many thousands for.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from eddyscope.core._field import Field
from eddyscope.core._settings import MM
from eddyscope.core._study import Study
from eddyscope.inspection._features import WINDOWS, Fused
from eddyscope.inspection._prepare import Images, Mask
from eddyscope.inspection._shape import CENTRES, LENGTH, TILT, TURN, UNITS, Shape, ShapeCode, X, Y

# Edges of the bands. Both halves of the trace are averaged.
_ON_THE_TRACE = (0, 0.35, 0.65, 0.85, 1)  # shares of its half length
_BEYOND_ITS_END = (0.3, 0.7, 1.4)  # diffusion lengths
_ALONG = len(_ON_THE_TRACE) + len(_BEYOND_ITS_END) - 1
_ACROSS = 13  # bands to each side, which widen away from the trace
_SAMPLES_ALONG, _SAMPLES_ACROSS = 4, 2  # in each band

PROFILE_SIZE = 2 * WINDOWS * _ALONG * 2 * _ACROSS
SETTING_SIZE = _ALONG + 7


def profile_of(study: Study, features: Fused, hidden: Mask, shape: Shape) -> Field:
    """At one point: the profile, turned so that `shape` descends to its right, and its setting.

    That is what was out of sight, the band of frequencies, and how the crack lies under the coil.
    """
    diffusion = math.sqrt(study.specimen.material.diffusivity * study.excitation.pulse_s) / MM
    half, inner = max(shape[LENGTH], 0) / 2, diffusion / 2
    along = np.r_[np.multiply(_ON_THE_TRACE, half), half + np.multiply(_BEYOND_ITS_END, diffusion)]
    reach = study.population.max_slant_length_mm + inner
    across = np.geomspace(inner, reach + inner, _ACROSS + 1) - inner
    along = _within(along, _SAMPLES_ALONG)
    across = _within(np.r_[-across[:0:-1], across], _SAMPLES_ACROSS)

    angle = math.radians(ShapeCode(study.population).dip_direction(shape))
    descent = np.array([math.cos(angle), math.sin(angle)])
    trace = np.array([-descent[1], descent[0]])
    points = shape[[X, Y]] + np.r_[along, -along][:, None, None] * trace + across[:, None] * descent
    images = np.concatenate([features.mean, features.trend, ~hidden[None]], dtype=np.float32)
    bands = _at(images, study.camera.pixel(points * MM)).reshape(
        len(images), 2, _ALONG, _SAMPLES_ALONG, -1, _SAMPLES_ACROSS
    )
    bands = bands.mean(axis=(1, 3, 5))

    offset = (shape[[X, Y]] - study.coil.centre_mm) / (2 * diffusion)
    place = offset @ descent, abs(offset @ trace), (shape[TURN] / UNITS[TURN]) ** 2 / 2
    sizes = (shape[LENGTH] - CENTRES[LENGTH]) / UNITS[LENGTH], abs(shape[TILT] - 90) / UNITS[TILT]
    setting = np.r_[1 - bands[-1].mean(axis=1), features.band, place, sizes]
    values = np.concatenate([bands[:-1].ravel(), setting], dtype=np.float32)
    return Field(points=shape[None, [X, Y]], values={"profile": values[None]})


def _within(edges: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """So many points in each band, evenly."""
    return (edges[:-1, None] + np.outer(np.diff(edges), np.arange(count) + 0.5) / count).ravel()


def _at(images: Images, pixels: NDArray[np.float64]) -> Images:
    """Interpolated at each (row, column), and zero outside the view."""
    grid = ((2 * pixels + 1) / images.shape[1:] - 1)[None, ..., ::-1].astype(np.float32)
    return torch.nn.functional.grid_sample(
        torch.from_numpy(images[None]), torch.from_numpy(grid), align_corners=False
    )[0].numpy()
