"""Files that others wrote, with the sizes and values that come with them."""

import numpy as np
import pytest

from eddyscope.formats import describe, read_field, read_recording, write_field


@pytest.mark.parametrize(
    ("name", "shape", "extremes"),
    [
        ("flirpy/frame_000000.fff", (1, 512, 640), (2623, 2739)),
        ("flirpy/frame_000000_le.fff", (1, 240, 320), (17899, 19192)),
        ("flirpy/example_radiometric.tiff", (1, 512, 640), (6743, 7077)),
        ("thermimage/SampleSEQ.seq", (2, 480, 640), (17220, 20817)),
        ("thermimage/SampleCSQ.csq", (8, 768, 1024), None),
        ("plantcv/FLIR2600.csv", (1, 480, 640), (30.90, 38.09)),
        ("irbis/QF01_FreqSweep_reverse_Results_0008_Period0001_Amp.txt", (1, 164, 1280), None),
    ],
)
def test_a_recording_has_its_size_and_range(public_data, name, shape, extremes):
    frames = read_recording(public_data / name, unit="counts").frames
    assert frames.shape == shape
    assert np.isfinite(first := frames[:1]).all()
    assert extremes is None or (first.min(), first.max()) == pytest.approx(extremes, abs=0.005)


def test_a_matlab_source_equals_its_authors_conversion(public_data):
    ours, theirs = (
        read_recording(public_data / "pythermondt" / n) for n in ("source1.mat", "expected1.hdf5")
    )
    assert (ours.frames.shape, ours.unit, theirs.unit) == ((1000, 100, 100), "kelvin", "kelvin")
    np.testing.assert_array_equal(ours.frames[:], theirs.frames[:])
    np.testing.assert_array_equal(ours.times, theirs.times)


def test_pythermondts_own_example(public_data):
    recording = read_recording(public_data / "pythermondt" / "example-data2.hdf5")
    assert recording.times[-1] == pytest.approx(32.3646, abs=1e-4)
    np.testing.assert_allclose(recording.frames[:1], 293.15, atol=0.01)


@pytest.mark.parametrize(
    ("name", "points", "cells", "times"),
    [
        ("comsol-pinnacle/burgers1d.dat", 101, 0, 11),
        ("comsol-pinnacle/heat_darcy.dat", 983, 0, 51),
        ("comsol-tidysol/good-mulitple-unesecaped-commas.txt", 3, 0, 1),
        ("comsol-tidysol/good-single-timestep.txt", 6, 0, 1),
        ("comsol-tidysol/good-two-timestep.txt", 1, 0, 2),
        ("vtk/can.vtu", 6724, 4800, 0),
        ("vtk/Disc_BiQuadraticQuads_0_0.vtu", 1569, 376, 0),
        ("vtk/notch_disp.vtu", 12717, 2192, 0),
        ("vtk/Tetra_base64_zlib.vtu", 4, 1, 0),
        ("vtk/quadraticTetra01.vtu", 22, 3, 0),
        ("vtk/polyhedron2pieces.vtu", 18, 4, 0),
        ("vtk/uGridEx.vtk", 27, 12, 0),
        ("vtk/blow.vtk", 687, 1057, 0),
        ("vtk/post.vtk", 2288, 8750, 0),
        ("vtk/pvd/singleSphereAnimation.pvd", 64, 104, 11),
    ],
)
def test_a_field_has_its_size_and_keeps_it_when_converted(
    public_data, tmp_path, name, points, cells, times
):
    write_field(field := read_field(public_data / name), tmp_path / "a.pvd")
    for summary in (describe(public_data / name), describe(tmp_path / "a.pvd")):
        assert (summary["points"], summary["cells"], len(summary["times"] or ())) == (
            points,
            cells,
            times,
        )
    np.testing.assert_equal(read_field(tmp_path / "a.pvd").values, field.values)


def test_comsols_burgers_starts_as_a_sine(public_data):
    field = read_field(public_data / "comsol-pinnacle" / "burgers1d.dat")
    np.testing.assert_allclose(
        field.values["u"][:, 0], -np.sin(np.pi * field.points[:, 0]), atol=1e-4
    )


def test_neuraloperators_files(public_data):
    darcy, cars = (
        describe(public_data / "neuraloperator" / n) for n in ("darcy_test_32.pt", "mini_car.pt")
    )
    assert darcy["shapes"] == {"x": [50, 32, 32], "y": [50, 32, 32]}
    assert (cars["shapes"]["vertices"], cars["shapes"]["press"]) == ([3, 3586, 3], [3, 1, 3586])
