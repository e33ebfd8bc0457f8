"""A model on specimens that took no part in training: first to calibrate it, then to score it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eddyscope.core._errors import InputError
from eddyscope.core.bench._known import DIFFUSIVITY_TOLERANCE
from eddyscope.core.scenes._population import family_of
from eddyscope.inspection.building._scores import SpecimenTrial, TrueSizes
from eddyscope.inspection.building._sightings import Sighting, Viewing, sighted, sightings, surveyed
from eddyscope.inspection.detection._crack_rows import FEWEST_IN_A_ROW
from eddyscope.inspection.model._answers import DEPTH, DIP, MEASURES, SLANT
from eddyscope.inspection.model._intervals import IntervalCalibration, calibrated
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.model._profile import BenchPrior
from eddyscope.inspection.preprocessing._course import Array, Images
from eddyscope.inspection.preprocessing._facts import BenchFacts, Steel
from eddyscope.inspection.sizing._estimate import Reading
from eddyscope.inspection.sizing._hidden_depth import may_be_deeper
from eddyscope.inspection.sizing._judge import judge
from eddyscope.inspection.sizing._refusals import Case, refusal
from eddyscope.simulation._step_responses import Solve

_CALIBRATING_VIEWS = 4000  # in all, or one of each load if that is more
_FEWEST_FIELDS = 20  # specimens


class _HeldOutCrack(NamedTuple):
    quantiles: Array
    truths: Images
    tangle: float
    strangeness: float


def calibrated_on(
    model: InspectionModel, solves: Iterable[Solve], count: int, viewing: Viewing, random: Generator
) -> InspectionModel:
    """On the indications that it would size in `count` specimens, with fields apart."""
    model = replace(
        model, calibration=IntervalCalibration(), field_calibration=IntervalCalibration()
    )
    lone, fields, with_fields = list[_HeldOutCrack](), list[_HeldOutCrack](), set[int]()
    for number, solve in enumerate(solves):
        views = int(np.clip(_CALIBRATING_VIEWS / count, len(solve.rise), 24))
        for found in sightings(solve, viewing, random, views):
            known, pixel = found[0].knowledge(viewing, random)
            cases = [*filter(None, (_case(model, sighting, known, pixel) for sighting in found))]
            if cases and found[0].patch.in_a_row:
                fields.append(_deepest(cases))
                with_fields.add(number)
            else:
                lone += cases
    if len(lone) < count:
        raise InputError(
            f"Only {len(lone)} cracks of the calibration specimens could be sized, too few to "
            "set the intervals.\nRaise count. The specimens that are solved are kept."
        )
    enough = len(with_fields) >= _FEWEST_FIELDS
    return replace(
        model,
        calibration=_calibration(lone, count),
        field_calibration=_calibration(fields, len(with_fields), shifted=True) if enough else None,
    )


def _case(
    model: InspectionModel, sighting: Sighting, known: BenchPrior, pixel: float
) -> _HeldOutCrack | None:
    reading = Reading(model, sighting.seen.resampled, sighting.patch, sighting.apart)
    if refusal(Case(model, sighting.seen, reading)):
        return None
    estimate = reading.best(known)
    quantiles = estimate.quantiles.copy()
    if may_be_deeper(estimate, model.scope):
        quantiles[[DEPTH, SLANT], 2] = np.inf
    truths = sighting.answers(reading.frame, 1, pixel)[: len(MEASURES)]
    return _HeldOutCrack(quantiles, truths, estimate.tangle, reading.plain.strangeness)


def _deepest(cracks: Sequence[_HeldOutCrack]) -> _HeldOutCrack:
    """A field is stated by its deepest crack, so that is what its intervals must hold."""
    quantiles, truths = (np.array([crack[part] for crack in cracks]) for part in (0, 1))
    stated, true = np.median(quantiles, axis=0), np.median(truths, axis=0)
    reaching = [DEPTH, SLANT]
    stated[reaching], true[reaching] = quantiles.max(axis=0)[reaching], truths.max(axis=0)[reaching]
    return _HeldOutCrack(stated, true, 0, max(crack.strangeness for crack in cracks))


def _calibration(
    cases: Sequence[_HeldOutCrack], specimens: int, *, shifted: bool = False
) -> IntervalCalibration:
    stated, truths, tangles, strangeness = map(np.array, zip(*cases, strict=True))
    # No dip is past 90°, so an interval that ends there has missed nothing above.
    stated[:, DIP, 2] = np.where(stated[:, DIP, 2] >= 2, np.inf, stated[:, DIP, 2])
    shifts = np.median(truths - stated[..., 1], axis=0).round(3) * shifted
    shifts *= np.isin(range(len(MEASURES)), [DEPTH, SLANT])
    calibration = calibrated(stated + shifts[:, None], truths, tangles, strangeness, specimens)
    return calibration.model_copy(update={"shifts": tuple((shifts + 0.0).tolist())})


def trials(
    model: InspectionModel, solves: Iterable[Solve], viewing: Viewing, random: Generator
) -> Iterator[tuple[str, SpecimenTrial]]:
    """Each load clean and perturbed with the diffusivity stated, and perturbed without it."""
    for solve in (solve for solve in solves if len(solve.cracks) < FEWEST_IN_A_ROW):
        for load in range(len(solve.rise)):
            for name, perturbation in [("clean", 0), ("perturbed", 1), ("unstated", 1)]:
                view = viewing.view(solve, load, random, perturbation)
                resampled = view.resampled
                usual = (resampled.course.reach * view.camera.pixel_size) ** 2
                pulse = usual / model.scope.usual_diffusivity
                true = view.diffusion_length**2 / pulse
                span = true * (1 - DIFFUSIVITY_TOLERANCE), true * (1 + DIFFUSIVITY_TOLERANCE)
                steel = Steel(diffusivity=None if name == "unstated" else span)
                seen = surveyed(
                    replace(resampled, accounts=[BenchFacts(pulse=pulse, steel=steel)]), solve
                )
                cracks = judge(model, [seen]).cracks
                sights = [sighted(view, seen, judged.patch) for judged in cracks]
                pairs = zip(cracks, sights, strict=True)
                hits = [(judged.indication, sight) for judged, sight in pairs if sight]
                truth = TrueSizes.of(solve.cracks) if solve.cracks else None
                if hits:
                    sight = hits[0][1]
                    truth = TrueSizes(sight.depth, sight.deepest.dip_deg, sight.length, sight.slant)
                yield (
                    name,
                    SpecimenTrial(
                        family=family_of(solve.cracks),
                        truth=truth,
                        diffusion_length=view.diffusion_length,
                        found=hits[0][0] if hits else None,
                        false_calls=len(sights) - len(hits),
                    ),
                )
