"""A dataset from a study."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eddyscope.core._files import PathLike, owning
from eddyscope.core._progress import Progress, silent
from eddyscope.core._simulation import Simulation
from eddyscope.core._study import Study
from eddyscope.formats._dataset import MANIFEST, manifest, specimen_path, write_specimen
from eddyscope.jobs._cluster import as_finished
from eddyscope.jobs._isolation import JobError
from eddyscope.simulation._simulate import simulate_on


@dataclass(frozen=True)
class Generated:
    """How a run of `generate` ended."""

    solved: int  # by this run
    kept: int  # from earlier runs
    failed: dict[int, str]  # the cause, by specimen; the next run tries these again


def generate(
    study: Study,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Generated:
    """Simulate each specimen of the study that the folder `out` does not hold yet."""
    folder = Path(out)
    for index in range(study.count):
        study.scene(index)  # a crack that leaves the specimen is refused before any work starts
    with owning(folder, marker=MANIFEST, settings=manifest(study)):
        missing = [i for i in range(study.count) if not specimen_path(folder, i).exists()]
        kept, failed = study.count - len(missing), {}
        progress("Simulating", kept, study.count)
        results = as_finished(partial(_solve, study), missing, workers=workers, scheduler=scheduler)
        for done, (index, result) in enumerate(results, start=kept + 1):
            if isinstance(result, Simulation):
                write_specimen(specimen_path(folder, index), result)
            else:
                failed[index] = result
            progress("Simulating", done, study.count)
    return Generated(len(missing) - len(failed), kept, dict(sorted(failed.items())))


def _solve(study: Study, index: int) -> Simulation | str:
    try:
        result = simulate_on(study.scene(index), study.voxels)
    except JobError as error:
        return str(error)
    return replace(result, responses=tuple(replace(r, temperature=None) for r in result.responses))
