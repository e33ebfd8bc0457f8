"""The heat source in a crack's frame, which HGSolver reconstructs. No size comes from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.ndimage

from eddyscope.core._field import Field, Sample
from eddyscope.core._settings import MM
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.inspection.model._answers import MEASURES, SINGLES
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.model._profile import ACROSS, ALONG_COUNT, along_bands
from eddyscope.inspection.preprocessing._course import Array, Images, TimeCourse
from eddyscope.inspection.preprocessing._lattice import PixelLattice

LAYERS = np.array([0, 0.1, 0.25, 0.42, 0.6, 0.8, 1.05, 1.35, 1.7, 2.2])  # in diffusion lengths
SOURCE_SHAPE = len(LAYERS) - 1, ALONG_COUNT, len(ACROSS)
# The network's unit of source, in the flux into the steel around over the diffusion length.
SOURCE_UNIT = 5.0

# The crack's faces are so much fainter than the top, which would drown them in a plain scale.
_FAINT = 12.0
_GIVEN = [
    (*MEASURES, *SINGLES).index(name)
    for name in ("depth", "dip", "slant", "length", "skin", "current_cos", "curved")
]
GIVEN_COUNT = len(_GIVEN)
_MOST_COLUMNS = 4000  # of voxels, in the field that is written


def _points() -> tuple[Images, Images]:
    """The bands and the voxels, evenly spaced whatever their sizes."""
    axes = np.linspace(0, -1, SOURCE_SHAPE[0]), *(np.linspace(-1, 1, n) for n in SOURCE_SHAPE[1:])
    voxels = np.stack(np.meshgrid(*axes, indexing="ij")[::-1], axis=-1).astype(np.float32)
    return voxels[0].reshape(-1, 3), voxels.reshape(-1, 3)


BAND_POINTS, VOXEL_POINTS = _points()


def source_sample(bands: Images, answers: Images, source: Images | None = None) -> Sample:
    """In a frame whose axis across is the way that the crack descends.

    `answers` are the crack's sizes and scalar outputs: the true ones in training, and then the
    regressor's.
    """
    values = {"bands": bands.reshape(len(BAND_POINTS), -1).astype(np.float32)}
    wanted = {} if source is None else {"source": np.arcsinh(_FAINT * source.ravel()) / 2}
    return Sample(
        observed=Field(points=BAND_POINTS, values=values, grid_shape=SOURCE_SHAPE[1:]),
        target=Field(points=VOXEL_POINTS, values=wanted),
        parameters=answers[_GIVEN],
    )


def source_of(prediction: Images) -> Images:
    return np.sinh(2 * prediction.clip(0)).reshape(SOURCE_SHAPE) / _FAINT


def level_around(level: Images, hidden: np.ndarray, frame: CrackFrame, reach: float) -> float:
    """Of the steel to either side of a crack."""
    across, along = np.meshgrid([-2, -1.5, 1.5, 2], np.linspace(-1, 1, 7))
    pixels = frame.pixels(np.stack([across * reach, along * frame.half_length], axis=-1))
    rows, columns = pixels.reshape(-1, 2).round().clip(0, np.subtract(level.shape, 1)).astype(int).T
    seen = ~hidden[rows, columns]
    return float(np.median(level[rows, columns][seen | ~seen.any()]))


@dataclass(frozen=True, kw_only=True)
class CrackSource:
    """In W/m³, in the bands of the frame and the layers."""

    values: Images
    frame: CrackFrame
    reach: float

    def at(self, pixels: Array) -> Images:
        """Shape (layers, ...), and NaN outside the bands."""
        across, along = np.moveaxis(self.frame.local(pixels) / self.reach, -1, 0)
        places = [
            np.interp(place, bands, np.arange(len(bands)), np.nan, np.nan)
            for place, bands in [
                (along, along_bands(self.frame.half_length / self.reach)),
                (across, ACROSS),
            ]
        ]
        outside, places = np.isnan(places).any(axis=0), list(np.nan_to_num(places))
        layers = [scipy.ndimage.map_coordinates(layer, places, order=1) for layer in self.values]
        return np.where(outside, np.nan, layers).astype(np.float32)


def flux_per_kelvin(heat_capacity: float, length: float, pulse: float) -> float:
    """The W/m² that raise a half-space by 1 K in a pulse with this diffusion length."""
    return heat_capacity * length * math.sqrt(math.pi) / (2 * pulse)


def source_field(
    sources: Sequence[CrackSource],
    course: TimeCourse,
    lattice: PixelLattice,
    per_kelvin: float,
    unit: str,
) -> Field:
    """Upright voxels around the cracks. Beyond their frames it is sound steel's, from its rise."""
    reach = sources[0].reach
    ends = np.vstack([source.frame.ends for source in sources])
    margins = [ends.min(axis=0) - 3 * reach, ends.max(axis=0) + 3 * reach]
    low, high = np.clip(margins, 0, np.subtract(course.hidden.shape, 1)).round()
    stride = math.ceil(math.sqrt(np.prod(high - low + 1) / _MOST_COLUMNS))
    rows, columns = (np.arange(a, b + 1, stride) for a, b in zip(low, high, strict=True))
    pixels = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1)
    placed = {
        "rows": len(rows),
        "columns": len(columns),
        "pixel_mm": stride * lattice.grid.pixel_mm,
        "centre_mm": tuple(lattice.position(pixels.mean(axis=(0, 1))) / MM),
    }
    voxels = Voxels(
        lattice.grid.model_copy(update=placed), LAYERS * reach * lattice.grid.pixel_size
    )
    values = np.zeros(voxels.shape, np.float32)
    level = (course.level * ~course.hidden)[*np.moveaxis(pixels.astype(int), -1, 0)]
    values[0] = level * per_kelvin / voxels.depths[1]
    for source in reversed(sources):
        inside = source.at(pixels)
        values = np.where(np.isnan(inside), values, inside)
    return voxels.field(values, unit=unit)
