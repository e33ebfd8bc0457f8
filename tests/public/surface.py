"""What programs may rely on. Run as a module, it adds today's names to `names.json`."""

import dataclasses
import importlib
import inspect
import json
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

from eddyscope.benchmarks._catalogue import SUITES
from eddyscope.cli import app
from eddyscope.core._families import FAMILIES
from eddyscope.core._simulation import Quality
from eddyscope.operators._catalogue import OPERATORS
from eddyscope.simulation._simulate import SOLVERS

PARTS = "core", "formats", "simulation", "operators", "training", "benchmarks", "inspection"
NAMES = Path(__file__).with_name("names.json")
JSON_KEYS = tomllib.loads(NAMES.with_name("json_keys.toml").read_text(encoding="utf-8"))

_MEMBERS = {
    *("load", "save", "scene", "aletheia", "depth", "slant_length", "compare", "verdict"),
    *("findings", "forward", "encode", "decode", "predict", "as_json", "failed"),
    *("study", "scores", "numbers"),
}
_PRIVATE = {"InspectionModel.save", "History.losses", "History.finished"}
_MADE_FOR_THE_USER = "InspectionModel", "Model", "InputError", "JobError"
_CHOICES = {"suite": SUITES, "solver": SOLVERS, "quality": get_args(Quality), "family": FAMILIES}


def _arguments(function):
    """One that may be given by position has its place, and one that may be left out an `=`."""
    for place, own in enumerate(inspect.signature(function).parameters.values()):
        if own.kind is own.VAR_KEYWORD:
            [options] = getattr(own.annotation, "__args__", [None])
            yield from (f"{name}=" for name in getattr(options, "__annotations__", ()))
        elif own.name != "self" and not own.name.startswith("_"):
            yield own.name + "=" * (own.default is not own.empty)
            if own.kind is own.POSITIONAL_OR_KEYWORD:
                yield f"{place}:{own.name}"


def _of(name, own):
    if not inspect.isclass(own):
        yield name, _arguments(own)
        return
    hidden = {path.split(".")[1] for path in _PRIVATE if path.startswith(f"{own.__name__}.")}
    if issubclass(own, BaseModel):
        yield name, (key + "=" * (not f.is_required()) for key, f in own.model_fields.items())
        for key, field in own.model_fields.items():
            if getattr(field.annotation, "__module__", "").startswith("eddyscope.training"):
                yield from _of(f"{name}.{key}", field.annotation)
    elif own.__name__ in _MADE_FOR_THE_USER:
        yield name, ()
    else:
        words = _arguments(own.__init__)
        yield name, [word for word in words if word.split(":")[-1].rstrip("=") not in hidden]
    for key in sorted(_MEMBERS - hidden):
        member = getattr(own, key, None)
        code = getattr(member, "fget", getattr(member, "func", member))
        if "eddyscope" in getattr(code, "__module__", ""):
            yield f"{name}.{key}", _arguments(member) if callable(member) else ()
        elif key in own.__annotations__ and not dataclasses.is_dataclass(own):
            yield f"{name}.{key}", ()


def surface():
    found = {}
    for part in PARTS:
        module = importlib.import_module(f"eddyscope.{part}")
        for name in module.__all__:
            found |= {key: set(own) for key, own in _of(f"{part}.{name}", getattr(module, name))}
    for name, command in get_command(app).commands.items():
        flags = [(flag, own) for own in command.params for flag in own.opts]
        found[f"eddyscope {name}"] = {flag + "=" * (not own.required) for flag, own in flags}
    found |= {f"operator {name}": set(_arguments(own)) for name, own in OPERATORS.items()}
    return found | {f"choice of {name}": {f"{c}=" for c in own} for name, own in _CHOICES.items()}


def promised():
    return {name: set(own.split()) for name, own in json.loads(NAMES.read_bytes()).items()}


def lost_names(old, new):
    """What had to be given may have become optional, and nothing new may have to be given."""
    lost = [name for name in old if name not in new]
    for name in old.keys() & new.keys():
        lost += [f"{name}: {own}" for own in old[name] if not {own, f"{own}="} & new[name]]
        lost += [f"{name}: needs {own}" for own in new[name] - old[name] if not {*"=:"} & {*own}]
    return lost


def lost_keys(arguments, content):
    """Of a command's JSON. A table applies if all its words are arguments, or the JSON's kind."""
    words = {*map(str, arguments), content.get("kind")}
    tables = [own for name, own in JSON_KEYS.items() if set(name.split()) <= words]
    assert tables, f"No keys are promised for {arguments}"
    return [
        f"{path}.{key}"
        for table in tables
        for path, keys in table.items()
        for record in _records(content, filter(None, path.split(".")))
        for key in keys.split()
        if key not in record
    ]


def _records(content, path):
    records = [content]
    for key in path:
        values = [record[key] for record in records]
        records = [own for v in values for own in (v if isinstance(v, list) else [v]) if own]
    return records


if __name__ == "__main__":
    old, new = promised(), surface()
    if lost := lost_names(old, new):
        raise SystemExit(f"These would break programs: {lost}")
    both = {
        name: " ".join(sorted(old.get(name, set()) | new.get(name, set()))) for name in old | new
    }
    NAMES.write_text(json.dumps(both, indent=2, sort_keys=True) + "\n")
