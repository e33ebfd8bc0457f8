"""What a model is built from: the study of any rig, or the user's own with its gaps filled in."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._settings import MM
from eddyscope.core.bench._grades import ANY_FERRITIC
from eddyscope.core.scenes._population import TRAITS
from eddyscope.core.scenes._study import Study
from eddyscope.inspection.building._any_rig import DIFFUSION_LENGTHS, drawn_specimen
from eddyscope.inspection.building._sightings import Viewing
from eddyscope.inspection.model._model import Scope, steel_in
from eddyscope.simulation._limits import check_solvable
from eddyscope.simulation._step_responses import request_for
from eddyscope.simulation._steps import StepRequest
from eddyscope.simulation.electromagnetics._skin import skin_depths

FEWEST_SPECIMENS = 40

_ANY_RIG_COUNT = 3830
_ANY_RIG = Scope(
    diffusivity=ANY_FERRITIC.diffusivity,
    heat_capacity=3.65e6,
    ferritic=True,
    skins=(0, 0.45),
    thickness=7,
    depths=(0.1, 1.75),
    slant=3.8,
    aspect=1.7,
    families=("straight", *TRAITS, "tight", "rough", "touching", "field"),
)

_USUAL_COUNT = 1200
_OTHER_PULSES = (
    1.15  # a rig's specimens are viewed with diffusion lengths up to this far off its own
)
_NEAR_A_LIMIT = 0.9  # of a population
_FRACTIONS = {
    "semi_elliptical_fraction": 0.25,
    "branched_fraction": 0.14,
    "buried_fraction": 0.03,
    "cluster_fraction": 0.1,
}
_TOLERANCES = {
    "current": 0.2,
    "frequency": 0.05,
    "lift_off": 0.2,
    "permeability": 0.2,
    "conductivity": 0.1,
    "thermal_conductivity": 0.05,
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    study: Study | None
    count: int
    seed: int
    scope: Scope
    viewing: Viewing
    request: Callable[[int], StepRequest]  # of a specimen, by its number


def plan_for(study: Study | None, count: int | None) -> Plan:
    if study is None:
        plan = Plan(
            study=None,
            count=count or _ANY_RIG_COUNT,
            seed=0,
            scope=_ANY_RIG,
            viewing=Viewing(DIFFUSION_LENGTHS, _ANY_RIG.spread),
            request=partial(drawn_specimen, 0),
        )
    else:
        plan = _for_a_rig(_filled_in(study, count))
    if plan.count < FEWEST_SPECIMENS:
        raise InputError(f"Intervals need at least {FEWEST_SPECIMENS} specimens.\nRaise count.")
    return plan


def _filled_in(study: Study, count: int | None) -> Study:
    """Unless it states its own, it gets the usual count, families of cracks and tolerances."""
    if study.catalogue is not None:
        raise InputError("A model learns from a [population] of cracks.\nRemove [catalogue].")
    if study.population.sound_fraction > 0.3:
        raise InputError(
            "Too few specimens are cracked.\nLower population.sound_fraction to 0.3 or less."
        )
    content = study.model_dump(exclude_unset=True)
    population = content.get("population", {})
    if not any(f"{trait}_fraction" in population for trait in TRAITS):
        cracked = 1 - study.population.sound_fraction
        population |= {key: min(share, cracked / 4) for key, share in _FRACTIONS.items()}
    filled = {
        "population": population,
        "tolerances": _TOLERANCES | content.get("tolerances", {}),
        "count": count or content.get("count", _USUAL_COUNT),
    }
    return Study.checked(content | filled, source="The rig")


def _for_a_rig(study: Study) -> Plan:
    material, population, steel = study.specimen.material, study.population, steel_in(study)
    length = math.sqrt(material.diffusivity * study.excitation.pulse_s)
    skins = np.array(list(skin_depths(study).values())) / length
    assert steel.diffusivity is not None
    scope = Scope(
        diffusivity=steel.diffusivity,
        heat_capacity=material.heat_capacity,
        ferritic=bool(steel.ferritic),
        skins=(skins.min() / 1.6, max(skins.max() * 1.6, _ANY_RIG.skins[1])),
        thickness=study.specimen.size[2] / length,
        depths=(
            population.depth_mm[0] * MM / length / _NEAR_A_LIMIT,
            population.depth_mm[1] * MM / length * _NEAR_A_LIMIT,
        ),
        slant=population.max_slant_length_mm * MM / length * _NEAR_A_LIMIT,
        aspect=population.max_slant_length_mm / population.surface_length_mm[0],
        families=tuple(population.families),
    )
    lengths = length / _OTHER_PULSES, length * _OTHER_PULSES

    def request(number: int) -> StepRequest:
        check_solvable(scene := study.scene(number), study.solver, study.quality)
        return request_for(scene, lengths[1], solver=study.solver, quality=study.quality)

    return Plan(
        study=study,
        count=study.count,
        seed=study.seed,
        scope=scope,
        viewing=Viewing(lengths, scope.spread),
        request=request,
    )
