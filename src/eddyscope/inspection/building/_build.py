"""An inspection model, step by step: solve, view, train, calibrate, score."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, replacing, write_text
from eddyscope.core._folders import owning, warn_if_short
from eddyscope.core._ownership import set_aside
from eddyscope.core._progress import Progress, silent
from eddyscope.core.scenes._study import Study
from eddyscope.inspection._warnings import of_the_model
from eddyscope.inspection.building._card import CARD, card, detection, detection_scores
from eddyscope.inspection.building._examples import ProfileExamples
from eddyscope.inspection.building._fitting import SIZES, schedules
from eddyscope.inspection.building._held_out import calibrated_on, trials
from eddyscope.inspection.building._plan import Plan, plan_for
from eddyscope.inspection.building._scores import score
from eddyscope.inspection.model._model import RECIPE, InspectionModel
from eddyscope.inspection.model._networks import Networks
from eddyscope.jobs._cluster import as_finished, expected_time
from eddyscope.jobs._isolation import JobError, call_pooled
from eddyscope.simulation._simulate import SOLVERS
from eddyscope.simulation._step_responses import Solve, read_solve, solved_apart
from eddyscope.training.model._storage import provenance

_log = logging.getLogger(__name__)

# Of every 23 specimens, by number. A prime period takes in all kinds of specimen alike.
_PERIOD = 23
# The validation specimens only show the loss as training goes, so they serve the calibration too.
_PARTS = {"validation": (5,), "calibration": (3, 5, 10), "test": (7,)}
_VIEWS = 24  # of each specimen, shared among its loads
_HOPELESS = 10  # failures, with no success before them
_BYTES_PER_SPECIMEN = 2.4e6


def build_model(
    study: Study | None,
    out: PathLike,
    *,
    count: int | None = None,
    effort: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Build a model into the folder `out`, or go on with the one begun there.

    Without a study it is the shipped model, for any rig. `count` is that of the specimens, and
    `effort` multiplies the training steps. Returns the scores on simulated test specimens, which
    `card.html` there shows too.
    """
    if not 0 < effort < math.inf:
        raise InputError(f"--effort is {effort:g}.\nPass a number above zero.")
    plan, folder = plan_for(study, count), Path(out)
    build, made_by = Build(plan, folder, progress), provenance(plan.seed)
    stated = plan.study and plan.study.model_dump(mode="json", exclude={"count"})
    _check_not_an_earlier_recipe(folder)
    with owning(folder, marker="build.json", settings={"format_version": 1, "study": stated}):
        build.solve(workers, scheduler)
        build.view(workers)
        model = InspectionModel(
            study=plan.study, scope=plan.scope, sizes=SIZES, weights=build.train(effort).as_bytes()
        )
        model, done = build.calibrated(model), defaultdict(list)
        random = np.random.default_rng([plan.seed, 3])
        for name, trial in trials(model, build.solves("test"), plan.viewing, random):
            done[name].append(trial)
        fitted = detection(done["perturbed"])
        scores = {name: score(part) for name, part in done.items()}
        model = replace(model, scores=scores | {"detection": detection_scores(fitted)})
        page = card(model, fitted, made_by)
        set_aside(folder, ["model.json", "model.safetensors", CARD])
        model.save(folder, made_by)
        write_text(folder / CARD, page)
    for notice in of_the_model(model):
        _log.warning("%s", notice.message)
    return model.scores


def _check_not_an_earlier_recipe(folder: Path) -> None:
    if (folder / "dataset").is_dir() or (
        (folder / "model.json").exists() and not (folder / "solves").is_dir()
    ):
        raise InputError(
            f"{folder} holds another model, which is left as it is.\nChoose a new folder for --out."
        )


