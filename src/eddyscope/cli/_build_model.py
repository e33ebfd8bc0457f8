from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from eddyscope.cli._options import Json, Out, Scheduler, Workers
from eddyscope.cli._output import print_json, print_table, showing_progress

_HEADER = "", "cracks", "found", "sized", "depth error (mm)", "inside the 90% interval"


def build_model(
    rig: Annotated[Path, Argument(help="A rig file, which may add a study's count and ranges.")],
    out: Out,
    effort: Annotated[float, Option(help="Multiplies the training steps.")] = 1.0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Build an inspection model for a rig. Run again, it resumes.

    Example: eddyscope build-model rig.toml --out my-model
    """
    from eddyscope.core import Study

    study = Study.load(rig)

    from eddyscope import inspection

    with showing_progress() as progress:
        scores = inspection.build_model(
            study, out, effort=effort, workers=workers, scheduler=scheduler, progress=progress
        )
    if as_json:
        print_json(scores)
        return
    test = scores["rough"]
    print(
        f"On {test['recordings']} rough simulated recordings ({test['false_calls']} false calls):"
    )
    rows = [
        (name.replace("_", "-"), *(own[key] for key in ("cracks", "found", "sized")), *_depth(own))
        for name, own in test["families"].items()
    ]
    print_table([_HEADER, *rows], indent=2)
    print(f"Model card: {out / 'card.html'}")
    print(f"Use it with: eddyscope inspect RECORDING --rig {rig} --model {out} --out DIR")


def _depth(scores: dict[str, Any]) -> tuple[str, str]:
    depth = scores["depth_mm"]
    return (
        (f"{depth['mean_absolute_error']:.2f}", f"{depth['coverage']:.0%}") if depth else ("", "")
    )
