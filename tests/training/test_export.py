"""An exported model gives the model's answers, at counts of points that it was not traced with."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from eddyscope.core import InputError
from eddyscope.operators import build_operator
from eddyscope.training import TrainingConfig, export, load_model, train

pytestmark = pytest.mark.slow

STORED = Path(__file__).with_name("stored")


def exported(*arguments):
    """In a process of its own, since the tests' checks of shapes cannot be traced."""
    command = [sys.executable, "-m", "eddyscope", "export", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def plates(batch, count):
    """In millimetres and megapascals, so that a file without its normalisation would be far off."""
    random = np.random.default_rng(count)
    points, load = 300 * random.random((batch, count, 2)), random.uniform(20, 90, (batch, 1, 1))
    loads = load * np.sin(points[..., :1] / 60)
    return points.astype("f4"), loads.astype("f4"), 200 + 3 * loads + points[..., 1:] / 5


@pytest.mark.parametrize(
    "model",
    [
        {"encoder_layers": 1, "decoder_layers": 1, "local_layers": 1, "latent": 0}
        | {"coordinates": "gram_schmidt"},
        {"encoder_layers": 0, "local_layers": 1, "latent": [6, 4], "periodic": [1]},
        {"name": "transolver-xp", "layers": 1},
    ],
)
def test_onnx_runtime_agrees_in_physical_units_at_two_counts_of_points(model, tmp_path):
    np.savez(tmp_path / "a.npz", **dict(zip(("at", "load", "stress"), plates(20, 60), strict=True)))
    data = {"path": tmp_path / "a.npz", "points": "at", "inputs": "load", "targets": "stress"}
    small = {"width": 16, "heads": 2, "slices": 4, "gram_points": 100}
    train(TrainingConfig(data=data, model=model | small, training={"steps": 30}), tmp_path / "m")
    names = exported(tmp_path / "m", "--out", tmp_path / "m.onnx")["inputs"]
    session, trained = onnxruntime.InferenceSession(tmp_path / "m.onnx"), load_model(tmp_path / "m")
    for batch, count in [(3, 41), (1, 2500)]:
        points, values, _ = plates(batch, count)
        points[:, :12], values[:, :12] = points[:, :1], values[:, :1]
        given = {"points": points, "values": values, "queries": points[:, ::2].copy()}
        given = {name: given[name] for name in names}
        wanted = trained(*map(torch.tensor, given.values())).detach().numpy()
        assert np.abs(session.run(None, given)[0] - wanted).max() < 1e-4 * wanted.std()


def test_a_program_of_a_stored_model_gives_its_stored_answer_without_eddyscope(tmp_path):
    told = exported(STORED, "--out", tmp_path / "m.pt2")
    script = f"""
import json, sys, torch
case = json.load(open({str(STORED / "case.json")!r}))
inputs = [torch.tensor(case[name], dtype=torch.{told["dtype"]}) for name in {[*told["inputs"]]}]
print(torch.export.load({str(tmp_path / "m.pt2")!r}).module()(*inputs).tolist())
assert "eddyscope" not in sys.modules
"""
    answer = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE)
    stored = json.loads((STORED / "case.json").read_text(encoding="utf-8"))["prediction"]
    np.testing.assert_allclose(json.loads(answer.stdout), stored, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "file", "words"),
    [
        ("hgsolver", {}, "m.pth", "End it in .onnx or .pt2"),
        ("fno", {}, "m.onnx", "Only HGSolver, TransolverXP"),
        ("hgsolver-paper", {}, "m.onnx", "ONNX has no eigenvectors"),
        ("transolver-xp", {"grid_axes": 2}, "m.pt2", "Pass its grid_shape"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_remedy(name, settings, file, words, tmp_path):
    model = build_operator(name, dimension=2, in_channels=1, out_channels=1, width=16, **settings)
    with pytest.raises(InputError, match=words):
        export(model, tmp_path / file)
    assert not list(tmp_path.iterdir())
