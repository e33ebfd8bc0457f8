"""Whether a model may speak about a recording. Each check returns its reasons why not."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._field import Floats
from eddyscope.core._recording import Recording
from eddyscope.core._rig import Rig
from eddyscope.core._settings import MM
from eddyscope.core._study import Population
from eddyscope.inspection._features import Features, coil_pattern
from eddyscope.inspection._imperfections import most_noise
from eddyscope.inspection._model import InspectionModel
from eddyscope.inspection._prepare import Prepared
from eddyscope.inspection._shape import LENGTH, LOG_DEPTH, SIZE, TILT, TURN, X, Y, dip_of

# An interval that comes this near to the deepest or shallowest crack in training stays open.
NEAR_LIMIT = 0.9

_SATURATION = 0.07  # a change in the features that is too small to read a depth from
_TOLERANCE = 0.02
_LONGEST_GAP = 2.5  # between frames, in the model's frame periods
_COURSE_LIMIT = 0.08  # how far the whole view's course in time may depart from sound steel's
_BLURS_PX = np.arange(0, 3.01, 0.25)
_COIL_LIMIT = 0.4  # how much stronger or weaker the coil's pattern may be
_FAINT_PATTERN = 0.02
_SMOOTHING = 0.5 * MM


def rig_differences(
    model: InspectionModel, recording: Recording, prepared: Prepared
) -> Iterator[str]:
    """How what is known of the recording differs from the model's rig."""
    study, camera = model.study, model.study.camera
    rows, columns = recording.frames.shape[1:]
    if (rows, columns) != (camera.rows, camera.columns):
        yield f"its frames are {rows} x {columns} pixels, not {camera.rows} x {camera.columns}"
    if recording.pixel_size is not None and _differs(recording.pixel_size, camera.pixel_size):
        yield f"its pixels are {recording.pixel_size / MM:g} mm, not {camera.pixel_mm:g}"
    frequency = study.excitation.frequencies[0]
    if recording.frequency is not None and _differs(recording.frequency, frequency):
        yield f"its frequency is {recording.frequency / 1e3:g} kHz, not {frequency / 1e3:g}"

    period, pulse = float(np.median(np.diff(prepared.times))), study.excitation.pulse_s
    if recording.pulse is not None and _differs(recording.pulse, pulse):
        yield f"its pulse lasts {recording.pulse:g} s, not {pulse:g}"
    elif abs(prepared.pulse - pulse) > 0.25 * period + _TOLERANCE * pulse:
        yield f"it heats for {prepared.pulse:.3g} s, not {pulse:g}"
    if period * camera.fps > _LONGEST_GAP:
        yield f"it has {1 / period:.3g} frames a second, not {camera.fps:g}"

    if recording.rig is not None:
        yield from _other_settings(recording.rig, study)


def contradictions(own: Recording, used: Recording) -> Iterator[str]:
    """Where what a file states differs from what it was inspected as."""

    def stated(r: Recording) -> dict[str, float | None]:
        period = None if r.times is None else float(np.median(np.diff(r.times)))
        return {
            "fps": period and 1 / period,
            "pixel_mm": r.pixel_size and r.pixel_size / MM,
            "frequency_khz": r.frequency and r.frequency / 1e3,
            "pulse_s": r.pulse,
        }

    for (key, value), other in zip(stated(own).items(), stated(used).values(), strict=True):
        if value is not None and _differs(value, other):
            yield f"{key} is {value:g}, not {other:g}"
    if own.rig is not None and used.rig is not None:
        yield from _other_settings(own.rig, used.rig)


def _other_settings(rig: Rig, other: Rig) -> Iterator[str]:
    stated, own = (dict(_flattened(each.rig.model_dump())) for each in (rig, other))
    for key, value in stated.items():
        matters = key.startswith(("specimen.size", "specimen.material", "coil", "camera.centre"))
        if matters and _differs(value, own[key]):
            first, second = (f"{v:g}" if isinstance(v, float) else v for v in (value, own[key]))
            yield f"{key} is {first}, not {second}"


def gaps(model: InspectionModel, prepared: Prepared) -> Iterator[str]:
    """Where the recording lacks frames that the model reads."""
    period = 1 / model.study.camera.fps
    if prepared.times[-1] < model.window - 1.5 * period:
        yield (
            f"it ends {prepared.times[-1]:.2f} s after the pulse starts, and the model needs "
            f"{model.window:.2f} s"
        )
    steps = np.diff(np.r_[0, prepared.times])[: np.searchsorted(prepared.times, model.window) + 1]
    if steps.max() > 1.4 * _LONGEST_GAP * period:
        yield f"it lacks {steps.max():.2f} s of frames"


