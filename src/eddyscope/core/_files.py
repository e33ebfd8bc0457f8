"""Writes that a crash cannot tear, and folders that one run owns."""

import codecs
import hashlib
import json
import logging
import math
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from eddyscope.core._errors import InputError

_log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def require_file(path: PathLike, *, may_be_empty: bool = False) -> Path:
    """The path, once it is known to be a file that can be read."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a file is needed.\nName a file inside it.")
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.\nCheck the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck its access.") from None
    if empty and not may_be_empty:
        raise InputError(f"{path} is empty.\nSave or copy it again.")
    return path


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.\n"
            "Choose another place, or make room there."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name beside `path`, with its suffix. What is written there replaces `path` whole."""
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix.lower()}")
    with _writable(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def require_other(target: PathLike, *sources: PathLike, what: str) -> None:
    """That writing `what` to `target` will not replace a file that it is made from."""
    target = Path(target)
    if target.exists() and any(Path(s).exists() and target.samefile(s) for s in sources):
        raise InputError(f"{target} is the file being read.\nGive the {what} another name.")


def make_folder(folder: Path) -> None:
    with _writable(folder):
        folder.mkdir(parents=True, exist_ok=True)


def in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size > 1e9 else f"{math.ceil(size / 1e6)} MB"


def warn_if_short(folder: Path, size: float) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        _log.warning("Only %s is free in %s. Make room before it fills.", in_words(free), folder)


def lines_of(path: Path) -> Iterator[str]:
    """Text as editors save it: UTF-8 or UTF-16, with or without a mark, or the Windows page."""
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
    with path.open(encoding=encoding, errors=errors) as text:
        for line in text:
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                line = line.encode(errors=errors).decode("cp1252", errors="replace")
            yield line.removesuffix("\n").replace("\N{NO-BREAK SPACE}", " ")


def read_text(path: Path) -> str:
    return "\n".join(lines_of(path))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, *, newest_version: int) -> dict[str, Any]:
    """One of our own JSON files, each of which carries a format version."""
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


@contextmanager
def owning(
    folder: Path, *, marker: str, settings: dict[str, Any], growing: Collection[str] = ()
) -> Iterator[None]:
    """Hold a folder for resumable work.

    The file `marker` records the settings, so that a later run resumes only the same work. Its
    keys in `growing` hold the work itself.
    """
    make_folder(folder)
    record = folder / marker
    if not record.exists() and any(not p.name.startswith(".") for p in folder.iterdir()):
        raise InputError(f"{folder} already holds other files.\nChoose a new or empty folder.")
    with locked(folder):
        if not record.exists():
            write_json(record, settings)
        stored = read_json(record, newest_version=settings["format_version"])
        stored = {key: value for key, value in stored.items() if key not in growing}
        if changed := changed_keys(stored, json.loads(json.dumps(settings))):
            raise InputError(
                f"{folder} holds work with other settings ({', '.join(changed)}).\n"
                "Restore those settings to resume it, or choose another folder."
            )
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs from writing to a folder."""
    make_folder(folder)
    lock = FileLock(folder / ".lock")
    with _writable(folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder}.\nWait for it, or choose another folder."
            ) from None
    try:
        for partial in folder.glob(".*.partial.*"):  # left by a run that was killed
            partial.unlink()
        yield
    finally:
        lock.release()


def digest_of_path(path: Path) -> str:
    """The SHA-256 of a file, or that of those of a folder's files."""
    if path.is_dir():
        parts = (digest_of_path(own) for own in sorted(path.iterdir()) if own.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with require_file(path, may_be_empty=True).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed_keys(stored: Any, current: Any, prefix: str = "") -> list[str]:
    """Keys that `stored` lacks are no change: a later version may have added them."""
    if not (isinstance(stored, dict) and isinstance(current, dict)):
        return [] if stored == current else [prefix.rstrip(".")]
    return [
        name
        for key, value in stored.items()
        for name in changed_keys(value, current.get(key), f"{prefix}{key}.")
    ]
