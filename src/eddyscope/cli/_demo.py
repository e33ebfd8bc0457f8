from pathlib import Path

from eddyscope.cli._options import Json, Out
from eddyscope.cli._output import print_json, print_table, showing_progress

_ROWS = [
    ("open part's depth (mm)", "depth_mm", "depth_interval_mm"),
    ("dip (deg)", "dip_deg", "dip_interval_deg"),
    ("surface length (mm)", "surface_length_mm", "surface_length_interval_mm"),
    ("dip direction (deg)", "dip_direction_deg", None),
    ("x (mm)", "x_mm", None),
    ("y (mm)", "y_mm", None),
]


def demo(out: Out = Path("eddyscope-demo"), as_json: Json = False) -> None:
    """Simulate a crack, inspect it, and compare with the truth.

    Example: eddyscope demo --out demo
    """
    from eddyscope.inspection._demo import demo as simulate_and_inspect

    with showing_progress() as progress:
        result = simulate_and_inspect(out, progress=progress)
    if as_json:
        print_json(result)
        return
    print(
        "A simulated crack in rail steel, heated for 0.1 s by a coil not used in training.\n"
        "The inspection was told the pixel size and the grade, and nothing else:\n"
    )
    for found in result["indications"]:
        rows = [
            (
                label,
                f"{result['truth'][key]:g}",
                found[key],
                " to ".join(map(str, found.get(interval) or ())),
            )
            for label, key, interval in _ROWS
        ]
        print_table([("", "truth", "estimate", "90% interval"), *rows], indent=2)
    print(f"\nReport: {result['report']}")
