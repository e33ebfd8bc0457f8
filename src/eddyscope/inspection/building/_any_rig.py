"""The study behind the shipped model: random cracks, each under several random coils.

Sizes are in millimetres, at a scale that suits the mesh. Only their ratios to the diffusion length
matter, and each specimen is later viewed with many of those.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eddyscope.core._settings import MM
from eddyscope.core.bench._magnetisation import CARBON_STEEL
from eddyscope.core.bench._material import Material
from eddyscope.core.cracks._crack import Crack
from eddyscope.core.scenes._scene import Scene, touching
from eddyscope.inspection.building._augmentation import log_uniform
from eddyscope.inspection.building._coils import drawn_coil
from eddyscope.inspection.building._real_cracks import drawn_real
from eddyscope.inspection.building._slots import Keys, drawn_slots
from eddyscope.inspection.detection._crack_rows import FEWEST_IN_A_ROW
from eddyscope.simulation._step_responses import request_for
from eddyscope.simulation._steps import StepRequest
from eddyscope.simulation.electromagnetics._skin import (
    field_per_ampere,
    heated_depth,
    surface_impedance,
)

DIFFUSION_LENGTHS = 2.5 * MM, 4.4 * MM  # with which a specimen is viewed


def _insulated(family: str, random: Generator) -> list[Keys]:
    return [keys | {"conductance_w_m2k": 0} for keys in drawn_slots(family, random)]


class _Stratum(NamedTuple):
    shares: tuple[float, ...]  # of the families
    drawn: Callable[[str, Generator], list[Keys]]
    most_face: float  # of a lone crack or a cluster, since the time of a solve grows with it
    coils: int  # on each mesh
    quality: str = "draft"


_FAMILIES = "lone", "branched", "cluster", "buried", "sound", "field"
_LARGE_SLOTS = _Stratum((0.56, 0.23, 0.15, 0.03, 0.03, 0), _insulated, 360 * MM**2, 4, "standard")
_SLOTS = _Stratum((0.72, 0.2, 0.065, 0.015, 0, 0), _insulated, 170 * MM**2, 4)
_REAL = _Stratum((0.75, 0.15, 0.045, 0.01, 0, 0.045), drawn_real, 190 * MM**2, 3)
_FIELD = _Stratum((0, 0, 0, 0, 0, 1), drawn_real, math.inf, 4)
_FIELDS_IN, _SLOTS_IN, _LARGE_IN = 18, 3, 4  # one in so many
_TRIES = 500
_BLOCK_MM = 120, 120, 30
_LONGEST_SLANT_MM = 13.0

_LINEAR = 0.08  # of the real cracks' steels
_FIELDS = 700, 35e3, 110e3  # A/m along the surface: the least, the commonest and the greatest
_AT_THE_CRACK = np.array([(0, 0, 0), (3, 0, 0), (-3, 0, 0), (0, 3, 0), (0, -3, 0)]) * MM
# From soft to hard: the factors on the fields of carbon steel's curve, and on its flux densities.
_CURVES = (0.3, 1), (0.5, 0.75), (0.7, 1.02), (1, 0.92), (1.4, 0.7), (2, 0.95), (3.2, 0.8)


def _stratum(number: int) -> tuple[_Stratum, list[int]]:
    """Of a specimen, with its stream of random numbers.

    One in eighteen is a field. Of the others, one in three is the ideal case of insulated slots in
    linear steel, and one in four of those is of any size and on the standard mesh. Accuracy grows
    with the count of shapes above all, so the rest are small and on a draft mesh.
    """
    fields, place = divmod(number, _FIELDS_IN)
    if place == _FIELDS_IN - 1:
        return _FIELD, [fields, 6]
    ideal, real = divmod(number - fields, _SLOTS_IN)
    if real:
        return _REAL, [number - fields, 5]
    return (_SLOTS, [ideal, 4]) if ideal % _LARGE_IN else (_LARGE_SLOTS, [ideal // _LARGE_IN, 3])


def is_ideal(number: int) -> bool:
    return _stratum(number)[0].drawn is _insulated


def drawn_specimen(seed: int, number: int) -> StepRequest:
    """Each of the scene's frequencies has a coil of its own."""
    stratum, stream = _stratum(number)
    random = np.random.default_rng([seed, *stream])
    cracks = _cracks(str(random.choice(_FAMILIES, p=stratum.shares)), stratum, random)
    steel = Material(relative_permeability=log_uniform(random, 20, 500))
    depth = max((crack.depth / MM for crack in cracks), default=3.0)
    usual = log_uniform(random, 0.04, min(0.65, max(depth / 2, 0.08)))
    skins = usual * np.exp(random.uniform(-0.6, 0.6, stratum.coils))
    skins = np.minimum(skins, max(depth / 1.2, 0.1)) * MM
    skins *= 1 + 0.01 * np.arange(stratum.coils)  # a scene's frequencies differ
    coils = tuple(drawn_coil(random) for _ in skins)
    least, commonest, greatest = map(math.log, _FIELDS)
    fields = np.exp(random.triangular(least, commonest, greatest, stratum.coils))
    at_one_hertz = np.full(stratum.coils, steel.skin_depth(1))
    if not is_ideal(number) and random.random() > _LINEAR:
        harder, stronger = _CURVES[random.integers(len(_CURVES))]
        steel = Material(bh_curve=CARBON_STEEL.stretched(field=harder, flux=stronger))
        at_one_hertz = heated_depth(steel, surface_impedance(steel, 1, fields))
    scene = Scene.model_validate(
        {
            "specimen": {"size_mm": _BLOCK_MM, "material": steel},
            "coil": {"shape": "wire", "lift_off_mm": 60},
            "excitation": {
                "frequencies_khz": ((at_one_hertz / skins) ** 2 / 1e3).tolist(),
                "currents_a": (
                    fields / [field_per_ampere(c, _AT_THE_CRACK) for c in coils]
                ).tolist(),
            },
            "cracks": cracks,
        }
    )
    return request_for(scene, DIFFUSION_LENGTHS[1], coils=coils, quality=stratum.quality)


def _cracks(family: str, stratum: _Stratum, random: Generator) -> list[Crack]:
    """Those that cannot be cut, or are too large, are drawn again."""
    if family == "sound":
        return []
    for _ in range(_TRIES):
        with suppress(ValueError):
            cracks = [Crack(**keys) for keys in stratum.drawn(family, random)]
            limbs = [(crack, limb) for crack in cracks for limb in crack.limbs]
            face = sum(crack.surface_length * limb.length for crack, limb in limbs)
            if (
                (len(cracks) >= FEWEST_IN_A_ROW if family == "field" else face < stratum.most_face)
                and all(
                    max(1.2 * limb.width, 0.25 * MM) < limb.length < _LONGEST_SLANT_MM * MM
                    and limb.length < 2 * crack.surface_length
                    and crack.open_depth() > 0.1 * MM
                    for crack, limb in limbs
                )
                and not touching(cracks)
            ):
                return cracks
    raise RuntimeError(f"no {family} specimen could be drawn")
