import json
from pathlib import Path

import numpy as np
import pytest
import pyvista

from eddyscope.core import Camera, Crack, Excitation, InputError, Sampling, Scene, Specimen, Study
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.formats import read_field, read_recording
from eddyscope.formats.datasets._specimen import read_specimen
from eddyscope.simulation import simulate, write_simulation
from eddyscope.simulation._limits import limits
from eddyscope.simulation._simulate import Request
from eddyscope.simulation._solve import solve


def test_the_pulse_starts_at_frame_ten_and_peaks_at_frame_forty(sound):
    rise = sound.responses[0].rise
    assert rise.shape == (60, 48, 64)
    assert np.abs(rise[:11]).max() < 1e-5 < rise[11].min()
    assert rise.mean(axis=(1, 2)).argmax() == 40


def test_the_wedge_over_an_inclined_crack_runs_hot(inclined):
    crack, camera = inclined.scene.cracks[0], inclined.scene.camera
    over, behind = (
        camera.pixel((crack.centre + s * crack.axes[0])[:2]).round().astype(int)
        for s in (1e-3, -1e-3)
    )
    hottest = inclined.responses[0].rise[40]
    assert hottest[*over] > 2 * hottest[*behind]


def test_the_source_follows_the_crack_down(inclined):
    crack, source = inclined.scene.cracks[0], inclined.responses[0].source
    below = inclined.voxels.centres[3:][source[3:] > 1e6]
    assert len(below) > 20
    assert np.abs((below - crack.centre) @ crack.normal).max() < 0.7e-3
    assert below[:, 2].min() == pytest.approx(-crack.depth, abs=0.5e-3)


@pytest.mark.slow
def test_voxels_round_the_whole_block_hold_its_power():
    scene = Scene(
        cracks=[Crack(dip_direction_deg=25, depth_mm=3)],
        camera=Camera(rows=44, columns=52),
        specimen=Specimen(size_mm=(24, 20, 4)),
        excitation=Excitation(frequencies_khz=4),
    )
    result = simulate(scene, quality="draft")
    power = result.responses[0].source * result.voxels.volumes
    assert power.sum() == pytest.approx(result.responses[0].absorbed_power, rel=5e-3)
    assert not power[:, 0].any()  # these pixels look past the block


def test_the_published_points_are_as_described():
    sets = Study.aletheia().sampling.point_sets(Specimen().size)
    assert [len(field.points) for field in sets.values()] == [13_500, 45_000, 50_000]
    regular = sets["regular"].points.reshape(30, 50, 30, 3) * 1e3
    np.testing.assert_allclose(regular[-1, 0, -1], (-50, 35, 0))
    np.testing.assert_allclose(regular[0, -1, 0], (50, -35, -45))
    x, y, z = sets["irregular"].points.T * 1e3
    assert np.mean(np.abs(x) < 7) == pytest.approx(0.8 * 0.6827 + 0.2 * 0.14, abs=2e-3)
    assert np.mean(z > -7.5) == pytest.approx(0.8 * 0.6827 + 0.2 / 6, abs=2e-3)
    assert y.std() == pytest.approx(70 / 12**0.5, rel=1e-3)
    for name in ("regular", "irregular"):
        assert sets[name].weights.sum() == pytest.approx(0.1 * 0.07 * 0.045, rel=2e-3)


@pytest.mark.parametrize("solver", ["surface", "section"])
@pytest.mark.slow
def test_any_points_get_the_half_spaces_profile_and_nan_off_the_steel(solver):
    scene = Scene(
        cracks=[Crack(centre_mm=(12, 0), dip_deg=90, surface_length_mm=6)],
        excitation=Excitation(frequencies_khz=1),
        sampling=Sampling(times_s=[0.6]),
    )
    depths = np.array([0, 0.1, 0.3, 2]) * 1e-3
    points = [*((-0.005, 0, -d) for d in depths), (0.012, 0, -0.001), (0, 0, 0.001), (0.06, 0, 0)]
    values = simulate(scene, solver=solver, points=points).responses[0].fields["points"].values
    source, rise = values["point_heat_source"], values["temperature"][:, 0] - 293.15
    np.testing.assert_allclose(
        source[:3] / source[0], np.exp(-2 * depths[:3] / 0.3121e-3), rtol=0.01
    )
    # Under a uniform field of 1e5 W/m², the surface rises by 6.334 K.
    assert rise[0] / (source[0] * 0.3121e-3 / 2) == pytest.approx(6.334e-5, rel=0.03)
    assert rise[0] > rise[1] > 0.985 * rise[0] > rise[2] > rise[3] > 0
    assert np.isnan(rise[4:]).all()
    assert not source[4:].any()


