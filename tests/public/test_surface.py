"""A program written against a release works in every later one."""

import subprocess
import sys

import pytest
from typer.main import get_command

from eddyscope.cli import app
from eddyscope.inspection import _demo
from tests.public.surface import JSON_KEYS, lost_keys, lost_names, promised, surface

COMMANDS = sorted(get_command(app).commands)


def test_no_public_name_argument_key_or_flag_has_gone():
    assert not lost_names(promised(), surface())


def test_every_public_name_is_on_record():
    unlisted = {n: own for n, now in surface().items() if (own := now - promised().get(n, set()))}
    assert not unlisted, "Run python -m tests.public.surface"
    assert surface().keys() == promised().keys()
    assert set(COMMANDS) <= JSON_KEYS.keys()


@pytest.mark.parametrize("now", ["0:a a", "a b=", "0:a a b", "0:a a b= c"])
def test_a_lost_argument_place_or_default_is_noticed_and_so_is_a_new_need(now):
    before = {"f": {"0:a", "a", "b="}}
    assert lost_names(before, {"f": set(now.split())})
    assert lost_names(before, {})
    assert not lost_names(before, {"f": {"0:a", "a=", "b=", "c="}})


def test_a_lost_key_is_noticed():
    assert lost_keys(["generate"], {"solved": 1, "failed": {}}) == [".kept"]


def test_the_demo_and_a_benchmark_keep_their_keys(run, inclined, tmp_path, monkeypatch):
    monkeypatch.setattr(_demo, "simulate", lambda scene: inclined)
    assert run("demo", "--out", tmp_path / "demo", "--json").status == 0
    floors = "darcy", "--preset", "smoke", "--models", "mean", "--observed", 100
    assert run("benchmark", *floors, "--out", tmp_path / "darcy", "--json").status == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(run, command):
    assert f"Example: eddyscope {command} " in run(command, "--help").out


def test_help_imports_no_numerical_library():
    code = "from eddyscope.cli import main; main(['inspect', '--help'])"
    command = [sys.executable, "-X", "importtime", "-c", code]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"torch", "scipy", "matplotlib"} & set(imports.split())
