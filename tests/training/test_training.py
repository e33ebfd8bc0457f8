import json

import numpy as np
import pytest
import torch

from eddyscope.core import Field, InputError, Sample, Study
from eddyscope.core._field import unit_grid
from eddyscope.core._versioned import write_json
from eddyscope.formats import read_field
from eddyscope.formats.datasets import _dataset
from eddyscope.formats.datasets._specimen import write_specimen
from eddyscope.simulation import write_simulation
from eddyscope.training import Schedule, TrainingConfig, evaluate, fit, load_model, train
from eddyscope.training.data._batch import Batch
from eddyscope.training.data._samples import Entry, Samples, split_groups
from eddyscope.training.loop._losses import (
    mean_squared,
    relative_absolute,
    relative_gradient,
    relative_l2,
    volume_and_surface,
)

TINY = """
[model]
width = 16
heads = 2
slices = 4
encoder_layers = 1
decoder_layers = 1
anchor_count = 16
"""


def waves(count, size=8, seed=0):
    x, y = unit_grid((size, size)).T
    a, b, c = np.random.default_rng(seed).uniform(0.5, 2, (3, count, 1))
    return (a * np.sin(3 * b * x) + c * y).reshape(count, size, size)


def configure(folder, data, steps=20, model=TINY):
    path = folder / "train.toml"
    path.write_text(f"[data]\n{data}\n{model}\n[training]\nsteps = {steps}\nlearning_rate = 5e-3\n")
    return path


@pytest.fixture
def sparse(tmp_path):
    np.savez(tmp_path / "waves.npz", u=waves(60))
    return configure(
        tmp_path, "path = 'waves.npz'\ninputs = 'u'\ntargets = 'u'\nobserved_fraction = 0.2"
    )


def test_losses_on_a_case_worked_by_hand():
    def sample(values):
        field = Field(points=np.zeros((len(values), 1)), values={"u": np.array(values)})
        return Sample(observed=field, target=field)

    batch = Batch.of([sample([3.0, 4.0]), sample([2.0])])
    prediction = torch.tensor([[[3.0], [5.0]], [[4.0], [99.0]]])
    assert relative_l2(prediction, batch).tolist() == pytest.approx([0.2, 1.0])
    assert relative_absolute(prediction, batch).tolist() == pytest.approx([1 / 7, 1.0])
    assert mean_squared(prediction, batch).tolist() == pytest.approx([0.5, 4.0])


def test_the_papers_losses_on_cases_worked_by_hand():
    def batch(values, **keywords):
        surface = keywords.pop("surface", None)
        field = Field(points=np.zeros((len(values), 1)), values={"u": values}, **keywords)
        return Batch.of([Sample(observed=field, target=field, surface=surface)])

    line = batch(np.array([0.0, 3, 0, 4, 0]), grid_shape=(5,))
    ours = torch.tensor([2.0, 3, 0, 5, 0])[None, :, None]
    assert relative_gradient(ours, line).item() == pytest.approx(5**0.5)
    assert relative_gradient(ours, line, zero_border=True).item() == pytest.approx((2 / 26) ** 0.5)

    car = batch(np.zeros((3, 2)), surface=np.array([True, False, False]))
    ours = torch.tensor([[[1.0, 2], [3, 4], [5, 6]]])
    for only_there, expected in [
        ([False, False], 86 / 4 + 2.5 / 2),
        ([False, True], 35 / 3 + 4 / 2),
    ]:
        loss = volume_and_surface(ours, car, weight=0.5, only_there=tuple(only_there))
        assert loss.item() == pytest.approx(expected)


