"""The trainer takes the faster ways of stepping only where they give the same."""

import numpy as np
import pytest
import torch

from eddyscope.core import Field, Sample
from eddyscope.core._field import unit_grid
from eddyscope.operators import build_operator
from eddyscope.operators._catalogue import OPERATORS
from eddyscope.training import Schedule, TrainingConfig, evaluate, fit, load_model, train
from eddyscope.training.data import _feed
from eddyscope.training.loop import _graphs, _step

GRID = unit_grid((8, 8))


def waves(count):
    a, b = np.random.default_rng(0).uniform(0.5, 2, (2, count, 1))
    return a * np.sin(3 * b * GRID[:, 0]) + GRID[:, 1]


SAMPLES = [
    Sample(
        observed=Field(points=GRID, values={"a": a}, grid_shape=(8, 8)),
        target=Field(points=GRID, values={"u": a**2}, grid_shape=(8, 8)),
    )
    for a in waves(16)
]


class Polynomial(torch.nn.Module):
    def __init__(self, offset=0.0):
        super().__init__()
        self.layer, self.offset, self.precisions = torch.nn.Linear(2, 1), offset, []

    def forward(self, points, values, queries, **_):
        result = self.layer(torch.cat([values, values**2], dim=-1) + self.offset)
        self.precisions.append(result.dtype)
        return result.float() - self.offset * self.layer.weight.sum()


def fitted(make, device="cpu", **settings):
    torch.manual_seed(0)
    model = make().to(device)
    schedule = Schedule(steps=48, batch_size=4, keep="last", **settings)
    return model, [row["training_loss"] for row in fit(model, SAMPLES, SAMPLES[:2], schedule).curve]


@pytest.mark.parametrize(("offset", "chosen"), [(0, torch.bfloat16), (300, torch.float32)])
def test_bfloat16_is_chosen_unless_it_changes_the_gradients(offset, chosen, device, monkeypatch):
    monkeypatch.setattr(_step, "has_bfloat16", lambda device: True)
    model, _ = fitted(lambda: Polynomial(offset), device, graphs=False)
    assert model.precisions[-2] == chosen  # the last call validates


@pytest.mark.parametrize("fault", [None, "stale", "refused"])
def test_a_graph_is_used_only_if_it_gives_the_plain_step(fault, monkeypatch):
    replays = []

    def captured(recorder, step):
        if fault == "refused":
            raise RuntimeError("it waits for the host")
        loss, gradients = step()

        def replay():
            replays.append(True)
            if fault != "stale":
                latest, fresh = step()
                torch._foreach_copy_([loss, *gradients], [latest, *fresh])

        return replay, (loss, gradients)

    _, plain = fitted(Polynomial)
    monkeypatch.setattr(_step, "has_graphs", lambda device: True)
    monkeypatch.setattr(_graphs._Recorder, "captured", captured)
    monkeypatch.setattr(_graphs._Recorder, "has_memory", lambda recorder: True)
    assert fitted(Polynomial)[1] == plain
    assert len(replays) == {None: 14, "stale": 1, "refused": 0}[fault]


def test_data_that_fit_are_sent_to_the_device_once(monkeypatch):
    sent = []
    monkeypatch.setattr(_feed, "_free_bytes", lambda device: 2**30)
    monkeypatch.setattr(_feed, "sent", lambda tensor, device: sent.append(1) or tensor.to(device))
    feed = _feed.Feed(samples=SAMPLES, transform=None, size=4, seed=0)
    batches = feed.batches(0, torch.device("meta"))
    assert all(next(batches).targets.is_meta for _ in range(12))
    assert len(sent) == 4 * len(SAMPLES)


@pytest.fixture
def replays(monkeypatch):
    made, replayed = [], _graphs.Graphs._replayed
    monkeypatch.setattr(_graphs.Graphs, "_replayed", lambda *all: made.append(1) or replayed(*all))
    return made


def test_a_capture_that_fails_halfway_leaves_the_gpu_usable(cuda, replays):
    class Unrecordable(Polynomial):
        def forward(self, points, values, queries, **_):
            if torch.cuda.is_current_stream_capturing():
                values.sum().item()
            return super().forward(points, values + 0.01 * torch.rand_like(values), queries)

    plain = fitted(Unrecordable, cuda, graphs=False)[1]
    assert fitted(Unrecordable, cuda)[1] == pytest.approx(plain) and not replays


@pytest.mark.parametrize("name", sorted(set(OPERATORS) - {"cnn"}))
def test_each_operator_learns_on_a_gpu_as_on_the_processor(name, cuda, replays):
    def make():
        return build_operator(name, dimension=2, in_channels=1, out_channels=1, width=16)

    _, replayed = fitted(make, cuda, mixed_precision=False, learning_rate=3e-4)
    plain = fitted(make, cuda, mixed_precision=False, learning_rate=3e-4, graphs=False)[1]
    assert replayed == pytest.approx(plain, rel=0.02)
    assert fitted(make, cuda, learning_rate=3e-4)[1] == pytest.approx(plain, rel=0.1)
    if name not in ("hgsolver-paper", "transolver++"):  # whose noise differs by device
        assert replayed == pytest.approx(fitted(make, learning_rate=3e-4)[1], rel=0.05)
    if name == "hgsolver" or "transolver" in name:
        assert len(replays) > 20


@pytest.mark.parametrize(
    "settings", [{}, {"kernels": True}, {"mixed_precision": True, "compile": True}]
)
def test_a_model_trained_on_a_gpu_runs_on_the_processor(settings, cuda, replays, tmp_path):
    np.savez(data := tmp_path / "waves.npz", u=waves(60).reshape(-1, 8, 8))
    config = TrainingConfig(
        data={"path": data, "inputs": "u", "targets": "u", "observed_fraction": 0.4},
        model={"width": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "whiten": True},
        training={"steps": 120, "batch_size": 32, "device": "cuda", **settings},
    )
    train(config, tmp_path / "model")
    assert len(replays) > 50
    here, there = (
        evaluate(load_model(tmp_path / "model", device=device), data)["errors"]
        for device in ("cpu", "cuda")
    )
    assert here["model"]["rmse"] < here["constant"]["rmse"] / 2
    assert there["model"]["rmse"] == pytest.approx(here["model"]["rmse"], rel=0.01)
