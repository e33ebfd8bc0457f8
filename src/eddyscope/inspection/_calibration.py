"""Setting a model's intervals and limits, and scoring it, on specimens that it never learned."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.core._simulation import Simulation
from eddyscope.inspection import _limits
from eddyscope.inspection._examples import MOST_NOISE, roughen
from eddyscope.inspection._inspect import inspect
from eddyscope.inspection._model import Calibration, InspectionModel
from eddyscope.inspection._sizing import estimate
from eddyscope.inspection._survey import survey
from eddyscope.simulation import record

_COVERAGE = 0.9
_DRAWS = 3
_EMISSIVITY_VARIATION = 0.1
_MISFIT_MARGIN = 1.15
_BACKGROUND_MARGIN = 1.5
_LEAST_NOISE_LIMIT = 1e-3  # what a noiseless recording's own curvature is measured as
_FOUND_WITHIN_MM = 2.0


def recordings_of(specimen: Simulation, seed: Sequence[int], *, rough: bool) -> Iterator[Recording]:
    """Recordings with the rig's noise and uneven emissivity, and if `rough`, as `roughen` makes."""
    random = np.random.default_rng(seed)
    scene, response = specimen.scene, specimen.responses[0]
    variation = max(scene.camera.emissivity_variation, _EMISSIVITY_VARIATION)
    camera = scene.camera.model_copy(update={"emissivity_variation": variation})
    shares = (scene.frame_times - camera.before_s) / scene.excitation.pulse_s
    for _ in range(_DRAWS):
        seen = replace(response, rise=roughen(response.rise, shares, random)) if rough else response
        changed = replace(
            specimen, scene=scene.model_copy(update={"camera": camera}), responses=(seen,)
        )
        yield from record(changed, seed=int(random.integers(2**32)))


def calibrate(model: InspectionModel, specimens: Sequence[Simulation]) -> Calibration:
    """Split conformal prediction: stretch each predicted error until it covers 90% of true ones."""
    model.calibration = Calibration()
    ratios, misfits, backgrounds, noises, found_in = [], [], [], [], set()
    for number, specimen in enumerate(specimens):
        for recording in recordings_of(specimen, [model.study.seed, number, 1], rough=True):
            seen = survey(model, recording, specimen.scene.frame_times)
            if seen.features is None:
                continue
            images = seen.features.images
            backgrounds.append(_limits.background(model, images))
            noises.append(_limits.noise_share(model, seen.prepared, seen.features))
            if specimen.scene.cracks and seen.patches:
                found = estimate(
                    model, images, model.reconstruct(images), seen.patches[0], seen.patches[1:]
                )
                ratios.append(
                    np.abs(found.shape - model.code.of(specimen.scene.cracks[0]))
                    / found.half_widths
                )
                misfits.append(found.misfit)
                found_in.add(number)
    # Recordings of one specimen are alike, so it is specimens that count as evidence.
    count = len(found_in)
    if (rank := math.ceil((count + 1) * _COVERAGE)) > count:
        raise InputError(
            f"Only {count} of {len(specimens)} calibration specimens show a crack, too few for an "
            "interval.\nRaise the count or the current, or turn the cracks across the current."
        )
    return Calibration(
        interval_factors=np.quantile(ratios, rank / count, axis=0, method="higher").tolist(),
        misfit_limit=_MISFIT_MARGIN * float(np.quantile(misfits, 0.98)),
        background_limit=_BACKGROUND_MARGIN * max(backgrounds),
        noise_limit=max(MOST_NOISE * float(np.median(noises)), _LEAST_NOISE_LIMIT),
    )


def score(
    model: InspectionModel, specimens: Sequence[Simulation], *, rough: bool
) -> dict[str, Any]:
    """How `inspect` does. Errors are over all sized cracks, those called "deeper than" included."""
    counts = dict.fromkeys(
        ["recordings", "cracks", "found", "sized", "deeper_than", "false_calls"], 0
    )
    rows: dict[str, list[tuple[float, bool, float | None]]] = {}
    for number, specimen in enumerate(specimens):
        for recording in recordings_of(specimen, [model.study.seed, number, 2], rough=rough):
            indications = inspect(recording, model).indications
            counts["recordings"] += 1
            counts["false_calls"] += len(indications)
            for crack in specimen.scene.cracks:
                counts["cracks"] += 1
                near = [
                    i
                    for i in indications
                    if i.x_mm is not None
                    and i.y_mm is not None
                    and math.dist((i.x_mm, i.y_mm), crack.centre_mm) <= _FOUND_WITHIN_MM
                ]
                if not near:
                    continue
                found = near[0]
                counts["found"] += 1
                counts["false_calls"] -= 1
                counts["sized"] += found.not_sized is None
                for name, truth, value, interval in [
                    ("depth_mm", crack.depth * 1e3, found.depth_mm, found.depth_interval_mm),
                    ("dip_deg", crack.dip_deg, found.dip_deg, found.dip_interval_deg),
                    (
                        "surface_length_mm",
                        crack.surface_length_mm,
                        found.surface_length_mm,
                        found.surface_length_interval_mm,
                    ),
                ]:
                    if value is not None and interval is not None:
                        low, high = interval
                        counts["deeper_than"] += high is None
                        covered = low <= truth and (high is None or truth <= high)
                        rows.setdefault(name, []).append(
                            (abs(value - truth), covered, None if high is None else high - low)
                        )
    return {
        "specimens": len(specimens),
        **counts,
        **{name: _summary(r) for name, r in rows.items()},
    }


def _summary(rows: Sequence[tuple[float, bool, float | None]]) -> dict[str, float | None]:
    errors, covered, widths = zip(*rows, strict=True)
    closed = [width for width in widths if width is not None]
    return {
        "mean_error": round(float(np.mean(errors)), 3),
        "worst_error": round(float(np.max(errors)), 3),
        "coverage": round(float(np.mean(covered)), 3),
        "mean_interval_width": round(float(np.mean(closed)), 3) if closed else None,
    }
