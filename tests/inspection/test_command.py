import csv
import html
import json
import math
import os
import re
import shutil
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

from eddyscope.formats import read_field, read_recording, write_recording
from eddyscope.inspection import inspect
from eddyscope.inspection.batches import _batch
from eddyscope.inspection.sizing import _sizes
from eddyscope.inspection.sizing._no_upper_end import MESSAGES
from eddyscope.jobs._isolation import call_pooled
from eddyscope.simulation import record


def findings(folder):
    return json.loads((folder / "findings.json").read_text(encoding="utf-8"))


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


@pytest.mark.slow
def test_the_demo_prints_the_truth_beside_the_estimate(run, tmp_path):
    status, out, _ = run("demo", "--out", tmp_path)
    truth, estimate = map(float, re.search(r"depth \(mm\) +(\S+) +(\S+)", out).groups())
    assert (status, truth) == (0, 0.7)
    assert (
        estimate
        == findings(tmp_path / "rail")["indications"][0]["depth_mm"]
        == pytest.approx(truth, rel=0.2)
    )


@pytest.mark.slow
def test_the_report_is_whole_in_itself(run, file, tmp_path):
    assert run("inspect", file, "--out", tmp_path / "out").status == 0
    folder = tmp_path / "out" / "run"
    released = "format_version", "inputs", "model", "assumed", "warnings", "indications"
    assert {*released, "fingerprint", "result", "coverage", "decision"} < set(findings(folder))
    page = (folder / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links)
    assert f"{findings(folder)['indications'][0]['depth_mm']:.2f}" in page
    assert "simulated" in page
    assert read_field(folder / "source.vtu").units == {"heat_source": "W/m^3"}


@pytest.mark.parametrize("code", MESSAGES)
@pytest.mark.slow
def test_a_depth_with_no_upper_end_says_why(run, file, tmp_path, monkeypatch, code):
    monkeypatch.setattr(_sizes, "may_be_deeper", lambda *_: code)
    out = run("inspect", file, "--out", tmp_path / "out").out
    [row] = rows(tmp_path / "out" / "findings.csv")
    index, page = (
        html.unescape((tmp_path / "out" / name).read_text(encoding="utf-8"))
        for name in ("index.html", "run/report.html")
    )
    assert (row["status"], row["no_upper_end"]) == ("deeper_than", code)
    assert all(MESSAGES[code] in text for text in (out, row["message"], page))
    cause = {"beyond_reach": "too deep for this pulse"}.get(code, code)
    assert all(f"may be {cause}" in text for text in (out, page))
    assert MESSAGES[code].split(". ")[0] in index
    assert "Unseen: the crack may go on" in page


def test_a_bad_file_is_listed_and_the_rest_go_on(run, file, tmp_path):
    (tmp_path / "bad.mat").write_text("not MATLAB")
    (tmp_path / "again").mkdir()
    files = [
        tmp_path / "bad.mat",
        tmp_path / "missing.h5",
        file,
        shutil.copy(file, tmp_path / "again"),
    ]
    status, out, err = run("inspect", *files, "--out", tmp_path / "out", "--json")
    assert (status, "bad.mat" in err, "missing.h5 does not exist" in err) == (2, True, True)
    assert len({entry["folder"] for entry in json.loads(out)["recordings"]} - {None}) == 2
    assert [row["status"] for row in rows(tmp_path / "out" / "findings.csv")] == [
        "error",
        "error",
        "sized",
        "sized",
    ]


@pytest.mark.slow
def test_a_second_run_keeps_only_what_the_same_file_and_settings_made(
    run, file, recording, tmp_path
):
    def made(*options):
        assert run("inspect", file, "--out", tmp_path / "out", *options).status == 0
        table = (tmp_path / "out" / "findings.csv").read_bytes()
        return (tmp_path / "out" / "run" / "report.html").stat().st_mtime_ns, table

    first = made()
    assert made() == first
    write_recording(replace(recording, frames=recording.frames[..., ::-1]), file)
    second = made()
    assert second[1] != first[1]
    assert made("--pixel-mm", 0.45)[1] != second[1]


class Crash:
    def __reduce__(self):
        return os.abort, ()