def test_no_group_is_on_both_sides_of_the_split():
    samples = Samples(None, [Entry(n, "", group=str(n // 3)) for n in range(60)], None)
    sets = [
        samples.of_groups(keys).entries
        for keys in split_groups(samples, 0.25, 0.1, seed=0).values()
    ]
    assert list(map(len, sets)) == [39, 15, 6]
    assert sum(len({entry.group for entry in entries}) for entries in sets) == 20


@pytest.mark.parametrize("loss", ["mse", "relative_l2"])
@pytest.mark.slow
def test_a_small_change_on_a_large_mean_is_learned_in_physical_units(tmp_path, loss):
    for name, u in [("train", waves(80)), ("test", waves(10, seed=1))]:
        np.savez(tmp_path / f"{name}.npz", load=1e6 * u, kelvin=293 + 0.003 * u**2)
    config = configure(
        tmp_path, "path = 'train.npz'\ninputs = 'load'\ntargets = 'kelvin'", steps=100
    )
    config.write_text(config.read_text(encoding="utf-8") + f"loss = '{loss}'")
    train(TrainingConfig.load(config), tmp_path / "model")
    errors = evaluate(load_model(tmp_path / "model"), tmp_path / "test.npz")["errors"]
    assert errors["model"]["rmse"] < errors["constant"]["rmse"] / 2


class Gain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(0.0))

    def forward(self, points, values, queries):
        return self.gain * values


def scaled(gain):
    points, values = np.zeros((2, 1)), np.ones(2)
    return [
        Sample(
            observed=Field(points=points, values={"a": values}),
            target=Field(points=points, values={"b": gain * values}),
        )
    ]


def test_any_module_trains_and_keeps_the_weights_that_validated_best():
    model = Gain()
    fit(model, scaled(2), scaled(1), Schedule(steps=200, learning_rate=0.03))
    assert model.gain.item() == pytest.approx(1, abs=0.15)


def test_a_loss_that_is_not_a_number_stops_the_run():
    with pytest.raises(InputError, match="step 1"):
        fit(Gain(), scaled(np.nan), scaled(1), Schedule())


@pytest.mark.slow
def test_train_evaluate_and_predict_on_a_finer_grid(run, sparse, tmp_path):
    model = tmp_path / "model"
    assert run("train", sparse, "--out", model).status == 0
    fine = waves(5, size=16, seed=1)
    np.savez(tmp_path / "fine.npz", u=fine)
    errors = json.loads(run("evaluate", model, tmp_path / "fine.npz", "--json").out)["errors"]
    assert (
        max(errors["model"]["relative_l2"], errors["linear"]["relative_l2"])
        < 0.3 * errors["constant"]["relative_l2"]
    )

    sensors = np.where(np.random.default_rng(0).random((8, 8)) < 0.3, fine[0, ::2, ::2], np.nan)
    np.save(tmp_path / "sensors.npy", sensors)
    assert (
        run(
            "predict", model, tmp_path / "sensors.npy", "--at", "16x16", "--out", tmp_path / "u.vtu"
        ).status
        == 0
    )
    predicted = read_field(tmp_path / "u.vtu").values["u"]
    assert np.linalg.norm(predicted - fine[0].ravel()) < 0.1 * np.linalg.norm(fine[0])
    assert (
        run(
            "predict",
            model,
            tmp_path / "fine.npz",
            "--sample",
            1,
            "--at",
            tmp_path / "u.vtu",
            "--out",
            tmp_path / "v.npz",
        ).status
        == 0
    )

    for arguments, words in [
        (["predict", model, tmp_path / "fine.npz", "--out", tmp_path / "w.vtu"], "--sample"),
        (
            [
                "predict",
                model,
                tmp_path / "sensors.npy",
                "--at",
                "4x4x4",
                "--out",
                tmp_path / "w.vtu",
            ],
            "2 dimensions",
        ),
        (["evaluate", tmp_path, tmp_path / "fine.npz"], "not a model"),
        (["inspect", "x.h5", "--model", model, "--out", tmp_path / "o"], "build-model"),
    ]:
        status, _, err = run(*arguments)
        assert (status, words in err) == (2, True), err
    (model / "model.safetensors").write_bytes(b"cut")
    assert "damaged" in run("evaluate", model, tmp_path / "fine.npz").err


@pytest.mark.slow
def test_a_simulated_dataset_trains_surface_to_source(run, tmp_path, inclined):
    write_json(tmp_path / "data" / "manifest.json", _dataset.manifest(Study()))
    for index in range(2):
        write_specimen(_dataset.specimen_path(tmp_path / "data", index), inclined)
    write_simulation(inclined, tmp_path)
    assert (
        run(
            "train", configure(tmp_path, "path = 'data'", steps=1), "--out", tmp_path / "model"
        ).status
        == 0
    )
    command = (
        "predict",
        tmp_path / "model",
        tmp_path / "25kHz.h5",
        "--at",
        tmp_path / "25kHz_source.vtu",
    )
    assert run(*command, "--out", tmp_path / "q.vtu").status == 0
    predicted = read_field(tmp_path / "q.vtu")
    assert (predicted.grid_shape, predicted.units) == (
        inclined.voxels.shape,
        {"heat_source": "W/m^3"},
    )
