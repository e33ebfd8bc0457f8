"""Least squares on the sound steel's rise, for only the parameters that the data can tell apart."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from eddyscope.core._settings import MM
from eddyscope.core.bench._rig import Rig
from eddyscope.inspection.calibration._rig_parameters import NAMES, Parameter, moved, parameters

Array = NDArray[np.float64]

# A parameter is not fitted if a change of this share of the rise could mimic a step.
_RESOLVED = 0.002
_SOLVER_ERROR = 0.005  # of the rise, in the pattern that would mislead most
_PIXEL_ERROR, _EMISSIVITY_ERROR = 0.01, 0.05  # standard and relative; neither can be fitted
_TILE = 5 * MM  # residuals within one are taken to move together
_PROBE = 0.3  # steps, for the slopes
_FIRST_MOVE, _MOST_MOVES, _TOLERANCE = 5.0, 20, 0.01
_CHOOSING_ROUNDS = 4  # or a parameter that is barely resolved could come and go for ever


@dataclass(frozen=True)
class SoundRise:
    """One recording's sound part."""

    frequency: int  # its place among the rig's
    times: Array
    used: NDArray[np.bool_]  # of the points
    rise: Array  # (times, used points)
    windows: Array  # (sums, times): the weights of the sums that are fitted


@dataclass(frozen=True)
class RigFit:
    steps: Array
    errors: Array  # standard, in steps; NaN for a parameter that is held
    confused: dict[int, list[int]]  # each held parameter, and the fitted ones that mimic it
    residuals: list[Array]
    settled: bool


def fit_rig(
    rig: Rig,
    chosen: Sequence[Parameter],
    xy: Array,
    observed: Sequence[SoundRise],
    size_factor: float,
) -> RigFit:
    from eddyscope.simulation.solvers._sound import SoundBlock

    # The second points are what the pixels would see if they were smaller than is stated.
    block = SoundBlock(
        rig, np.vstack([xy, xy - _PIXEL_ERROR * (xy - xy.mean(axis=0))]), size_factor
    )
    times = [
        np.unique(np.concatenate([[0.0], *(o.times for o in observed if o.frequency == n)]))
        for n in range(len(rig.excitation.frequencies))
    ]

    def seen(rig: Rig, *, smaller_pixels: bool = False) -> list[Array]:
        rises = [np.hsplit(rise, 2)[smaller_pixels] for rise in block.rises(rig, times)]
        return [
            rises[o.frequency][np.searchsorted(times[o.frequency], o.times)][:, o.used]
            for o in observed
        ]

    # Every recording counts alike, however strongly it was heated.
    weights = [
        o.windows / np.linalg.norm(o.windows @ o.rise) / len(observed) ** 0.5 for o in observed
    ]

    def flat(rises: Sequence[Array]) -> Array:
        return np.concatenate([(w @ rise).ravel() for w, rise in zip(weights, rises, strict=True)])

    tile = np.unique(np.floor(xy / _TILE), axis=0, return_inverse=True)[1].ravel()
    tiles = np.concatenate([np.tile(tile[o.used], len(o.windows)) for o in observed])
    data = flat([o.rise for o in observed])

    @cache
    def misfit(*steps: float) -> Array:
        return flat(seen(moved(rig, chosen, steps))) - data

    steps, settled = np.zeros(len(chosen)), True
    last: list[int] | None = None
    for _ in range(_CHOOSING_ROUNDS):
        slopes = _slopes(misfit, steps, range(len(chosen)))
        # The linear problem for the whole change, since a parameter that is held goes back to 0.
        free, confused = _identifiable(slopes, slopes @ steps - misfit(*steps), tiles)
        if free == last:
            break
        last = free
        steps, settled = _least_squares(misfit, steps, free)
    fitted = moved(rig, chosen, steps.tolist())
    model, errors = flat(rises := seen(fitted)), np.full(len(chosen), np.nan)
    # What one standard error of each value that is not fitted does to the rise.
    held = [_EMISSIVITY_ERROR * model, flat(seen(fitted, smaller_pixels=True)) - model]
    for parameter in parameters(rig, NAMES):
        if parameter not in chosen:
            slope = (flat(seen(moved(fitted, [parameter], [_PROBE]))) - model) / _PROBE
        elif chosen.index(parameter) in confused:
            slope = slopes[:, chosen.index(parameter)]
        else:
            continue
        held.append(slope * parameter.uncertainty / parameter.step)
    errors[free] = _stated_errors(slopes[:, free], np.column_stack(held), data - model, tiles)
    residuals = [o.rise - rise for o, rise in zip(observed, rises, strict=True)]
    return RigFit(steps, errors, confused, residuals, settled)


