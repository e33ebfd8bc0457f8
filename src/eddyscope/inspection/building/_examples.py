"""What the networks learn from: profiles of the detected cracks, with their targets."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eddyscope.inspection.building._sightings import Viewing, sightings
from eddyscope.inspection.detection._crack_rows import FEWEST_IN_A_ROW
from eddyscope.inspection.model._limits import LEAST_SEEN
from eddyscope.simulation._step_responses import read_solve

_JOLT = 0.03  # diffusion lengths
_LEAST_SEEN = LEAST_SEEN - 0.1  # a little less than is sized
_OF_A_FIELD = 6  # cracks that are read in one view
_SOURCES = 5  # of each specimen


@dataclass(frozen=True)
class ProfileExamples:
    bands: NDArray[np.float16]
    circumstances: NDArray[np.float32]
    answers: NDArray[np.float32]
    sources: NDArray[np.float16]  # of the rows `with_source` alone
    with_source: NDArray[np.bool_]

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "ProfileExamples":
        columns: dict[str, list[NDArray[np.generic]]] = {field.name: [] for field in fields(cls)}
        for path in paths:
            with np.load(path) as stored:
                for name, column in columns.items():
                    column += [array] if len(array := stored[name]) else []
        return cls(*(np.concatenate(columns.pop(field.name)) for field in fields(cls)))  # type: ignore[arg-type]


def viewed(path: Path, viewing: Viewing, seed: tuple[int, ...], views: int) -> bytes:
    """The file of one specimen's examples.

    Each crack is read twice, with other facts stated, and the second time in a frame that is
    jittered a little. A field has many in each view, and gets half as many views.
    """
    random = np.random.default_rng(seed)
    rows: dict[str, list[object]] = {field.name: [] for field in fields(ProfileExamples)}
    solve = read_solve(path)
    found = sightings(solve, viewing, random, views // (1 + (len(solve.cracks) >= FEWEST_IN_A_ROW)))
    for sighting in (
        group[n] for group in found for n in random.permutation(len(group))[:_OF_A_FIELD]
    ):
        course, detected = sighting.view.course, sighting.detected
        across, along, turn, longer = random.normal(0, _JOLT * course.reach, 4)
        half = detected.half_length
        jolted = detected.moved(across, along, turn / max(half, course.reach), abs(half + longer))
        for frame in (detected, jolted):
            known, pixel = sighting.knowledge(viewing, random)
            profile = sighting.profile(frame, known.reach)
            if profile.seen < _LEAST_SEEN:
                break
            rows["bands"].append(profile.bands.astype(np.float16))
            rows["circumstances"].append(profile.circumstances(frame, known))
            rows["answers"].append(sighting.answers(frame, known.reach, pixel))
            wanted = len(rows["sources"]) < _SOURCES and not sighting.patch.in_a_row
            rows["with_source"].append(frame is detected and wanted)
            if rows["with_source"][-1]:
                rows["sources"].append(sighting.source(frame, known.reach).clip(0, 20).astype("f2"))
    np.savez(file := io.BytesIO(), **rows)  # type: ignore[arg-type]
    return file.getvalue()
