"""The suite aletheia, from simulation to tables, and on the published layout."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import pyvista
import torch
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.benchmarks import Benchmark, benchmark
from eddyscope.benchmarks._aletheia import _suite
from eddyscope.benchmarks._aletheia._specimens import StoredSpecimen, of_study, specimens_in
from eddyscope.benchmarks._aletheia._splits import FREQUENCIES, PROTOCOLS, split_specimens
from eddyscope.benchmarks._aletheia._studies import studies
from eddyscope.benchmarks._catalogue import SUITES
from eddyscope.benchmarks._request import Run, Source
from eddyscope.benchmarks._workers import Workers
from eddyscope.benchmarks.running._perform import settings_of
from eddyscope.benchmarks.running._results import Results
from eddyscope.core import Crack, InputError
from eddyscope.core._progress import silent
from eddyscope.formats import Dataset, convert
from eddyscope.formats.datasets._aletheia_download import Downloaded
from eddyscope.jobs._isolation import JobError
from eddyscope.operators._catalogue import OPERATORS
from eddyscope.simulation._generate import Generated

pytestmark = pytest.mark.slow

KHZ = tuple(1e3 * n**2 for n in range(1, 11))
CASE = {"task": "S2Q", "points": "irregular", "held_out": "none", "protocol": "strict"}


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    out = tmp_path_factory.mktemp("smoke")
    command = ["-m", "eddyscope", "benchmark", "aletheia", "--preset", "smoke", "--out", out]
    return out, subprocess.run(
        [sys.executable, *command], capture_output=True, text=True, check=True
    )


@pytest.fixture(scope="module")
def dataset(smoke):
    return smoke[0] / "work/double1"


def problem_of(work, *data, preset="cpu", **changes):
    source, case = Source(preset=preset, given=data, work=work), CASE | changes
    SUITES["aletheia"].prepare(case, source, Workers(1, None, silent))
    return SUITES["aletheia"].problem(
        Run(suite="aletheia", case=case, model="m", seed=0, source=source)
    )


def assert_every_model_ran(results, points):
    for task in ("Q2T", "T2Q", "T2T", "S2Q"):
        of_case = [r for r in results if r["case"] == CASE | {"task": task, "points": points}]
        assert {r["model"] for r in of_case} > set(OPERATORS) - (
            {"cnn"} if task != "S2Q" else set()
        )
        assert all(len(r["scores"]) == 11 and None not in r["scores"].values() for r in of_case)


def test_every_model_runs_on_regular_points(dataset, tmp_path, in_this_process):
    request = Benchmark(suite="aletheia", preset="smoke", points="regular", data=dataset)
    assert_every_model_ran(benchmark(request, tmp_path).results, "regular")


def test_the_smoke_preset_needs_no_data_and_runs_every_model_on_every_task(smoke):
    out, done = smoke
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))["results"]
    assert_every_model_ran(results, "irregular")
    assert done.stdout == (out / "tables.md").read_text(encoding="utf-8")
    assert len(list(out.glob("figures/*/hgsolver.png"))) == 4
    recorded = {"settings", "data_digest", "hardware", "seconds", "made_by"}
    assert all(recorded < set(result) for result in results)


def test_a_sample_holds_the_simulated_values_and_a_camera_spoils_only_the_surface(
    dataset, tmp_path
):
    problem = problem_of(tmp_path, dataset, points="regular")
    place, frequency = divmod(problem.sets.test.entries[1].number, 3)
    fields, sample = Dataset(dataset)[place].responses[frequency].fields, problem.sets.test[1]
    rise = (
        fields["surface"].values["temperature"].reshape(90, 150, 13)[::2].reshape(-1, 13) - 293.15
    )
    steel = np.isfinite(rise[:, 0])
    np.testing.assert_allclose(sample.observed.channels()[steel], rise[steel], atol=1e-4)
    np.testing.assert_allclose(
        sample.target.channels()[:, 0], fields["regular"].values["heat_source"] / 1e6, rtol=1e-6
    )
    seen = problem.seen(problem.sets.test)[1]
    assert seen.observed.channels()[:, 0].std() == pytest.approx(0.03, rel=0.05)
    hot = rise[:, -1] > 5
    assert 0.03 < np.abs(seen.observed.channels()[hot, -1] / rise[hot, -1] - 1).max() < 0.12
    np.testing.assert_array_equal(seen.target.channels(), sample.target.channels())


def test_the_sound_specimens_field_misses_the_whole_of_the_cracks_part(dataset, tmp_path):
    problem = problem_of(tmp_path, dataset, task="T2Q")
    [sound] = tmp_path.glob("arrays/*/*-sound-source.npy")
    fields = iter(np.load(sound))
    scores = problem.judge(lambda _: next(fields), problem.sets.test)
    assert scores["crack_nrmse"] == pytest.approx(1) and 0.1 < scores["nrmse"] < 0.8


def test_the_published_protocol_standardises_each_file_and_frame(dataset, tmp_path):
    problem = problem_of(tmp_path, dataset, task="Q2T", protocol="published", points="regular")
    sample = problem.sets.test[0]
    assert sample.target.channels().shape == (8000, 13) and sample.target.grid_shape is None
    assert sample.target.channels().std(axis=0) == pytest.approx([0] + [1] * 12, abs=1e-4)
    assert sample.observed.points.std(axis=0) == pytest.approx([1] * 3, abs=1e-4)
    assert "crack_nrmse" not in problem.judge(lambda s: s.target.channels(), problem.sets.test)


def write_download(root, names, frequencies=(1, 4, 16)):
    """A value spells its time, its frequency and its x. Arrays are named as COMSOL names them."""
    axes = {
        "structured_data": (np.linspace(0, 70, 4), np.linspace(0, 100, 6), np.linspace(0, 45, 5)),
        "structured_surf_data": (np.linspace(0, 70, 8), np.linspace(0, 100, 11), [45.0]),
    }
    sets = {
        n: np.stack(np.meshgrid(*a, indexing="ij"), -1).reshape(-1, 3)[:, [1, 0, 2]]
        for n, a in axes.items()
    }
    sets["unstructured_data"] = np.random.default_rng(0).random((100, 3)) * (100, 70, 45)
    for name in names:
        for folder, points in sets.items():
            (directory := root / "part1" / name / folder).mkdir(parents=True)
            for khz in frequencies:
                heat, source = (pyvista.PolyData(points).cast_to_unstructured_grid() for _ in "TQ")
                for step in [12, *range(12)]:
                    heat[f"温度_@_t={step / 20:g}"] = 293.15 + step + 20 * khz + points[:, 0] / 100
                    heat[f"温度_@_t={step / 20:g}"][1] = np.nan
                source["Qrh"], source["other"] = 1e6 * (khz + points[:, 2]), points[:, 0]
                key = directory / f"{name}_{khz}kHz_{5175 // khz}A"
                heat.save(f"{key}_Tsurf.vtu" if "surf" in folder else f"{key}_T.vtu")
                if "surf" not in folder:
                    source.save(f"{key}_Q.vtu")


def test_a_download_is_read_with_its_times_and_frequencies_in_order(tmp_path, caplog):
    write_download(tmp_path, [f"multilayer_type2_{n}deg_12.5deg_20.25deg" for n in (75, 80, 85)])
    write_download(tmp_path, ["multilayer_type2_90deg_13deg_21deg"], frequencies=(1, 4))
    problem = problem_of(tmp_path / "work", tmp_path / "part1", points="regular", held_out="high")
    assert "1 specimens lack some files" in caplog.text and "no sound specimen" in caplog.text
    assert list(map(len, problem.sets)) == [2, 2, 1]
    sample = problem.sets.test[0]
    assert (sample.observed.grid_shape, sample.target.grid_shape) == ((4, 11), (4, 6, 5))
    assert sample.observed.channels()[3] == pytest.approx(320.3 + np.arange(13), abs=1e-3)
    assert sample.target.channels()[:5, 0].tolist() == (16 + np.linspace(0, 45, 5)).tolist()
    assert {specimen.family for specimen in specimens_in(tmp_path / "part1")} == {"multi2"}
    theirs = {"task": "Q2T", "protocol": "published-by-specimen"}
    by_specimen = problem_of(tmp_path / "work", tmp_path / "part1", **theirs)
    assert list(map(len, by_specimen.sets)) == [6, 3, 3]
    assert by_specimen.judge(lambda s: s.target.channels(), by_specimen.sets.test)["nrmse"] == 0
    with pytest.raises(InputError, match="does not say what crack it has"):
        problem_of(tmp_path / "work", tmp_path / "part1", task="sizing")


def test_our_dataset_in_the_published_layout_gives_the_same_samples(dataset, tmp_path):
    convert(dataset, tmp_path / "published")
    ours, theirs = (
        sorted(specimens_in(folder), key=lambda specimen: specimen.cracks[0].dip_deg)[0]
        for folder in (dataset, tmp_path / "published")
    )
    assert (ours.cracks, ours.family, ours.frequencies) == (
        theirs.cracks,
        theirs.family,
        theirs.frequencies,
    )
    one, other = (specimen.fields("irregular")[1] for specimen in (ours, theirs))
    np.testing.assert_allclose(one.points, other.points, atol=1e-7)
    steel = np.isfinite(one.values["temperature"])
    np.testing.assert_array_equal(
        one.values["temperature"][steel], other.values["temperature"][steel]
    )
    np.testing.assert_array_equal(one.values["heat_source"], other.values["point_heat_source"])


def test_held_out_cases_sizing_and_ablations_run_under_smoke(dataset, tmp_path, in_this_process):
    shutil.copytree(dataset, tmp_path / ".warm")
    manifest = json.loads((dataset / "manifest.json").read_text(encoding="utf-8"))
    manifest["study"] |= {"seed": 1, "specimen": manifest["study"]["specimen"] | {"ambient_c": 30}}
    (tmp_path / ".warm/manifest.json").write_text(json.dumps(manifest))
    common = {"suite": "aletheia", "preset": "smoke", "points": "irregular", "data": dataset}
    requests = [
        {"task": "sizing", "models": "fno,hgsolver-no-slices,hgsolver-no-local,cnn-whitened"},
        {
            "task": "T2T",
            "models": "mlp",
            "held_out": "low,all-but-one",
            "protocol": "strict,published",
        },
        {
            "task": "T2T",
            "models": "mlp",
            "held_out": "initial",
            "data": [dataset, tmp_path / ".warm"],
        },
    ]
    for request in requests:
        report = benchmark(Benchmark(**common | request), tmp_path)
    assert len(re.findall("^## ", report.tables, flags=re.MULTILINE)) == 6
    assert "*true-source*" in report.tables and "Depth MAE (mm)" in report.tables
    assert all(None not in result["scores"].values() for result in report.results)


def test_a_specimen_that_fails_stops_the_benchmark_since_the_split_would_change(tmp_path):
    with (
        patch.object(_suite, "generate", return_value=Generated(2, 0, {1: "no mesh"})),
        pytest.raises(JobError, match="double1 lacks 1 of its specimens"),
    ):
        benchmark(Benchmark(suite="aletheia", preset="smoke"), tmp_path)


def specimens(count, **changes):
    unchanged = [
        StoredSpecimen(
            key=str(n),
            origin=Path(),
            frequencies=KHZ,
            point_sets=(),
            cracks=(Crack(dip_deg=20 + n // 2, centre_mm=(n, 0)),),
        )
        for n in range(count)
    ]
    return [replace(specimen, **changes) for specimen in unchanged]


@given(st.integers(6, 60), st.sampled_from(["none", *FREQUENCIES]))
def test_under_strict_no_crack_is_in_two_sets(count, held_out):
    sets = split_specimens(specimens(count), held_out, "strict")
    cracks = [{place // 2 for place, _ in pairs} for pairs in sets]
    assert all(cracks) and sum(map(len, cracks)) == len(set.union(*cracks)) == (count + 1) // 2


@pytest.mark.parametrize(
    ("held_out", "tested"),
    [
        ("high", [81, 100]),
        ("low", [1, 4]),
        ("middle", [25, 36]),
        ("all-but-one", [1, 4, 9, 16, 36, 49, 64, 81, 100]),
        ("all-but-9khz", [1, 4, 16, 25, 36, 49, 64, 81, 100]),
        ("all-but-36khz", [1, 4, 9, 16, 25, 49, 64, 81, 100]),
        ("all-but-81khz", [1, 4, 9, 16, 25, 36, 49, 64, 100]),
    ],
)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_held_out_frequencies_are_only_in_the_test_set(held_out, tested, protocol):
    training, validation, test = (
        {KHZ[f] / 1e3 for _, f in pairs}
        for pairs in split_specimens(specimens(20), held_out, protocol)
    )
    assert sorted(test) == tested and len(training) == 10 - len(test)
    assert not test & (training | validation)


def test_the_published_split_shuffles_600_files():
    training, _, test = split_specimens(specimens(100), "none", "published")
    assert (len(training), len(test)) == (480, 120) and not set(training) & set(test)
    assert {place for place, _ in training} & {place for place, _ in test}


@pytest.mark.parametrize(("held_out", "files"), [("none", 120), ("high", 40)])
def test_the_authors_split_by_specimen_tests_on_a_fifth_of_them(held_out, files):
    training, _, test = split_specimens(specimens(100), held_out, "published-by-specimen")
    trained, tested = ({place for place, _ in pairs} for pairs in (training, test))
    assert (len(training), len(test)) == (480, files)
    assert (len(trained), len(tested), trained & tested) == (80, 20, set())


def test_a_split_that_the_data_cannot_give_is_refused():
    with pytest.raises(InputError, match="9 kHz, which the data lack"):
        split_specimens(specimens(9, frequencies=(1e3, 4e3, 25e3)), "all-but-9khz", "published")
    with pytest.raises(InputError, match="one specimen"):
        split_specimens(specimens(1), "none", "published-by-specimen")


@pytest.mark.parametrize(
    ("folder", "family"),
    [
        ("single_layer/a", "single"),
        ("typeI_double-layer/a", "double1"),
        ("typeII_double-layer/a", "double2"),
        ("typeIII_double-layer/a", "double3"),
        ("typeI_multi-layer/a", "multi1"),
        ("typeII_multi-layer/a", "multi2"),
        ("part3/doublelayer_type2_30deg", "double2"),
        ("part3/a", None),
    ],
)
def test_a_downloads_family_is_read_from_the_authors_folders(folder, family):
    assert Downloaded(Path(folder), {}).family == family


def test_the_papers_transolver_drops_out_in_training_only(tmp_path):
    source = Source(preset="paper", given=(), work=tmp_path)
    run = Run(suite="aletheia", case=CASE, model="transolver", seed=0, source=source)
    arguments = settings_of(run).arguments
    assert arguments["dropout"] == 0.1
    small = {"dimension": 3, "in_channels": 0, "out_channels": 1, "width": 16, "layers": 1}
    model, points = OPERATORS["transolver"](**arguments | small), torch.rand(1, 50, 3)
    assert not torch.equal(model(points), model(points))
    assert torch.equal(model.eval()(points), model(points))


def test_a_table_never_mixes_two_definitions_of_its_metrics(tmp_path):
    source, case = Source(preset="cpu", given=(), work=tmp_path), CASE | {"protocol": "published"}
    earlier = {"case": case, "model": "mean", "seed": 0, "scores": {}, "data_digest": "a"}
    (tmp_path / "results.json").write_text(json.dumps({"format_version": 1, "results": [earlier]}))
    with pytest.raises(InputError, match="defined otherwise"):
        Results(tmp_path).check(
            Run(suite="aletheia", case=case, model="mlp", seed=0, source=source), grows=False
        )


def test_another_family_or_condition_is_all_tested_and_its_cracks_are_never_trained_on():
    usual = specimens(20, family="double1", conditions={"material": "a"})
    others = specimens(4, family="multi2", conditions={"material": "b"})
    for held_out in ("multi2", "material"):
        training, validation, test = (
            {n for n, _ in pairs} for pairs in split_specimens(usual + others, held_out, "strict")
        )
        assert test == {20, 21, 22, 23} and training | validation == set(range(4, 20))
    with pytest.raises(InputError, match=r"another specimen\.convection_w_m2k"):
        split_specimens(usual + others, "boundary", "strict")


@pytest.mark.parametrize("held_out", SUITES["aletheia"].options["held_out"].choices)
@pytest.mark.parametrize("preset", ["smoke", "cpu"])
def test_the_data_that_would_be_simulated_can_be_split(held_out, preset):
    of_case = studies(CASE | {"held_out": held_out}, preset).values()
    found = [
        one
        for study in of_case
        for one in of_study(study, dict.fromkeys(range(study.count), Path()))
    ]
    assert all(split_specimens(found, held_out, "strict"))
