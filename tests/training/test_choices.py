"""What `train` chooses where a configuration is silent."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from eddyscope.core import Field, InputError
from eddyscope.formats import write_field
from eddyscope.training import TrainingConfig, load_model, train

STORED = Path(__file__).parent / "stored"
LOAD = np.random.default_rng(0).random((6, 10, 5))


def trained(folder, model=None, data=None, **training):
    np.savez(folder / "a.npz", load=LOAD, sag=LOAD.cumsum(axis=1), coarse=LOAD[:, ::2])
    data = {"path": folder / "a.npz", "inputs": "load", "targets": "sag"} | (data or {})
    training = {"steps": 1, "batch_size": 1, "device": "cpu"} | training
    train(TrainingConfig(data=data, model=model or {}, training=training), folder / "model")
    return load_model(folder / "model").description.networks["hgsolver"]


@pytest.mark.parametrize(
    ("model", "data", "latent", "grid_axes"),
    [
        ({}, {}, [8, 7], 0),
        ({"width": 16}, {"observed_fraction": 0.2}, [5, 4], 0),
        ({"local_layers": 0, "neighbours": 0}, {"observed_fraction": 0.5}, 0, 0),
        ({}, {"targets": "coarse"}, 0, 2),
        ({"grid_axes": 2}, {}, 0, 2),
        ({"latent": [4, 4]}, {"targets": "coarse"}, [4, 4], 0),
    ],
)
@pytest.mark.slow
def test_a_latent_grid_is_used_unless_an_image_is_read(tmp_path, model, data, latent, grid_axes):
    arguments = trained(tmp_path, model, data)
    assert (arguments["latent"], arguments["grid_axes"]) == (latent, grid_axes)
    assert bool(arguments["decoder_layers"]) == (not latent)


def test_the_width_follows_the_budget_and_stays_when_a_run_is_extended(tmp_path):
    assert trained(tmp_path, minutes=2)["width"] == 32
    assert trained(tmp_path, minutes=30, steps=2)["width"] == 32
    with pytest.raises(InputError, match=r"model\.width"):
        trained(tmp_path, {"width": 64}, minutes=30, steps=2)
    (tmp_path / "new").mkdir()
    assert trained(tmp_path / "new", minutes=30)["width"] == 64


def test_a_run_that_the_first_release_began_keeps_its_network_and_its_recipe(tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "model")
    arguments = trained(tmp_path, {"width": 8, "heads": 1, "slices": 2}, steps=3)
    assert (arguments["latent"], arguments["coordinates"]) == (0, "gram_schmidt")
    recipe = {"optimiser": "adamw", "learning_rate": 2e-3, "decay": "cosine", "steps": 3}
    marker = json.loads((tmp_path / "model" / "training.json").read_text(encoding="utf-8"))
    assert marker["training"].items() >= recipe.items()


def test_a_plain_array_repeats_one_step_after_its_last_column(tmp_path):
    low, high = trained(tmp_path, {"periodic": [1]})["domain"]
    assert (high[1] - low[1]) / (high[0] - low[0]) == pytest.approx(1 / 0.9)


def test_a_mesh_that_has_its_own_coordinates_repeats_at_its_last_column(tmp_path):
    for number, load in enumerate(LOAD):
        points = np.stack(np.meshgrid(range(10), range(5), indexing="ij"), axis=-1).reshape(50, 2)
        values = {"load": load.ravel(), "sag": load.ravel() ** 2}
        write_field(
            Field(points=points, values=values, grid_shape=(10, 5)), tmp_path / f"{number}.npz"
        )
    data = {"path": tmp_path, "inputs": "load", "targets": "sag"}
    config = TrainingConfig(data=data, model={"periodic": [1]}, training={"steps": 1})
    train(config, tmp_path / "model")
    low, high = load_model(tmp_path / "model").description.networks["hgsolver"]["domain"]
    assert (high[1] - low[1]) / (high[0] - low[0]) == pytest.approx(4 / 9)


def test_a_latent_grid_warns_of_points_beyond_it_and_grows_in_fine_tuning(tmp_path, caplog):
    def fitted(name, sides, model):
        points = np.random.default_rng(0).random((50, 2)) * sides
        np.savez(tmp_path / f"{name}.npz", at=points, load=LOAD.reshape(6, 50))
        data = {"path": tmp_path / f"{name}.npz", "points": "at", "inputs": [], "targets": "load"}
        train(TrainingConfig(data=data, model=model, training={"steps": 1}), tmp_path / name)
        return load_model(tmp_path / name), Field(points=points)

    thin, _ = fitted("thin", (1, 0.1), {"width": 8})
    wide, plate = fitted("wide", (1, 0.5), {"start_from": tmp_path / "thin"})
    caplog.clear()
    wide.predict(plate, plate)
    assert not caplog.text
    thin.predict(plate, plate)
    assert "outside the box" in caplog.text


def test_a_count_of_heads_that_cannot_be_is_refused(tmp_path):
    with pytest.raises(InputError, match="heads is 0"):
        trained(tmp_path, {"heads": 0})
