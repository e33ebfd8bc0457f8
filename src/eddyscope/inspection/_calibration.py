"""Setting a model's intervals and limits, on specimens that it never learned."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.core._simulation import Simulation
from eddyscope.inspection import _limits
from eddyscope.inspection._imperfections import Imperfections, most_noise
from eddyscope.inspection._model import UNCALIBRATED, Calibration, InspectionModel
from eddyscope.inspection._shape import NAMES
from eddyscope.inspection._sizing import estimate
from eddyscope.inspection._survey import survey
from eddyscope.simulation import record

_COVERAGE = 0.9
_DRAWS = 3
_EMISSIVITY_VARIATION = 0.1
_MISFIT_MARGIN = 1.15
_BACKGROUND_MARGIN = 1.5


def recordings_of(
    model: InspectionModel, specimen: Simulation, seed: Sequence[int], *, rough: bool
) -> Iterator[Recording]:
    """With the rig's noise and uneven emissivity or, if `rough`, as imperfect as in training."""
    random = np.random.default_rng([model.study.seed, *seed])
    scene, response = specimen.scene, specimen.responses[0]
    times = scene.frame_times - scene.camera.before_s
    imperfections = Imperfections(scene, model.sound_means.numpy(), times)
    changes = {
        "emissivity_variation": max(scene.camera.emissivity_variation, _EMISSIVITY_VARIATION)
    }
    for _ in range(_DRAWS):
        seen = response
        if rough:
            seen = replace(response, rise=imperfections(response.rise, random))
            changes["noise_mk"] = 1e3 * random.uniform(0, most_noise(scene))
        camera = scene.camera.model_copy(update=changes)
        changed = replace(
            specimen, scene=scene.model_copy(update={"camera": camera}), responses=(seen,)
        )
        yield from record(changed, seed=int(random.integers(2**32)))


def calibrate(model: InspectionModel, specimens: Sequence[Simulation]) -> Calibration:
    """Split conformal prediction: stretch each predicted error until it covers 90% of true ones."""
    model.calibration = UNCALIBRATED
    ratios, misfits, backgrounds, found_in = [], [], [], set()
    for number, specimen in enumerate(specimens):
        for recording in recordings_of(model, specimen, [number, 1], rough=True):
            seen = survey(model, recording, specimen.scene.frame_times)
            if seen.features is None:
                continue
            images = seen.features.images
            backgrounds.append(_limits.background(model, images))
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
    factors = np.quantile(ratios, rank / count, axis=0, method="higher").tolist()
    return Calibration(
        interval_factors=dict(zip(NAMES, factors, strict=True)),
        misfit_limit=_MISFIT_MARGIN * float(np.quantile(misfits, 0.98)),
        background_limit=_BACKGROUND_MARGIN * max(backgrounds),
    )
