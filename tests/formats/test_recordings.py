import json
import pickle

import h5py
import numpy as np
import pytest
import scipy.io
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from eddyscope.core import Field, InputError, Recording
from eddyscope.formats import read_field, read_recording, write_field, write_recording

# Every value tells its frame, row and column.
FRAMES = np.add.outer(np.add.outer(100.0 * np.arange(12), 10 * np.arange(3)), np.arange(4))


def matlab_frames(first=0):
    return {f"Frame{n + first}": frame for n, frame in enumerate(FRAMES)}


def matlab_73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file[name] = values.T


def pythermondt(path):
    with h5py.File(path, "w") as file:
        file["Data/Tdata"] = np.moveaxis(2 * FRAMES, 0, -1).astype(np.uint16)
        file["MetaData/LookUpTable"] = np.arange(65536) / 2
        file["MetaData/DomainValues"] = 5 + np.arange(12) / 10


WRITERS = {
    "a.npy": lambda path: np.save(path, FRAMES),
    "a.npz": lambda path: np.savez(path, anything=FRAMES, mask=np.ones((3, 4))),
    "a.pt": lambda path: torch.save(torch.tensor(FRAMES), path),
    "b.pt": lambda path: torch.save({"runs": [torch.tensor(FRAMES)], "epoch": 3}, path),
    "a.mat": lambda path: scipy.io.savemat(path, matlab_frames()),
    "Prüfung 1.MAT": lambda path: scipy.io.savemat(path, matlab_frames(1), appendmat=False),
    "c.mat": lambda path: matlab_73(path, matlab_frames()),
    "a.hdf5": pythermondt,
    "a.h5": lambda path: write_recording(Recording(frames=FRAMES), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_frames_rows_columns(tmp_path, name):
    WRITERS[name](tmp_path / name)
    frames = read_recording(tmp_path / name).frames
    assert frames.shape == FRAMES.shape
    np.testing.assert_array_equal(frames[:], FRAMES)
    np.testing.assert_array_equal(frames[9:11], FRAMES[9:11])


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.03, 0.6])
def test_a_cut_file_is_refused_by_name(run, tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    status, out, err = run("info", path)
    assert (status, out) == (2, "")
    assert name in err


def test_matlab_times_cross_midnight(tmp_path):
    clock = [(23, 59, 59, 900 + 20 * n) if n < 5 else (0, 0, 0, 20 * n - 100) for n in range(12)]
    stamps = {f"Frame{n}_DateTime": [2024, 5, 1, *time] for n, time in enumerate(clock)}
    scipy.io.savemat(tmp_path / "a.mat", matlab_frames() | stamps)
    np.testing.assert_allclose(read_recording(tmp_path / "a.mat").times, np.arange(12) * 0.02)


def test_a_gap_in_frames_without_times_is_not_closed_silently(tmp_path):
    scipy.io.savemat(
        tmp_path / "a.mat", {n: f for n, f in matlab_frames().items() if n != "Frame4"}
    )
    with pytest.raises(InputError, match="after Frame3"):
        read_recording(tmp_path / "a.mat")


def test_an_ambiguous_file_names_the_flag_that_settles_it(tmp_path):
    scipy.io.savemat(
        path := tmp_path / "a.mat", {"hot": np.moveaxis(FRAMES, 0, 2), "cold": 0 * FRAMES}
    )
    with pytest.raises(InputError, match="--variable"):
        read_recording(path)
    with pytest.raises(InputError, match="--time-axis"):
        read_recording(path, variable="hot")
    np.testing.assert_array_equal(
        read_recording(path, variable="hot", time_axis=2).frames[:], FRAMES
    )


class Payload:
    def __reduce__(self):
        return print, ("the pickle ran",)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt", "b.pt"])
def test_pickles_are_refused_and_never_run(run, tmp_path, name):
    path, objects = tmp_path / name, np.array([Payload()], dtype=object)
    {
        "a.npy": lambda: np.save(path, objects),
        "a.npz": lambda: np.savez(path, x=objects),
        "a.pt": lambda: torch.save(Payload(), path),
        "b.pt": lambda: path.write_bytes(pickle.dumps(Payload())),
    }[name]()
    status, out, err = run("info", path)
    assert (status, out) == (2, "")
    assert "not safe to load" in err


def test_a_newer_format_version_asks_for_an_upgrade(tmp_path):
    write_recording(Recording(frames=FRAMES), path := tmp_path / "a.h5")
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="Upgrade"):
        read_recording(path)


