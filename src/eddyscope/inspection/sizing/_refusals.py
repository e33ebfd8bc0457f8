"""Every reason not to size a crack, in one table. The first that holds is the one that is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection.detection._survey import CrackSurvey
from eddyscope.inspection.model import _limits
from eddyscope.inspection.model._answers import DEPTH
from eddyscope.inspection.model._model import InspectionModel
from eddyscope.inspection.preprocessing._course import FEWEST_IN_A_PULSE, Mask, grown
from eddyscope.inspection.preprocessing._facts import Steel
from eddyscope.inspection.preprocessing._resampled import Resampled
from eddyscope.inspection.sizing import _conditions
from eddyscope.inspection.sizing._estimate import Reading, pixel_size, skin_depth_range

_SLACK = 1.15  # on a limit of training
_LONGEST_GAP = 0.3  # between frames, in pulses
_MOST_LAG = 0.06
_MOST_SHAKE = 0.1  # diffusion lengths. Much more would be measured too small.
_MOST_CLIPPED = 0.02  # of the view
_MOST_UNSTEADY = 0.007  # twice the most that a narrow coil left in simulation
_MOST_DRIFT = 0.12  # diffusion lengths in a pulse
_THINNEST = 1.7  # plate, in diffusion lengths
_NEAR_AN_EDGE = 1.4
_MOST_MENDED, _FEW_MENDED = 0.03, 3
_LEAST_SEEN_BEYOND = 0.15  # of the steel in which the background is taken
_MOST_COLD = 0.5  # of the steel around it
_FAINTEST = 0.1  # of the warm steel's rise
_BROADEST = 4.5  # diffusion lengths across the trace
_MOST_OFF_SQUARE_DEG = 64  # as estimated, which is about 10° short of the truth there
_SAME_PLACE = 0.6  # diffusion lengths
_WIDEST_CONTRADICTION = 1.6  # in the diffusion length over the pixel
_OTHER_PULSE = 1.45  # times that of the rig for which a model was built
_LONG = 1.8  # diffusion lengths. An open crack so long is seldom faint, and a buried one is.
_MAYBE_BURIED = 0.04  # buried cracks are rare in training, so even this probability stands out


@dataclass(frozen=True)
class Case:
    """One recording, and for the later refusals one indication in it."""

    model: InspectionModel
    seen: CrackSurvey
    indication: Reading | None = None

    @property
    def resampled(self) -> Resampled:
        return self.seen.resampled

    @property
    def reading(self) -> Reading:
        assert self.indication is not None
        return self.indication

    def mm(self, lengths: float) -> str:
        """Of so many diffusion lengths."""
        pixels = lengths * self.resampled.course.reach
        return f"{pixels * self.resampled.lattice.grid.pixel_mm:.2g} mm"

    @cached_property
    def sound(self) -> Mask:
        """The steel away from edges and indications, or none if too little of it shows."""
        course, beside = (
            self.resampled.course,
            (self.seen.edges | self.seen.taken, self.seen.fields),
        )
        near = grown(beside[0], 1.2 * course.reach) | grown(beside[1], 3 * course.reach)
        sound = ~(near | course.hidden)
        if self.seen.rows:  # beside a field that has the best of the heating, it is all cold
            sound &= course.level > 0.5 * np.median(course.level[self.seen.fields])
        return sound & (sound.sum() > course.reach**2)

    @cached_property
    def skin(self) -> float:
        """In diffusion lengths: the least that is stated, or more if the rise shows more."""
        course, accounts = self.resampled.course, self.resampled.accounts
        length = course.reach * self.resampled.lattice.grid.pixel_size
        skins = [span[0] / length for facts in accounts if (span := skin_depth_range(facts))]
        if self.sound.any():
            skins.append(_conditions.thickness_of_skin(course, self.resampled.skin, self.sound))
        return max(skins, default=0.0)

    @cached_property
    def _distances(self) -> np.ndarray:
        """From the indication's trace, in diffusion lengths, over the box around it."""
        box, frame = self.seen.around(self.reading.patch, 3), self.reading.frame
        pixels = np.moveaxis(np.indices(self.seen.edges[box].shape), 0, -1) + [s.start for s in box]
        across, along = np.moveaxis(np.abs(frame.local(pixels)), -1, 0)
        return np.hypot(across, (along - frame.half_length).clip(0)) / self.resampled.course.reach

    def near(self, image: np.ndarray, lengths: float) -> np.ndarray:
        """The pixels within so many diffusion lengths of the trace."""
        return image[self.seen.around(self.reading.patch, 3)][self._distances <= lengths]

    def on_it(self, mask: Mask) -> int:
        return int(mask[*self.reading.patch.pixels.T].sum())

    @property
    def strange(self) -> bool:
        return self.reading.plain.strangeness > self.reading.calibration.strangeness_limit

    @property
    def hemmed_in(self) -> bool:
        """Whether the steel beside it belongs to other indications."""
        return bool(self.near(self.reading.apart, 1.0).mean() > 0.2)

    @property
    def unseen(self) -> bool:
        profile = self.reading.profile(self.resampled.course.reach)
        return profile.seen < _limits.LEAST_SEEN or profile.seen_beyond < _LEAST_SEEN_BEYOND


