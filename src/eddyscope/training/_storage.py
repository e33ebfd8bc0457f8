"""A model's folder: `model.json` says what it is, and `model.safetensors` holds its weights."""

import hashlib
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor, nn

import eddyscope
from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, replacing, require_file
from eddyscope.core._versioned import read_json, write_json

_FORMAT_VERSION = 1
_MAKERS = {"operator": "eddyscope train", "inspection": "eddyscope build-model"}


def write_model(folder: Path, module: nn.Module, *, kind: str, content: dict[str, Any]) -> None:
    weights = save({name: value.cpu().contiguous() for name, value in module.state_dict().items()})
    with replacing(folder / "model.safetensors") as partial:
        partial.write_bytes(weights)
    header = {"format_version": _FORMAT_VERSION, "kind": kind}
    write_json(
        folder / "model.json", header | content | {"sha256": hashlib.sha256(weights).hexdigest()}
    )


def read_model(folder: PathLike, *, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    remedy = f"Name a folder that `{_MAKERS[kind]}` has finished writing."
    if not (Path(folder) / "model.json").is_file():
        raise InputError(f"{folder} is not a model: there is no model.json in it.\n{remedy}")
    content = read_json(Path(folder) / "model.json", newest_version=_FORMAT_VERSION)
    if content.get("kind") != kind:
        raise InputError(f"{folder} is a model of kind '{content.get('kind')}'.\n{remedy}")
    path = require_file(Path(folder) / "model.safetensors")
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != content.get("sha256"):
        raise InputError(
            f"{path} is damaged, or is not the one that model.json describes.\n"
            "Copy the whole folder again."
        )
    return content, load(weights)


def provenance(seed: int) -> dict[str, Any]:
    """What made a model. The commit is known only when running from a checkout."""
    commit = None
    if (root := Path(eddyscope.__file__).parents[2]).joinpath(".git").exists():
        try:
            describe = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
            commit = subprocess.run(
                describe, capture_output=True, text=True, check=True
            ).stdout.strip()
        except (OSError, subprocess.CalledProcessError):
            pass
    return {
        "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        "seed": seed,
        "version": eddyscope.__version__,
        "commit": commit,
    }
