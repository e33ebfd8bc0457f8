"""A recording's settings, resolved once: from the flags, the rig, the file and the model's rig."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._settings import MM, Settings
from eddyscope.core.bench._camera import Camera
from eddyscope.core.bench._grades import grade_named
from eddyscope.core.bench._known import InspectionSettings, Particulars
from eddyscope.core.bench._rig import Rig
from eddyscope.core.scenes._recording import Recording
from eddyscope.core.scenes._simulation import Notice
from eddyscope.formats._reading import RecordingOptions, overridden
from eddyscope.inspection.preprocessing._course import Mask
from eddyscope.inspection.preprocessing._facts import (
    BenchFacts,
    Steel,
    facts_of_file,
    facts_of_known,
    facts_of_rig,
)
from eddyscope.inspection.preprocessing._region import left_out
from eddyscope.inspection.preprocessing._timing import FEWEST_FRAMES

_SettingsT = TypeVar("_SettingsT", bound=Settings)

FOR_EITHER = "Correct the one that is wrong. Until then, an interval of size holds for either."
_BY_THE_FLAGS = "The flags were used. If they are wrong, so may the sizes be."
_FEWEST_PIXELS = 8
_SAME = 0.02  # two figures that are nearer than this share do not contradict each other
_SAME_DIRECTION_DEG = 10
# By the name of the fact: its key, and its value in the key's unit.
_KEYS: dict[str, tuple[str, Any]] = {
    "period": ("fps", lambda period: 1 / period),
    "pixel_size": ("pixel_mm", lambda size: size / MM),
    "frequency": ("frequency_khz", lambda hertz: hertz / 1e3),
    "pulse": ("pulse_s", float),
    "current_direction": ("current_direction_deg", float),
}


class InspectionOptions(RecordingOptions, total=False):
    """What the user knows of a recording and of the part. Each is a flag of `inspect`."""

    material: str | None
    diffusivity_mm2_s: float | None
    current_direction_deg: float | Sequence[float] | None
    speed_mm_s: float | None
    scan_direction_deg: float | None
    reject_depth_mm: float | None
    region: PathLike | None
    masks: Sequence[PathLike] | None
    part: str | None
    place: str | None
    procedure: str | None
    equipment: str | None
    inspector: str | None
    date: str | None


@dataclass(frozen=True, kw_only=True)
class Settled:
    """An account is one consistent set of settings. The recording has those of the first.

    Where the sources contradict each other there are several accounts, and an interval must hold
    for each.
    """

    recording: Recording
    camera: Camera | None  # where the pixels lie, if that is known
    accounts: list[BenchFacts]
    known: InspectionSettings  # by the flags, or else the rig file
    excluded: Mask  # the pixels that those leave out
    assumed: dict[str, Any]
    notices: list[Notice]


def known_of(options: InspectionOptions, rig: Rig | None = None) -> InspectionSettings:
    """Raises `InputError` for a flag that cannot be used."""
    return _flagged(rig.inspection if rig else None, InspectionSettings, options)


def particulars_of(options: InspectionOptions, rig: Rig | None) -> Particulars:
    return _flagged(rig.report if rig else None, Particulars, options)


def _flagged(
    table: _SettingsT | None, kind: type[_SettingsT], options: InspectionOptions
) -> _SettingsT:
    stated: dict[str, Any] = dict(options)
    flags = {
        k: v for k, v in stated.items() if k in kind.model_fields and v is not None and np.size(v)
    }
    return kind.checked((dict(table) if table else {}) | flags, source="The command")


def settle(
    recordings: Sequence[Recording],
    rig: Rig | None = None,
    options: InspectionOptions | None = None,
    *,
    built_for: tuple[Rig, Steel] | None = None,
) -> list[Settled]:
    """Flags override the rig, the rig the file, and the file the rig that a model was built for.

    Among several recordings, each keeps its own frequency, or takes its place in the rig's list.
    Each takes its place in a list of the current's directions too.
    """
    options = options or {}
    (of_rig, steels), settled = facts_of_rig(rig), []
    if regraded := _regraded(rig, known_of(options).material):
        steels = []
    listed = rig.excitation.frequencies if rig and len(recordings) > 1 else ()
    known = known_of(options, rig)
    if len(directions := known.current_directions) not in (0, 1, len(recordings)):
        raise InputError(
            f"The current has {len(directions)} directions, and the recordings of one place are "
            f"{len(recordings)}.\nGive one direction, or pass --combine and one for each recording."
        )
    for place, recording in enumerate(recordings):
        if len(directions) > 1 and known_of(options).current_directions:
            options = options | {"current_direction_deg": directions[place]}
        elif len(directions) > 1:
            of_rig = replace(of_rig, current_direction=directions[place])
        if len(recordings) > 1:
            in_turn = len(listed) == len(recordings) and recording.frequency is None
            of_rig = replace(of_rig, frequency=listed[place] if in_turn else None)
        settled.append(_settled(recording, of_rig, steels, options, known, built_for))
        settled[-1].notices.extend(contradiction([said], _BY_THE_FLAGS) for said in regraded)
    return settled


def _regraded(rig: Rig | None, flag: str | None) -> list[str]:
    """In words, each grade of the rig file that is not the flag's."""
    if rig is None or flag is None:
        return []
    names = (rig.inspection or InspectionSettings()).material, rig.specimen.material.grade
    return [
        f"the material is {name} in the rig file, and was given as {flag}"
        for name in dict.fromkeys(names)
        if name and grade_named(name) != grade_named(flag)
    ]


