"""The folder of a run, in which the same run may go on or be given a longer schedule."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eddyscope.core._errors import InputError
from eddyscope.core._folders import owning
from eddyscope.core._ownership import publishing
from eddyscope.core._versioned import read_json, write_json
from eddyscope.training._choices import RECIPE_KEYS, Choices
from eddyscope.training._config import TrainingConfig
from eddyscope.training.data._survey import Survey
from eddyscope.training.loop._fit import DivergedError

CHECKPOINT = "checkpoint.safetensors"

_MARKER = "training.json"
_BUDGET = "steps", "epochs", "minutes"
# What a run may change when it goes on.
_FREE = {
    "data": {"path"},
    "model": {"start_from"},
    "training": {"device", "compile", "mixed_precision", "graphs", "kernels", "tensorboard"},
}


def chosen_before(folder: Path) -> Choices | None:
    """Those of the run in the folder, which it keeps whatever its budget or our version is now."""
    if not (begun := _begun(folder)):
        return None
    # Version 0.1.0 did not mark which settings were automatic, and had no other optimiser.
    training = {"optimiser": "adamw"} | begun.get("training", {})
    stated = {"model": begun.get("model", {})}
    stated["training"] = {key: training[key] for key in RECIPE_KEYS if key in training}
    chosen: Choices = begun.get("chosen", stated)
    return chosen


@contextmanager
def owning_run(
    folder: Path, config: TrainingConfig, chosen: Choices, data: Survey
) -> Iterator[None]:
    """Refuses the folder of another run. One that diverges may go on at a lower rate."""
    settings = config.model_dump(mode="json", exclude=_FREE) | {"chosen": chosen}
    settings |= {"data_sha256": data.digest, "geometry_sha256": data.geometry_digest}
    same = _before_extending(settings, folder)
    with owning(folder, marker=_MARKER, settings=same):
        if any(same["training"][key] != settings["training"][key] for key in _BUDGET):
            _extend(folder, settings)
        write_json(folder / _MARKER, settings)
        try:
            yield
        except DivergedError:
            del settings["training"]["learning_rate"]
            write_json(folder / _MARKER, settings)
            raise
        except InputError:  # a run that has made nothing does not keep the corrected one out
            if [path.name for path in folder.glob("[!.]*")] == [_MARKER]:
                (folder / _MARKER).unlink()
            raise


def _begun(folder: Path) -> dict[str, Any]:
    """The settings of the run in the folder, if there is one."""
    marker = folder / _MARKER
    return read_json(marker, newest_version=1) if marker.is_file() else {}


def _before_extending(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the folder's own budget where the new one is larger, since a run may be extended."""
    now, begun = settings["training"], _begun(folder).get("training", {})
    raised = {k: begun[k] for k in _BUDGET if begun.get(k) and (now[k] or math.inf) > begun[k]}
    free = {key: begun[key] for key in _FREE["training"] if key in begun}
    return settings | {"training": now | raised | free}


def _extend(folder: Path, settings: dict[str, Any]) -> None:
    """The shorter run's settings and checkpoint are kept, as its model will be."""
    with publishing(folder, _MARKER, superseded=(_MARKER, CHECKPOINT)) as draft:
        write_json(draft / _MARKER, settings)
        if (folder / CHECKPOINT).is_file():
            shutil.copy(folder / CHECKPOINT, draft)