@pytest.mark.drawn
@pytest.mark.slow
def test_a_worker_gives_what_one_process_does_and_its_crash_costs_one_file(
    run, file, sound, usual, tmp_path, monkeypatch
):
    def call(function, work, job, timeout):
        crashes = job.files[0].endswith("fatal.h5")
        return call_pooled(function, Crash() if crashes else work, job, timeout=timeout)

    monkeypatch.setattr(_batch, "call_pooled", call)
    write_recording(record(sound)[0], tmp_path / "a sound one.h5")
    files = tmp_path / "fatal.h5", tmp_path / "a sound one.h5", file
    status, _, err = run("inspect", *files, "--workers", 1, "--out", tmp_path / "out")
    assert (status, "fatal.h5 could not be inspected" in err) == (2, True)
    crashed, clear, cracked = rows(tmp_path / "out" / "findings.csv")
    assert (crashed["status"], clear["id"]) == ("error", "")
    assert float(cracked["depth_mm"]) == pytest.approx(usual.depth_mm, abs=0.011)
    index = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert index.index("fatal.h5") < index.index("run.h5") < index.index("a sound one")


def test_someone_elses_table_is_not_replaced(run, file, tmp_path):
    (tmp_path / "findings.csv").write_text("my,own\n")
    status, _, err = run("inspect", file, "--out", tmp_path)
    assert (status, "would be replaced" in err) == (2, True)
    assert (tmp_path / "findings.csv").read_text(encoding="utf-8") == "my,own\n"


def test_a_combined_place_takes_the_rigs_frequencies_in_turn_and_leaves_out_a_poor_recording(
    run, recording, usual, tmp_path
):
    np.save(tmp_path / "a.npy", recording.frames.clip(max=310))
    np.save(tmp_path / "b.npy", recording.frames)
    text = "excitation.frequencies_khz = [300, 25]\ncamera = {fps = 50, pixel_mm = 0.5}"
    (rig := tmp_path / "rig.toml").write_text(text)
    files = sorted(tmp_path.glob("*.npy"))
    assert run("inspect", *files, "--combine", "--rig", rig, "--out", tmp_path / "out").status == 0
    result = findings(tmp_path / "out" / "a")
    assert [entry["frequency_khz"] for entry in result["inputs"]] == [300, 25]
    assert "a.npy is left out" in result["warnings"][0]["message"]
    [found] = result["indications"]
    assert found["depth_interval_mm"][0] < 1.8 < found["depth_interval_mm"][1]


@pytest.mark.skipif(sys.platform == "win32", reason="it allows no such name")
def test_a_files_name_stays_text(run, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file.rename(name := "=1+1 <b>#ü.h5")
    assert run("inspect", name, "--out", "out").status == 0
    assert rows(tmp_path / "out" / "findings.csv")[0]["recording"] == f"'{name}"
    index = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert "%3Cb%3E%23%C3%BC/report.html" in index
    assert "<b>#" not in index + (tmp_path / "out" / name[:-3] / "report.html").read_text(
        encoding="utf-8"
    )


def test_a_rig_that_contradicts_the_file_is_reported_everywhere(run, file, tmp_path):
    (rig := tmp_path / "rig.toml").write_text("inspection.material = '430'")
    result = run("inspect", file, "--rig", rig, "--frequency-khz", 10, "--out", tmp_path / "out")
    for text in (result.err, (tmp_path / "out" / "findings.csv").read_text(encoding="utf-8")):
        assert "frequency_khz is 25 in the file, and was given as 10; the steel is" in text
    assert "The settings contradict" in (tmp_path / "out" / "index.html").read_text(
        encoding="utf-8"
    )


def test_without_the_pixel_size_it_lists_the_crack_and_asks(run, recording, tmp_path):
    np.save(tmp_path / "run.npy", recording.frames)
    status, out, err = run("inspect", tmp_path / "run.npy", "--fps", 50, "--out", tmp_path / "out")
    assert (status, "not sized (pixel_size)" in out, "--pixel-mm" in err) == (0, True, True)
    [found] = findings(tmp_path / "out" / "run")["indications"]
    assert math.dist(*found["trace_px"]) == pytest.approx(18, abs=2)


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--material", "R269"], "Did you mean"), (["--diffusivity-mm2-s", 1.2e-5], "in mm²/s")],
)
def test_a_steel_that_cannot_be_is_refused_before_any_work(run, file, tmp_path, flags, words):
    status, _, err = run("inspect", file, *flags, "--out", tmp_path / "out")
    assert (status, words in err, (tmp_path / "out").exists()) == (2, True, False)


