import pytest

from eddyscope.core import InputError
from eddyscope.core._files import replacing
from eddyscope.core._folders import owning

SETTINGS = {"format_version": 1, "study": {"seed": 1}}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")

    def write():
        with replacing(path) as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match=r"result\.txt cannot be written: No space"):
        write()
    assert [p.read_text(encoding="utf-8") for p in tmp_path.iterdir()] == ["old"]


def hold(folder, settings=SETTINGS):
    with owning(folder, marker="run.json", settings=settings):
        return (folder / "run.json").exists()


def test_a_folder_resumes_only_the_same_work(tmp_path):
    assert hold(tmp_path)
    assert hold(tmp_path, {"format_version": 1, "study": {"seed": 1, "added_later": 0}})
    with pytest.raises(InputError, match=r"other settings \(study.seed\)"):
        hold(tmp_path, {"format_version": 1, "study": {"seed": 2}})


def test_a_folder_of_other_files_is_not_taken(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="already holds other files"):
        hold(tmp_path)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        owning(tmp_path, marker="run.json", settings=SETTINGS),
        pytest.raises(InputError, match="Another run"),
    ):
        hold(tmp_path)
