import json

import numpy as np
import pytest

from eddyscope.core import InputError, Population, Study
from eddyscope.formats import Dataset
from eddyscope.jobs._isolation import call_isolated
from eddyscope.simulation import JobError, _simulate, generate

SMALL = """
count = 2
[specimen]
size_mm = [30, 24, 10]
[camera]
rows = 8
columns = 8
[population]
surface_length_mm = [3, 4]
depth_mm = [0.5, 1]
x_mm = [-1, 1]
"""


def test_generate_resumes_with_the_same_specimens(run, tmp_path):
    (tmp_path / "study.toml").write_text(SMALL)
    command = "generate", tmp_path / "study.toml", "--out", tmp_path / "data", "--json"
    assert json.loads(run(*command).out) == {"solved": 2, "kept": 0, "failed": {}}
    first = Dataset(tmp_path / "data")[:]
    (tmp_path / "data" / "specimen000001.h5").unlink()
    assert json.loads(run(*command, "--workers", 1).out) == {"solved": 1, "kept": 1, "failed": {}}
    for before, after in zip(first, Dataset(tmp_path / "data"), strict=True):
        assert before.scene == after.scene
        np.testing.assert_allclose(before.responses[0].rise, after.responses[0].rise, atol=1e-4)
    assert first[0].scene == Study.load(tmp_path / "study.toml").scene(0) != first[1].scene
    assert json.loads(run("info", tmp_path / "data", "--json").out)["specimens"] == 2


def test_a_specimen_that_fails_is_retried_and_the_rest_go_on(monkeypatch, tmp_path, sound):
    study, tries = Study(count=3), []

    def solver(function, scene, voxels, factor, timeout):
        if scene == study.scene(1):
            tries.append(factor)
            raise JobError("the mesher crashed")
        return sound

    monkeypatch.setattr(_simulate, "call_isolated", solver)
    result = generate(study, tmp_path)
    assert (result.solved, list(result.failed), len(set(tries))) == (2, [1], 3)
    assert "the mesher crashed" in result.failed[1]


def test_a_population_that_leaves_the_specimen_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="leaves the specimen"):
        generate(Study(population=Population(y_mm=(-40, 40))), tmp_path / "data")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("call", "timeout", "words"),
    [
        (["os:abort"], 60, "signal 6"),
        (["math:sqrt", -1], 60, "ValueError"),
        (["time:sleep", 60], 0.5, "did not finish"),
    ],
)
def test_a_crash_an_error_or_a_hang_costs_only_the_call(call, timeout, words):
    with pytest.raises(JobError, match=words):
        call_isolated(*call, timeout=timeout)


def test_what_a_library_prints_does_not_spoil_the_result():
    assert call_isolated("os:write", 1, b"noise", timeout=60) == 5
