from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from eddyscope.cli._options import Device, Json, Out, Scheduler, Workers
from eddyscope.cli._output import print_json, showing_progress

_Words = list[str] | None


def benchmark(
    suite: Annotated[
        str,
        Argument(
            help="aletheia, elasticity, plasticity, airfoil, pipe, navier-stokes, darcy, "
            "shapenet-car, airfrans or burgers. Or a TOML file as for train, to use its data."
        ),
    ],
    out: Out,
    preset: Annotated[
        str, Option(metavar="NAME", help="smoke (a check), cpu (minutes a model) or paper (a GPU).")
    ] = "cpu",
    models: Annotated[
        _Words,
        Option(metavar="A,B", help="Such as fno,hgsolver,my.net:Net. By default, all of ours."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A download, or a dataset of ours. It may be repeated."),
    ] = None,
    task: Annotated[
        _Words,
        Option(
            metavar="A,B",
            help="Of aletheia: Q2T, T2Q, T2T, S2Q, sizing. Of burgers: completer, propagator. "
            "Of airfrans: full, scarce, reynolds, aoa.",
        ),
    ] = None,
    points: Annotated[
        _Words, Option(metavar="A,B", help="Of aletheia: irregular, regular.")
    ] = None,
    held_out: Annotated[
        _Words,
        Option(
            metavar="A,B",
            help="Of aletheia: none; the frequencies high, low, middle, all-but-one, "
            "all-but-9khz, all-but-36khz or all-but-81khz; a family; "
            "material, initial or boundary.",
        ),
    ] = None,
    protocol: Annotated[
        _Words,
        Option(
            metavar="A,B",
            help="Of aletheia: strict, the default, published or published-by-specimen.",
        ),
    ] = None,
    observed: Annotated[
        _Words,
        Option(
            metavar="A,B",
            help="Per cent of the points: 100, 10, 30, 50. Of burgers: 20, 10, 5, 1, 0.5, fixed.",
        ),
    ] = None,
    seeds: Annotated[int | None, Option(min=1, help="Runs of each model.")] = None,
    minutes: Annotated[
        float | None, Option(help="Of one core for each run of the preset cpu, in place of 5.")
    ] = None,
    device: Device = "auto",
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run a paper's benchmark and print its tables. Run again, it resumes.

    Example: eddyscope benchmark aletheia --preset smoke --out results
    """
    from eddyscope import benchmarks

    given = {
        "suite": suite,
        "preset": preset,
        "models": models,
        "data": data,
        "task": task,
        "points": points,
        "held_out": held_out,
        "protocol": protocol,
        "observed": observed,
        "seeds": seeds,
        "minutes": minutes,
        "device": device,
    }
    stated = {key: value for key, value in given.items() if value is not None}
    request = benchmarks.Benchmark.checked(stated, source="The command")
    with showing_progress() as progress:
        report = benchmarks.benchmark(
            request, out, workers=workers, scheduler=scheduler, progress=progress
        )
    if as_json:
        print_json({"results": report.results, "failed": report.failed})
    else:
        print(report.tables, end="")
    if report.failed:
        raise Exit(1)
