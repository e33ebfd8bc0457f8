"""What the command does whatever the suite: resume, refuse, record and print."""

import json
import re
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest

from eddyscope.benchmarks import Benchmark, _benchmark, benchmark
from eddyscope.benchmarks._catalogue import SUITES
from eddyscope.benchmarks._recipes import cpu_settings
from eddyscope.benchmarks._request import Run, Source
from eddyscope.benchmarks.running import _perform
from eddyscope.benchmarks.running._machine import processor
from eddyscope.benchmarks.running._perform import settings_of
from eddyscope.benchmarks.running._results import Results
from eddyscope.benchmarks.running._tables import table, tables
from eddyscope.core import InputError
from eddyscope.operators._catalogue import OPERATORS
from eddyscope.training.loop._fit import DivergedError
from eddyscope.training.loop._step import Stepper
from tools.tune import RECORD, chosen, recorded

RESULTS = Path(__file__).parents[2] / "docs" / "results"
DARCY = {"suite": "darcy", "preset": "smoke", "observed": "100", "models": "mlp"}


def test_a_second_call_keeps_what_is_done_and_adds_what_is_not(tmp_path, in_this_process):
    first = benchmark(Benchmark(**DARCY), tmp_path).results
    second = benchmark(Benchmark(**DARCY, seeds=2), tmp_path)
    assert [r for r in second.results if r["seed"] == 0] == first
    errors = [r["scores"]["relative_l2"] for r in second.results if r["model"] == "mlp"]
    assert len(set(errors)) == 2 and re.search(r"`mlp` † \| 2 \| [\d.]+ ± ", second.tables)
    again = benchmark(Benchmark(**DARCY, seeds=2), tmp_path / ".elsewhere").results
    assert [r["scores"] for r in again] == [r["scores"] for r in second.results]


def test_progress_counts_whole_rounds_of_networks_alone(tmp_path, in_this_process):
    updates = []
    request = Benchmark(**DARCY, seeds=5)
    with patch.object(_benchmark, "_jobs", lambda runs, _: [[run] for run in runs]):
        benchmark(request, tmp_path, workers=2, progress=lambda *update: updates.append(update))
    assert [update[1:] for update in updates if update[0] == "Training"] == [
        (0, 5),
        (2, 5),
        (4, 5),
        (5, 5),
    ]


@pytest.mark.slow
def test_a_run_that_was_stopped_goes_on_from_its_checkpoint(downloads, tmp_path, in_this_process):
    request = Benchmark(suite="pipe", data=downloads, observed=100, models="mlp", minutes=0.01)
    descend, taken = Stepper.descend, []

    def until_stopped(stepper, *arguments):
        run = stepper._run
        taken.append(run.history.step)
        if len(run.history.curve) == 3:
            raise KeyboardInterrupt
        return descend(stepper, *arguments)

    with patch.object(Stepper, "descend", until_stopped), pytest.raises(KeyboardInterrupt):
        benchmark(request, tmp_path)
    stopped = taken[-1]
    with patch.object(Stepper, "descend", autospec=True, side_effect=descend) as counted:
        [result] = [r for r in benchmark(request, tmp_path).results if r["model"] == "mlp"]
    assert result["steps"] == stopped + counted.call_count and result["training_seconds"] >= 0.6
    assert stopped and not list(tmp_path.rglob("*.safetensors"))


def test_a_propagator_brings_back_the_completers_whose_predictions_are_gone(
    tmp_path, in_this_process
):
    common = {"suite": "burgers", "preset": "smoke", "models": "mlp"}
    benchmark(Benchmark(**common, task="completer", observed=[10, 1]), tmp_path)
    for path in tmp_path.glob("work/runs/*/*.npy"):
        path.unlink()
    results = benchmark(Benchmark(**common, task="propagator"), tmp_path).results
    assert len(results) == 11 and len(results[-1]["scores"]) == 3


def test_tables_are_kept_only_if_they_were_edited(tmp_path, in_this_process):
    for note in ("", "My notes"):
        benchmark(Benchmark(**DARCY), tmp_path)
        with (tmp_path / "tables.md").open("a") as tables:
            tables.write(note)
    benchmark(Benchmark(**DARCY), tmp_path)
    [kept] = tmp_path.glob("earlier/*/tables.md")
    assert kept.read_bytes().endswith(b"My notes")


def test_a_folder_never_mixes_data_presets_or_settings(downloads, tmp_path, in_this_process):
    benchmark(Benchmark(**DARCY), tmp_path)
    before = (tmp_path / "results.json").read_text(encoding="utf-8")
    for changes, words in [({"data": downloads}, "on other data"), ({"preset": "cpu"}, "preset")]:
        with pytest.raises(InputError, match=words):
            benchmark(Benchmark(**DARCY | changes), tmp_path)
    assert (tmp_path / "results.json").read_text(encoding="utf-8") == before
    (tmp_path / "results.json").write_text(before.replace('"width": 8', '"width": 9'))
    with pytest.raises(InputError, match=r"arguments\.width"):
        benchmark(Benchmark(**DARCY, seeds=2), tmp_path)


