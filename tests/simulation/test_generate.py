import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import pyvista
from distributed import LocalCluster

from eddyscope.core import InputError, Population, Study
from eddyscope.formats import Dataset
from eddyscope.formats.datasets._specimen import read_specimen, specimen_bytes, write_specimen
from eddyscope.jobs._isolation import call_isolated
from eddyscope.simulation import JobError, _simulate, generate, simulate

pytestmark = pytest.mark.slow

SMALL = """
count = 4
quality = "draft"
[specimen]
size_mm = [20, 16, 6]
[camera]
rows = 8
columns = 8
[population]
surface_length_mm = [3, 4]
depth_mm = [0.5, 1]
x_mm = [-1, 1]
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.toml"
    path.write_text(SMALL)
    return path


@pytest.fixture(scope="module")
def undisturbed(study_file):
    assert generate(Study.load(study_file), study_file.parent / "data", workers=2).solved == 4
    return study_file.parent / "data"


def test_a_dataset_holds_the_studys_specimens(run, study_file, undisturbed):
    study = Study.load(study_file)
    assert [s.scene for s in Dataset(undisturbed)] == [study.scene(n) for n in range(4)]
    assert study.scene(0) != study.scene(1)
    assert json.loads(run("info", undisturbed, "--json").out)["specimens"] == 4


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
def test_killed_at_random_moments_it_ends_with_the_same_dataset(
    run, study_file, undisturbed, tmp_path
):
    arguments = ["generate", str(study_file), "--out", str(tmp_path)]
    random = np.random.default_rng(0)
    for finished, ending in enumerate([signal.SIGKILL, signal.SIGINT, signal.SIGKILL]):
        process = subprocess.Popen(
            [sys.executable, "-m", "eddyscope", *arguments, "--workers", "1"],
            start_new_session=True,
            # A run in the background inherits the ignoring of Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            stderr=subprocess.PIPE,
        )
        assert process.stderr.readline().startswith(b"Expect about")
        while len(list(tmp_path.glob("specimen*"))) < finished and process.poll() is None:
            time.sleep(0.01)
        time.sleep(random.uniform(0, 1))
        os.killpg(process.pid, ending)
        assert b"Traceback" not in process.communicate()[1]
        assert process.returncode != 0 or finished == 2  # the last may come too late
    (tmp_path / ".specimen000003.1.partial.h5").write_bytes(b"cut short")
    result = json.loads(run(*arguments, "--json").out)
    assert result["kept"] >= 2
    assert contents(tmp_path) == contents(undisturbed)


def test_a_cluster_that_loses_a_worker_gives_the_same_dataset(study_file, undisturbed, tmp_path):
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        lost = []

        def progress(stage, done, total):
            if (stage, done) == ("Simulating", 1):
                busy = next(w for w in cluster.scheduler.workers.values() if w.processing)
                lost.append(busy.address)
                psutil.Process(busy.pid).kill()

        address = cluster.scheduler_address
        result = generate(Study.load(study_file), tmp_path, scheduler=address, progress=progress)
        assert lost[0] not in cluster.scheduler.workers
    assert (result.solved, result.failed) == (4, {})
    assert contents(tmp_path) == contents(undisturbed)


@pytest.fixture(scope="module")
def aletheia(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aletheia")
    study = Study.aletheia(count=1, families=["multi2"]).model_copy(update={"quality": "draft"})
    assert generate(study, folder).solved == 1
    return Dataset(folder)


def test_a_specimen_of_the_paper_is_small_and_its_source_sums_to_its_power(aletheia):
    assert aletheia.paths[0].stat().st_size < 395e6 / 20
    assert (aletheia[0].family, len(aletheia[0].responses)) == ("multi2", 10)
    for response in aletheia[0].responses:
        for field in map(response.fields.get, ("regular", "irregular")):
            total = field.values["heat_source"] @ field.weights
            assert total == pytest.approx(response.absorbed_power, rel=0.01)


def test_stored_temperatures_lose_under_a_millikelvin(study_file, tmp_path):
    scene = Study.load(study_file).scene(0)
    changes = {
        "sampling": {"points": ["irregular"]},
        "excitation": {"frequencies_khz": [1, 9, 100]},
    }
    before = simulate(type(scene)(**dict(scene) | changes), quality="draft")
    write_specimen(tmp_path / "one.h5", before)
    for a, b in zip(before.responses, read_specimen(tmp_path / "one.h5").responses, strict=True):
        a, b = a.fields["irregular"].values, b.fields["irregular"].values
        assert np.isnan(a["temperature"]).any()
        np.testing.assert_allclose(b["temperature"], a["temperature"], atol=1e-3, rtol=0)
        np.testing.assert_array_equal(b["heat_source"], a["heat_source"])


def test_convert_writes_the_published_layout(run, aletheia, tmp_path):
    dataset = shutil.copytree(aletheia.folder, tmp_path / "dataset")
    whole = (dataset / "specimen000000.h5").rename(dataset / "specimen000001.h5")
    (dataset / "specimen000000.h5").write_bytes(whole.read_bytes()[:5000])
    status, _, err = run("convert", dataset, tmp_path := tmp_path / "out", "--heat-source", "point")
    assert (status, "specimen000000.h5" in err) == (2, True)  # which costs only itself
    [folder] = (tmp_path / "typeII_multi-layer").iterdir()
    [crack], fields = aletheia[0].scene.cracks, aletheia[0].responses[0].fields
    upper, lower = (abs(branch.angle_deg) for branch in crack.branches)
    assert folder.name == f"multilayer_type2_{crack.dip_deg:g}deg_{upper:g}deg_{lower:g}deg"
    assert len(list(folder.glob("*/*.vtu"))) == 50
    key = f"{folder.name}_1kHz_5175A"
    surface = pyvista.read(folder / "surf_input" / f"{key}_Tsurf.vtu")
    np.testing.assert_allclose(
        surface.points[[0, 149, -1]], [(0, 0, 45), (100, 0, 45), (100, 70, 45)]
    )
    regular = pyvista.read(folder / "structured_data" / f"{key}_T.vtu")
    np.testing.assert_allclose(regular.points[[29, 49 * 30]], [(0, 0, 45), (100, 0, 0)])
    by_name = np.transpose([regular[name] for name in sorted(regular.point_data)])
    steel = np.isfinite(stored := fields["regular"].values["temperature"])
    np.testing.assert_array_equal(by_name[steel], stored[steel])
    irregular = pyvista.read(folder / "unstructured_data" / f"{key}_T.vtu")
    assert np.isfinite(irregular.point_data.values()).all()
    source = pyvista.read(folder / "unstructured_data" / f"{key}_Q.vtu").point_data.values()[0]
    np.testing.assert_array_equal(source, fields["irregular"].values["point_heat_source"])


def test_a_specimen_that_fails_is_retried_and_the_rest_go_on(monkeypatch, tmp_path, sound):
    study, tries = Study(count=3), []

    def solver(function, request, factor, timeout):
        if request.scene == study.scene(1):
            tries.append(factor)
            raise JobError("the mesher crashed")
        return specimen_bytes(sound)

    monkeypatch.setattr(_simulate, "call_pooled", solver)
    result = generate(study, tmp_path)
    assert (result.solved, list(result.failed), len(set(tries))) == (2, [1], 4)
    assert "the mesher crashed" in result.failed[1]
    assert Dataset(tmp_path).failed == result.failed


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