def _settled(
    stored: Recording,
    of_rig: BenchFacts,
    rig_steels: list[Steel],
    options: InspectionOptions,
    known: InspectionSettings,
    built_for: tuple[Rig, Steel] | None,
) -> Settled:
    _check_size(stored)
    flagged = overridden(stored, options)
    (of_file, file_steels), (told, steels) = (
        facts_of_file(stored),
        facts_of_known(known_of(options)),
    )
    of_flags = replace(
        told,
        period=1 / fps if (fps := options.get("fps")) else None,
        pixel_size=flagged.pixel_size if options.get("pixel_mm") else None,
        frequency=flagged.frequency if options.get("frequency_khz") else None,
    )
    first, second = of_flags.over(of_rig, of_file), of_flags.over(of_file, of_rig)
    steels, notices = _agreed([*steels, *rig_steels, *file_steels]), list(stored.notices)
    conflicts = list(_conflicts(of_file, first))
    if len(steels) > 1:
        conflicts.append(f"the steel is {' and also '.join(map(_steel_in_words, steels))}")
    accounts = [first, second] if any(_conflicts(second, first)) else [first]
    if conflicts:
        notices.append(
            contradiction(
                conflicts, FOR_EITHER if len(accounts) * len(steels) > 1 else _BY_THE_FLAGS
            )
        )

    assumed: dict[str, Any] = {}
    if flagged.unit is None:
        assumed["unit"] = "counts" if flagged.in_counts else "degrees"
    if built_for is not None:
        usual, taken = _of_the_model(built_for[0], stored, first)
        accounts, assumed = [facts.over(usual) for facts in accounts], assumed | taken
        if not any(steel.diffusivity for steel in steels):
            steels = [steel.together(built_for[1]) or steel for steel in steels]
            assumed["material"] = built_for[0].specimen.material.model_dump(mode="json")
    return Settled(
        recording=_as_stated(flagged, accounts[0], of_file),
        camera=_camera(accounts[0], *stored.frames.shape[1:]),
        accounts=[replace(facts, steel=steel) for facts in accounts for steel in steels],
        known=known,
        excluded=left_out(known, stored),
        assumed=assumed,
        notices=notices,
    )


def _check_size(recording: Recording) -> None:
    count, rows, columns = recording.frames.shape
    if count < FEWEST_FRAMES or min(rows, columns) < _FEWEST_PIXELS:
        raise InputError(
            f"{recording.name} has {count} frames of {rows} x {columns} pixels, too few to inspect."
            "\nIf the axes are in another order, pass --time-axis."
        )


def _agreed(statements: Sequence[Steel]) -> list[Steel]:
    """One, where all can be true at once. Each true statement then narrows it."""
    agreed = [Steel()]
    for statement in statements:
        joined = [steel.together(statement) for steel in agreed]
        agreed = [new or old for new, old in zip(joined, agreed, strict=True)]
        agreed += [] if any(joined) else [statement]
    return agreed


def degrees_apart(one: float, other: float) -> float:
    """Of two lines."""
    return abs((one - other + 90) % 180 - 90)


def _conflicts(stated: BenchFacts, used: BenchFacts) -> Iterator[str]:
    for name, (key, in_unit) in _KEYS.items():
        if (one := getattr(stated, name)) is not None and (
            other := getattr(used, name)
        ) is not None:
            turn = degrees_apart(one, other) > _SAME_DIRECTION_DEG
            if turn if name == "current_direction" else abs(one / other - 1) > _SAME:
                one, other = in_unit(one), in_unit(other)
                yield f"{key} is {one:.4g} in the file, and was given as {other:.4g}"


def _steel_in_words(steel: Steel) -> str:
    kind = {True: "ferritic", False: "not magnetic", None: "one"}[steel.ferritic]
    low, high = np.divide(steel.diffusivity or (0, 0), MM**2)
    return f"{kind} with {low:.3g} to {high:.3g} mm²/s" if steel.diffusivity else kind


def contradiction(conflicts: Sequence[str], outcome: str) -> Notice:
    return Notice(
        "overridden", f"The settings contradict each other: {'; '.join(conflicts)}. {outcome}"
    )


def _of_the_model(
    rig: Rig, recording: Recording, stated: BenchFacts
) -> tuple[BenchFacts, dict[str, Any]]:
    """A model that was built for a rig knows that rig's camera, and its only frequency."""
    facts = facts_of_rig(rig)[0]
    usual, taken = BenchFacts(frequency=facts.frequency), dict[str, Any]()
    if stated.frequency is None and facts.frequency is not None:
        taken["frequency_khz"] = facts.frequency / 1e3
    if stated.pixel_size is None and recording.frames.shape[1:] == rig.camera.shape:
        usual = replace(usual, pixel_size=rig.camera.pixel_size, camera=rig.camera)
        marks = [mark.model_dump() for mark in rig.camera.landmarks]
        taken |= {"landmarks": marks} if marks else {"pixel_mm": rig.camera.pixel_mm}
    return usual, taken


def _as_stated(recording: Recording, facts: BenchFacts, of_file: BenchFacts) -> Recording:
    if facts.period is None:
        raise InputError(
            f"{recording.name} holds no frame times and no frame rate was given.\n"
            "Pass --fps, or set camera.fps in the rig file."
        )
    # Times that agree with the stated frame rate know more than it does: which frames are missing.
    if recording.times is None or any(_conflicts(BenchFacts(period=of_file.period), facts)):
        recording = overridden(recording, {"fps": 1 / facts.period})
    return replace(
        recording, pixel_size=facts.pixel_size, frequency=facts.frequency, pulse=facts.pulse
    )


def _camera(facts: BenchFacts, rows: int, columns: int) -> Camera | None:
    if facts.pixel_size is None:
        return None
    placed = {"rows": rows, "columns": columns, "pixel_mm": facts.pixel_size / MM}
    return (facts.camera or Camera()).model_copy(update=placed)
