"""The pictures of a whole scan, which take no more room the longer it is."""

import math

import numpy as np

from eddyscope.core.bench._camera import Camera
from eddyscope.inspection._evidence import Evidence
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.preprocessing._course import Images
from eddyscope.inspection.scanning._stretches import Stretch

_MOST_ROWS, _MOST_COLUMNS = 160, 6000


class Stitching:
    """A column of a picture keeps the extreme of those that it stands for, so no crack fades."""

    def __init__(self, camera: Camera):
        self._camera, self._threshold = camera, 0.0
        self._rows = np.linspace(0, camera.rows, min(camera.rows, _MOST_ROWS), endpoint=False)
        self._stride = math.ceil(camera.columns / _MOST_COLUMNS)
        shape = len(self._rows), math.ceil(camera.columns / self._stride)
        self._rise, self._contrast, self._smallest = np.full((3, *shape), np.nan, np.float32)

    def add(self, stretch: Stretch, seen: CrackSurvey, smallest: Images) -> None:
        """`smallest` is on the stretch's own pixels."""
        prepared, contrast, seen_as = (
            stretch.prepared,
            seen.contrast,
            seen.resampled.lattice.as_the_camera_sees,
        )
        angle = np.where(contrast.hidden, np.nan, contrast.angle).astype(np.float32)
        columns = (stretch.first + np.arange(stretch.core.start, stretch.core.stop)) // self._stride
        for picture, image in [
            (self._rise, prepared.at(prepared.pulse)),
            (self._contrast, seen_as(angle, 1)),
            (self._smallest, smallest),
        ]:
            np.fmax.at(picture.T, columns, image[self._rows.astype(int), stretch.core].T)
        self._threshold = contrast.usual_threshold

    def evidence(self, unit: str, current: float | None) -> Evidence:
        return Evidence(
            shape=self._camera.shape,
            camera=self._camera,
            currents=[] if current is None else [current],
            rise=self._rise,
            contrast=self._contrast,
            threshold=self._threshold,
            smallest=self._smallest,
            rise_unit=unit,
        )