@dataclass(frozen=True)
class Build:
    """Each stage keeps its product in the folder, and makes only what is missing."""

    plan: Plan
    folder: Path
    progress: Progress

    def _path(self, stage: str, number: int) -> Path:
        return self.folder / stage / f"{number:06d}.npz"

    def numbers(self, part: str) -> list[int]:
        """Of the specimens of that part that could be solved."""
        places = _PARTS.get(part) or set(range(_PERIOD)).difference(*_PARTS.values())
        return [
            number
            for number in range(self.plan.count)
            if number % _PERIOD in places and self._path("solves", number).exists()
        ]

    def solves(self, part: str) -> Iterator[Solve]:
        for done, number in enumerate(numbers := self.numbers(part), start=1):
            yield read_solve(self._path("solves", number))
            self.progress(f"Inspecting the {part} specimens", done, len(numbers))

    def solve(self, workers: int | None, scheduler: str | None) -> None:
        missing = [n for n in range(self.plan.count) if not self._path("solves", n).exists()]
        requests = [(number, self.plan.request(number)) for number in missing]
        if requests:
            first = requests[0][1]
            once, per_frequency = SOLVERS[first.solver].seconds
            seconds = (once + per_frequency * len(first.scene.excitation.frequencies)) / 3
            _log.info(
                "Expect about %s to solve %d specimens, and a third as long again to learn from "
                "them. If it stops, the same command goes on.",
                expected_time(len(requests), seconds, workers, scheduler),
                len(requests),
            )
            warn_if_short(self.folder, len(requests) * _BYTES_PER_SPECIMEN)
        self._make("solves", "Solving", _solved, requests, workers=workers, scheduler=scheduler)

    def view(self, workers: int | None) -> None:
        plan, stage = self.plan, f"examples{RECIPE}"
        jobs = [
            (
                number,
                (self._path("solves", number).absolute(), plan.viewing, (plan.seed, number, 5)),
            )
            for number in [*self.numbers("training"), *self.numbers("validation")]
            if not self._path(stage, number).exists()
        ]
        self._make(stage, "Viewing", _viewed, jobs, workers=workers)

    def _make(
        self,
        stage: str,
        title: str,
        function: Callable[[tuple[int, Any]], bytes],
        jobs: Sequence[tuple[int, Any]],
        **where: Any,
    ) -> None:
        failures = 0
        for done, ((number, _), made) in enumerate(as_finished(function, jobs, **where), start=1):
            if isinstance(made, JobError):
                _log.warning("Specimen %d is left out. %s", number, made)
                if (failures := failures + 1) == done == _HOPELESS and len(jobs) == self.plan.count:
                    raise JobError(
                        f"The first {_HOPELESS} specimens all failed, so the rest are not tried."
                    )
            else:
                with replacing(self._path(stage, number)) as path:
                    path.write_bytes(made)
            self.progress(title, done, len(jobs))

    def examples(self, part: str) -> ProfileExamples:
        paths = [self._path(f"examples{RECIPE}", number) for number in self.numbers(part)]
        try:
            return ProfileExamples.read(filter(Path.exists, paths))
        except ValueError:
            raise InputError(
                f"No crack was found in the {part} specimens, so there is nothing to learn from.\n"
                "Raise count, or give the [population] deeper cracks that lie across the current."
            ) from None

    def train(self, effort: float) -> Networks:
        """A new count or effort keeps the specimens, and trains afresh."""
        torch.manual_seed(self.plan.seed)
        networks, sets = Networks(SIZES), (self.examples("training"), self.examples("validation"))
        for name, (fit, schedule) in schedules(effort, self.plan.seed).items():
            checkpoint = (
                f"{name}-recipe{RECIPE}-count{self.plan.count}-effort{effort:g}.safetensors"
            )
            shown = partial(_renamed, self.progress, f"Training the {name} network")
            fit(
                getattr(networks, name),
                *sets,
                schedule,
                self.folder / "checkpoints" / checkpoint,
                shown,
            )
        return networks

    def calibrated(self, model: InspectionModel) -> InspectionModel:
        random, count = np.random.default_rng([self.plan.seed, 2]), len(self.numbers("calibration"))
        return calibrated_on(model, self.solves("calibration"), count, self.plan.viewing, random)


def _renamed(progress: Progress, stage: str, _: str, done: int, total: int) -> None:
    progress(stage, done, total)


def _solved(job: tuple[int, Any]) -> bytes:
    return solved_apart(job[1])


def _viewed(job: tuple[int, Any]) -> bytes:
    return call_pooled(f"{ProfileExamples.__module__}:viewed", *job[1], _VIEWS, timeout=None)