def heating_differences(model: InspectionModel, features: Features) -> Iterator[str]:
    """How the sound steel in the recording differs from the model's, whatever the settings say."""
    if (departure := np.abs(features.course).max()) > _COURSE_LIMIT:
        yield f"its steel heats and cools at another pace ({departure:.0%} off)"
    elif abs(coil_change(model, features.images)) > _COIL_LIMIT:
        yield "the coil heats in another pattern, as it would at another lift-off"
    elif background(model, features.images) > model.calibration.background_limit:
        yield "most of the view heats in a pattern unlike that of sound steel under this coil"


def noise_excess(model: InspectionModel, prepared: Prepared, features: Features) -> float:
    """The noise over the most that was trained on. Weak heating and few frames make it larger."""
    frames = np.searchsorted(prepared.times, model.window) / (model.window * model.study.camera.fps)
    return float(prepared.noise / features.level / math.sqrt(frames) / most_noise(model.study))


def coil_change(model: InspectionModel, images: Floats) -> float:
    """The share of the coil's pattern in the features, fitted where they are least disturbed."""
    pattern, change = coil_pattern(model.sound_means.numpy()), 0.0
    measured = _smoothed(model, images, 1)
    for _ in range(5):
        left = np.sum((measured - change * pattern) ** 2, axis=0)
        quiet = left <= np.quantile(left, 0.7)
        # The floor keeps an even coil, which has no pattern to fit, from fitting the noise.
        size = np.mean(pattern[:, quiet] ** 2) + _FAINT_PATTERN**2
        change = float(np.mean(measured[:, quiet] * pattern[:, quiet]) / size)
    return change


def background(model: InspectionModel, images: Floats) -> float:
    """How far the quieter part of the view is from sound steel."""
    return float(np.quantile(np.sqrt(np.mean(_smoothed(model, images, 3) ** 2, axis=0)), 0.4))


def misfit(
    model: InspectionModel, images: Floats, shape: NDArray[np.float64], region: NDArray[np.bool_]
) -> tuple[float, float]:
    """What the estimated crack leaves unexplained around an indication, as a share of it.

    It is taken at the blur, in pixels, that explains most, which is returned too. The texture
    that the rest of the view shows is not held against the estimate.
    """
    around = scipy.ndimage.distance_transform_edt(~region) * model.study.camera.pixel_size < 2 * MM
    measured, sharp = (_smoothed(model, part, 1) for part in (images, model.emulate(shape)))
    shares = []
    for blur in _BLURS_PX:
        left = np.mean(
            (measured - scipy.ndimage.gaussian_filter(sharp, (0, blur, blur))) ** 2, axis=0
        )
        texture = 0.0 if around.all() else left[~around].mean()
        shares.append((left[around].mean() - texture) / np.mean(measured[:, around] ** 2))
    return math.sqrt(max(min(shares), 0)), float(_BLURS_PX[np.argmin(shares)])


def saturates(model: InspectionModel, shape: NDArray[np.float64], depth_mm: float) -> bool:
    """Whether this crack, at this depth, looks much like the deepest that the model knows."""
    deepest = model.study.population.deepest_mm(dip_of(shape[TILT]))
    if depth_mm > NEAR_LIMIT * deepest:
        return True
    here, limit = (
        _smoothed(
            model, model.emulate(np.where(np.arange(SIZE) == LOG_DEPTH, math.log(d), shape)), 1
        )
        for d in (depth_mm, deepest)
    )
    return bool(np.linalg.norm(limit - here) < _SATURATION * np.linalg.norm(here))


def outside_ranges(population: Population, shape: NDArray[np.float64]) -> Iterator[str]:
    """Where an estimate lies beyond what was trained, by more than an estimate's usual error."""
    turn = (population.dip_direction_deg[1] - population.dip_direction_deg[0]) / 2
    checks = [
        ("x", shape[X], population.x_mm, 0.5, " mm"),
        ("y", shape[Y], population.y_mm, 0.5, " mm"),
        ("surface length", shape[LENGTH], population.surface_length_mm, 0.3, " mm"),
        ("turn", shape[TURN], (-turn, turn), 2, "°"),
        ("dip", dip_of(shape[TILT]), population.dip_deg, 1, "°"),
    ]
    for name, value, (low, high), slack, unit in checks:
        if not low - slack <= value <= high + slack:
            yield f"its {name} is outside {low:g} to {high:g}{unit}"


def _smoothed(model: InspectionModel, images: Floats, times: float) -> Floats:
    width = times * _SMOOTHING / model.study.camera.pixel_size
    return scipy.ndimage.gaussian_filter(images, (0, width, width))


def _differs(value: Any, own: Any) -> bool:
    if isinstance(value, str) or value is None or own is None or _is_paths(value):
        return bool(value != own)
    return not np.allclose(value, own, rtol=_TOLERANCE, atol=0.1 * np.equal(own, 0))


def _is_paths(value: Any) -> bool:
    return isinstance(value, list) and isinstance(value[0], tuple)


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, list(value) if isinstance(value, tuple) else value
