"""The images and curves that a report draws, small enough to keep."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from eddyscope.core._field import Floats
from eddyscope.core.bench._camera import Camera
from eddyscope.inspection._examine import Examined
from eddyscope.inspection.detection import _images
from eddyscope.inspection.detection._patches import Patch
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.preprocessing._course import Array, Images, Mask, grown
from eddyscope.inspection.preprocessing._lattice import binned
from eddyscope.inspection.preprocessing._prepare import Prepared
from eddyscope.inspection.sizing._sections import Section

MOST_DETAILS = 12  # indications that are drawn on their own

_MOST_SIDE = 330  # pixels of an image, which is about what a panel has
_FILM_FRAMES = 48
_FILM_SIDE = 160


class FittedProfiles(NamedTuple):
    """Profiles."""

    measured: Images
    fitted: Images


class Film(NamedTuple):
    times: Array
    frames: Images


class Curves(NamedTuple):
    times: Array
    on: Images  # at an indication's peak
    around: Images  # in the quiet steel


class Detail(NamedTuple):
    curves: Curves
    section: Section | None
    fit: FittedProfiles | None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Images are of the first recording's whole frame, or of a whole scan."""

    shape: tuple[int, ...]  # in the pixels that the findings count
    camera: Camera | None  # which places those
    currents: list[float]  # the stated directions, counter-clockwise from the columns'
    rise: Images  # at the end of the first pulse, or as each place leaves the coil
    contrast: Floats  # NaN where no heating shows
    threshold: float
    smallest: Images  # the depth of the least crack that would show, in millimetres
    rise_unit: str
    lock_in: tuple[Floats, Floats] | None = None  # the amplitude, and the phase in degrees
    processed: dict[str, tuple[Floats, str]] = field(default_factory=dict)  # with their units
    film: Film | None = None
    details: Mapping[int, Detail] = field(default_factory=dict)  # by the indications' numbers


def evidence_of(place: Examined, smallest: Images) -> Evidence:
    prepared, unit, resampled = (
        place.prepared[0],
        place.settled[0].recording.rise_unit,
        place.surveys[0].resampled,
    )
    stride = math.ceil(max(prepared.hidden.shape) / _MOST_SIDE)
    angles = np.array(
        [np.where(s.contrast.hidden, np.nan, s.contrast.angle) for s in place.surveys]
    )
    clearest = np.nan_to_num(np.abs(angles), nan=-1).argmax(axis=0)[None]
    # Every `stride`th pixel serves the eye, and takes no pass over the rest.
    shown = np.s_[..., stride // 2 :: stride, stride // 2 :: stride]
    small = replace(
        prepared, rise=np.ascontiguousarray(prepared.rise[shown]), hidden=prepared.hidden[shown]
    )
    period = prepared.excitation.period
    first = small.times < (period or math.inf)
    of_one_pulse = replace(small, rise=small.rise[first], times=small.times[first])
    stated = (settled.accounts[0].current_direction for settled in place.settled)
    return Evidence(
        shape=prepared.hidden.shape,
        camera=place.settled[0].camera,
        currents=[*dict.fromkeys(d % 180 for d in stated if d is not None)],
        rise=binned(prepared.at(prepared.pulse), stride),
        contrast=resampled.lattice.as_the_camera_sees(
            np.take_along_axis(angles, clearest, 0)[0], stride
        ),
        threshold=place.surveys[0].contrast.usual_threshold,
        smallest=resampled.lattice.as_the_camera_sees(
            np.where(resampled.wanted, smallest, np.nan), stride
        ),
        rise_unit=unit,
        lock_in=None if prepared.lock_in is None else _polar(prepared.lock_in[shown], small.hidden),
        processed={}
        if prepared.excitation.ramp > prepared.period or prepared.excitation.running
        else _processed(_images.telling_part(of_one_pulse), unit),
        film=_film(small),
    )


def _polar(parts: Images, hidden: Mask) -> tuple[Floats, Floats]:
    """The phase is against the power's, so a half-space has -45°."""
    real, imaginary = np.where(hidden, np.nan, parts)
    return np.hypot(real, imaginary), np.degrees(np.arctan2(imaginary, real))


def _processed(prepared: Prepared, unit: str) -> dict[str, tuple[Floats, str]]:
    cooled = _images.cooling(prepared)
    images: dict[str, tuple[Floats, str]] = {
        "Pulsed phase": (_images.pulsed_phase(prepared)[0], "degrees")
    }
    if (rise := _images.clearest_rise(cooled)) is not None:
        images[f"Rise at {rise.age:.2g} s"] = rise.image, unit
    for name, (age, image) in zip(
        ("1st", "2nd"), _images.signal_reconstruction(cooled), strict=False
    ):
        images[f"TSR, {name} derivative at {age:.2g} s"] = image, "log rise against log time"
    for number, image in enumerate(_images.principal_components(prepared, cooled), start=1):
        images[f"Principal component {number}"] = image, "standard deviations"
    return {
        title: (np.where(prepared.hidden, np.nan, image), label)
        for title, (image, label) in images.items()
    }


def _film(prepared: Prepared) -> Film:
    """The early frames are the closest, as they change fastest."""
    count, rows, columns = prepared.rise.shape
    growing = np.geomspace(10, count + 9, min(count, _FILM_FRAMES)) - 10
    chosen = np.arange(count) if count <= 1.25 * _FILM_FRAMES else np.unique(growing.round())
    frames = binned(prepared.rise[chosen.astype(int)], math.ceil(max(rows, columns) / _FILM_SIDE))
    return Film(prepared.times[chosen.astype(int)], frames)


def curves_of(seen: CrackSurvey, patch: Patch, prepared: Prepared) -> Curves:
    lattice, reach, rise = seen.resampled.lattice, seen.contrast.reach, prepared.rise
    region = patch.region(seen.edges.shape)
    near, far = (grown(region, lengths * reach) for lengths in (1, 2))
    ring = far & ~near & ~seen.contrast.hidden
    around = np.argwhere(ring if ring.any() else region)
    places = np.vstack([patch.peak, around[:: len(around) // 300 + 1]])
    pixels = lattice.in_camera(places).round().clip(0, np.subtract(rise.shape[1:], 1)).astype(int)
    courses = rise[:, *pixels.T]
    return Curves(prepared.times, courses[:, 0].copy(), np.median(courses[:, 1:], axis=1))
