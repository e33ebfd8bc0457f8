"""A quick stand-in for a scan. The examination in `validation` moves a real coil instead."""

import numpy as np
import scipy.ndimage

SPEED_MM_S, PIXEL_MM, FPS = 25, 0.5, 40
PLACES_MM = 75, 135  # from the middle of the first frame
_ROWS, _COLUMNS, _ENTRY = 36, 96, 62  # the last is the column under the coil


class Strip:
    """Its frames are made when they are read. Each place is heated as the coil passes its column.

    `step` is the ratio of a cracked part's response to a sound one's, at `FPS`.
    """

    dtype = np.dtype("f4")

    def __init__(self, step, *, texture=0.06, places=PLACES_MM, count=300):
        self.step, self.shape, self._pace = (
            step,
            (count, _ROWS, _COLUMNS),
            SPEED_MM_S / PIXEL_MM / FPS,
        )
        white = np.random.default_rng(0).standard_normal(
            (_ROWS, int(count * self._pace) + 2 * _COLUMNS)
        )
        self._gain = 1 + texture * 5.3 * scipy.ndimage.gaussian_filter(white, 1.5)
        self._columns = _ENTRY + 60 - np.arange(len(step)) * self._pace
        power = 1 / (1 + ((self._columns - _ENTRY) / 14) ** 4)
        ages = np.subtract.outer(np.arange(len(step)), np.arange(len(step)))
        weights = np.where(ages >= 0, np.diff(power, prepend=0)[ages], 0) * np.sqrt(
            np.arange(len(step)) / FPS
        )
        self._sound, self._added = (
            9 * weights.sum(axis=1),
            9 * np.tensordot(weights, step - 1, 1) * np.exp(-(((np.arange(64) - 37.5) / 12) ** 4)),
        )
        self._firsts = [mm / PIXEL_MM + (_COLUMNS - 1) / 2 - 37.5 for mm in places]

    def _frame(self, number):
        columns, moments = np.arange(_COLUMNS), np.arange(len(self._sound))
        places = columns + number * self._pace
        passed = np.interp(-columns, -self._columns, moments)
        rise = np.interp(passed, moments, self._sound) * np.ones((_ROWS, 1))
        for first in self._firsts:
            at = np.broadcast_arrays(passed, np.arange(_ROWS)[:, None] + 7, places - first)
            rise += scipy.ndimage.map_coordinates(self._added, at, order=1)
        at = np.broadcast_arrays(np.arange(_ROWS)[:, None], places - int(places[0]))
        gain = scipy.ndimage.map_coordinates(
            self._gain[:, int(places[0]) :][:, : _COLUMNS + 4], at, mode="nearest"
        )
        return np.random.default_rng(number).normal(293 + gain * rise, 0.025)

    def __getitem__(self, frames):
        return np.array([*map(self._frame, range(self.shape[0])[frames])], self.dtype)
