"""Any heating as the standard one: a single pulse, and two thirds as long of cooling.

A pixel's response to a step is a sum of modes that each relax at their own rate. All the frames are
fitted with such modes, and the windows of the standard pulse follow from the fit. Both steps are
linear, so they come to one weight for each frame. That serves a train, lock-in, a recording that
ends early, and the passing of a coil.
"""

from dataclasses import dataclass

import numpy as np

from eddyscope.inspection.preprocessing._course import (
    COOLING,
    Array,
    half_space_rise,
    still_courses,
    window_weights,
)
from eddyscope.inspection.preprocessing._power import Power

ONE_PULSE = Power.switched(np.array([0.0, 1.0]))

_RATES = np.geomspace(0.002, 300, 30)  # in 1 / pulses
# All over the departure of a mode from a half-space's. The least that bounds the gain is taken.
_NOISES = np.geomspace(0.004, 0.25, 13)
_LEVEL, _FREE = 5.0, 100.0
_MOST_GAIN = 1.6
_TREND_DEGREE = 3


@dataclass(frozen=True, kw_only=True)
class StandardWeights:
    """How frames give the standard pulse's windows. Times are in that pulse, from its start."""

    summing: Array  # (windows, frames of the recording)
    times: Array  # at which the same camera would see the standard pulse,
    weights: Array  # and the windows' weights on those frames
    guessed: tuple[float, float] = (0.0, 0.0)  # what the frames leave open, early and late
    # A sum of the frames that is 0 for a part that stands still, and 1 for a half-space that
    # brightens by 1 during the heating.
    vanishing: Array

    @classmethod
    def of_one_pulse(cls, times: Array) -> "StandardWeights":
        times = times[: max(int(np.searchsorted(times, 1 + COOLING)), 1)]
        weights = window_weights(times)
        still, moving = still_courses(weights, times), weights @ (times * half_space_rise(times))
        vanishing = np.linalg.solve(still.T @ still + 1e-5 * np.eye(len(weights)), moving)
        vanishing = vanishing @ weights / (vanishing @ moving)
        return cls(summing=weights, times=times, weights=weights, vanishing=vanishing)

    @classmethod
    def of(cls, power: Power, frames: Array, *, floating: bool = False) -> "StandardWeights":
        """The frames are `floating` if the temperature before the heating is not known."""
        period = max(float(np.median(np.diff(frames))), 0.004)
        times = np.arange(period / 2, 1 + COOLING, period)
        weights, modes = window_weights(times), power.response(frames, _modes)
        wanted = weights @ ONE_PULSE.response(times, _modes)
        terms = _TREND_DEGREE + 1 if power.running else int(floating)
        trends = np.vander(2 * (frames - frames[0]) / np.ptp(frames) - 1, terms)
        left, sizes, right = np.linalg.svd(np.c_[modes, _FREE * trends], full_matrices=False)
        for noise in _NOISES:
            summing = (
                wanted @ right[:, : modes.shape[1]].T * sizes / (sizes**2 + noise**2)
            ) @ left.T
            summing *= wanted[:, :1] / (summing @ modes[:, :1])
            if _gain(summing, weights) <= _MOST_GAIN:
                break
        missed = summing @ modes - wanted
        missed = np.linalg.norm(missed - missed.mean(axis=0), axis=1)
        guessed = float(missed[0]), float(missed[-1])
        moving = frames / max(frames[-1] - COOLING, 1) * modes[:, 0] / _LEVEL
        vanishing = moving - left @ (sizes**2 / (sizes**2 + _NOISES[0] ** 2) * (moving @ left))
        vanishing /= vanishing @ moving
        return cls(
            summing=summing, times=times, weights=weights, guessed=guessed, vanishing=vanishing
        )

    @property
    def noise_gain(self) -> float:
        """The noise in the differences between the windows, over that with one pulse."""
        return _gain(self.summing, self.weights)


def _gain(summing: Array, weights: Array) -> float:
    left, whole = (np.linalg.norm(matrix - matrix.mean(axis=0)) for matrix in (summing, weights))
    return float(left / whole) if whole else 1.0  # windows on one frame do not differ


def _modes(ages: Array) -> Array:
    """Shape (ages, modes). The first is a half-space, and the others add up to about that."""
    share = np.log(_RATES[1] / _RATES[0]) / (2 * np.sqrt(np.pi * _RATES))
    return np.c_[_LEVEL * np.sqrt(ages), -np.expm1(-ages[:, None] * _RATES) * share]
