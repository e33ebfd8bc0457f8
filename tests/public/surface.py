"""What programs may rely on. Run as a module, it adds today's names to `names.json`."""

import dataclasses
import importlib
import inspect
import json
import tomllib
from pathlib import Path

from pydantic import BaseModel
from typer.main import get_command

from eddyscope.cli import app

PARTS = "core", "formats", "simulation", "operators", "training", "benchmarks", "inspection"
NAMES = Path(__file__).with_name("names.json")
JSON_KEYS = tomllib.loads(NAMES.with_name("json_keys.toml").read_text(encoding="utf-8"))

_METHODS = {
    *("load", "save", "scene", "aletheia", "depth", "slant_length", "compare", "verdict"),
    *("findings", "forward", "encode", "decode", "predict"),
}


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
    if issubclass(own, BaseModel):
        yield name, (key + "=" * (not f.is_required()) for key, f in own.model_fields.items())
    elif dataclasses.is_dataclass(own):
        yield name, (f.name for f in dataclasses.fields(own) if not f.name.startswith("_"))
    else:
        made_by_users = own.__module__.startswith(("eddyscope.operators", "eddyscope.formats"))
        yield name, _arguments(own.__init__) if made_by_users else ()
    for method in sorted(_METHODS & set(dir(own))):
        member = getattr(own, method)
        if "eddyscope" in getattr(getattr(member, "fget", member), "__module__", ""):
            yield f"{name}.{method}", _arguments(member) if callable(member) else ()


def surface():
    found = {}
    for part in PARTS:
        module = importlib.import_module(f"eddyscope.{part}")
        for name in module.__all__:
            found |= {key: set(own) for key, own in _of(f"{part}.{name}", getattr(module, name))}
    for name, command in get_command(app).commands.items():
        flags = [(flag, own) for own in command.params for flag in own.opts]
        found[f"eddyscope {name}"] = {flag + "=" * (not own.required) for flag, own in flags}
    return found


def promised():
    return {name: set(own.split()) for name, own in json.loads(NAMES.read_bytes()).items()}


def lost_names(old, new):
    """What had to be given may have become optional."""
    lost = [name for name in old if name not in new]
    for name in old.keys() & new.keys():
        lost += [f"{name}: {own}" for own in old[name] if not {own, f"{own}="} & new[name]]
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
    both = {
        name: " ".join(sorted(old.get(name, set()) | new.get(name, set()))) for name in old | new
    }
    NAMES.write_text(json.dumps(both, indent=2, sort_keys=True) + "\n")
