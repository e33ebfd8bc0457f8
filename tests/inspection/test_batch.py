"""A folder of results from run to run, and files that go wrong in a batch."""

import os
import shutil
import sys
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from eddyscope.formats import write_recording
from eddyscope.inspection import Truth, inspect, inspect_files
from eddyscope.inspection.batches import _batch
from eddyscope.inspection.report import _part_figures
from tests.inspection.test_command import findings, rows


@pytest.fixture(scope="module")
def inspection(recording, model):
    return replace(inspect(recording, model), source=None)


@pytest.fixture
def batch(inspection, model, tmp_path, monkeypatch):
    """Inspects files of a few words, at once. Returns each row's recording and folder."""

    def inspect_place(files, model, rig, options, **_):
        if Path(files[0]).read_text(encoding="utf-8") == "fill" or options.get("variable"):
            raise FloatingPointError("overflow")
        return replace(inspection, inputs=[inspection.inputs[0] | {"file": file} for file in files])

    def batch(*files, **options):
        inspect_files(files, "out", model=model, **options)
        return [(row["recording"], row["folder"]) for row in rows(Path("out/findings.csv"))]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_batch, "inspect_place", inspect_place)
    monkeypatch.setattr(_part_figures.PartFigures, "processed", lambda _: [])
    for day in ("mon", "tue"):
        Path(day).mkdir()
        Path(day, "run1.h5").write_text(day)
    return batch


@pytest.mark.slow
def test_the_folder_grows_from_day_to_day(batch):
    assert batch("mon/run1.h5") == [("mon/run1.h5", "run1")]
    assert batch("tue/run1.h5") == [("mon/run1.h5", "run1"), ("tue/run1.h5", "run1-2")]
    Path("tue/run1.h5").write_text("the camera used the name again")
    assert [folder for _, folder in batch("tue/run1.h5")] == ["run1", "run1-2", "run1-3"]
    assert "(in run1-3)" in Path("out/index.html").read_text(encoding="utf-8")
    assert not Path("out/earlier").exists()
    shutil.rmtree("out/run1-2")
    assert len(batch("mon/run1.h5")) == 2


@contextmanager
def open_in_excel(file):
    def as_windows_does(method):
        def refusing(path, *arguments, **keywords):
            if path == Path(file) and arguments[:1] not in [(), ("rb",), ("r",)]:
                raise PermissionError(13, "The file is being used by another process")
            return method(path, *arguments, **keywords)

        return refusing

    with pytest.MonkeyPatch.context() as excel:
        excel.setattr(Path, "open", as_windows_does(Path.open))
        excel.setattr(Path, "rename", as_windows_does(Path.rename))
        yield


def test_notches_that_a_spreadsheet_holds_open_cost_no_results(batch, model, caplog):
    def compare(*files):
        Path("truth.csv").write_text("recording,depth_mm\n" + "".join(f"{f},1.8\n" for f in files))
        Truth("truth.csv", files).compare(inspect_files(files, "out", model=model), "out")
        return Path("out/index.html").read_text(encoding="utf-8")

    assert "Found 1 of 1" in compare("mon/run1.h5")
    with open_in_excel("out/notches.csv"):
        assert batch("tue/run1.h5")[1] == ("tue/run1.h5", "run1-2")
        assert "notches.csv is open in another program" in caplog.text
        assert "Found 1 of 1" not in Path("out/index.html").read_text(encoding="utf-8")
        assert "Found 2 of 2" in compare("mon/run1.h5", "tue/run1.h5")
    compare("mon/run1.h5", "tue/run1.h5")
    assert len(rows(Path("out/notches.csv"))) == 2


def test_a_read_only_index_is_still_replaced(batch, monkeypatch):
    def read_only(path, mode="r", *arguments, opening=Path.open, **keywords):
        if path == Path("out/index.html") and mode not in ("r", "rb"):
            raise PermissionError(13, "Permission denied")
        return opening(path, mode, *arguments, **keywords)

    batch("mon/run1.h5")
    monkeypatch.setattr(Path, "open", read_only)
    assert len(batch("tue/run1.h5")) == 2
    assert "run1-2" in Path("out/index.html").read_text(encoding="utf-8")


def test_a_table_that_a_spreadsheet_holds_open_costs_no_results(batch, caplog):
    batch("mon/run1.h5")
    with open_in_excel("out/findings.csv"):
        assert len(batch("tue/run1.h5")) == 1
    assert "run1-2" in Path("out/index.html").read_text(encoding="utf-8")
    assert "findings.csv is open in another program" in caplog.text
    assert len(batch("tue/run1.h5")) == 2
    assert not Path("out/earlier").exists()


def test_a_file_that_moved_or_is_named_another_way_keeps_its_report(batch):
    batch("mon/run1.h5")
    Path("out/run1/report.html").write_text("with my notes")
    assert len(batch(Path("mon/run1.h5").absolute(), "tue/../mon/run1.h5")) == 1
    Path("mon").rename("archive")
    assert batch("archive/run1.h5") == [("archive/run1.h5", "run1")]
    assert Path("out/run1/report.html").read_text(encoding="utf-8") == "with my notes"


