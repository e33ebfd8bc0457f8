"""Fits the simulator to a recording, from the regressor's answer.

The estimated crack is solved with its opening and its steel's saturation, under an even field, and
put through the same camera. The regressor then reads that simulation, whose truth is known. What it
gets wrong there is taken off its answer. So a step costs one solve, and needs no slopes.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core.bench._coil import Coil
from eddyscope.core.bench._magnetisation import CARBON_STEEL
from eddyscope.core.bench._material import Material
from eddyscope.core.bench._rig import Excitation, Specimen
from eddyscope.core.cracks._crack import Crack
from eddyscope.core.scenes._scene import Scene
from eddyscope.inspection.model._answers import DEPTH, DIP, LENGTH, SCALE, SLANT
from eddyscope.inspection.model._profile import ACROSS
from eddyscope.inspection.preprocessing._course import Array, Images
from eddyscope.inspection.preprocessing._standard_pulse import ONE_PULSE
from eddyscope.inspection.sizing._estimate import Reading, pixel_size
from eddyscope.inspection.sizing._sizes import Sizes
from eddyscope.jobs._isolation import JobError
from eddyscope.simulation._step_responses import read_solve, request_for, solved_apart
from eddyscope.simulation.electromagnetics._skin import (
    effective_permeability,
    field_per_ampere,
    heated_depth,
    surface_impedance,
)

_MOST_SOLVES = 4
_SETTLED = 0.01  # a step in the logarithm of the depth
_LENGTH = 3.3 * MM  # the diffusion length to which the scene is scaled, which suits the mesh
_TIGHTEST_MM = 0.0006
_SATURATED = math.log(2)  # of the field over that at the knee, below which the steel is linear
_BLURS_PX = 0, 0.4, 0.7, 1.0, 1.3
_FAR_WIRES = [[(-300, y, 25), (300, y, 25)] for y in range(-75, 76, 25)]
_NEAR = np.s_[1:-1, np.abs(ACROSS) < 1.7, :-1]  # of a profile's bands


@dataclass(frozen=True, kw_only=True)
class Refined:
    sizes: Sizes
    measured: Images  # profiles
    fitted: Images
    findings: dict[str, Any]


@dataclass(frozen=True)
class _Tried:
    values: Array  # of the measures, in millimetres and degrees
    bands: Images
    misfit: float
    read: Array  # what the regressor makes of its simulation


def refined(reading: Reading, sizes: Sizes) -> Refined | str:
    """Or, in words, why it cannot be."""
    singles, start = sizes.estimate.singles, sizes.values[:, 1]
    if max(singles["branched"], singles["cluster"]) > 0.5 or sizes.partly_seen:
        return "is not one unbranched crack that shows whole"
    if singles["touching"] > 0.5:
        return "seems to have contacts, whose places are not known"
    tried, values = list[_Tried](), start
    while len(tried) < _MOST_SOLVES and (last := _simulated(reading, sizes, values)):
        tried.append(last)
        step = np.log(start / last.read).clip(-0.3, 0.3) * (1 if len(tried) == 1 else 0.7)
        if abs(step[DEPTH]) < _SETTLED:
            break
        values = values * np.exp(step)
        values[DIP], values[SCALE] = min(values[DIP], 90), start[SCALE]
        values[SLANT] = values[DEPTH] / math.sin(math.radians(values[DIP]))
    if not tried:
        return "cannot be solved"
    best = min(tried, key=lambda attempt: attempt.misfit)
    return Refined(
        sizes=sizes.moved_to(best.values, reading.model.scope),
        measured=reading.profile(sizes.estimate.known.reach).bands,
        fitted=best.bands,
        findings={
            "start": sizes.estimates(),
            "start_misfit": round(tried[0].misfit, 3),
            "misfit": round(best.misfit, 3),
            "solves": len(tried),
        },
    )


def _simulated(reading: Reading, sizes: Sizes, values: Array) -> _Tried | None:
    estimate, resampled = sizes.estimate, reading.resampled
    course, frame, known = resampled.course, estimate.frame, estimate.known
    scale = _LENGTH / MM / values[SCALE]
    millimetres = pixel_size(resampled, resampled.accounts[0]) / MM
    try:
        scene, coil = _scene(sizes, values * scale, values[DIP], known.reach * millimetres * scale)
        solve = read_solve(BytesIO(solved_apart(request_for(scene, 1.2 * _LENGTH, coils=(coil,)))))
    except (ValueError, JobError):
        return None
    pixel = millimetres * scale * MM
    places = solve.grid.pixel(
        frame.local(np.moveaxis(np.indices(course.hidden.shape), 0, -1)) * pixel
    )
    pulsed = ONE_PULSE.response(course.times, partial(solve.stepped, _LENGTH))
    exact = solve.summed(0, course.weights @ pulsed)
    measured, fits = reading.profile(known.reach).bands, []
    for blur in _BLURS_PX:
        means = solve.seen(exact, places, pixel, blur)
        means *= np.median(course.level[*reading.patch.pixels.T]) / np.median(means)
        twin = replace(resampled, course=replace(course, means=means))
        simulated = Reading(reading.model, twin, reading.patch, reading.apart)
        left = (simulated.profile(known.reach).bands - measured)[_NEAR]
        fits.append((float(np.linalg.norm(left) / np.linalg.norm(measured[_NEAR])), simulated))
    misfit, simulated = min(fits, key=lambda fit: fit[0])
    middles = simulated.under([known])[0].quantiles[:, 1]
    read = np.exp(middles) * millimetres
    read[DIP] = np.clip(45 * middles[DIP], 5, 90)
    return _Tried(values, simulated.profile(known.reach).bands, misfit, read)


def _scene(sizes: Sizes, scaled: Array, dip: float, unit: float) -> tuple[Scene, Coil]:
    """What the recording does not fix is as the regressor has it. `unit` is its unit of length."""
    singles = sizes.estimate.singles
    skin, width = (unit * math.exp(singles[name] - 3) for name in ("skin", "width"))
    steel, field = _steel(100 * math.exp(singles["permeability"]), singles["saturation"] + 1)
    at_one_khz = heated_depth(steel, surface_impedance(steel, 1e3, np.array([field]))).item()
    turn = sizes.estimate.off_square_deg - math.degrees(singles["turn"])
    coil = Coil.model_validate({"shape": "paths", "paths_mm": _FAR_WIRES, "azimuth_deg": turn})
    crack = Crack(
        depth_mm=scaled[DEPTH],
        dip_deg=dip,
        surface_length_mm=scaled[LENGTH],
        width_mm=float(np.clip(width, _TIGHTEST_MM, 0.6 * scaled[DEPTH])),
        profile="semi-elliptical" if singles["curved"] > 0.5 else "rectangular",
    )
    side = max(120, 2.5 * scaled[LENGTH])
    scene = Scene(
        specimen=Specimen(size_mm=(side, side, 30), material=steel),
        coil=Coil(shape="wire", lift_off_mm=60),
        excitation=Excitation(
            frequencies_khz=((at_one_khz / (skin * MM)) ** 2,),
            currents_a=(field / field_per_ampere(coil, np.zeros((1, 3))),),
        ),
        cracks=(crack,),
    )
    return scene, coil


def _steel(permeability: float, saturation: float) -> tuple[Material, float]:
    """One that has this effective permeability so far past its knee, and the field there."""
    field = CARBON_STEEL.knee * math.exp(saturation)
    if saturation < _SATURATED:
        return Material(relative_permeability=max(permeability, 1)), field
    usual = Material(bh_curve=CARBON_STEEL)
    harder = effective_permeability(usual, np.array([field])).item() / permeability
    return Material(bh_curve=CARBON_STEEL.stretched(field=harder)), harder * field
