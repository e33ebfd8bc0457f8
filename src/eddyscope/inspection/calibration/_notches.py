"""Learns a bench from reference notches.

A notch does not calibrate a crack by a factor, since an upright notch and an inclined crack answer
differently to a wrong steel. So the notches narrow the physical unknown itself: the diffusivity.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._progress import Progress, silent
from eddyscope.core._settings import MM
from eddyscope.core.bench._known import DIFFUSIVITY_TOLERANCE, InspectionSettings
from eddyscope.core.bench._rig import Rig
from eddyscope.core.scenes._simulation import Notice
from eddyscope.formats._reading import read_as_stored
from eddyscope.inspection._examine import examined
from eddyscope.inspection.batches._truth import Truth
from eddyscope.inspection.model._answers import DEPTH, SCALE
from eddyscope.inspection.model._model import InspectionModel, load_inspection_model
from eddyscope.inspection.preprocessing._course import Array
from eddyscope.inspection.preprocessing._settle import InspectionOptions, settle
from eddyscope.inspection.sizing._estimate import LEAST_SPREAD, Reading, pixel_size
from eddyscope.inspection.sizing._sizes import Sizes
from eddyscope.jobs._reading import read_isolated

Span = tuple[float, float]

_FEWEST = 2  # notches, so that each can be left out
_TRIED = 15  # diffusivities
_DEVIATIONS = 1.645  # to each end of a 90% interval
_FREEDOM = 5  # of the errors' t distribution, so that one odd notch does not decide
_DECISIVE = 3.0  # a difference in the logarithm of the likelihood
_SHARED = 0.035  # a deviation in the logarithm of the diffusivity, which a bench's notches share


@dataclass(frozen=True, kw_only=True)
class NotchCheck:
    """One notch, before and after. `after` is from the other notches alone."""

    recording: str
    true_depth_mm: float
    before_mm: float
    before_interval_mm: tuple[float, float | None]
    after_mm: float
    after_interval_mm: tuple[float, float | None]

    @property
    def covered(self) -> bool:
        low, high = self.after_interval_mm
        return low <= self.true_depth_mm <= (high or math.inf)


@dataclass(frozen=True, kw_only=True)
class BenchCalibration:
    """`rig` has only the keys that were stated or learned. Errors are shares of the depth."""

    rig: Rig
    diffusivity_before_mm2_s: Span
    diffusivity_mm2_s: Span
    notches: tuple[NotchCheck, ...]
    mean_error_before: float
    mean_error_after: float
    warnings: tuple[Notice, ...]

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "rig": self.rig.model_dump(mode="json", exclude_unset=True, exclude_none=True),
            "warnings": [notice.as_json() for notice in self.warnings],
        }


@dataclass(frozen=True)
class _SizedNotch:
    file: str
    depth_mm: float
    reading: Reading

    def sized(self, diffusivity: Span) -> Sizes:
        resampled = self.reading.resampled
        accounts = [
            replace(facts, steel=replace(facts.steel, diffusivity=diffusivity))
            for facts in resampled.accounts
        ]
        old = self.reading
        return Sizes.of(
            Reading(old.model, replace(resampled, accounts=accounts), old.patch, old.apart)
        )

    def log_likelihood(self, tried: Array) -> Array:
        """Of each diffusivity: by how the pattern spreads, and by the depth that it then gives."""
        reading, facts = self.reading, self.reading.resampled.accounts[0]
        assert facts.pulse is not None
        pixel, known = pixel_size(reading.resampled, facts), reading.knowledge(facts)
        reaches = np.sqrt(tried * facts.pulse) / pixel
        supposed = [
            replace(known, reach=reach, reach_spread=LEAST_SPREAD) for reach in reaches.tolist()
        ]
        depth = math.log(self.depth_mm * MM / pixel)
        by_depth = [
            _log_density(depth, estimate.quantiles[DEPTH]) for estimate in reading.under(supposed)
        ]
        return np.array(by_depth) + _log_density(np.log(reaches), reading.plain.quantiles[SCALE])


def _log_density(value: Any, quantiles: Array) -> Any:
    low, middle, high = quantiles
    deviations = (
        _DEVIATIONS * (value - middle) / np.where(value < middle, middle - low, high - middle)
    )
    return -(_FREEDOM + 1) / 2 * np.log1p(deviations**2 / _FREEDOM) - np.log(high - low)


def calibrate_bench(
    files: Sequence[PathLike],
    truth: Truth,
    *,
    rig: Rig | None = None,
    model: InspectionModel | None = None,
    progress: Progress = silent,
    **options: Unpack[InspectionOptions],
) -> BenchCalibration:
    """Narrow the steel's diffusivity, from recordings of notches whose depths are in `truth`.

    The options are those of `inspect`. The result holds for parts of the notched block's steel.
    """
    model, notches, warnings = model or load_inspection_model(), list[_SizedNotch](), list[Notice]()
    if rig and rig.inspection:  # an earlier result, perhaps of these same notches
        known = rig.inspection.model_dump(exclude_unset=True, exclude={"diffusivity_mm2_s"})
        rig = rig.model_copy(update={"inspection": InspectionSettings(**known)})
    for done, file in enumerate(files, start=1):
        recording = read_isolated(read_as_stored, file, options)
        place = examined(model, settle([recording], rig, options, built_for=model.built_for))
        warnings += place.surveys[0].resampled.notices
        cracks = place.judgement.cracks
        indications = [replace(judged.indication, id=n) for n, judged in enumerate(cracks)]
        indications += [
            replace(c.indication, kind="cluster") for r in place.judgement.rows for c in r
        ]
        for depth, found in truth.matched(str(file), indications):
            if found and found.kind == "crack" and (reading := cracks[found.id].reading):
                notches.append(_SizedNotch(str(file), depth, reading))
                continue
            why = (
                "It was not found."
                if found is None
                else found.not_sized_message or "It has a neighbour."
            )
            warnings.append(
                Notice("left_out", f"The notch of {depth:g} mm in {file} is left out. {why}")
            )
        progress("Reading the notches", done, len(files))
    if len(notches) < _FEWEST:
        causes = " ".join(notice.message for notice in warnings)
        raise InputError(
            f"At least {_FEWEST} notches are needed, and {len(notches)} could be sized. {causes}\n"
            "Record three or more, each alone in its view, and list them in the table."
        )

    before = model.scope.diffusivity_under(
        f for notch in notches for f in notch.reading.resampled.accounts
    )
    tried = np.geomspace(*before, _TRIED)
    likelihoods = np.array([notch.log_likelihood(tried) for notch in notches])
    checks = [
        _checked(notch, before, _narrowed(tried, np.delete(likelihoods, n, axis=0).sum(axis=0)))
        for n, notch in enumerate(notches)
    ]
    low, high = np.divide(_narrowed(tried, likelihoods.sum(axis=0)), MM**2)
    after = math.floor(100 * low) / 100, math.ceil(100 * high) / 100
    if (missed := sum(not check.covered for check in checks)) > len(checks) / 3:
        message = (
            f"{missed} of {len(checks)} notches lie outside their intervals, whatever the steel. "
            "Check the pixel size, the frame rate and the depths in the table before you use this."
        )
        warnings.append(Notice("poor_fit", message))
    total = likelihoods.sum(axis=0)
    if max(total[0], total[-1]) - total[_TRIED // 2] > _DECISIVE and total.argmax() in (
        0,
        _TRIED - 1,
    ):
        message = (
            "The notches point to the very end of the steel's range of diffusivity, or past it. "
            "Check the stated material, the pixel size and the frame rate."
        )
        warnings.append(Notice("at_the_limit", message))
    return BenchCalibration(
        rig=_learned(rig, options, after),
        diffusivity_before_mm2_s=(round(before[0] / MM**2, 2), round(before[1] / MM**2, 2)),
        diffusivity_mm2_s=after,
        notches=tuple(checks),
        mean_error_before=round(fmean(abs(c.before_mm / c.true_depth_mm - 1) for c in checks), 3),
        mean_error_after=round(fmean(abs(c.after_mm / c.true_depth_mm - 1) for c in checks), 3),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _narrowed(tried: Array, log_likelihood: Array) -> Span:
    """A 90% interval within the range that was tried."""
    logs = np.log(np.geomspace(tried[0], tried[-1], 200))
    weights = np.exp(np.interp(logs, np.log(tried), log_likelihood - log_likelihood.max()))
    low, high = np.interp([0.05, 0.95], np.cumsum(weights) / weights.sum(), logs)
    half = max(math.hypot((high - low) / 2, _DEVIATIONS * _SHARED), DIFFUSIVITY_TOLERANCE)
    low, high = np.exp(np.clip((low + high) / 2 + np.array([-half, half]), logs[0], logs[-1]))
    return float(low), float(high)


def _checked(notch: _SizedNotch, before: Span, after: Span) -> NotchCheck:
    first, second = (notch.sized(span).findings() for span in (before, after))
    return NotchCheck(
        recording=notch.file,
        true_depth_mm=notch.depth_mm,
        before_mm=first["depth_mm"],
        before_interval_mm=first["depth_interval_mm"],
        after_mm=second["depth_mm"],
        after_interval_mm=second["depth_interval_mm"],
    )


def _learned(rig: Rig | None, options: InspectionOptions, diffusivity: Span) -> Rig:
    """With what the flags said of the bench, so that they need not be given again."""
    content = rig.model_dump(exclude_unset=True, include=set(Rig.model_fields)) if rig else {}
    stated = {
        ("camera", "fps"): options.get("fps"),
        ("camera", "pixel_mm"): options.get("pixel_mm"),
        ("excitation", "frequencies_khz"): options.get("frequency_khz"),
        ("inspection", "material"): options.get("material"),
        ("inspection", "current_direction_deg"): options.get("current_direction_deg"),
        ("inspection", "diffusivity_mm2_s"): diffusivity,
    }
    for (table, key), value in stated.items():
        if value is not None:
            content[table] = (content.get(table) or {}) | {key: value}
    return Rig.checked(content, source="The bench")
