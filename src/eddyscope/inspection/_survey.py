"""Everything that is measured on a recording before any crack is sized."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._recording import Recording
from eddyscope.core._simulation import Notice
from eddyscope.inspection import _limits
from eddyscope.inspection._detect import (
    Patch,
    call_threshold,
    find_patches,
    phase_contrast,
    phase_of,
    smoothed_noise,
)
from eddyscope.inspection._features import Features, features_of, window_means
from eddyscope.inspection._model import InspectionModel
from eddyscope.inspection._prepare import Prepared, prepare

_NOISE_SLACK = 1.15


@dataclass(frozen=True, kw_only=True)
class Survey:
    prepared: Prepared
    contrast: NDArray[np.float64]
    threshold: float  # the median contrast that makes a call
    patches: list[Patch]
    features: Features | None  # None where they would mean nothing to the model
    refusal: Notice | None  # why nothing in this recording may be sized


def survey(model: InspectionModel, recording: Recording, times: NDArray[np.float64]) -> Survey:
    prepared = prepare(recording, times)
    features, refusal = _admit(model, recording, prepared)
    if features is None:
        pixel_size, sound = recording.pixel_size, np.zeros(())
        window = prepared.times[-1]
        # A long tail of cooling would drown what a pulse shows, but it is all that a flash has.
        if np.searchsorted(prepared.times, prepared.pulse) > 3:
            window = min(window, prepared.pulse * 5 / 3)
    else:
        pixel_size, sound, window = (
            model.study.camera.pixel_size,
            model.sound_phase.numpy(),
            model.window,
        )
    phase = phase_of(prepared.rise, prepared.times, window)
    contrast = phase_contrast(phase.angle - sound, pixel_size)
    noise = smoothed_noise(phase.noise_gain * prepared.noise)
    return Survey(
        prepared=prepared,
        contrast=contrast,
        threshold=float(np.median(call_threshold(contrast, noise))),
        patches=find_patches(contrast, noise, pixel_size),
        features=None if refusal else features,
        refusal=refusal,
    )


def _admit(
    model: InspectionModel, recording: Recording, prepared: Prepared
) -> tuple[Features | None, Notice | None]:
    if reasons := list(_limits.rig_differences(model, recording, prepared)):
        return None, _other_rig(reasons)
    if reasons := list(_limits.gaps(model, prepared)):
        return None, Notice(
            "too_few_frames", f"The recording is incomplete: {'; '.join(reasons)}. Record it again."
        )
    features = features_of(
        window_means(model.study, prepared.rise, prepared.times), model.sound_means.numpy()
    )
    if (excess := _limits.noise_excess(model, prepared, features)) > _NOISE_SLACK:
        return features, Notice(
            "noisy",
            f"For its rise, the noise is {excess:.1f} times the most that the model was trained "
            "on. "
            "Heat more strongly, or build a model with this camera's noise_mk.",
        )
    if reasons := list(_limits.heating_differences(model, features)):
        return None, _other_rig(reasons)
    return features, None


def _other_rig(reasons: list[str]) -> Notice:
    return Notice(
        "other_rig",
        f"The recording is not from the model's rig: {'; '.join(reasons)}. "
        "To size cracks, run eddyscope build-model on your rig file, and pass --model.",
    )