@pytest.mark.parametrize("solver", ["surface", "section"])
@pytest.mark.slow
def test_no_temperature_is_below_ambient_even_just_ahead_of_the_heat(solver):
    scene = Scene(
        cracks=[Crack(depth_mm=1, surface_length_mm=4)],
        specimen=Specimen(size_mm=(20, 16, 6), ambient_c=31.7),
        camera=Camera(rows=8, columns=8, fps=500, before_s=0, after_s=0),
        sampling=Sampling(points=["regular"], times_s=[0, 0.01, 0.1]),
    )
    [response] = solve(
        Request(scene, Voxels.down_to(scene.camera, 0), solver, "draft", on_mesh=True)
    ).responses
    for field in (response.temperature, response.fields["regular"]):
        assert np.nanmin(field.values["temperature"]) == np.float32(304.85)
    assert response.rise.min() >= 0


def test_a_stored_dataset_is_never_below_ambient_either():
    stored = Path(__file__).parents[1] / "formats/stored/dataset/specimen000000.h5"
    for response in read_specimen(stored).responses:
        assert response.fields
        for field in response.fields.values():
            assert np.nanmin(field.values["temperature"]) == np.float32(293.15)


def test_points_in_millimetres_are_refused():
    with pytest.raises(InputError, match="metres"):
        simulate(Scene(), points=[(0, 0, 0), (1, 2, -3), (20, 0, -3)])


def test_written_files_open_in_vtk_and_as_recordings(inclined, tmp_path):
    write_simulation(inclined, tmp_path)
    recording = read_recording(tmp_path / "25kHz.h5")
    assert (recording.frequency, recording.pixel_size, recording.rig) == (
        25e3,
        5e-4,
        inclined.scene.rig,
    )
    series = pyvista.get_reader(tmp_path / "25kHz_temperature.pvd")
    np.testing.assert_allclose(series.time_values, np.arange(13) * 0.05)
    np.testing.assert_allclose(series.read()[0]["temperature"], 293.15)
    series.set_active_time_value(0.6)
    steel = series.read()[0]
    assert steel.compute_cell_sizes()["Volume"].sum() == pytest.approx(0.1 * 0.07 * 0.045, rel=1e-4)
    hottest = steel.points[steel["temperature"].argmax()]
    assert np.linalg.norm(hottest - inclined.scene.cracks[0].centre) < 6e-3
    source = read_field(tmp_path / "25kHz_source.vtu")
    np.testing.assert_array_equal(
        source.values["heat_source"], inclined.responses[0].source.ravel()
    )
    summary = json.loads((tmp_path / "simulation.json").read_text(encoding="utf-8"))
    assert summary["results"][0]["flux_density_t"] > 2
    assert summary["cracks"][0]["slant_length_mm"] == pytest.approx(1.8 / np.sin(np.radians(35)))


@pytest.mark.parametrize(
    ("solver", "crack", "khz", "code", "better"),
    [
        ("surface", {"dip_deg": 30}, 1, None, None),
        ("surface", {"dip_deg": 15}, 25, None, None),
        ("surface", {"dip_deg": 15}, 1, "thin_ligament", "volume"),
        ("surface", {"cover_mm": 0.2, "surface_length_mm": "full"}, 1, "thin_ligament", "volume"),
        ("surface", {"dip_deg": 3, "slant_length_mm": 4}, 100, "thin_ligament", "section"),
        ("surface", {"depth_mm": 0.17}, 25, "thin_ligament", "section"),
        ("surface", {"dip_deg": 90}, 0.1, "thick_skin", "volume"),
        ("section", {"dip_deg": 5, "surface_length_mm": "full"}, 1, "uneven_field", "surface"),
        ("section", {}, 25, "finite_crack", "surface"),
        ("volume", {"dip_deg": 5}, 0.1, None, None),
        ("volume", {}, 100, "thin_skin", "surface"),
    ],
)
def test_a_solver_says_where_it_is_weak_and_which_to_use(solver, crack, khz, code, better):
    scene = Scene(cracks=[crack], excitation=Excitation(frequencies_khz=khz))
    notices = list(limits(scene, solver))
    also = ["uneven_field"] * (code == "finite_crack")
    assert [notice.code for notice in notices] == ([code, *also] if code else [])
    assert all(f"Use the {better} solver" in notice.message for notice in notices)
