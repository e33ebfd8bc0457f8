"""The one calibration of intervals: how far the regressor's quantiles must be stretched.

The regressor is surer than it should be of branched cracks and clusters, which have more shapes
than it has seen. So the stretch grows with the probability that it gives to those.
"""

import math
from typing import Annotated

import numpy as np
import scipy.special
from pydantic import Field

from eddyscope.core._settings import Positive, Settings
from eddyscope.inspection.model._answers import MEASURES, SINGLES
from eddyscope.inspection.preprocessing._course import Array

# The shares of cracks that may lie below an interval and above it. Too deep a crack is the worse
# miss, so the depth and the slant length leave it only a quarter of their tenth.
_MISSES = np.array([(0.075, 0.025) if m in ("depth", "slant") else (0.05, 0.05) for m in MEASURES])
_GROWTHS = np.linspace(0, 1, 11)  # that are tried
_LEAST_NEEDED = 0.2
_Pairs = Annotated[
    tuple[tuple[float, float], ...], Field(min_length=len(MEASURES), max_length=len(MEASURES))
]


def tangle(singles: Array) -> Array:
    """The probability of a branched crack or of a cluster, whichever is greater, from logits."""
    logits = singles[..., [SINGLES.index("branched"), SINGLES.index("cluster")]]
    return np.asarray(scipy.special.expit(logits.max(axis=-1)))


class IntervalCalibration(Settings):
    """Each measure's span below the estimate, and above it, grows by exp(base + growth tangle).

    The deepest of a field's many estimates errs too deep, so there all three have a `shift` too.
    """

    shifts: Annotated[
        tuple[float, ...], Field(min_length=len(MEASURES), max_length=len(MEASURES))
    ] = (0.0,) * len(MEASURES)
    bases: _Pairs = ((0.0, 0.0),) * len(MEASURES)
    growths: _Pairs = ((0.0, 0.0),) * len(MEASURES)
    strangeness_limit: Positive = 1.0

    def stretched(self, quantiles: Array, tangles: Array) -> Array:
        middle = quantiles[..., 1:2]
        factors = np.exp(self.bases + tangles[:, None, None] * np.array(self.growths))
        return (
            middle
            + np.c_[[*self.shifts]]
            + (quantiles - middle) * np.insert(factors, 1, 0, axis=-1)
        )


def calibrated(
    quantiles: Array, truths: Array, tangles: Array, strangeness: Array, specimens: int
) -> IntervalCalibration:
    """By split conformal prediction, on specimens that took no part in training.

    The views of one specimen are not independent, so the margin is that of so many `specimens`.
    """
    shares = np.minimum((1 - _MISSES) * (specimens + 1) / specimens, 1.0)
    middle = quantiles[..., 1:2]
    needed = (truths[..., None] - middle) / (quantiles[..., ::2] - middle)
    left = (
        np.log(needed.clip(_LEAST_NEEDED)) - np.multiply.outer(_GROWTHS, tangles)[..., None, None]
    )
    places = np.ceil(shares * (len(truths) - 1)).astype(int)[None, None]
    bases = np.take_along_axis(np.sort(left, axis=1), places, axis=1)
    losses = np.maximum(shares * (left - bases), (shares - 1) * (left - bases))
    best = losses.mean(axis=1).argmin(axis=0)
    limit = 1.15 * np.quantile(strangeness, min(0.997, 1 - 1 / math.sqrt(len(strangeness)) / 10))
    return IntervalCalibration(
        bases=np.take_along_axis(bases[:, 0], best[None], axis=0)[0].round(3).tolist(),
        growths=_GROWTHS[best].round(1).tolist(),
        strangeness_limit=round(limit, 4),
    )
