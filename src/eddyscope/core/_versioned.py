"""Our own files, each of which carries a format version."""

import json
from pathlib import Path
from typing import Any

from eddyscope.core._errors import InputError
from eddyscope.core._files import require_file, write_text


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, *, newest_version: int) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(require_file(path).read_bytes())
        version = int(content["format_version"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or was not written by eddyscope.\nRestore it, or make it again."
        ) from None
    check_version(path, version, newest_version)
    return content


def check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this eddyscope reads up to {newest}.\n"
            "Upgrade eddyscope."
        )