def _lossy(case: Case) -> str | None:
    return next(
        (notice.message for notice in case.resampled.notices if notice.code == "lossy"), None
    )


def _late_start(case: Case) -> str | None:
    if not case.resampled.late:
        return None
    return (
        "The recording starts during the heating or after it, so the steel's first temperature is "
        "not known. Start the camera at least two frames before the pulse. In a scan, each place "
        "must come into view before the coil heats it."
    )


def _pixel_size(case: Case) -> str | None:
    if case.resampled.placed:
        return None
    return (
        "The size of a pixel is not known, and no crack can be sized or ruled out without it. "
        "Pass --pixel-mm, or set camera.pixel_mm in the rig file."
    )


def _other_material(case: Case) -> str | None:
    least, most = case.model.scope.diffusivity

    def of_its_class(steel: Steel) -> bool:
        low, high = steel.diffusivity or (least, most)
        if steel.ferritic is None:
            return high > 0.7 * least and low < 1.3 * most
        return steel.ferritic == case.model.scope.ferritic

    if all(of_its_class(facts.steel) for facts in case.resampled.accounts):
        return None
    kind = "magnetic steel" if case.model.scope.ferritic else "metal that is not magnetic"
    return (
        f"The stated material is of another class: this model is for {kind} of about "
        f"{least / MM**2:.2g} to {most / MM**2:.2g} mm²/s. {case.model.remedy}"
    )


def _other_rig(case: Case) -> str | None:
    study, accounts = case.model.study, case.resampled.accounts
    if study is None or case.model.sized_by is not None:
        return None
    pulse, thickness = study.excitation.pulse_s, study.specimen.size[2]
    others = [abs(math.log((facts.pulse or pulse) / pulse)) for facts in accounts]
    if max(others, default=0) > math.log(_OTHER_PULSE):
        return f"This model was built for a pulse of {pulse:g} s. {case.model.remedy}"
    stated = [abs(facts.thickness / thickness - 1) for facts in accounts if facts.thickness]
    if case.model.scope.thickness < 2 * _THINNEST and max(stated, default=0) > 0.15:
        return f"This model was built for a plate of {thickness / MM:g} mm. {case.model.remedy}"
    return None


def _contradiction(case: Case) -> str | None:
    resampled = case.resampled
    reaches = [
        math.sqrt(facts.pulse or 1) / pixel_size(resampled, facts) for facts in resampled.accounts
    ]
    if max(reaches, default=1) <= _WIDEST_CONTRADICTION * min(reaches, default=1):
        return None
    return (
        "The stated pixel sizes, frame rates or lengths of the pulse are too far apart for one "
        "interval to hold for all. Correct the one that is wrong."
    )


def _too_few_frames(case: Case) -> str | None:
    course = case.resampled.course
    period = float(np.median(np.diff(np.r_[0, course.times])))
    if period * FEWEST_IN_A_PULSE > _SLACK or course.frames_in_pulse < 4:
        return (
            f"The pulse has {course.frames_in_pulse} frames, and sizing needs "
            f"{math.ceil(FEWEST_IN_A_PULSE)}. Raise the frame rate, or heat and record for longer."
        )
    if (gap := np.diff(np.r_[0, course.times]).max()) > max(_LONGEST_GAP, 2.1 * period):
        return f"Frames are missing for {gap:.0%} of the pulse's length. Record it again."
    return None


def _saturated_view(case: Case) -> str | None:
    if (share := case.resampled.clipped.mean()) <= _MOST_CLIPPED:
        return None
    return (
        f"{share:.0%} of the view runs past the camera's range. Record it again with a wider "
        "range, or heat less."
    )


def _unsteady_power(case: Case) -> str | None:
    if case.resampled.unsteady <= _MOST_UNSTEADY or case.resampled.coil.any():
        return None
    return (
        "The steel does not heat as it would under a steady power that is switched on and off at "
        "once. Turn off the generator's soft start, or heat for ten times as long as it lasts. "
        "If it is a scan, pass --speed-mm-s."
    )


def _blurred(case: Case) -> str | None:
    if not case.reading.patch.blurred:
        return None
    return (
        "It shows only as a blur. Check the focus, and record it again. A crack under the surface, "
        "or a coating, can look so too."
    )


