import json

import numpy as np
import pytest
import torch

from eddyscope.core import Field, InputError, Sample, Study
from eddyscope.core._field import unit_grid
from eddyscope.core._files import write_json
from eddyscope.formats import _dataset, read_field
from eddyscope.formats._specimen import write_specimen
from eddyscope.simulation import write_simulation
from eddyscope.training import Schedule, TrainingConfig, _fit, evaluate, fit, load_model, train
from eddyscope.training._batch import Batch
from eddyscope.training._losses import mean_squared, relative_l2
from eddyscope.training._samples import split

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
    assert mean_squared(prediction, batch).tolist() == pytest.approx([0.5, 4.0])


def test_no_group_is_on_both_sides_of_the_split():
    field = Field(points=np.zeros((1, 1)))
    samples = [Sample(observed=field, target=field, group=str(n // 3)) for n in range(60)]
    training, validation = split(samples, 0.25, seed=0)
    assert (len(training), len(validation)) == (45, 15)
    assert not {s.group for s in training} & {s.group for s in validation}


def test_a_small_change_on_a_large_mean_is_learned_in_physical_units(tmp_path):
    for name, u in [("train", waves(80)), ("test", waves(10, seed=1))]:
        np.savez(tmp_path / f"{name}.npz", load=1e6 * u, kelvin=293 + 0.003 * u**2)
    config = configure(
        tmp_path, "path = 'train.npz'\ninputs = 'load'\ntargets = 'kelvin'", steps=150
    )
    config.write_text(config.read_text() + "loss = 'mse'")
    train(TrainingConfig.load(config), tmp_path / "model")
    errors = evaluate(load_model(tmp_path / "model"), tmp_path / "test.npz")["errors"]
    assert errors["model"]["rmse"] < 0.2 * errors["constant"]["rmse"]


def test_an_interrupted_run_ends_with_the_same_weights(sparse, tmp_path, monkeypatch):
    config, steps = TrainingConfig.load(sparse), []
    train(config, tmp_path / "whole")
    monkeypatch.setattr(_fit, "_SECONDS_BETWEEN_CHECKPOINTS", -1)

    def interrupt(stage, done, total):
        steps.append(done)
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "resumed", progress=interrupt)
    train(config, tmp_path / "resumed", progress=interrupt)
    assert steps == list(range(1, 21))
    whole, resumed = (load_model(tmp_path / name).state_dict() for name in ("whole", "resumed"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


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
