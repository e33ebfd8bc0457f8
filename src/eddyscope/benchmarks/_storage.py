"""Arrays that a suite keeps in its work folder, and digests of what they came from."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._files import replacing

_LENGTH = 16
_PROBES, _PROBE_BYTES = 16, 4096


def keep(path: Path, array: NDArray[Any]) -> None:
    with replacing(path) as partial:
        np.save(partial, array)


def digest_of(content: Any) -> str:
    """Of anything that JSON holds."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:_LENGTH]


def digest_of_files(paths: Iterable[Path]) -> str:
    """Of their names, their sizes and pieces from all over each, since they may hold terabytes."""
    digest = hashlib.sha256()
    for path in paths:
        size = path.stat().st_size
        digest.update(f"{path.name} {size}".encode())
        with path.open("rb") as file:
            for start in range(0, size, max(size // _PROBES, _PROBE_BYTES)):
                file.seek(start)
                digest.update(file.read(_PROBE_BYTES))
    return digest.hexdigest()[:_LENGTH]