def test_flags_override_the_rig_which_overrides_the_recording(run, file, tmp_path):
    def pixel(*options):
        run("inspect", file, "--out", tmp_path, *options)
        return findings(tmp_path / "run")["inputs"][0]["pixel_mm"]

    (rig := tmp_path / "rig.toml").write_text("[camera]\npixel_mm = 0.25")
    assert [pixel(), pixel("--rig", rig), pixel("--rig", rig, "--pixel-mm", 3)] == [0.5, 0.25, 3]
    assert not (tmp_path / "run" / "source.vtu").exists()  # the first run's would mislead


def test_without_a_frame_rate_it_asks_for_one(run, inclined, tmp_path):
    np.save(tmp_path / "run.npy", record(inclined)[0].frames)
    status, _, err = run("inspect", tmp_path / "run.npy", "--out", tmp_path)
    assert (status, "run.npy" in err, "--fps" in err) == (2, True, True)


@pytest.mark.parametrize("command", ["simulate", "generate", "build-model", "train", "info"])
def test_a_missing_file_exits_with_two(run, tmp_path, command):
    out = [] if command == "info" else ["--out", tmp_path / "out"]
    status, _, err = run(command, tmp_path / "nowhere.toml", *out)
    assert (status, "nowhere.toml does not exist" in err) == (2, True)


def sized_by_separate_code(run, reference, tmp_path):
    folder = reference / "recordings"
    flags = "--fps", 50, "--pixel-mm", 0.5, "--material", "aletheia", "--workers", 1
    assert run("inspect", *folder.glob("*.npz"), *flags, "--out", tmp_path).status == 0
    for truth in rows(folder / "truth.csv"):
        found = findings(tmp_path / truth["file"].removesuffix(".npz"))["indications"]
        assert len(found) == int(truth["cracked"])
        for one in found:
            yield one, {key: float(truth[key]) for key in ("x_mm", "y_mm", "depth_mm")}


@pytest.mark.slow
def test_cracks_from_separate_code_are_found_and_none_reads_too_shallow(run, reference, tmp_path):
    pairs = list(sized_by_separate_code(run, reference, tmp_path))
    assert len(pairs) == 8
    for one, truth in pairs:
        assert math.dist((one["x_mm"], one["y_mm"]), (truth["x_mm"], truth["y_mm"])) < 2
        assert truth["depth_mm"] <= (one["depth_interval_mm"][1] or math.inf)


@pytest.mark.xfail(strict=True, reason="Short, deep, rectangular cracks read 10 to 30% too deep.")
@pytest.mark.slow
def test_cracks_from_separate_code_are_sized_within_a_fifth_of_a_millimetre(
    run, reference, tmp_path
):
    pairs = sized_by_separate_code(run, reference, tmp_path)
    assert np.mean([abs(one["depth_mm"] - truth["depth_mm"]) for one, truth in pairs]) <= 0.2


@pytest.mark.slow
def test_recordings_of_other_rigs(reference, model):
    folder, errors = reference / "benches", []
    for truth in rows(folder / "truth.csv"):
        if truth["set"] not in ("rig", "cold"):
            continue
        stated = {key: float(truth[key]) for key in ("fps", "pixel_mm", "diffusivity_mm2_s")}
        found = inspect(read_recording(folder / truth["file"]), model, **stated).indications
        depth = float(truth["depth_mm"] or 0)
        if depth:  # one of them has a flaw of its mesh in a corner, which is detected too
            middle = float(truth["row"]), float(truth["column"])
            found = [one for one in found if math.dist((one.row, one.column), middle) < 15]
        assert len(found) == int(truth["cracked"])
        if truth["set"] == "rig":
            errors += [abs(one.depth_mm / depth - 1) for one in found]
        else:
            intervals = [one.depth_interval_mm or (0, None) for one in found]
            assert all(low <= depth <= (high or math.inf) for low, high in intervals)
    assert len(errors) == 11
    assert np.mean(errors) <= 0.08


@pytest.mark.slow
def test_a_flash_recording_from_others_gets_its_defect_listed_and_no_depth(
    run, public_data, tmp_path
):
    assert (
        run("inspect", public_data / "pythermondt" / "example-data2.hdf5", "--out", tmp_path).status
        == 0
    )
    result = findings(tmp_path / "example-data2")
    assert result["warnings"][0]["code"] == "too_few_frames"
    [found] = result["indications"]
    assert (found["depth_mm"], found["not_sized"]) == (None, "too_few_frames")
    with h5py.File(public_data / "pythermondt" / "example-data2.hdf5") as stored:
        assert stored["GroundTruth/DefectMask"][round(found["row"]), round(found["column"])]
    assert not (tmp_path / "example-data2" / "source.vtu").exists()
