"""Chooses each model's settings for the preset `cpu`, on validation data and with equal effort.

    python -m validation.tune surface --work docs/results/aletheia/work

A model gets four short trials. At its first size it tries two learning rates, and then a third
beyond the better one. The last trial is its second size at the best rate. Trials are kept in
docs/results/tuning.json, and the winners are printed as lines of benchmarks/cpu.toml.
"""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from eddyscope.benchmarks._catalogue import SUITES
from eddyscope.benchmarks._machine import dedicate
from eddyscope.benchmarks._network import predictor, trained
from eddyscope.benchmarks._problem import Problem
from eddyscope.benchmarks._recipes import cpu_recipe
from eddyscope.benchmarks._request import Case, Run, Source
from eddyscope.benchmarks._workers import Workers
from eddyscope.core._progress import silent
from eddyscope.core._versioned import write_json
from eddyscope.training.loop._fit import DivergedError
from validation.candidates import CANDIDATES

RECORD = Path(__file__).parents[1] / "docs" / "results" / "tuning.json"

_MINUTES = 2 / 3
_SCORED = 50  # validation samples
_ALETHEIA = {"points": "irregular", "held_out": "none", "protocol": "strict"}
_CASES: dict[str, tuple[str, Case]] = {
    "surface": ("aletheia", {"task": "S2Q", **_ALETHEIA}),
    "volume": ("aletheia", {"task": "T2Q", **_ALETHEIA}),
    "sparse": ("burgers", {"task": "completer", "observed": "10"}),
    "mesh": ("darcy", {"observed": "100"}),
}

Settings = dict[str, Any]


def best(sizes: tuple[Settings, Settings], error: Callable[[Settings], float]) -> Settings:
    tried = [sizes[0] | {"learning_rate": rate} for rate in (3e-3, 1e-2)]
    beyond = 1e-3 if min(tried, key=error) is tried[0] else 3e-2
    tried.append(sizes[0] | {"learning_rate": beyond})
    tried.append(sizes[1] | {"learning_rate": min(tried, key=error)["learning_rate"]})
    return min(tried, key=error)


def recorded(kind: str, model: str, settings: Settings) -> float | None:
    trials = json.loads(RECORD.read_bytes()) if RECORD.exists() else []
    own = [t for t in trials if (t["kind"], t["model"], t["settings"]) == (kind, model, settings)]
    return (own[0]["error"] or math.inf) if own else None


def _error(kind: str, problem: Problem, key: str, model: str, settings: Settings) -> float:
    if (known := recorded(kind, model, settings)) is not None:
        return known
    trial: Settings = {"kind": kind, "model": model, "settings": settings, "error": None}
    recipe = cpu_recipe(model, settings | {"keep": "last"}, _MINUTES)
    try:
        network, history = trained(problem, recipe, torch.device("cpu"), None)
    except DivergedError:
        pass
    else:
        samples = problem.seen(problem.sets.validation)
        scores = problem.judge(predictor(network), samples[:: max(len(samples) // _SCORED, 1)])
        trial |= {"error": float(f"{scores[key]:.4g}"), "steps": history.step}
    with FileLock(RECORD.with_name(".lock")):
        write_json(RECORD, [*(json.loads(RECORD.read_bytes()) if RECORD.exists() else []), trial])
    return _error(kind, problem, key, model, settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=_CASES)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--work", type=Path, required=True, help="The folder for the data.")
    asked = parser.parse_args()
    dedicate(all_cores=False)
    torch.set_num_threads(1)
    name, case = _CASES[asked.kind]
    suite, source = SUITES[name], Source(preset="cpu", given=(), work=asked.work.absolute())
    suite.prepare(case, source, Workers(None, None, silent))
    problem = suite.problem(Run(suite=name, case=case, model="tuning", seed=0, source=source))
    for model in asked.models or CANDIDATES[asked.kind]:
        error = partial(_error, asked.kind, problem, suite.columns(case)[0].key, model)
        chosen = best(CANDIDATES[asked.kind][model], error)
        keys = ", ".join(f"{key} = {json.dumps(value)}" for key, value in chosen.items())
        print(f"[{model}] {asked.kind} = {{ {keys} }}  # {error(chosen)}", flush=True)


if __name__ == "__main__":
    main()