def test_other_settings_move_the_report_and_the_check_aside(batch):
    batch("mon/run1.h5")
    before = findings(Path("out/run1"))
    Path("out/run1/source.vtu").write_text("of the first settings")
    Path("out/run1/notes.txt").write_text("mine")
    Path("out/notches.csv").write_text("recording,true_depth_mm,found,indication")
    assert batch("mon/run1.h5", fps=25) == [("mon/run1.h5", "run1")]
    assert [findings(folder) for folder in Path("out").glob("earlier/*/run1")] == [before]
    assert {p.name for p in Path("out/run1").iterdir()} == {
        "findings.json",
        "report.html",
        "thumbnail.png",
        "notes.txt",
    }
    assert not Path("out/notches.csv").exists()


def test_a_failure_costs_no_report_and_stays_listed_while_its_file_does(batch):
    batch("mon/run1.h5")
    assert batch("mno/run1.h5") == [("mon/run1.h5", "run1"), ("mno/run1.h5", "")]
    Path("tue/run1.h5").write_text("fill")
    assert batch("tue/run1.h5", "mon/run1.h5") == [("tue/run1.h5", ""), ("mon/run1.h5", "run1")]
    assert "FloatingPointError" in rows(Path("out/findings.csv"))[0]["message"]
    assert batch("mon/run1.h5") == [("tue/run1.h5", ""), ("mon/run1.h5", "run1")]
    Path("tue/run1.h5").write_text("exported again")
    assert batch("tue/run1.h5") == [("mon/run1.h5", "run1"), ("tue/run1.h5", "run1-2")]


def test_a_failed_run_leaves_the_earlier_report_as_the_only_row(batch, caplog):
    batch("mon/run1.h5")
    assert batch("mon/run1.h5", variable="typo") == [("mon/run1.h5", "run1")]
    for text in (
        caplog.text,
        *(Path("out", n).read_text(encoding="utf-8") for n in ("findings.csv", "index.html")),
    ):
        assert "earlier report in run1 stands" in text
    assert len(batch("tue/run1.h5")) == 2
    Path("mon/run1.h5").write_text("fill")  # another recording under the same name
    assert ("mon/run1.h5", "") in batch("mon/run1.h5")


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 99}'])
def test_a_report_that_cannot_be_read_stays_listed(batch, caplog, text):
    batch("mon/run1.h5")
    Path("out/run1/findings.json").write_text(text)
    assert batch("tue/run1.h5") == [("run1", "run1"), ("tue/run1.h5", "run1-2")]
    assert rows(Path("out/findings.csv"))[0]["status"] == "unreadable"
    assert "1 unreadable" in Path("out/index.html").read_text(encoding="utf-8")
    assert "findings.json is damaged" in caplog.text


def test_a_row_keeps_the_date_of_its_inspection(batch):
    before = date.today().isoformat()
    batch("mon/run1.h5")
    os.utime("out/run1/findings.json", (1e9, 1e9))
    batch("mistyped.h5")
    for row in rows(Path("out/findings.csv")):
        assert before <= row["date"] <= date.today().isoformat()
        assert row["date"] in Path("out/index.html").read_text(encoding="utf-8")


def test_a_users_folder_of_the_same_name_is_left_alone(batch):
    Path("out/run1").mkdir(parents=True)
    Path("out/run1/report.html").write_text("mine")
    assert batch("mon/run1.h5") == [("mon/run1.h5", "run1-2")]


def test_a_folder_from_the_first_release_grows_too(batch):
    """It has no record of its index, which may have been edited."""
    Path("out/old").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "formats/stored/findings.json", "out/old")
    Path("out/findings.csv").write_text("recording;status;id;kind;my notes")
    assert [folder for _, folder in batch("mon/run1.h5")] == ["old", "run1"]
    assert "my notes" in next(Path("out").glob("earlier/*/findings.csv")).read_text(
        encoding="utf-8"
    )


def test_a_clusters_workers_get_absolute_paths(batch, monkeypatch):
    def elsewhere(call, jobs, **_):
        with monkeypatch.context() as worker:
            worker.chdir("tue")
            return [(job, _batch._attempt(call.args[0], job)) for job in jobs]

    monkeypatch.setattr(_batch, "as_finished", elsewhere)
    assert batch("mon/run1.h5", scheduler="a cluster") == [("mon/run1.h5", "run1")]
    assert Path("out/run1/report.html").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, every name is Unicode")
@pytest.mark.drawn
def test_a_name_that_is_not_utf8_is_inspected(run, recording, tmp_path):
    file = tmp_path / os.fsdecode(b"pr\xfcfung.h5")
    write_recording(replace(recording, rig=None), file)  # pytest cannot pass on a warning's name
    for _ in range(2):
        assert run("inspect", file, "--out", tmp_path / "out").status == 0
    assert [row["folder"] for row in rows(tmp_path / "out" / "findings.csv")] == ["pr_fung"]
    assert run("info", file).status == run("convert", file, file.with_suffix(".npz")).status == 0
