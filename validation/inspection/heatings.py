"""Examines a model under trains of pulses, lock-in, and recordings that are cut short."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

import numpy as np
import scipy.linalg
from numpy.random import Generator

from eddyscope.core import Simulation
from eddyscope.inspection import InspectionModel
from eddyscope.simulation import simulate
from validation.inspection.benches import Bench, drawn_bench, recorded
from validation.inspection.results import Result, inspected, table

_FRAMES, _FINE = 16, 3  # in a pulse, and the points in time to a frame
_LONGEST = 21  # pulses
_AGES = (np.arange(_LONGEST * _FRAMES * _FINE) + 0.5) / (_FRAMES * _FINE)


def _square(pulses: int) -> np.ndarray:
    return 1.0 * (_AGES % 2 < 1) * (2 * pulses > _AGES)


# The power, and the times between which it is recorded, in pulses.
_HEATINGS = {
    "One pulse": (_square(1), -0.4, 1.7),
    **{f"A train of {n}": (_square(n), -0.4, 2 * n - 0.3) for n in (2, 3, 5, 10)},
    "Lock-in, five sines": (np.sin(np.pi * _AGES / 2) ** 2, -0.4, 10),
    "… begun before the recording": (np.sin(np.pi * _AGES / 2) ** 2, 8.6, 20.5),
    "One pulse, cut off at its end": (_square(1), -0.4, 1),
}


def _plain_benches(seed: int) -> Iterator[Bench]:
    """With a lone crack without branches or contacts, 0.3 to 1.3 diffusion lengths deep."""
    for bench in (drawn_bench(seed, number) for number in count()):
        crack, *others = bench.scene.cracks
        deep = max(0.3 * bench.length, 2 * bench.skin) < crack.depth < 1.3 * bench.length
        fine = bench.scene.camera.pixel_size < 0.12 * bench.length
        if deep and not (others or crack.branches or crack.contacts or fine):
            yield bench


def _heated(bench: Bench, step: Simulation, name: str, random: Generator) -> Simulation:
    """By adding up shifted steps. It has the bench's own pulse, so the similarity scales it."""
    (power, first, last), [response] = _HEATINGS[name], step.responses
    moments = np.arange(round(first * _FRAMES), round(last * _FRAMES)) * _FINE + random.integers(
        _FINE
    )
    shifted = scipy.linalg.toeplitz(np.diff(power, prepend=0), np.zeros(len(power)))
    weights = shifted[moments.clip(0)] * (moments >= 0)[:, None]
    rise = np.tensordot(weights.astype("f4"), response.rise[: len(power)], 1)
    pulse = bench.scene.excitation.pulse_s
    camera = {"fps": _FRAMES / pulse, "before_s": 0, "after_s": (len(rise) / _FRAMES - 1) * pulse}
    return replace(
        step, scene=bench.with_keys(camera=camera).scene, responses=(replace(response, rise=rise),)
    )


def heatings(model: InspectionModel, cracks: int, seed: int) -> None:
    """Each crack under every heating, with the same camera and the same greatest rise."""
    rows = defaultdict[str, list[Result]](list)
    for number, bench in enumerate(islice(_plain_benches(seed), cracks)):
        pulse = bench.scene.excitation.pulse_s
        camera = {"fps": _FINE * _FRAMES / pulse, "before_s": 0, "after_s": 0}
        step = simulate(
            bench.with_keys(camera=camera, excitation={"pulse_s": _LONGEST * pulse}).scene
        )
        for name in _HEATINGS:
            heated = _heated(bench, step, name, np.random.default_rng([seed, 8, number]))
            taken = recorded(bench, heated, np.random.default_rng([seed, 9, number]))
            rows[name].append(inspected(model, bench, taken, material=bench.grade))
    table("Heating", rows.items())