def _slopes(misfit: Callable[..., Array], steps: Array, along: Iterable[int]) -> Array:
    probes = _PROBE * np.eye(len(steps))
    return np.column_stack([misfit(*(steps + probes[n])) - misfit(*steps) for n in along]) / _PROBE


def _least_squares(
    misfit: Callable[..., Array], start: Array, free: list[int]
) -> tuple[Array, bool]:
    """The best steps, of which only the free ones are not zero, and whether they have settled."""
    if not free:
        return np.zeros_like(start), True
    among_all = np.eye(len(start))[:, free]
    start = among_all @ start[free]
    result = least_squares(
        lambda move: misfit(*(start + among_all @ move)),
        np.zeros(len(free)),
        jac=lambda move: _slopes(misfit, start + among_all @ move, free),
        x_scale=_FIRST_MOVE,
        xtol=_TOLERANCE,
        ftol=_TOLERANCE,
        gtol=None,
        max_nfev=_MOST_MOVES,
    )
    return start + among_all @ result.x, result.success


def _identifiable(
    slopes: Array, target: Array, tiles: NDArray[np.intp]
) -> tuple[list[int], dict[int, list[int]]]:
    """A parameter joins those before it if every one of them is then known to within a step."""
    unexplained = target - slopes @ np.linalg.lstsq(slopes, target, rcond=1e-3)[0]
    free: list[int] = []
    confused = {}
    for number, slope in enumerate(slopes.T):
        if _errors(slopes[:, [*free, number]], unexplained, tiles, _RESOLVED).max() < 1 or (
            not free and np.linalg.norm(slope) > 10 * _RESOLVED
        ):
            free.append(number)
            continue
        shares = np.abs(np.linalg.lstsq(slopes[:, free], slope)[0]) * np.linalg.norm(
            slopes[:, free], axis=0
        )
        mimics = shares > max(0.2 * np.linalg.norm(slope), _RESOLVED)
        confused[number] = [other for other, does in zip(free, mimics, strict=True) if does]
    return free, confused


def _stated_errors(slopes: Array, held: Array, residual: Array, tiles: NDArray[np.intp]) -> Array:
    """With what passes into the fitted values from those that are held.

    Each column of `held` is the effect of one standard error of such a value. The fit takes up a
    part of it. The rest would be left in the residual, which so tells how far off the value is.
    """
    taken_up = np.linalg.lstsq(slopes, held)[0]
    left = held - slopes @ taken_up
    noise = _SOLVER_ERROR**2 + residual @ residual / len(np.unique(tiles))
    covariance = np.linalg.inv(left.T @ left / noise + np.eye(held.shape[1]))
    bias = taken_up @ covariance @ (left.T @ residual) / noise
    spread = np.sum(taken_up @ covariance * taken_up, axis=1)
    return np.sqrt(_errors(slopes, residual, tiles, _SOLVER_ERROR) ** 2 + bias**2 + spread)


def _errors(slopes: Array, residual: Array, tiles: NDArray[np.intp], share: float) -> Array:
    """The scatter among tiles, and the most that a change of that share of the rise could do."""
    size = slopes.shape[1]
    influence = np.linalg.solve(slopes.T @ slopes + 1e-14 * np.eye(size), np.eye(size))
    by_tile = np.array([np.bincount(tiles, row * residual) for row in influence @ slopes.T])
    scatter = np.sum(by_tile.reshape(size, -1) ** 2, axis=1) if size else 0
    return np.sqrt(scatter + share**2 * np.diag(influence))
