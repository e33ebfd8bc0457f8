"""A user's own module, from training to export, and going on from a stored model."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from eddyscope.benchmarks._request import Run, Source
from eddyscope.benchmarks.running._perform import settings_of
from eddyscope.core import Field, InputError
from eddyscope.formats import read_field, write_field
from eddyscope.operators import TransolverXP, build_operator
from eddyscope.training import TrainingConfig, as_model, evaluate, load_model, save, train

MODULE = """
import torch
from torch import nn


class Pooling(nn.Module):
    def __init__(self, dimension, in_channels, out_channels, hidden=8):
        super().__init__()
        self.first = nn.Linear(dimension + in_channels, hidden)
        self.last = nn.Linear(2 * hidden, out_channels)

    def forward(self, points, values):
        features = self.first(torch.cat([points, values], dim=-1)).tanh()
        return self.last(torch.cat([features, features.mean(1, True).expand_as(features)], dim=-1))


class Nameless(Pooling):
    def forward(self, x):
        return x


class Flat(Pooling):
    def forward(self, values):
        return values[..., 0]


class Narrow(Pooling):
    def forward(self, values):
        return self.first(values)
"""
OWN = "mine:Pooling"


def meshes(folder, gain, count=24):
    random = np.random.default_rng(count)
    for number in range(count):
        points, level = random.random((30 + number, 3)), random.uniform(1, 2)
        load = level * (1 + points[:, 0])
        values = {"load": load, "stress": gain * (load + load.mean())}
        write_field(Field(points=points, values=values), Path(folder) / f"{number}.vtu")


def configure(name, data, model, training="steps = 150\nlearning_rate = 0.02"):
    Path(name).write_text(
        f"[data]\npath = '{data}'\ninputs = 'load'\ntargets = 'stress'\n"
        f"[model]\n{model}\n[training]\n{training}\n"
    )
    return name


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("mine.py").write_text(MODULE)
    meshes("first", 10)


def error_of(result):
    return json.loads(result.out)["held_out"]["errors"]["model"]["relative_l2"]


@pytest.mark.slow
def test_it_is_trained_fine_tuned_and_exported(run):
    first = configure("first.toml", "first", f"name = '{OWN}'\nhidden = 16")
    assert error_of(run("train", first, "--out", "a", "--json")) < 0.03

    meshes("second", 11, count=8)
    short = "steps = 30\nlearning_rate = 0.005"
    tuned, fresh = (
        error_of(run("train", configure("b.toml", "second", model, short), "--out", out, "--json"))
        for out, model in [("b", f"name = '{OWN}'\nstart_from = 'a'"), ("c", f"name = '{OWN}'")]
    )
    assert tuned < fresh / 2
    assert tuned < evaluate(load_model("a", code=OWN), "second")["errors"]["model"]["relative_l2"]

    command = [sys.executable, "-m", "eddyscope", "export", "b", "--code", OWN, "--out", "b.onnx"]
    subprocess.run(command, check=True)
    assert run("predict", "b", "second", "--code", OWN, "--out", "predicted").status == 0
    mesh = read_field("second/3.vtu")
    given = {"points": mesh.points[None], "values": mesh.channels(["load"])[None]}
    given = {name: array.astype("f4") for name, array in given.items()}
    [[exported]] = onnxruntime.InferenceSession("b.onnx").run(None, given)
    np.testing.assert_allclose(exported, read_field("predicted/3.vtu").channels(), rtol=1e-4)


def test_a_stored_model_imports_nothing_unless_its_class_is_named(run):
    run("train", configure("a.toml", "first", f"name = '{OWN}'", "steps = 2"), "--out", "a")
    del sys.modules["mine"]
    for command in [
        ("evaluate", "a", "first"),
        ("predict", "a", "first/0.vtu", "--out", "p.vtu"),
        ("export", "a", "--out", "a.onnx"),
        ("train", configure("b.toml", "first", "start_from = 'a'"), "--out", "b"),
    ]:
        result = run(*command)
        assert result.status == 2 and f"--code {OWN}" in result.err
    assert "mine" not in sys.modules


def test_padding_never_reaches_a_forward_that_takes_no_mask():
    model = build_operator(OWN, dimension=2, in_channels=1, out_channels=1, parameter_count=1)
    points, values, parameters = torch.rand(2, 9, 2), torch.rand(2, 9, 1), torch.rand(2, 1)
    mask = torch.arange(9) < torch.tensor([[9], [4]])
    alone = model(points[1:, :4], values[1:, :4], parameters=parameters[1:])
    torch.testing.assert_close(
        model(points, values, mask=mask, parameters=parameters)[1:, :4], alone
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("name = 'mine:Poling'", "Did you mean 'Pooling'?"),
        ("name = 'nine:Pooling'", "cannot be imported"),
        ("name = 'mine:Narrow'", "mine.py, line 29: mat1 and mat2"),
        ("name = 'mine.py:'", "names no class"),
        ("name = 'mine:torch'", "not a torch.nn.Module"),
        ("name = 'mine:Nameless'", "needs 'x'"),
        ("name = 'mine:Flat'", "Return a tensor of shape"),
        (f"name = '{OWN}'\nhiden = 3", "hidden"),
        ("start_from = 'first'", "is not a model"),
        ("start_from = 'first'\nwidth = 8", "Leave out width"),
    ],
)
def test_a_mistake_is_named(model, words, run):
    result = run("train", configure("a.toml", "first", model), "--out", "a")
    assert result.status == 2 and words in result.err
    corrected = configure("a.toml", "first", f"name = '{OWN}'", "steps = 1")
    assert run("train", corrected, "--out", "a").status == 0


def test_fine_tuning_is_set_beside_the_starting_model_and_the_new_mean(run):
    meshes("second", 1000, count=8)
    run("train", configure("a.toml", "first", f"name = '{OWN}'", "steps = 2"), "--out", "a")
    tuned = configure("b.toml", "second", f"name = '{OWN}'\nstart_from = 'a'", "steps = 2")
    errors = json.loads(run("train", tuned, "--out", "b", "--json").out)["held_out"]["errors"]
    assert errors["before"]["relative_l2"] == pytest.approx(0.99, abs=0.01)
    assert errors["constant"]["relative_l2"] < 0.5
    assert "flatters" in run("evaluate", "b", "second", "--code", OWN, "--split", "all").err


@pytest.mark.parametrize("shape", [lambda x: 1 + x, lambda x: 2 + np.sin(12 * x)])
def test_the_linear_baseline_reads_the_parameters_on_meshes_that_differ(run, shape):
    for number, pull in enumerate(np.random.default_rng(0).uniform(1, 9, 20)):
        points = np.linspace(0, 1, 300 + number)[:, None] * [1, 0, 0]
        values = {"stress": pull * shape(points[:, 0]), "sag": pull + 0 * points[:, 0]}
        write_field(
            Field(points=points, values=values, constants={"pull": np.array([pull])}),
            f"bars/{number}.vtu",
        )
    data = "path = 'bars'\ninputs = []\ntargets = ['stress', 'sag']\nparameters = 'pull'"
    Path("a.toml").write_text(f"[data]\n{data}")
    flags = "--models", "linear", "--preset", "smoke", "--out", "t", "--json"
    results = json.loads(run("benchmark", "a.toml", *flags).out)["results"]
    [scores] = [result["scores"] for result in results if result["model"] == "linear"]
    assert scores["relative_l2"] < 0.005 and scores["rmse"] is None


@pytest.mark.slow
def test_own_data_and_an_own_model_make_one_table(run):
    config = configure("a.toml", "first", f"name = '{OWN}'\nhidden = 4")
    result = run(
        "benchmark", config, "--models", "hgsolver,flare", "--preset", "smoke", "--out", "t"
    )
    assert result.status == 0
    assert all(
        f"| {row}" in result.out for row in ("*linear*", "`hgsolver`", "`flare`", f"`{OWN}`")
    )
    results = json.loads(Path("t/results.json").read_text(encoding="utf-8"))["results"]
    assert [row["weight_count"] for row in results if row["model"] == OWN] == [4 * 5 + 9]


def test_a_stated_size_changes_only_itself_in_a_benchmarks_recipe(run):
    def arguments(model):
        source = Source(
            preset="cpu", given=(Path(configure("a.toml", "first", model)),), work=Path()
        )
        return settings_of(Run(suite="own", case={}, model="fno", seed=0, source=source)).arguments

    assert arguments("name = 'fno'\nlayers = 7") == arguments("name = 'fno'") | {"layers": 7}


@pytest.mark.slow
def test_a_finished_run_takes_more_steps_and_tells_a_callback_and_tensorboard(run):
    def trained(steps):
        settings = f"steps = {steps}\nlearning_rate = 0.02\ntensorboard = true"
        config = TrainingConfig.load(configure("a.toml", "first", f"name = '{OWN}'", settings))
        told = []
        return train(config, "a", callback=lambda *call: told.append(call)), told

    (before, _), (after, told) = trained(20), trained(100)
    assert after["validation_loss"] < before["validation_loss"] / 2
    assert [step for step, figures in told if "training_loss" in figures] == [*range(21, 101)]
    rates = [figures["learning_rate"] for _, figures in told if "validation_rmse" in figures]
    assert len(rates) == 20 and max(rates) > 0.019 > 50 * rates[-1]
    events = import_module("tensorboard.backend.event_processing.event_accumulator")
    written = events.EventAccumulator("a/tensorboard").Reload().Scalars("validation_loss")
    assert written[-1].value == pytest.approx(after["curve"][-1]["validation_loss"])
    with pytest.raises(InputError, match=r"training\.steps"):
        trained(50)


@pytest.mark.parametrize("own", [False, True])
def test_a_network_from_an_own_loop_is_saved_with_its_normalisation(own):
    sizes = {"dimension": 3, "in_channels": 1, "out_channels": 1}
    network = TransolverXP(**sizes, width=8, heads=2, layers=1)
    if own:
        network = type(build_operator(OWN, **sizes).module)(**sizes, hidden=3)
    described = {"dimension": 3, "inputs": {"load": 1}, "targets": {"stress": 1}}
    described |= {"normalisation": {"inputs": (2, 0.5), "outputs": (40, 9)}}
    save(as_model(network, **described, arguments={"hidden": 3} if own else None), "saved")
    points, values = torch.rand(1, 7, 3), torch.rand(1, 7, 1)
    wanted = 40 + 9 * network(points, (values - 2) / 0.5)
    torch.testing.assert_close(load_model("saved", code=OWN)(points, values), wanted)
    with pytest.raises(InputError, match="do not fit"):
        as_model(network, **described | {"inputs": {"load": 2}})


@pytest.mark.slow
def test_the_trivial_baselines_take_data_whose_last_mesh_alone_has_another_size(run):
    for number in range(24):
        points = np.random.default_rng(number).random((20 + (number == 23), 3))
        values = {"load": points[:, 0], "stress": 1 + 2 * points[:, 0]}
        write_field(Field(points=points, values=values), f"first/{number}.vtu")
    flags = "--models", "linear", "--preset", "smoke", "--out", "t", "--json"
    results = json.loads(run("benchmark", configure("a.toml", "first", ""), *flags).out)["results"]
    assert [result["model"] for result in results if result["scores"]["rmse"] < 1e-6] == ["linear"]
