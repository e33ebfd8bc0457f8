from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import (
    Json,
    Out,
    Scheduler,
    Workers,
)
from eddyscope.cli._output import print_json, print_table, showing_progress

_SIZES = {
    "depth_mm": "depth (mm)",
    "dip_deg": "dip (deg)",
    "surface_length_mm": "surface length (mm)",
}


def build_model(
    rig: Annotated[Path, Argument(help="A rig file, which may add a study's count and ranges.")],
    out: Out,
    effort: Annotated[float, Option(help="Multiplies the training steps.")] = 1.0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Build an inspection model for a rig. Run again, it resumes.

    Example: eddyscope build-model examples/rig.toml --out my-model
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
        f"On {test['recordings']} simulated recordings of {test['specimens']} test specimens: "
        f"{test['found']} of {test['cracks']} cracks found, {test['sized']} sized, "
        f"{test['false_calls']} false calls."
    )
    rows = [
        (label, test[key]["mean_error"], f"{test[key]['coverage']:.0%}")
        for key, label in _SIZES.items()
        if test[key]["count"]
    ]
    print_table([("", "mean error", "inside the 90% interval"), *rows], indent=2)
    print(f"Use it with: eddyscope inspect RECORDING --model {out} --out DIR")
