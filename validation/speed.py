"""The simulator's cost, as ratios within one run. Run it while nothing else does.

python -m validation.speed [frequencies] [solvers] [workers] [physics]
python -m validation.speed release --earlier PATH/src
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import eddyscope
from eddyscope.core import Crack, Excitation, Scene, Specimen, Study
from eddyscope.core.cracks._families import FAMILIES
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.jobs._isolation import call_isolated
from eddyscope.simulation import generate
from eddyscope.simulation._simulate import Request, isolated

_REPEATS = 5
_SPECIMENS = 18
# Of the element sizes. At the first, the crack's own corners set the mesh.
_FACTORS = (8.0, 5.0, 3.5, 2.5, 1.8, 1.3, 1.0, 0.7, 0.5)
# It prints the seconds that `generate` takes, and runs on any release.
_GENERATE = """
import sys, tempfile, time
from eddyscope.core import Study
from eddyscope.simulation import generate
seconds = 0
for family in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder:
        study, start = Study.aletheia(count=1, families=[family]), time.perf_counter()
        assert generate(study, folder, workers=1).solved == 1
        seconds += time.perf_counter() - start
print(seconds)
"""


def _seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def frequencies() -> None:
    """One specimen of each family with all sampling, from starting its process to its file."""
    ones: list[float] = []
    tens: list[float] = []
    for name in FAMILIES:
        study = Study.aletheia(families=[name])
        ten = Request(study.scene(0), study.voxels)
        one = replace(ten, scene=Scene(**dict(ten.scene) | {"excitation": Excitation()}))
        for times, request in [(ones, one), (tens, ten)]:
            times.append(_seconds(isolated, request, "eddyscope.simulation._solve:solve_and_pack"))
        print(
            f"{name}: {ones[-1]:.1f} s for one frequency and {tens[-1]:.1f} s for ten", flush=True
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"Ten cost {sum(tens) / sum(ones):.2f} times one: median {median(tens):.1f} s, "
        f"peak {peak:.2f} GB"
    )


def finite30(solver: str, factor: float, layer_count: int) -> tuple[float, float]:
    """The seconds from meshing to pixels, and the RMS error at 16 kHz and 0.6 s."""
    from eddyscope.simulation.geometry._mesh import ElementSizes
    from eddyscope.simulation.solvers._surface import SurfaceSolution
    from eddyscope.simulation.solvers._volume import VolumeSolution, volume_sizes
    from validation.check import outside, rms, table
    from validation.physics import uniform
    from validation.physics.reference import at_rows, rows_of

    scene = uniform.finite_scene({"slant_length_mm": 3.82, "dip_deg": 30}, (16,))
    given = rows_of(table(outside("EDDYSCOPE_REFERENCE") / "finite.csv"), "finite30", 16e3, 0.6)
    layers = volume_sizes(scene).layers
    sizes = replace(ElementSizes().scaled(factor), layers=layers[len(layers) - layer_count :])

    def image() -> Any:
        solution = (VolumeSolution if solver == "volume" else SurfaceSolution)(
            uniform.cell(scene, sizes), scene, uniform.Uniform()
        )
        return uniform.pixels(solution, scene, [0.6])[0, 0]

    error = rms(at_rows(scene, image(), given), given["rise_k"])
    return median(_seconds(image) for _ in range(_REPEATS)), error


def solvers() -> None:
    """Each solver on its coarsest mesh that stays within 3% of finite.csv."""
    costs = {}
    for solver, layer_counts in [("surface", [0]), ("volume", [0, 1, 2])]:
        for factor, layers in product(_FACTORS, layer_counts):
            seconds, error = call_isolated(
                "validation.speed:finite30", solver, factor, layers, timeout=3600
            )
            print(
                f"{solver}, sizes x {factor:g}, {layers} layers: {error:.2%} in {seconds:.2f} s",
                flush=True,
            )
            if error <= 0.03:
                costs[solver] = seconds
                break
    if len(costs) == 2:
        print(f"The surface solver is {costs['volume'] / costs['surface']:.1f} times faster")


def workers() -> None:
    times = []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            times.append(
                _seconds(generate, Study.aletheia(count=_SPECIMENS), folder, workers=count)
            )
    print(
        f"{_SPECIMENS} specimens take {times[0]:.0f} s on one worker and {times[1]:.0f} s on two: "
        f"{times[0] / times[1]:.2f} times faster"
    )


def release(earlier: Path) -> None:
    """One specimen of each family, in turns of three, with an earlier source and with this one."""
    sources = earlier.resolve(), Path(eddyscope.__file__).parents[1]
    names, times = list(FAMILIES), [0.0, 0.0]
    for turn, version in product((names[:3], names[3:]), (0, 1)):
        printed = subprocess.check_output(
            [sys.executable, "-P", "-c", _GENERATE, *turn],
            env=os.environ | {"PYTHONPATH": str(sources[version])},
        )
        times[version] += float(printed) / len(names)
    print(
        f"A specimen took {times[0]:.1f} s and takes {times[1]:.1f} s: "
        f"{times[1] / times[0]:.2f} of the time (limit 0.5)"
    )


def physics_scenes() -> dict[str, Scene]:
    def scene(material: str = "aletheia", **keys: Any) -> Scene:
        crack = Crack(**{"depth_mm": 2, "dip_deg": 40, "width_mm": 0.1} | keys)
        return Scene(cracks=(crack,), specimen=Specimen.model_validate({"material": material}))

    ends = (-3, -2), (1, 2)
    return {
        "An insulated slot 0.1 mm wide in linear steel": scene(conductance_w_m2k=0),
        "Steel that saturates (limit 3)": scene("R260", conductance_w_m2k=0),
        "A crack 1 µm wide (limit 1.5)": scene(width_mm=0.001),
        "Two contacts": scene(contacts=[{"along_mm": a, "down_mm": (0.5, 1.5)} for a in ends]),
        "A rough crack": scene(roughness={}),
    }


def physics() -> None:
    """One finite crack under the default rig, from meshing to pixels and voxels."""
    from eddyscope.simulation._solve import solve

    scenes = physics_scenes()
    times: dict[str, list[float]] = {name: [] for name in scenes}
    for _, (name, scene) in product(range(3), scenes.items()):
        request = Request(scene, Voxels.down_to(scene.camera, scene.cracks[0].depth))
        times[name].append(_seconds(solve, request))
    plain = median(next(iter(times.values())))
    for name, seconds in times.items():
        print(f"{name}: {median(seconds):.1f} s, {median(seconds) / plain:.2f} times the first")


def main() -> None:
    plain = {measure.__name__: measure for measure in (frequencies, solvers, workers, physics)}
    parser = argparse.ArgumentParser(prog="python -m validation.speed", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*plain, "release"]))
    parser.add_argument("--earlier", type=Path, help="the src folder of an earlier release")
    arguments = parser.parse_args()
    for name in arguments.names or plain:
        if name in plain:
            plain[name]()
        elif name != "release":
            parser.error(f"there is no benchmark {name}")
        elif arguments.earlier and (arguments.earlier / "eddyscope").is_dir():
            release(arguments.earlier)
        else:
            parser.error("release needs --earlier, with the folder that holds the package")


if __name__ == "__main__":
    main()
