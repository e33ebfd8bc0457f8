from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from eddyscope.cli._options import Json, Out, Scheduler, Workers
from eddyscope.cli._output import print_json, print_table, showing_progress

_HEADER = "", "cracks", "found", "sized", "median depth error", "inside the 90% interval"


def build_model(
    out: Out,
    rig: Annotated[
        Path | None,
        Argument(
            help="A rig file, or a model whose rig to take. Without one, a model for any rig."
        ),
    ] = None,
    count: Annotated[int | None, Option(min=1, metavar="N", help="Of the specimens.")] = None,
    effort: Annotated[float, Option(help="Multiplies the training steps.")] = 1.0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Build an inspection model, for what the shipped one does not cover. Run again, it resumes.

    Example: eddyscope build-model rig.toml --out my-model
    """
    from eddyscope import inspection
    from eddyscope.core import InputError, Study

    if rig is not None and rig.is_dir():
        if out.exists() and out.samefile(rig):
            raise InputError(f"{out} is the model being read.\nChoose a new folder for --out.")
        study = inspection.load_inspection_model(rig).study
    else:
        study = None if rig is None else Study.load(rig)
    with showing_progress() as progress:
        scores = inspection.build_model(
            study,
            out,
            count=count,
            effort=effort,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(scores)
        return
    test = scores["perturbed"]
    print(
        f"On {test['recordings']} perturbed simulated recordings "
        f"({test['false_calls']} false calls):"
    )
    rows = [
        (
            name.replace("_", "-"),
            *(family[key] for key in ("cracks", "found", "sized")),
            *_depth(family),
        )
        for name, family in test["families"].items()
    ]
    print_table([_HEADER, *rows], indent=2)
    print(f"Model card: {out / 'card.html'}")
    print(f"Use it with: eddyscope inspect RECORDING --model {out} --out DIR")


def _depth(scores: dict[str, Any]) -> tuple[str, str]:
    depth = scores["depth_mm"]
    return (
        (f"{depth['median_relative_error']:.0%}", f"{depth['coverage']:.0%}") if depth else ("", "")
    )
