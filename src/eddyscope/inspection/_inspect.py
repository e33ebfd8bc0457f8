"""One recording, from frames to findings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from eddyscope.core._camera import Camera
from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.core._settings import MM
from eddyscope.core._simulation import Notice
from eddyscope.inspection import _images
from eddyscope.inspection._detect import THRESHOLD_DEG
from eddyscope.inspection._findings import Evidence, Indication, Inspection
from eddyscope.inspection._model import InspectionModel, load_inspection_model
from eddyscope.inspection._prepare import Prepared
from eddyscope.inspection._sizing import as_seen, estimate, objection, with_sizes
from eddyscope.inspection._survey import Survey, survey


def inspect(recording: Recording, model: InspectionModel | None = None) -> Inspection:
    """Find the recording's cracks, and size those that the model may speak about."""
    model = load_inspection_model() if model is None else model
    assumed: dict[str, Any] = {}
    if recording.unit is None:
        assumed["unit"] = "counts" if recording.in_counts else "degrees"
    rise_unit = "counts" if recording.in_counts else "K"
    times = _times(recording, assumed)
    seen = survey(model, recording, times)

    camera, source = _camera(recording), None
    if seen.features is not None:
        camera = model.study.camera
        assumed |= _taken_from_model(model, recording)
    indications = [as_seen(n, patch, camera) for n, patch in enumerate(seen.patches, start=1)]
    if seen.features is None:
        indications = [_refused(indication, seen.refusal) for indication in indications]
    else:
        excess = model.reconstruct(seen.features.images)
        for n, patch in enumerate(seen.patches):
            others = seen.patches[:n] + seen.patches[n + 1 :]
            found = estimate(model, seen.features.images, excess, patch, others)
            refusal = objection(model, found, patch, others, seen.prepared)
            indications[n] = (
                _refused(indications[n], refusal)
                if refusal
                else with_sizes(indications[n], model, found)
            )
        # Counts do not tell how strong the heating was, so they get the model's own current.
        source = model.study.voxels.field(
            model.from_excess(excess) * (1 if recording.in_counts else seen.features.level)
        )

    return Inspection(
        inputs=[_describe(recording, times, seen, rise_unit)],
        model=model.identity | {"validated_on": "simulated data"},
        assumed=assumed,
        warnings=list(_warnings(seen)),
        indications=indications,
        source=source,
        _evidence=_evidence(seen, rise_unit),
    )


def _times(recording: Recording, assumed: dict[str, Any]) -> NDArray[np.float64]:
    if recording.times is not None:
        return recording.times
    if recording.rig is None:
        raise InputError(
            f"{recording.name} holds no frame times and no frame rate was given.\n"
            "Pass --fps, or set camera.fps in the rig file."
        )
    assumed["fps"] = recording.rig.camera.fps
    return np.arange(recording.frames.shape[0]) / recording.rig.camera.fps


def _camera(recording: Recording) -> Camera | None:
    """Where the pixels lie, if the recording tells."""
    if recording.pixel_size is None:
        return None
    rows, columns = recording.frames.shape[1:]
    stated = recording.rig.camera if recording.rig else Camera()
    return stated.model_copy(
        update={"rows": rows, "columns": columns, "pixel_mm": recording.pixel_size / MM}
    )


def _taken_from_model(model: InspectionModel, recording: Recording) -> dict[str, Any]:
    study = model.study
    rig = recording.rig
    coil = rig is not None and "lift_off_mm" in rig.coil.model_fields_set
    material = rig is not None and "material" in rig.specimen.model_fields_set
    settings = [
        ("pixel_mm", recording.pixel_size, study.camera.pixel_mm),
        ("frequency_khz", recording.frequency, study.excitation.frequencies_khz[0]),
        ("coil", coil or None, study.coil.model_dump(mode="json")),
        ("material", material or None, study.specimen.material.model_dump(mode="json")),
    ]
    return {name: default for name, stated, default in settings if stated is None}


def _refused(indication: Indication, refusal: Notice | None) -> Indication:
    assert refusal is not None
    return replace(indication, not_sized=refusal.code, not_sized_message=refusal.message)


def _describe(
    recording: Recording, times: NDArray[np.float64], seen: Survey, unit: str
) -> dict[str, Any]:
    return {
        "file": recording.name,
        **dict(zip(["frames", "rows", "columns"], recording.frames.shape, strict=True)),
        "fps": round(float(1 / np.median(np.diff(times))), 3),
        "pixel_mm": recording.pixel_size and recording.pixel_size / MM,
        "frequency_khz": recording.frequency and recording.frequency / 1e3,
        "pulse_start_s": round(seen.prepared.start, 3),
        "pulse_s": round(seen.prepared.pulse, 3),
        "noise": float(f"{seen.prepared.noise:.3g}"),
        "noise_unit": unit,
        "threshold_deg": round(seen.threshold, 1),
    }


def _warnings(seen: Survey) -> Iterator[Notice]:
    if seen.refusal is not None:
        yield seen.refusal
    if seen.threshold > 1.25 * THRESHOLD_DEG:
        yield Notice(
            "raised_threshold",
            f"Noise or texture raised the threshold for a call from {THRESHOLD_DEG:g}° to "
            f"{seen.threshold:.1f}° of phase contrast. Shallow cracks may be missed.",
        )
    if dead := int(seen.prepared.mended.sum()):
        yield Notice(
            "dead_pixels",
            f"{dead} pixels showed no heating, and were filled from their neighbours.",
        )


def _processed(prepared: Prepared, unit: str) -> dict[str, tuple[_images.Images, str]]:
    cooled = _images.cooling(prepared)
    images = {"Pulsed phase": (_images.pulsed_phase(prepared), "degrees")}
    if (rise := _images.clearest_rise(cooled)) is not None:
        images[f"Rise at {rise.age:.2g} s"] = rise.image, unit
    for name, own in zip(("1st", "2nd"), _images.signal_reconstruction(cooled), strict=False):
        images[f"TSR, {name} derivative at {own.age:.2g} s"] = own.image, "of ln rise by ln time"
    for number, image in enumerate(_images.principal_components(prepared, cooled), start=1):
        images[f"Principal component {number}"] = image, "deviations"
    return images


def _evidence(seen: Survey, unit: str) -> Evidence:
    prepared, curves = seen.prepared, []
    cooling = (prepared.times[-1] - prepared.pulse) / 5
    disturbed = np.any([patch.region for patch in seen.patches], axis=0)
    for patch in seen.patches:
        # The quiet pixels in a ring around the indication.
        distance = scipy.ndimage.distance_transform_edt(~patch.region)
        ring = (distance > 0) & (distance < min(patch.region.shape) / 6) & ~disturbed
        beside = np.median(prepared.rise[:, ring if ring.any() else patch.region], axis=1)
        curves.append((prepared.rise[:, *patch.peak].copy(), beside))
    return Evidence(
        images={
            "Rise at the end of the pulse": prepared.at(prepared.pulse),
            f"Rise {cooling:.2g} s later": prepared.at(prepared.pulse + cooling),
        },
        processed=_processed(_images.telling_part(prepared), unit),
        contrast=seen.contrast,
        rise_unit=unit,
        times=prepared.times,
        curves=curves,
    )
