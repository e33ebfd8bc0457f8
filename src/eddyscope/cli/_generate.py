from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from eddyscope.cli._options import (
    Json,
    Out,
    Scheduler,
    Workers,
)
from eddyscope.cli._output import print_json, showing_progress, warn


def generate(
    study: Annotated[Path, Argument(help="A TOML file of a rig, a count and ranges of cracks.")],
    out: Out,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Simulate a dataset. Run again, it resumes.

    Example: eddyscope generate examples/study.toml --out dataset
    """
    from dataclasses import asdict

    from eddyscope import simulation
    from eddyscope.core import Study

    with showing_progress() as progress:
        result = simulation.generate(
            Study.load(study), out, workers=workers, scheduler=scheduler, progress=progress
        )
    for index, cause in result.failed.items():
        warn(f"Specimen {index} is left out. {cause}")
    if as_json:
        print_json(asdict(result))
    else:
        print(
            f"{out}: {result.solved} solved, {result.kept} kept from before, {len(result.failed)} "
            "failed"
        )
    if not result.solved + result.kept:
        raise Exit(1)
