"""Installs eddyscope into .venv and runs one task there, on any system and with no other tool.

python tools/run.py demo      simulate a crack, inspect it, and write out/demo
python tools/run.py test      the manual, ruff, mypy, the import rules and every test
python tools/run.py quick     the tests that are not marked slow
python tools/run.py install
"""

import argparse
import os
import shlex
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = Path(sysconfig.get_path("scripts", "venv", vars={"base": str(ENVIRONMENT)}))

# Sorted by their number of tests, the slowest files would come last and leave a core idle.
_PYTEST = "pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder"
_CHECKS = "mkdocs build --strict", "ruff check .", "ruff format --check .", "mypy", "lint-imports"
# A task's sequences of commands run side by side.
_TASKS: dict[str, list[tuple[str, ...]]] = {
    "install": [],
    "demo": [("eddyscope demo --out out/demo",)],
    "test": [_CHECKS, (_PYTEST,)],
    "quick": [(f"{_PYTEST} -m 'not slow'",)],
}


def _succeed(commands: tuple[str, ...]) -> bool:
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    for command in commands:
        print(command, flush=True)
        program, *arguments = shlex.split(command)
        if subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT, env=environment):
            return False
    return True


def _install() -> None:
    """Unless that has been done since the list of dependencies last changed."""
    done = ENVIRONMENT / ".installed"
    changed = max((ROOT / name).stat().st_mtime for name in ("pyproject.toml", "constraints.txt"))
    if done.exists() and done.stat().st_mtime >= changed:
        return
    if not any(PROGRAMS.glob("pip*")):  # Windows cannot replace the Python that is running
        venv.create(ENVIRONMENT, symlinks=os.name != "nt", with_pip=True)
    pip = "python -m pip install --no-compile --constraint constraints.txt --editable .[dev]"
    if not _succeed((pip,)):
        sys.exit("The installation failed. docs/index.md lists the systems that have wheels.")
    # pip would compile on one core. A few files are for other Pythons, and do not compile.
    _succeed(("python -m compileall -qq -j 0 .venv",))
    done.touch()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=_TASKS)
    task = _TASKS[parser.parse_args().task]
    _install()
    with ThreadPoolExecutor() as side_by_side:
        sys.exit(not all(list(side_by_side.map(_succeed, task))))


if __name__ == "__main__":
    main()