def _coarse_pixels(case: Case) -> str | None:
    if case.resampled.course.reach * _limits.COARSEST_PIXEL * 1.02 >= 1:
        return None
    return (
        f"The pixels are too coarse: with this pulse, sizing needs "
        f"{case.mm(_limits.COARSEST_PIXEL)} or less. Move the camera closer, or heat for longer."
    )


def _vibration(case: Case) -> str | None:
    if (shake := case.resampled.vibration / case.resampled.course.reach) <= _MOST_SHAKE:
        return None
    return (
        f"The view shakes by {case.mm(shake)}, and sizing allows "
        f"{case.mm(_MOST_SHAKE)}. Clamp the part and the camera."
    )


def _motion(case: Case) -> str | None:
    course, left = case.resampled.course, case.resampled.vanishing
    if case.resampled.wobbles:
        return (
            "The speed of the scan is not steady, or frames are missing that the times do not "
            "show. That makes false indications, and hides true ones. Drive the part steadily, "
            "and store each frame's time."
        )
    if left is None:
        return None
    by_shaking = 20 * case.resampled.vibration / course.reach / math.sqrt(course.frames_in_pulse)
    if (
        _conditions.drift(replace(course, hidden=course.hidden | case.resampled.clipped), left)
        <= _MOST_DRIFT + by_shaking
    ):
        return None
    return (
        "The part or the camera moves during the recording. Hold both still, and record it again. "
        "If it is a scan, pass --speed-mm-s."
    )


def _thick_skin(case: Case) -> str | None:
    least, most = case.model.scope.skins
    length = case.resampled.course.reach * case.resampled.lattice.grid.pixel_size
    stated = [span for facts in case.resampled.accounts if (span := skin_depth_range(facts))]
    if any(high < least * length for _, high in stated):
        return f"The skin is thinner than any that this model has learned. {case.model.remedy}"
    if case.skin <= most:
        return None
    return (
        f"The skin is too thick: heat enters over more than {case.mm(most)}, which is the most "
        "that this pulse allows. Raise the frequency, or heat for longer. A slow detector, or "
        "smoothing in time, looks the same. A metal that is not magnetic needs a model from "
        "eddyscope build-model."
    )


def _thin_plate(case: Case) -> str | None:
    course = case.resampled.course
    length = course.reach * case.resampled.lattice.grid.pixel_size
    scope = case.model.scope
    if scope.thickness < _THINNEST or scope.skins[1] > 1:  # it has learned steel that cools slowly
        return None
    thinnest = min(facts.thickness or math.inf for facts in case.resampled.accounts)
    if thinnest < _THINNEST * length * 0.8:
        cause = f"The part is only {thinnest / MM:.2g} mm thick"
    elif (
        case.sound.any()
        and _conditions.lag_of_cooling(course, case.resampled.skin, case.sound) > _MOST_LAG
    ):
        cause = f"The steel cools as a plate does that is under about {case.mm(_THINNEST)} thick"
    else:
        return None
    return f"{cause}, so the heat meets its back wall. Use a shorter pulse."


def _saturated(case: Case) -> str | None:
    if not case.on_it(case.resampled.clipped):
        return None
    return (
        "The camera's range ends here, so the hottest pixels are cut off. Record it again with a "
        "wider range, or heat less."
    )


def _dead_pixels(case: Case) -> str | None:
    most = max(_MOST_MENDED * len(case.reading.patch.pixels), _FEW_MENDED)
    if case.on_it(case.resampled.mended) <= most:
        return None
    return "Too many of its pixels are dead or, in a scan, lack frames. Record it again."


def _edge(case: Case) -> str | None:
    if not case.near(case.seen.edges, _NEAR_AN_EDGE).any():
        return None
    return (
        f"It lies within {case.mm(_NEAR_AN_EDGE + 0.3)} of an edge of the part, which changes the "
        "currents and holds the heat. A shorter pulse can size nearer to an edge."
    )


def _warm_coil(case: Case) -> str | None:
    if not case.near(case.resampled.coil, 0.7).any() and not (
        case.near(case.resampled.coil, 2.5).any() and (case.unseen or case.strange)
    ):
        return None
    return (
        "The coil warms up in view, and covers or outshines the steel beside it. Move the coil or "
        "the camera so that it lies clear of the coil, and record it again."
    )


def _cold_steel(case: Case) -> str | None:
    course = case.resampled.course
    around = np.median(case.near(course.level, 1.5))
    faint = around < _FAINTEST * np.quantile(course.level[~course.hidden], 0.95)
    cold = case.near(case.seen.contrast.cold & ~course.hidden, 1.0).mean()
    if not (cold > (0.15 if case.strange or faint else _MOST_COLD) or (faint and not case.unseen)):
        return None
    return (
        "It lies in steel that the coil hardly heats. Move the coil's conductor nearer to it, and "
        "record it again."
    )


