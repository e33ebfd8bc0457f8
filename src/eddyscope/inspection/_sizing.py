"""From a patch in the images to an indication with sizes, or with the reason why it has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._camera import Camera
from eddyscope.core._field import Floats
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Notice
from eddyscope.inspection import _limits
from eddyscope.inspection._detect import Patch
from eddyscope.inspection._findings import Indication
from eddyscope.inspection._imperfections import MOST_BLUR_PX
from eddyscope.inspection._model import InspectionModel
from eddyscope.inspection._prepare import Prepared
from eddyscope.inspection._shape import LENGTH, LOG_DEPTH, TILT, X, Y, dip_of

_CROWDED = 10 * MM  # between traces: nearer cracks change each other's currents and heat
_MOST_MENDED = 0.03
_NEIGHBOURS_FACTOR = 2.0  # intervals are calibrated on lone cracks, and widen beside others


@dataclass(frozen=True)
class Estimate:
    shape: NDArray[np.float64]
    half_widths: NDArray[np.float64]
    misfit: float
    blur: float


def estimate(
    model: InspectionModel, images: Floats, excess: Floats, patch: Patch, others: Sequence[Patch]
) -> Estimate:
    """Sizers know single cracks, so whatever is nearer to another patch is shown as sound."""
    if others:
        distances = [scipy.ndimage.distance_transform_edt(~p.region) for p in (patch, *others)]
        own = np.argmin(distances, axis=0) == 0
        images, excess = images * own, excess * own
    shape, half_widths = model.estimate(images, excess, patch.middle)
    half_widths *= _NEIGHBOURS_FACTOR if others else 1
    return Estimate(shape, half_widths, *_limits.misfit(model, images, shape, patch.region))


def objection(
    model: InspectionModel,
    found: Estimate,
    patch: Patch,
    others: Sequence[Patch],
    prepared: Prepared,
) -> Notice | None:
    if np.any(prepared.clipped & patch.region):
        return Notice(
            "saturated",
            "The camera's range ends here, so the hottest pixels are cut off. Record it again "
            "with a wider range.",
        )
    if np.mean(prepared.mended[patch.region]) > _MOST_MENDED:
        return Notice(
            "dead_pixels", "Too many of its pixels are dead. Move the camera, and record it again."
        )
    gap = (
        min((_distance(patch, other) for other in others), default=math.inf)
        * model.study.camera.pixel_size
    )
    if gap < _CROWDED:
        return Notice(
            "crowded",
            f"Another indication lies {gap / MM:.0f} mm away, and the model knows only cracks "
            f"that stand {_CROWDED / MM:.0f} mm apart or more.",
        )
    if found.blur > MOST_BLUR_PX and found.misfit <= model.calibration.misfit_limit:
        return Notice(
            "blurred",
            f"The image looks blurred by about {found.blur:g} pixels, and the model was trained "
            f"up to {MOST_BLUR_PX:g}. Check the focus, and record it again. A buried crack can "
            "look so too.",
        )
    if reasons := list(_limits.outside_ranges(model.study.population, found.shape)):
        return Notice(
            "unfamiliar",
            f"It is unlike the cracks that the model was trained on: {'; '.join(reasons)}. Record "
            "it in the middle of the view and across the current, or build a model with a wider "
            "[population].",
        )
    if found.misfit > model.calibration.misfit_limit:
        return Notice(
            "unfamiliar",
            "No single straight crack that the model knows explains this pattern. It may be "
            "several cracks, one of another shape, size or place, one along the current, or none. "
            "Turn the coil, or size it by another method.",
        )
    return None


def as_seen(number: int, patch: Patch, camera: Camera | None) -> Indication:
    """An indication from the images alone."""
    return _placed(
        Indication(
            id=number,
            row=0,
            column=0,
            trace_px=((0, 0), (0, 0)),
            x_mm=None,
            y_mm=None,
            signal_to_noise=round(patch.signal_to_noise, 1),
            phase_contrast_deg=round(patch.contrast, 1),
        ),
        patch.trace,
        camera,
    )


def with_sizes(indication: Indication, model: InspectionModel, found: Estimate) -> Indication:
    """Ends of intervals are rounded outward."""
    shape, population = found.shape, model.study.population
    low, high = shape - found.half_widths, shape + found.half_widths
    dip, depth = dip_of(shape[TILT]), math.exp(shape[LOG_DEPTH])
    dips = sorted([dip_of(low[TILT]), dip_of(high[TILT])])
    if low[TILT] < 90 < high[TILT]:
        dips[1] = 90.0
    shallowest, deepest = math.exp(low[LOG_DEPTH]), math.exp(high[LOG_DEPTH])
    open_above = shallowest * _limits.NEAR_LIMIT < population.depth_mm[0]
    open_below = _limits.saturates(model, shape, deepest)

    across = math.radians(model.code.across(shape))
    half_trace = np.array([-math.sin(across), math.cos(across)]) * shape[LENGTH] / 2
    ends = (shape[[X, Y]] + np.array([half_trace, -half_trace])) * MM
    return replace(
        _placed(indication, model.study.camera.pixel(ends), model.study.camera),
        surface_length_mm=round(float(shape[LENGTH]), 2),
        surface_length_interval_mm=_outward(max(low[LENGTH], 0), high[LENGTH], 2),
        depth_mm=round(depth, 2),
        depth_interval_mm=(
            0.0 if open_above else _outward(shallowest, deepest, 2)[0],
            None if open_below else _outward(shallowest, deepest, 2)[1],
        ),
        dip_deg=round(dip, 1),
        dip_interval_deg=_outward(max(dips[0], 0), dips[1], 1),
        dip_direction_deg=round(model.code.dip_direction(shape), 1) % 360,
        slant_length_mm=round(depth / math.sin(math.radians(dip)), 2),
    )


def _placed(
    indication: Indication, trace: NDArray[np.float64], camera: Camera | None
) -> Indication:
    row, column = trace.mean(axis=0).tolist()
    first, second = trace.round(1).tolist()
    x, y = (
        (None, None)
        if camera is None
        else ((camera.position(row, column) / MM).round(2) + 0.0).tolist()
    )
    return replace(
        indication,
        row=round(row, 1),
        column=round(column, 1),
        trace_px=(tuple(first), tuple(second)),
        x_mm=x,
        y_mm=y,
    )


def _outward(low: float, high: float, digits: int) -> tuple[float, float]:
    return math.floor(low * 10**digits) / 10**digits, math.ceil(high * 10**digits) / 10**digits


def _distance(first: Patch, second: Patch) -> float:
    a, b = (np.linspace(patch.trace[0], patch.trace[1], 32) for patch in (first, second))
    return float(np.linalg.norm(a[:, None] - b, axis=-1).min())
