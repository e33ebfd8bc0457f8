from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from eddyscope.cli._options import Json, Out, Scheduler, Workers
from eddyscope.cli._output import print_json, showing_progress


def generate(
    study: Annotated[
        Path,
        Argument(
            help="A TOML file of a rig and its cracks' ranges, or 'aletheia' for the paper's."
        ),
    ],
    out: Out,
    count: Annotated[int | None, Option(min=1, help="How many, in place of the study's.")] = None,
    seed: Annotated[int | None, Option(min=0, help="In place of the study's.")] = None,
    family: Annotated[
        list[str] | None, Option(help="Only this family of Aletheia's. It may be repeated.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Simulate a dataset. Run again, it resumes.

    Example: eddyscope generate aletheia --count 20 --out dataset
    """
    from dataclasses import asdict

    from eddyscope import simulation
    from eddyscope.core import InputError, Population, Study

    loaded = (
        Study.aletheia() if str(study) == "aletheia" and not study.is_file() else Study.load(study)
    )
    content = loaded.model_dump()
    if family:
        if loaded.population != Population():
            raise InputError(
                f"{study} draws its cracks from [population], and --family picks Aletheia's.\n"
                "Leave out one of them."
            )
        content["catalogue"] = (content["catalogue"] or {}) | {"families": family}
        if loaded.catalogue is None or loaded.count == loaded.catalogue.size:
            del content["count"]
    content |= {
        key: value for key, value in [("count", count), ("seed", seed)] if value is not None
    }
    with showing_progress() as progress:
        result = simulation.generate(
            Study.checked(content, source=study),
            out,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(asdict(result))
    else:
        print(
            f"{out}: {result.solved} solved, {result.kept} kept from before, {len(result.failed)} "
            "failed"
        )
    if not result.solved + result.kept:
        raise Exit(1)
