"""Whether coordinates for the bases, the idea of HGSolver's paper, lower the error.

    python -m validation.coordinates --work docs/results

The model has no local path and no latent grid, so all that a query learns of the observations
passes through the slices. Every run takes the same steps, so the coordinates' cost does not count
against them. Runs are kept in docs/results/coordinates.json, and only missing ones are made.
"""

import argparse
import json
import statistics
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock

from eddyscope.benchmarks._catalogue import SUITES
from eddyscope.benchmarks._network import predictor, trained
from eddyscope.benchmarks._recipes import Recipe
from eddyscope.benchmarks._request import Case, Run, Source
from eddyscope.benchmarks._workers import Workers
from eddyscope.benchmarks.running._machine import dedicate
from eddyscope.core._progress import silent
from eddyscope.core._versioned import write_json
from eddyscope.training.loop._devices import choose_device
from eddyscope.training.loop._schedule import Schedule

RECORD = Path(__file__).parents[1] / "docs" / "results" / "coordinates.json"

_METHODS, _SEEDS = ("none", "gram_schmidt", "fpca"), 3
_MODEL = {"width": 32, "heads": 2, "slices": 16, "encoder_layers": 3, "decoder_layers": 3}
_MODEL |= {"anchor_count": 64, "local_layers": 0, "neighbours": 0, "whiten": True}
# Each suite's case, and the samples in a step, among which its queries are shared.
_TASKS: dict[str, tuple[Case, int]] = {
    "burgers": ({"task": "completer", "observed": "1"}, 4),
    "darcy": ({"observed": "10"}, 1),
    "navier-stokes": ({"observed": "10"}, 2),
}
_QUERIES = 512


def _recorded() -> list[dict[str, Any]]:
    return json.loads(RECORD.read_bytes()) if RECORD.exists() else []


def _errors(name: str, method: str, steps: int) -> dict[int, float]:
    wanted = {"suite": name, "coordinates": method, "steps": steps}
    return {run["seed"]: run["error"] for run in _recorded() if wanted.items() <= run.items()}


def _run(name: str, method: str, steps: int, seed: int, work: Path, device: str) -> None:
    suite, (case, batch_size) = SUITES[name], _TASKS[name]
    source = Source(preset="cpu", given=(), work=work.absolute() / name / "work")
    suite.prepare(case, source, Workers(None, None, silent))
    problem = suite.problem(Run(suite=name, case=case, model=method, seed=seed, source=source))
    schedule = Schedule(
        steps=steps,
        batch_size=batch_size,
        optimiser="muon",
        learning_rate=4e-3,
        decay="linear",
        keep="last",
        mixed_precision=False,
        seed=seed,
    )
    recipe = Recipe(
        operator="hgsolver",
        arguments=_MODEL | {"coordinates": method, "fourier_scale": 1.0},
        schedule=schedule,
        queries=_QUERIES // batch_size,
    )
    network, history = trained(problem, recipe, choose_device(device), None)
    scores = problem.judge(predictor(network), problem.seen(problem.sets.test))
    run = {"suite": name, "coordinates": method, "steps": steps, "seed": seed}
    run["seconds"] = round(history.seconds)
    run["error"] = float(f"{scores[suite.columns(case)[0].key]:.4g}")
    with FileLock(RECORD.with_name(".lock")):
        write_json(RECORD, [*_recorded(), run])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(_TASKS))
    parser.add_argument("--work", type=Path, required=True, help="Holds a folder for each suite.")
    parser.add_argument("--methods", nargs="+", default=_METHODS)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--device", default="auto")
    asked = parser.parse_args()
    dedicate(all_cores=False)
    for name, seed, method in product(asked.suites, range(_SEEDS), asked.methods):
        if seed not in _errors(name, method, asked.steps):
            _run(name, method, asked.steps, seed, asked.work, asked.device)
    for name, method in product(asked.suites, asked.methods):
        percent = [100 * error for error in _errors(name, method, asked.steps).values()]
        print(
            f"{name}, {method}: {statistics.mean(percent):.2f} ± {statistics.stdev(percent):.2f}%"
        )


if __name__ == "__main__":
    main()