def _hidden(case: Case) -> str | None:
    if not case.unseen or case.hemmed_in:
        return None
    return (
        "Too much of the steel around it is behind the coil, unheated or out of the frame. Move "
        "the part or the camera, and record it again."
    )


def _noisy(case: Case) -> str | None:
    course = case.resampled.course
    rise = np.median(case.near(course.level, 1.5)[~case.near(course.hidden, 1.5)])
    excess = course.noise / math.sqrt(course.frames_in_pulse) / rise / _limits.MOST_NOISE
    if excess <= _SLACK:
        return None
    return (
        f"For the rise here, the noise is {excess:.1f} times the most that sizing allows. "
        "Heat more strongly, or raise the frame rate."
    )


def _crowded(case: Case) -> str | None:
    if case.reading.patch.in_a_row:
        learned = case.model.field_calibration is not None
        return None if learned else f"This model has not learned fields. {case.model.remedy}"
    cluster = case.reading.plain.singles["cluster"] > 0.5
    if case.reading.patch.breadth < _BROADEST and not (
        (case.unseen and case.hemmed_in) or (cluster and case.strange)
    ):
        return None
    return (
        "It is several cracks that are too tangled, or too close for these pixels, to be told "
        "apart. Move the camera closer, or size it by another method."
    )


def _along_the_current(case: Case) -> str | None:
    estimate = case.reading.plain
    if estimate.singles["current_cos"] > math.cos(math.radians(2 * _MOST_OFF_SQUARE_DEG)):
        return None
    return (
        "It looks like a crack that lies almost along the current. Turn the coil so that its "
        "conductor crosses the crack, and record it again."
    )


def _maybe_buried(case: Case) -> str | None:
    patch, chance = case.reading.patch, case.reading.plain.singles["buried"]
    long = math.dist(*patch.trace) > _LONG * case.resampled.course.reach
    if chance < _MAYBE_BURIED and not (patch.faint and (long or chance > _MAYBE_BURIED / 4)):
        return None
    return (
        "It may be a crack of any depth under a thin skin of steel, as grinding can leave. Size it "
        "by another method."
    )


def _unfamiliar(case: Case) -> str | None:
    if not case.strange:
        return None
    return (
        "No crack that the model knows explains this pattern. It may be curved, several cracks "
        "that cross, or a mark on the surface. Size it by another method."
    )


RefusalTable = dict[str, Callable[[Case], str | None]]

OF_A_RECORDING: RefusalTable = {
    "lossy": _lossy,
    "late_start": _late_start,
    "other_material": _other_material,
    "other_rig": _other_rig,
    "saturated": _saturated_view,  # which makes a pulse look short
    "too_few_frames": _too_few_frames,
    "pixel_size": _pixel_size,
    "contradiction": _contradiction,
    "coarse_pixels": _coarse_pixels,
    "vibration": _vibration,
    "unsteady_power": _unsteady_power,
    "thick_skin": _thick_skin,
    "motion": _motion,
    "thin_plate": _thin_plate,
}
OF_AN_INDICATION: RefusalTable = {
    "saturated": _saturated,
    "dead_pixels": _dead_pixels,
    "edge": _edge,
    "warm_coil": _warm_coil,
    "cold_steel": _cold_steel,
    "blurred": _blurred,
    "hidden": _hidden,
    "noisy": _noisy,
    "crowded": _crowded,
    "along_the_current": _along_the_current,
    "maybe_buried": _maybe_buried,
    "unfamiliar": _unfamiliar,
}


# These keep a crack from being sized, and not from being found.
_HIDE_NO_CRACK = "other_rig", "thin_plate"


def inconsistency(readings: Sequence[Reading], others: Sequence[Reading]) -> Notice | None:
    """The recordings that size it must agree, and no other that shows it may find it deeper."""
    middles = [reading.plain.frame.middle for reading in readings]
    lows, _, highs = np.transpose([reading.plain.quantiles[DEPTH] for reading in readings])
    together = np.ptp(middles, axis=0).max() < _SAME_PLACE * readings[0].resampled.course.reach
    if together and max(lows.max(), *(r.plain.quantiles[DEPTH, 0] for r in others)) <= highs.min():
        return None
    return Notice(
        "inconsistent",
        "The recordings do not show the same crack. Check that they are of one place, and inspect "
        "each without --combine.",
    )


def refusal(case: Case) -> Notice | None:
    return _first(OF_A_RECORDING if case.indication is None else OF_AN_INDICATION, case)


def why_inconclusive(case: Case) -> Notice | None:
    """Why this recording may miss a crack anywhere, if it may."""
    return _first({k: v for k, v in OF_A_RECORDING.items() if k not in _HIDE_NO_CRACK}, case)


def _first(table: RefusalTable, case: Case) -> Notice | None:
    return next((Notice(code, why) for code, check in table.items() if (why := check(case))), None)
