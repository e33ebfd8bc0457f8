import numpy as np
import pytest
import torch

from eddyscope.core import InputError
from eddyscope.formats import read_field
from eddyscope.training import load_transolver

CASES = ["irregular", "irregular_fx_unified", "grid", "grid_fx_unified", "grid_fx_time"]


def vectors(public_data, case):
    with np.load(public_data / "transolver-vectors" / f"transolver_{case}.npz") as file:
        arrays = {name: torch.tensor(array) for name, array in file.items()}
    return arrays, {name[2:]: value for name, value in arrays.items() if name.startswith("w/")}


@pytest.mark.parametrize("case", CASES)
def test_a_checkpoint_gives_the_original_outputs(public_data, tmp_path, case):
    arrays, weights = vectors(public_data, case)
    torch.save(weights, tmp_path / "model.pt")
    model = load_transolver(tmp_path / "model.pt", dimension=2, unified_position="unified" in case)
    ours = model(arrays["x"], arrays.get("fx"), grid_shape=(7, 5), parameters=arrays.get("T"))
    torch.testing.assert_close(ours, arrays["y"], atol=1e-5, rtol=0)


def test_it_is_found_inside_a_training_state_and_refused_when_incomplete(public_data, tmp_path):
    (arrays, weights), path = vectors(public_data, "irregular"), tmp_path / "state.pth"
    torch.save({"epoch": 3, "model": {f"module.{n}": w for n, w in weights.items()}}, path)
    torch.testing.assert_close(load_transolver(path, dimension=2)(arrays["x"]), arrays["y"])
    with pytest.raises(InputError, match="Check dimension"):
        load_transolver(path, dimension=3)
    torch.save({n: w for n, w in weights.items() if "to_q" not in n}, path)
    with pytest.raises(InputError, match="to_query"):
        load_transolver(path, dimension=2)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_code_in_a_checkpoint_is_run(tmp_path):
    torch.save(Toucher(tmp_path / "touched"), tmp_path / "model.pt")
    with pytest.raises(InputError, match="state_dict"):
        load_transolver(tmp_path / "model.pt", dimension=2)
    assert not (tmp_path / "touched").exists()


def test_an_imported_checkpoint_predicts_in_the_units_of_its_data(public_data, tmp_path, run):
    arrays, weights = vectors(public_data, "irregular")
    torch.save(weights, checkpoint := tmp_path / "model.pt")
    outputs = arrays["y"].double().numpy()
    standard = (outputs - outputs.mean(axis=(0, 1))) / outputs.std(axis=(0, 1))
    np.savez(data := tmp_path / "a.npz", points=arrays["x"], u=50 + 4 * standard)
    (config := tmp_path / "a.toml").write_text("[data]\npath='a.npz'\ninputs=[]\ntargets='u'")
    flags = "--standardised", "outputs", "--out", tmp_path / "m"
    assert run("import-transolver", checkpoint, config, *flags).status == 0
    run("predict", tmp_path / "m", data, "--sample", 1, "--out", tmp_path / "u.npz")
    assert read_field(tmp_path / "u.npz").channels() == pytest.approx(50 + 4 * outputs[1], abs=1e-3)
    assert "check --unified" in run("import-transolver", checkpoint, other(config), *flags).err


def other(config):
    config.write_text(config.read_text(encoding="utf-8").replace("inputs=[]", "inputs='u'"))
    return config
