"""The `eddyscope` command. Each command imports what it needs when it runs, so help is quick."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

import eddyscope
from eddyscope.cli import (
    _benchmark,
    _build_model,
    _calibrate,
    _convert,
    _demo,
    _evaluate,
    _export,
    _generate,
    _import_transolver,
    _info,
    _inspect,
    _pod,
    _predict,
    _simulate,
    _train,
)

__all__ = ["main"]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    _demo.demo,
    _inspect.inspect,
    _pod.pod,
    _build_model.build_model,
    _simulate.simulate,
    _generate.generate,
    _calibrate.calibrate,
    _train.train,
    _evaluate.evaluate,
    _predict.predict,
    _export.export,
    _import_transolver.import_transolver,
    _benchmark.benchmark,
    _info.info,
    _convert.convert,
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"eddyscope {eddyscope.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find and size cracks in steel from eddy-current pulsed thermography."""


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would report its objects as leaked
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 for bad input, and 1 for a fault of our own."""
    if arguments is None:
        # Importing PyTorch makes a million objects that stay. The collector would spend a quarter
        # of a small inspection on looking through them, again and again, and once more at the end.
        gc.set_threshold(100_000)
        atexit.register(_skip_last_collection)
    from eddyscope.cli._output import Notes, complain
    from eddyscope.core._errors import InputError
    from eddyscope.jobs._isolation import JobError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whose encoding may lack a name's characters
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("eddyscope")
    log.handlers, log.level = [Notes()], logging.INFO
    try:
        app(arguments, prog_name="eddyscope")
    except (InputError, JobError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
