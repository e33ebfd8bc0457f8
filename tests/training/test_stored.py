"""What users have stored or typed keeps its meaning."""

import json
from pathlib import Path

import torch

from eddyscope.training import TrainingConfig, load_model

STORED = Path(__file__).with_name("stored")


def test_a_model_of_format_version_1_predicts_as_it_did():
    case = json.loads((STORED / "case.json").read_text())
    tensors = {name: torch.tensor(values, dtype=torch.float64) for name, values in case.items()}
    expected = tensors.pop("prediction")
    torch.testing.assert_close(load_model(STORED)(**tensors), expected, atol=1e-5, rtol=1e-5)


def test_the_operators_arguments_remain_keys_of_the_configuration():
    both = "name linear_prior width heads slices mlp_ratio coordinates slicing grid_axes"
    for name, own in {
        "hgsolver": "encoder_layers decoder_layers unit_bases one_gram slice_queries local_layers "
        "neighbours reach fourier_scale anchor_count whiten patch",
        "transolver-xp": "layers one_projection lattice gram_points",
    }.items():
        model = TrainingConfig(data={"path": "."}, model={"name": name}).model
        assert set(model.model_dump()) == {*both.split(), *own.split()}
