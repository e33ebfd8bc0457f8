"""Users' data in each layout, from a TOML file to a prediction."""

import json
import tracemalloc

import h5py
import numpy as np
import pytest
import pyvista
import torch
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Field, InputError
from eddyscope.formats import read_field, write_field
from eddyscope.operators._catalogue import OPERATORS
from eddyscope.training import TrainingConfig, load_model, train
from eddyscope.training.data import _samples
from eddyscope.training.data._scale import Moments
from eddyscope.training.data._sources import open_samples
from eddyscope.training.data._task import Task

pytestmark = pytest.mark.slow


def configure(folder, data, model="", training="steps = 2", name="hgsolver"):
    layers = "layers = 1" if "transolver" in name else "encoder_layers = 1\ndecoder_layers = 1"
    sizes = f"name = '{name}'\nwidth = 16\nheads = 2\nslices = 4\n{layers}"
    if "solver" not in name:
        sizes = f"name = '{name}'\nwidth = 4" + "\nmodes = 2\ngrid = 4" * name.endswith(
            ("fno", "fcno")
        )
    path = folder / "train.toml"
    path.write_text(f"[data]\n{data}\n[model]\n{sizes}\n{model}\n[training]\n{training}\n")
    return path


def trained(run, config):
    result = run("train", config, "--out", config.parent / "model", "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)["held_out"]["errors"]


@pytest.fixture
def parts(tmp_path):
    """Meshes of different sizes. Inside, the heat depends on the power and on the skin's colour."""
    random = np.random.default_rng(0)
    for part in range(12):
        colour, count = random.uniform(-1, 1), 20 + part
        skin, body = random.random((count, 3)) * (1, 1, 0), random.random((2 * count, 3))
        for watts in (1, 2.5):
            folder = tmp_path / "pièces" / f"part {part}"
            values = {"colour": np.full(count, colour), "area": random.uniform(1, 2, count)}
            write_field(Field(points=skin, values=values), folder / f"skin_{watts}W.vtu")
            values = {
                "heat": watts * body[:, 2] + colour,
                "flow": body,
                "wall": 1 * (body[:, 0] < 0.2),
            }
            field = Field(points=body, values=values, constants={"watts": np.array([watts])})
            write_field(field, folder / f"body_{watts}W.vtu")
    (tmp_path / "pièces" / "notes.txt").write_text("stray")
    return tmp_path / "pièces"


PAIRS = """path = 'pièces'
files = '{group}/skin_{power}W.vtu'
target_files = '{group}/body_{power}W.vtu'
inputs = 'colour'
targets = 'heat'
parameters = 'power'
weights = 'area'
test_fraction = 0.2"""


@pytest.mark.drawn
def test_pairs_of_meshes_of_mixed_sizes_with_a_parameter_in_their_names(run, parts, tmp_path):
    training = "steps = 120\nlearning_rate = 0.01\noptimiser = 'adamw'"
    errors = trained(run, configure(tmp_path, PAIRS, training=training))
    assert errors["model"]["rmse"] < errors["constant"]["rmse"] / 2
    model, out = tmp_path / "model", tmp_path / "heat.vtu"
    assert all((model / name).stat().st_size > 10_000 for name in ("curves.png", "prediction.png"))
    again = json.loads(run("evaluate", model, parts, "--json").out)
    assert (again["split"], again["samples"]) == ("test", 4)
    assert again["errors"]["model"]["rmse"] == pytest.approx(errors["model"]["rmse"])

    skin, body = parts / "part 3" / "skin_2.5W.vtu", parts / "part 3" / "body_2.5W.vtu"
    assert run("predict", model, skin, "--at", body, "--out", out).status == 0
    assert np.abs(pyvista.read(out)["heat"] - read_field(body).values["heat"]).mean() < 0.25
    field, loaded = read_field(skin), load_model(model)
    tensors = [torch.tensor(a[None]) for a in (field.points, field.channels(["colour"]))]
    known = {
        "weights": torch.tensor(field.values["area"][None]),
        "parameters": torch.tensor([[2.5]]),
    }
    decoded = loaded.decode(
        loaded.encode(*tensors, **known), torch.tensor(read_field(body).points[None])
    )
    assert decoded.detach().numpy().ravel() == pytest.approx(
        read_field(out).values["heat"], abs=1e-4
    )
    renamed = skin.rename(tmp_path / "new.vtu")
    assert "--parameter power=" in run("predict", model, renamed, "--at", body, "--out", out).err
    run("predict", model, renamed, "--at", body, "--out", out, "--parameter", "power=1")
    weaker = read_field(body.with_name("body_1W.vtu")).values["heat"]
    assert np.abs(pyvista.read(out)["heat"] - weaker).mean() < 0.25
    far = run("predict", model, renamed, "--at", body, "--out", out, "--parameter", "power=900")
    assert (far.status, "power is about 900" in far.err) == (0, True)
    assert "being read" in run("predict", model, renamed, "--at", body, "--out", body).err
    refusal = run("predict", model, body, "--out", out, "--parameter", "power=1")
    assert (refusal.status, "{'colour': 1}" in refusal.err) == (2, True)


@pytest.mark.parametrize("name", [name for name in OPERATORS if name != "cnn"])
def test_each_operator_trains_on_geometry_alone_with_a_surface_loss(run, parts, tmp_path, name):
    data = "path = 'pièces'\nfiles = '*/body*'\ninputs = []\ntargets = ['flow', 'heat']\n"
    data += "parameters = 'watts'\nsurface = 'wall'\nquery_count = 50"
    training = "steps = 2\nloss = 'mse'\nsurface_weight = 0.5\nsurface_targets = 'heat'"
    config = configure(tmp_path, data, training=training + "\nmixed_precision = true", name=name)
    assert list(trained(run, config)["model"]["by_target"]) == ["flow", "heat"]
    body, out = parts / "part 1" / "body_1W.vtu", tmp_path / "out.vtu"
    assert run("predict", tmp_path / "model", body, "--out", out).status == 0
    assert read_field(out).components == {"flow": 3, "heat": 1}


def test_a_large_target_does_not_drown_a_small_one_and_a_constant_stays(run, tmp_path):
    x, gains = np.linspace(0, 1, 12), np.linspace(1, 2, 20)[:, None]
    flow = np.stack([gains * x, 0 * gains * x], axis=-1)
    np.savez(tmp_path / "pipe.npz", load=gains + 0 * x, flow=flow, pressure=1e5 + 900 * gains * x)
    data = "path = 'pipe.npz'\ninputs = 'load'\ntargets = ['flow', 'pressure']\ndimension = 1"
    training = "steps = 80\nlearning_rate = 0.01"
    errors = trained(run, configure(tmp_path, data, training=training, name="transolver"))
    for target, scores in errors["model"]["by_target"].items():
        assert scores["rmse"] < 0.3 * errors["constant"]["by_target"][target]["rmse"]
    run(
        "predict",
        tmp_path / "model",
        tmp_path / "pipe.npz",
        "--sample",
        0,
        "--out",
        tmp_path / "o.npz",
    )
    assert not np.load(tmp_path / "o.npz")["flow"][:, 1].any()


def test_a_series_is_rolled_out_past_its_last_frame(run, tmp_path):
    phases = np.random.default_rng(0).uniform(0, 6, (40, 1, 1))
    wave = np.sin(phases + np.linspace(0, 6, 16)[:, None] - 0.5 * np.arange(8))
    np.savez(tmp_path / "waves.npz", u=wave)
    data = "path = 'waves.npz'\ninputs = 'u'\ntargets = 'u'\nwindow = 2"
    training = "steps = 120\nlearning_rate = 0.01\nrollout_steps = 2"
    errors = trained(run, configure(tmp_path, data, training=training, name="transolver-xp"))
    assert errors["model"]["relative_l2"] < 0.2 * errors["last_frame"]["relative_l2"]
    np.save(tmp_path / "start.npy", wave[0, :, :3])
    command = "predict", tmp_path / "model", tmp_path / "start.npy", "--steps", 4
    assert run(*command, "--out", tmp_path / "next.pvd").status == 0
    assert (
        np.abs(read_field(tmp_path / "next" / "0003.vtu").values["u"] - wave[0, :, 6]).max() < 0.3
    )


def test_a_structured_mesh_that_differs_by_sample_trains_with_the_gradient_loss(run, tmp_path):
    square = np.stack(np.meshgrid(*map(np.arange, (5.0, 4.0)), indexing="ij"), axis=-1)
    xy = square * np.linspace(1, 2, 6)[:, None, None, None]
    np.savez(tmp_path / "pipes.npz", xy=xy, speed=xy.prod(axis=-1))
    data = "path = 'pipes.npz'\npoints = 'xy'\ninputs = []\ntargets = 'speed'\nquery_count = 5"
    training = "epochs = 2\nbatch_size = 5\ngradient_weight = 0.1\ndecay = 'one_cycle'"
    trained(run, configure(tmp_path, data, training=training, name="transolver"))
    description = json.loads((tmp_path / "model" / "model.json").read_text(encoding="utf-8"))
    assert (
        description["networks"]["transolver"]["grid_axes"],
        description["training"]["steps"],
    ) == (2, 2)
    np.savez(tmp_path / "one.npz", xy=xy[2])
    for name, source in [("a", ["one.npz"]), ("b", ["pipes.npz", "--sample", 2])]:
        out = tmp_path / f"{name}.npz"
        assert not run(
            "predict", tmp_path / "model", tmp_path / source[0], *source[1:], "--out", out
        ).err
    assert np.array_equal(*(np.load(tmp_path / f"{name}.npz")["speed"] for name in "ab"))


def test_the_graetz_example_reports_the_linear_baseline_and_predicts_on_the_mesh(
    run, public_data, examples, tmp_path
):
    data = public_data / "smithers" / "graetz"
    text = (
        (examples / "graetz.toml")
        .read_text(encoding="utf-8")
        .replace('"graetz"', json.dumps(str(data)))
    )
    (tmp_path / "graetz.toml").write_text(text.replace("steps = 1000", "steps = 1"))
    config = TrainingConfig.load(tmp_path / "graetz.toml")
    quick = {
        "data": config.data.model_copy(update={"validation_fraction": 0.02, "test_fraction": 0.01})
    }
    errors = train(config.model_copy(update=quick), tmp_path / "model")["held_out"]["errors"]
    worse = max(errors[name]["relative_l2"] for name in ("model", "linear"))
    assert worse < 0.05 * errors["constant"]["relative_l2"]
    command = "predict", tmp_path / "model", data, "--sample", 7, "--observed-fraction", 0.02
    assert run(*command, "--out", tmp_path / "t.vtu").status == 0
    mesh = pyvista.read(tmp_path / "t.vtu")
    assert (mesh.n_points, mesh.n_cells) == (5160, 10056)
    assert np.abs(mesh["snapshots"] - np.load(data / "snapshots.npy")[7]).mean() < 0.01


@pytest.mark.parametrize("kind", ["folder of arrays", "hdf5", "folder of samples"])
def test_only_the_samples_in_use_are_held_in_memory(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(_samples, "_MOST_BYTES_KEPT", 0)
    monkeypatch.setattr("eddyscope.formats.arrays._numpy._LARGE", 1_000_000)
    fields, path = np.arange(100.0)[:, None, None] + np.zeros((100, 100)), tmp_path
    if kind == "hdf5":
        with h5py.File(path := tmp_path / "all.h5", "w") as file:
            file["u"] = fields
    elif kind == "folder of arrays":
        np.save(tmp_path / "u.npy", fields)
    else:
        for number, field in enumerate(fields):
            np.save(tmp_path / f"run{number}.npy", field)
    tracemalloc.start()
    means = [s.target.values["u"].mean() for s in open_samples(path, Task(inputs="u", targets="u"))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means == list(range(100))
    assert peak < fields.nbytes / 4


@pytest.mark.parametrize(
    ("shapes", "keys", "outcome"),
    [
        ({"u": (9, 8, 7, 2)}, {}, "short axis"),
        ({"u": (9, 8, 7, 2)}, {"dimension": 2}, ((8, 7), 2, 2)),
        ({"u": (9, 3, 8, 7)}, {"channels_first": True}, ((8, 7), 2, 3)),
        ({"u": (9, 20), "points": (20, 3)}, {}, (None, 3, 1)),
        ({"u": (8, 8, 8), "xy": (8, 8, 2)}, {"points": "xy"}, ((8, 8), 2, 1)),
        ({"u": (9, 20, 2), "xy": (9, 20, 3)}, {"points": "xy"}, (None, 3, 2)),
    ],
)
def test_a_layout_is_read_rightly_or_refused(tmp_path, shapes, keys, outcome):
    arrays = {name: np.random.default_rng(0).random(shape) for name, shape in shapes.items()}
    np.savez(tmp_path / "all.npz", **arrays)
    task = Task(inputs="u", targets="u", **keys)
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            open_samples(tmp_path / "all.npz", task)
        return
    field = open_samples(tmp_path / "all.npz", task)[1].target
    assert (field.grid_shape, field.dimension, field.components["u"]) == outcome
    last = np.moveaxis(arrays["u"], 1, -1) if task.channels_first else arrays["u"]
    assert np.array_equal(field.channels().ravel(), last[1].ravel())


def test_lone_arrays_need_pairing_and_new_data_are_told_from_old(run, tmp_path):
    fields = np.random.default_rng(0).random((7, 2, 9))
    for number, (x, y) in enumerate(fields):
        np.save(tmp_path / f"x{number}.npy", x), np.save(tmp_path / f"y{number}.npy", y)
    data, model = "path = '.'\ninputs = 'x'\ntargets = 'y'\n", tmp_path / "model"
    assert "Pair the files" in run("train", configure(tmp_path, data), "--out", model).err
    config = configure(tmp_path, data + "files = 'x{n}.npy'\ntarget_files = 'y{n}.npy'")
    trained(run, config)
    np.save(tmp_path / "x9.npy", fields[0, 0]), np.save(tmp_path / "y9.npy", np.zeros(9))
    result = run("evaluate", model, tmp_path, "--json")
    assert "7 of these 8 samples" in result.err
    assert json.loads(result.out)["errors"]["model"]["relative_l2"] < 2
    assert "x9.npy has a target that is all zero" in run("train", config, "--out", model).err


@given(st.integers(0, 1000), st.integers(1, 30))
def test_statistics_taken_in_blocks_hold_for_a_small_change_on_a_large_mean(seed, blocks):
    rows, moments = 293 + 0.01 * np.random.default_rng(seed).normal(size=(60, 2)), Moments()
    for block in np.array_split(rows, blocks):
        moments.add(block)
    assert moments.scale.deviation == pytest.approx(rows.std(axis=0), rel=1e-9)
    back = moments.scale.undo(moments.scale.apply(torch.tensor(rows)))
    assert np.abs(back.numpy() - rows).max() < 1e-8


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("'colour'", "'color'"), "Did you mean 'colour'"),
        (("skin_{power}W", "skin-{power}W"), "No file"),
        (("_{power}W", "_{power}"), "where its name should have a number"),
        (("body_{power}W", "body_*W"), "2 fit it"),
        (("'power'", "'volts'"), "no constant 'volts'"),
        (("'area'", "'colour'"), "negative"),
        (("'hgsolver'", "'hgsolvr'"), "Did you mean 'hgsolver'"),
        (("slices = 4", "slice = 4"), "Did you mean 'slices'"),
        (("slices = 4", "slices = -1"), "slices is -1"),
        (("slices = 4", "slices = 'many'"), "model.slices"),
        (("steps = 2", "gradient_weight = 0.1"), "not on one"),
        (("steps = 2", "device = 'cuda:99'"), "no CUDA device 99"),
        (("steps = 2", "surface_weight = 0.5"), "data.surface"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(run, parts, tmp_path, change, words):
    config = configure(tmp_path, PAIRS)
    config.write_text(config.read_text(encoding="utf-8").replace(*change))
    status, _, err = run("train", config, "--out", tmp_path / "model")
    assert (status, words in err, (tmp_path / "model").exists()) == (2, True, False), err


def test_transolver_is_refused_targets_on_other_points(run, parts, tmp_path):
    config = configure(tmp_path, PAIRS, name="transolver")
    assert "points that it reads" in run("train", config, "--out", tmp_path / "model").err
