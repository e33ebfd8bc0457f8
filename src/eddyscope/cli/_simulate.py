from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import (
    Json,
    Out,
    Seed,
)
from eddyscope.cli._output import print_json, print_table, showing_progress, warn


def simulate(
    scene: Annotated[Path, Argument(help="A TOML file of a rig and its cracks.")],
    out: Out,
    solver: Annotated[str, Option(help="How the field is solved.")] = "surface",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Simulate one specimen: recordings, and fields for ParaView.

    Example: eddyscope simulate examples/scene.toml --out simulated
    """
    from eddyscope import simulation
    from eddyscope.core import Scene

    loaded = Scene.load(scene)
    with showing_progress() as progress:
        progress("Simulating", 0, 1)
        summary = simulation.write_simulation(
            simulation.simulate(loaded, solver=solver), out, seed=seed
        )
    for warning in summary["warnings"]:
        warn(warning["message"])
    if as_json:
        print_json(summary)
        return
    rows = [
        (
            out / r["files"]["recording"],
            f"{r['peak_rise_k']:.1f}",
            f"{r['absorbed_power_w']:.0f}",
            f"{r['flux_density_t']:.1f}",
        )
        for r in summary["results"]
    ]
    print_table([("recording", "peak rise (K)", "power (W)", "implied flux density (T)"), *rows])