@pytest.mark.slow
def test_timing_a_table_on_a_second_processor_is_said_before_and_under_it(
    downloads, tmp_path, in_this_process, caplog
):
    common = {"suite": "pipe", "data": downloads, "observed": 100, "models": "mlp", "minutes": 1e-3}
    benchmark(Benchmark(**common), tmp_path)
    report = benchmark(Benchmark(**common, seeds=2), tmp_path)
    assert "another budget" not in caplog.text and "unequal processors" not in report.tables
    path = tmp_path / "results.json"
    path.write_text(path.read_text(encoding="utf-8").replace(processor(), "An abacus"))
    report = benchmark(Benchmark(**common, seeds=3), tmp_path)
    assert "timed on An abacus. Equal" in caplog.text and "unequal processors" in report.tables
    steps = [result["steps"] for result in report.results if result["model"] == "mlp"]
    assert f"| {sum(steps) / 3:,.0f} |\n" in report.tables


def test_a_run_that_diverges_is_reported_as_that(tmp_path, in_this_process, monkeypatch):
    def diverge(*_):
        raise DivergedError

    monkeypatch.setattr(_perform, "trained", diverge)
    assert "| `mlp` | 0, and 1 diverged | none |" in benchmark(Benchmark(**DARCY), tmp_path).tables


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("darcey", "Did you mean 'darcy'"),
        ("darcy --models FNO,transolvr", "Did you mean 'transolver'"),
        ("darcy --models cnn", "applies to none"),
        ("darcy --points regular", "It has --observed"),
        ("darcy --observed 0.1", "--observed cannot be '0.1'"),
        ("darcy --preset gpu", "'smoke', 'cpu' or 'paper'"),
        ("darcy --preset paper --minutes 3", "Leave out --minutes"),
        ("darcy --device cuda", "times one core"),
        ("aletheia --held-out mid", "Did you mean 'middle'"),
        ("burgers --data .", "Leave out --data"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_is_written(run, tmp_path, arguments, words):
    result = run("benchmark", *arguments.split(), "--out", tmp_path / "out")
    assert result.status == 2 and words in result.err and not (tmp_path / "out").exists()


def test_results_of_format_version_1_open_whole():
    results = Results(Path(__file__).with_name("stored"))
    assert len(results.all) == 5
    assert "| `fno` | 1 | 0.0182 |" in tables(results.content)


def test_a_table_of_an_earlier_version_is_shown_but_takes_no_more_runs():
    results = Results(Path(__file__).with_name("stored"))
    [fno] = [result for result in results.all if result["model"] == "fno"]
    source = Source(preset=results.content["preset"], given=(), work=Path())
    run = Run(suite=results.content["suite"], case=fno["case"], model="fno", seed=0, source=source)
    results.check(run, grows=False)
    with pytest.raises(InputError, match="other settings"):
        results.check(run, grows=True)


def test_a_table_has_means_and_spreads_and_says_what_lost_and_what_was_not_run():
    errors = {"mean": [0.5], "linear": [0.1], "fno": [0.01, 0.02, 0.03], "lno": [0.19996]}
    results = [
        {"model": model, "scores": {"relative_l2": error}}
        for model, by_seed in errors.items()
        for error in by_seed
    ]
    text = table(SUITES["darcy"], {"observed": "10"}, results)
    assert "| `fno` | 3 | 0.0200 ± 0.0100 |\n| `lno` † | 1 | 0.200 |" in text
    assert "| *linear* |  | 0.100 |" in text and "Not run: `interpolation`, `mlp`, " in text


@pytest.mark.parametrize(
    "folder", sorted(RESULTS.glob("*/results.json")), ids=lambda p: p.parent.name
)
def test_the_manuals_tables_are_printed_from_its_results(folder):
    content = json.loads(folder.read_text(encoding="utf-8"))
    assert folder.with_name("tables.md").read_text(encoding="utf-8") == tables(content)


@pytest.mark.parametrize("kind", sorted({t["kind"] for t in json.loads(RECORD.read_bytes())}))
def test_the_cpu_preset_is_what_the_recorded_trials_chose(kind):
    for model, settings in chosen(kind, partial(recorded, kind)).items():
        assert cpu_settings(model, kind) == settings


def recipe(model, minutes=5):
    source = Source(preset="cpu", given=(), work=Path())
    case = {"task": "completer", "observed": "1"}
    return settings_of(
        Run(suite="burgers", case=case, model=model, seed=0, source=source, minutes=minutes)
    )


def test_every_model_has_the_same_optimiser_and_whitening_and_grows_with_its_minutes():
    for model in set(OPERATORS) - {"cnn"}:
        short, long = recipe(model), recipe(model, minutes=80)
        assert (short.schedule.optimiser, short.arguments["whiten"]) == ("muon", True)
        assert long.arguments["width"] == 2 * short.arguments["width"]
        assert long.schedule.learning_rate == short.schedule.learning_rate / 2


def test_a_variant_of_the_coordinates_has_slices_for_them_to_act_on():
    arguments = recipe("hgsolver-fpca").arguments
    assert min(arguments[key] for key in ("slices", "encoder_layers", "decoder_layers")) > 0
