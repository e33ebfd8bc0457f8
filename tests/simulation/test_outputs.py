import json
from dataclasses import replace
from functools import partial

import ngsolve
import numpy as np
import pytest
import pyvista

from eddyscope.core import Camera, Crack, Excitation, Scene, Specimen
from eddyscope.core._simulation import Voxels
from eddyscope.formats import read_field, read_recording
from eddyscope.simulation import record, write_simulation
from eddyscope.simulation._coil import filament_field
from eddyscope.simulation._eddy_currents import solve_eddy_currents
from eddyscope.simulation._mesh import ElementSizes, mesh_scene
from eddyscope.simulation._sampling import Sampler
from eddyscope.simulation._skin import Skin
from eddyscope.simulation._surface import _limits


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


def test_voxels_hold_the_power_of_the_top_face_and_of_the_crack():
    scene = Scene(
        cracks=[Crack(dip_direction_deg=25)],
        camera=Camera(rows=44, columns=52),
        specimen=Specimen(size_mm=(24, 20, 8)),
    )
    mesh, voxels = mesh_scene(scene, ElementSizes()), Voxels.down_to(scene.camera, 2e-3)
    skin = Skin(mesh, scene.cracks, partial(filament_field, scene.coil.paths))
    currents = solve_eddy_currents(skin, scene.specimen.material, frequency=4e3, current=1e3)
    power = Sampler(skin, scene, voxels).source(currents) * voxels.volumes
    faces = mesh.BoundaryCF({"top|wall|rim": 1}, default=0)
    loss = skin.coefficient(currents.loss(skin.quadrature))
    assert power.sum() == pytest.approx(ngsolve.Integrate(faces * loss * skin.ds, mesh), rel=5e-3)
    assert power[3:].sum() > 0.01 * power.sum()  # so the crack is not lost in the tolerance
    assert not power[:, 0].any()  # these pixels look past the block


def test_the_camera_adds_its_noise_and_an_emissivity_that_stays_put(sound):
    [plain] = record(sound, seed=1)
    assert np.std(plain.frames - 293.15 - sound.responses[0].rise) == pytest.approx(0.03, rel=0.01)
    camera = Camera(noise_mk=0, emissivity_variation=0.1)
    [uneven] = record(replace(sound, scene=Scene(camera=camera)))
    gain = (uneven.frames[20:] - 293.15) / sound.responses[0].rise[20:]
    assert np.abs(gain - 1).max() == pytest.approx(0.1, abs=1e-3)
    assert np.ptp(gain, axis=0).max() < 1e-3


def test_written_files_open_in_vtk_and_as_recordings(inclined, tmp_path):
    write_simulation(inclined, tmp_path)
    recording = read_recording(tmp_path / "25kHz.h5")
    assert (recording.frequency, recording.pixel_size, recording.rig) == (
        25e3,
        5e-4,
        inclined.scene.rig,
    )
    steel = pyvista.read(tmp_path / "25kHz_temperature.vtu")
    assert steel.compute_cell_sizes()["Volume"].sum() == pytest.approx(0.1 * 0.07 * 0.045, rel=1e-4)
    hottest = steel.points[steel["temperature"].argmax()]
    assert np.linalg.norm(hottest - inclined.scene.cracks[0].centre) < 6e-3
    source = read_field(tmp_path / "25kHz_source.vtu")
    np.testing.assert_array_equal(
        source.values["heat_source"], inclined.responses[0].source.ravel()
    )
    assert (
        json.loads((tmp_path / "simulation.json").read_text())["results"][0]["flux_density_t"] > 2
    )


@pytest.mark.parametrize(
    ("dip", "khz", "codes"),
    [(30, 1, []), (15, 25, []), (15, 1, ["thin_ligament"]), (90, 0.1, ["thick_skin"])],
)
def test_the_solver_says_where_it_is_weak(dip, khz, codes):
    scene = Scene(cracks=[Crack(dip_deg=dip)], excitation=Excitation(frequencies_khz=khz))
    assert [notice.code for notice in _limits(scene)] == codes
