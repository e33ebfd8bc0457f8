"""The manual's defaults and code are the product's."""

import importlib
import re
import tomllib
from pathlib import Path

import pytest

from eddyscope.core import Crack, Excitation, Scene, Specimen, Study
from eddyscope.training import TrainingConfig

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


def test_the_documented_defaults_are_the_defaults():
    scene, material = map(tomllib.loads, blocks("simulation.md", "toml"))
    study, catalogue = map(tomllib.loads, blocks("datasets.md", "toml"))
    assert Study(**catalogue).catalogue == Study.aletheia().catalogue
    stated = Scene(
        cracks=[Crack(depth_mm=Crack().depth * 1e3)],
        excitation=Excitation(currents_a=Excitation().currents),
    )
    assert Scene(**scene).model_dump() == stated.model_dump()
    assert Specimen(**material["specimen"]).model_dump() == Specimen().model_dump()
    assert Study(**study).model_dump() == Study().model_dump()
    [training] = map(tomllib.loads, blocks("training.md", "toml"))
    names = {key: training["data"][key] for key in ("path", "inputs", "targets")}
    assert TrainingConfig(**training).model_dump() == TrainingConfig(data=names).model_dump()


def test_the_documented_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks("operators.md", "python") + blocks("python.md", "python"):
        exec(code, names)
    assert names["source"].shape == (2, 80, 1)
    assert names["inspection"].indications[0].depth_mm == pytest.approx(1.5, abs=0.2)
    assert (tmp_path / "results" / "report.html").exists()


@pytest.mark.parametrize(
    "part", ["core", "formats", "simulation", "operators", "training", "benchmarks", "inspection"]
)
def test_the_public_names_are_those_in_the_manual(part):
    row = re.search(
        rf"\| `eddyscope\.{part}` \|(.*)", (DOCS / "python.md").read_text(encoding="utf-8")
    )
    assert set(re.findall(r"`(\w+)`", row[1])) == set(
        importlib.import_module(f"eddyscope.{part}").__all__
    )
