"""Trains of pulses and lock-in, from the mean of each frame."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from eddyscope.inspection.preprocessing._course import Array, step_rise
from eddyscope.inspection.preprocessing._power import Power, flux_behind

_SWING = 0.3  # of the flux's range: a fall and a rise of so much lie between two pulses
_IN_JITTER = 8
_MOST_SAMPLES, _PER_PULSE, _AT_EACH_END = 20_000, 40, 400  # frames
_SLOW = np.array([0.01, 0.05, 0.25, 1.0])  # rates in 1 / pulses, of heat that spreads sideways
_THIN = 0.002
_GOOD = 0.006  # a misfit that needs no freer fit
_MOST_UNEVEN = 12  # pulses whose switches are fitted one by one


class Train(NamedTuple):
    switches: Array  # on, off, on, off, ..., each half way through its ramp
    ramp: float
    running: bool  # whether it began before the first frame
    skin: float  # in the diffusion lengths of one pulse
    misfit: float  # as a share of the mean rise's swing


def find_train(times: Array, curve: Array) -> Train | None:
    """None unless the power comes on more than once."""
    if len(rough := _rough_switches(times, curve)) < 4:
        return None
    pulse, numbers = float(np.median(rough[1::2] - rough[::2])), np.arange(len(rough) // 2)
    line = np.polyfit(numbers[len(numbers) > 2 :], rough[::2][len(numbers) > 2 :], 1)
    even = np.add.outer(np.polyval(line, numbers), (0, pulse)).ravel()
    # The first frames show the pulses' shape, and the last ones their period.
    chosen = np.arange(0, len(times), int(pulse / np.median(np.diff(times)) / _PER_PULSE) + 1)
    chosen = np.union1d(chosen[:_AT_EACH_END], chosen[-_AT_EACH_END:])
    fitted = partial(_fitted, times[chosen], curve[chosen])

    def plainest(*trains: Train) -> Train:
        return reduce(lambda best, freer: freer if freer.misfit < best.misfit / 2 else best, trains)

    starts = [False, True] if even[0] - times[0] < 1.1 * line[0] else [False]
    best = plainest(
        *(plainest(*(fitted(even, ramp, running=r) for ramp in (0, 0.8))) for r in starts)
    )
    if best.misfit > _GOOD and len(numbers) <= _MOST_UNEVEN and not best.running:
        best = plainest(best, fitted(rough, 0, running=False, each=True))
    return best


def _rough_switches(times: Array, curve: Array) -> Array:
    """Where the flux passes half way between each trough and the next peak, and back."""
    count = min(round(np.ptp(times) / np.median(np.diff(times))) + 1, _MOST_SAMPLES)
    even = np.linspace(times[0], times[-1], count)
    flux = flux_behind(np.interp(even, times, curve - curve[0]))
    jitter = np.quantile(np.abs(np.diff(flux, 2)), 0.25) / 0.32 / np.sqrt(6)
    swing = max(_SWING * np.ptp(flux), min(_IN_JITTER * jitter, 0.6 * np.ptp(flux)))
    turns, extreme, rising = [], 0, False
    for number, value in enumerate(flux):
        if (value > flux[extreme]) == rising:
            extreme = number
        elif abs(value - flux[extreme]) > swing:
            turns.append(extreme)
            extreme, rising = number, not rising
    switches = []
    for first, last in zip(turns, [*turns[1:], extreme], strict=False):
        shares = (flux[first : last + 1] - flux[first]) / (flux[last] - flux[first])
        past = first + int(np.argmax(shares >= 0.5))
        switches.append(np.interp(0.5, shares[past - first - 1 :][:2], even[past - 1 : past + 1]))
    period = even[1] - even[0]
    return np.r_[switches, [times[-1] + 2 * period] * (len(switches) % 2)] - period / 2


def _fitted(
    times: Array, curve: Array, rough: Array, ramp: float, *, running: bool, each: bool = False
) -> Train:
    """The switches, ramp and skin with which a half-space follows the curve best.

    A `ramp` of 0 stays so, and another is where its fit starts.
    """
    from scipy.optimize import least_squares

    pulse, numbers = rough[1] - rough[0], np.arange(len(rough))
    ages, scale = (times - rough[0]) / pulse, np.ptp(curve[times < rough[2]])
    curve, rough_ages = (curve - curve[0]) / scale, (rough - rough[0]) / pulse
    moves = np.c_[np.ones(len(rough)), numbers % 2, numbers // 2 / len(rough)]
    moves = np.eye(len(rough)) if each else moves
    trends = np.vander(ages / np.abs(ages).max(), 4 if running else 1)

    def left(tried: Array) -> Array:
        longer, skin, *shifts = tried
        power = Power.switched(rough_ages + moves @ shifts, longer * ramp, running=running)
        terms = power.response(
            ages, lambda age: np.c_[step_rise(age, skin), np.expm1(-age[:, None] * _SLOW) / _SLOW]
        )
        design = np.c_[terms, curve**2, trends]
        # The camera's bend and the fastest loss look much like a skin, so they are held.
        held = np.diag(np.r_[0, 0, 0, 0, 0.02, 0.02, 0 * trends[0]]) * np.sqrt(len(ages) / 50)
        design, wanted = np.vstack([design, held]), np.pad(curve, (0, len(held)))
        # Under a smooth power a skin looks like a delay, and the thinner one is then taken.
        thin = _THIN * skin * np.sqrt(len(ages))
        return np.r_[wanted - design @ np.linalg.lstsq(design, wanted)[0], thin]

    free, frame = np.ones(moves.shape[1]), float(np.median(np.diff(ages)))
    bounds = np.r_[0, 1e-3, -(0.4 + frame) * free], np.r_[1.3, 3, (0.4 + frame) * free]
    fit = least_squares(left, np.r_[1, 0.05, 0 * free], bounds=bounds, max_nfev=25, ftol=1e-3)
    longer, skin, *shifts = fit.x.tolist()
    misfit = float(np.sqrt(np.mean(fit.fun[: len(ages)] ** 2)))
    return Train(rough + pulse * moves @ shifts, longer * ramp * pulse, running, skin, misfit)
