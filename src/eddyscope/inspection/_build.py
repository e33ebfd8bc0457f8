"""An inspection model for a rig: simulate, train, calibrate, score."""

import logging
import math
from pathlib import Path
from typing import Any

import torch

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, owning
from eddyscope.core._progress import Progress, silent
from eddyscope.core._scene import Scene
from eddyscope.core._simulation import Simulation
from eddyscope.core._study import Study
from eddyscope.formats._dataset import specimen_path
from eddyscope.formats._specimen import read_specimen, write_specimen
from eddyscope.inspection._calibration import calibrate
from eddyscope.inspection._examples import Example
from eddyscope.inspection._features import window_weights
from eddyscope.inspection._learning import learn
from eddyscope.inspection._model import RECIPE, untrained_model
from eddyscope.inspection._scores import score
from eddyscope.simulation import generate
from eddyscope.simulation._simulate import Request, isolated
from eddyscope.training._storage import provenance

_log = logging.getLogger(__name__)

# Of every twenty specimens, by number.
_PARTS = {
    "training": range(12),
    "validation": range(12, 14),
    "calibration": range(14, 17),
    "test": range(17, 20),
}
_FEWEST_SPECIMENS = 100
_MOST_PIXELS = 128 * 160
_WIDEST_TURN = 150
_SOUND_SIZE_FACTOR = 0.6  # its mesh noise enters every inspection, so it gets a finer mesh
# On two cores of a recent server, for the default camera.
_TRAINING_MINUTES = 40


def build_model(
    study: Study,
    out: PathLike,
    *,
    effort: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Build a model into the folder `out`, or go on with the one begun there.

    `effort` multiplies the training steps. Returns the scores on simulated test specimens.
    """
    _check(study, effort)
    folder, made_by = Path(out), provenance(study.seed)
    settings = {"format_version": 1, "study": study.model_dump(mode="json", exclude={"count"})}
    with owning(folder, marker="build.json", settings=settings):
        paths = [specimen_path(folder / "dataset", index) for index in range(study.count)]
        _announce(study, effort)
        generated = generate(
            study, folder / "dataset", workers=workers, scheduler=scheduler, progress=progress
        )
        if generated.failed:
            _log.warning(
                "%d specimens could not be solved, and are left out.", len(generated.failed)
            )

        def part(name: str) -> list[Simulation]:
            return [
                read_specimen(p, fields=False)
                for i, p in enumerate(paths)
                if i % 20 in _PARTS[name] and p.exists()
            ]

        if not (sound := folder / "sound.h5").exists():
            scene = Scene(**dict(study.rig))
            write_specimen(
                sound,
                isolated(
                    Request(scene, study.voxels, study.solver, study.quality, _SOUND_SIZE_FACTOR)
                ),
            )
        torch.manual_seed(study.seed)
        model = untrained_model(study)
        model.set_sound(read_specimen(sound).responses[0])
        training, validation = (
            [Example.of(model, s) for s in part(n)] for n in ("training", "validation")
        )
        # A new count or effort keeps the specimens, and trains afresh.
        checkpoints = folder / "checkpoints" / f"recipe{RECIPE}-count{study.count}-effort{effort:g}"
        learn(model, training, validation, checkpoints, effort=effort, progress=progress)

        stage = "Calibrating and scoring"
        progress(stage, 0, 3)
        model.calibration = calibrate(model.eval(), part("calibration"))
        for done, (name, rough) in enumerate([("clean", False), ("rough", True)], start=1):
            progress(stage, done, 3)
            model.scores[name] = score(model, part("test"), rough=rough)
        progress(stage, 3, 3)
        model.save(folder, made_by)
    return model.scores


def _check(study: Study, effort: float) -> None:
    camera, population = study.camera, study.population
    times = study.frame_times - camera.before_s
    faults = [
        (
            len(study.excitation.frequencies) > 1,
            "A model serves one frequency. Keep one in excitation.frequencies_khz.",
        ),
        (
            study.catalogue is not None,
            "A model learns from a [population] of straight cracks. Remove [catalogue].",
        ),
        (
            study.count < _FEWEST_SPECIMENS,
            f"Intervals need at least {_FEWEST_SPECIMENS} specimens. Raise count.",
        ),
        (
            population.sound_fraction > 0.3,
            "Too few specimens are cracked. Lower population.sound_fraction to 0.3 or less.",
        ),
        (
            not 64 <= camera.rows * camera.columns <= _MOST_PIXELS
            or min(camera.rows, camera.columns) < 8,
            f"A model's view has from 8 x 8 to {_MOST_PIXELS:,} pixels. Change camera.rows and "
            "camera.columns, and crop or bin the recordings alike.",
        ),
        (
            population.dip_direction_deg[1] - population.dip_direction_deg[0] > _WIDEST_TURN,
            "Cracks along the current hardly show. Narrow population.dip_direction_deg to a "
            f"range of {_WIDEST_TURN}° or less; the opposite directions are drawn too.",
        ),
        (
            camera.after_s < 0.25 * study.excitation.pulse_s,
            "The model reads the cooling too. Raise camera.after_s to a quarter of the pulse or "
            "more.",
        ),
        (
            not window_weights(study, times).any(axis=1).all()
            or camera.fps * study.excitation.pulse_s < 10,
            "The pulse and the cooling have too few frames. Raise camera.fps.",
        ),
        (not 0 < effort < math.inf, "--effort must be above zero."),
    ]
    if messages := [message for wrong, message in faults if wrong]:
        raise InputError("No model can be built for this rig.\n" + "\n".join(messages))


def _announce(study: Study, effort: float) -> None:
    pixels = study.camera.rows * study.camera.columns / (48 * 64)
    _log.info(
        "The specimens are simulated first. Training and scoring then take about %.0f min.",
        _TRAINING_MINUTES * pixels * (0.9 * effort + 0.1),
    )
