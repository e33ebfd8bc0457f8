"""What users have stored or typed keeps its meaning."""

import json
import shutil
from pathlib import Path

import numpy as np
import torch

from eddyscope.core import Field, Sample
from eddyscope.training import Schedule, fit, load_model
from eddyscope.training._config import Architecture, settable

STORED = Path(__file__).with_name("stored")
LINE = Field(points=np.arange(4.0)[:, None], values={"u": np.arange(1.0, 5)})
SAMPLES, SCHEDULE = [Sample(observed=LINE, target=LINE)], Schedule(steps=10, learning_rate=0.1)


class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(1))

    def forward(self, points, values, queries, **_):
        return self.slope * values


def test_a_checkpoint_of_format_version_1_goes_on_as_though_it_had_not_stopped(tmp_path):
    checkpoint = shutil.copy(STORED / "checkpoint.safetensors", tmp_path)
    resumed, unbroken, steps = Line(), Line(), []
    history = fit(
        resumed,
        SAMPLES,
        SAMPLES,
        SCHEDULE,
        checkpoint=checkpoint,
        progress=lambda _, step, total: steps.append(step),
    )
    fit(unbroken, SAMPLES, SAMPLES, SCHEDULE)
    assert (steps[0], len(history.curve)) == (5, 10)
    torch.testing.assert_close(resumed.slope, unbroken.slope)


def test_a_model_of_format_version_1_predicts_as_it_did():
    case = json.loads((STORED / "case.json").read_text(encoding="utf-8"))
    tensors = {name: torch.tensor(values, dtype=torch.float64) for name, values in case.items()}
    expected = tensors.pop("prediction")
    torch.testing.assert_close(load_model(STORED)(**tensors), expected, atol=1e-5, rtol=1e-5)


def test_the_operators_arguments_remain_keys_of_the_configuration():
    both = "name linear_prior start_from width heads slices mlp_ratio coordinates slicing grid_axes"
    for name, particular in {
        "hgsolver": "encoder_layers decoder_layers unit_bases one_gram slice_queries local_layers "
        "neighbours reach fourier_scale anchor_count whiten patch gram_points",
        "transolver-xp": "layers dropout one_projection lattice gram_points",
    }.items():
        keys = {*Architecture.model_fields, *settable(name)}
        assert keys >= {*both.split(), *particular.split()}