def test_info_gives_the_documented_keys(run, tmp_path):
    np.save(path := tmp_path / "a.npy", np.where(FRAMES == 0, np.nan, FRAMES))
    summary = json.loads(run("info", path, "--json").out)
    expected = {
        "kind": "recording",
        "frames": 12,
        "rows": 3,
        "columns": 4,
        "unit": None,
        "min": 1,
        "max": 1123,
        "times": None,
    }
    assert expected.items() <= summary.items()
    assert json.loads(run("info", path, "--json", "--fps", 4).out)["times"][:2] == [0, 0.25]
    assert "unknown" in run("info", path).out


def test_convert_writes_kelvin_and_keeps_what_the_flags_add(run, tmp_path):
    np.save(source := tmp_path / "a.npy", FRAMES.astype(np.int16))
    assert (
        run(
            "convert", source, tmp_path / "b.h5", "--unit", "C", "--fps", 10, "--pixel-mm", 0.2
        ).status
        == 0
    )
    assert run("convert", tmp_path / "b.h5", tmp_path / "c.npy").status == 0
    np.testing.assert_allclose(np.load(tmp_path / "c.npy"), FRAMES + 273.15, rtol=1e-6)
    assert read_recording(tmp_path / "b.h5").pixel_size == pytest.approx(2e-4)
    assert (
        run("convert", source, source).status
        == run("convert", source, tmp_path / "a.avi").status
        == 2
    )


@given(
    arrays.arrays(
        st.sampled_from(["f4", "f8", "u2", "i2"]), arrays.array_shapes(min_dims=3, max_dims=3)
    ),
    st.sampled_from([".h5", ".npz"]),
    st.sampled_from([None, "kelvin", "counts"]),
    st.none() | st.floats(1e-5, 1e-2),
)
def test_recordings_survive_a_round_trip(tmp_path_factory, frames, suffix, unit, pixel):
    path = tmp_path_factory.mktemp("trip") / f"a{suffix}"
    times = np.arange(len(frames)) ** 2 / 7
    write_recording(
        Recording(frames=frames, unit=unit, times=times, pixel_size=pixel, pulse=0.1), path
    )
    back = read_recording(path)
    np.testing.assert_array_equal(back.frames[:], frames, strict=True)
    np.testing.assert_array_equal(back.times, times)
    assert (back.unit, back.pixel_size, back.pulse, back.frequency) == (unit, pixel, 0.1, None)


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".npz"])
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_fields_survive_a_round_trip(run, tmp_path, suffix, dimension):
    random = np.random.default_rng(0)
    field = Field(
        points=random.random((7, dimension)),
        values={"p": random.random(7), "u": random.random((7, 2))},
    )
    write_field(field, path := tmp_path / f"a{suffix}")
    back = read_field(path)
    np.testing.assert_array_equal(back.points, field.points)
    np.testing.assert_array_equal(back.channels(["p", "u"]), field.channels())
    expected = {
        "kind": "field",
        "points": 7,
        "dimension": dimension,
        "arrays": ["p", "u"],
        "times": None,
    }
    assert json.loads(run("info", path, "--json").out) == expected


def test_pythermondts_own_example(public_data):
    recording = read_recording(public_data / "pythermondt" / "example-data2.hdf5")
    assert (recording.frames.shape, recording.unit) == ((1000, 100, 100), "kelvin")
    assert recording.times[-1] == pytest.approx(32.3646, abs=1e-4)
    np.testing.assert_allclose(recording.frames[:1], 293.15, atol=0.01)


def test_neuraloperators_darcy_file(run, public_data):
    summary = json.loads(
        run("info", public_data / "neuraloperator" / "darcy_test_32.pt", "--json").out
    )
    assert summary["shapes"] == {"x": [50, 32, 32], "y": [50, 32, 32]}
