"""The solver against tables from separate code that resolves the skin layer."""

import numpy as np
import pytest
from netgen import occ

from eddyscope.core import Camera, Crack, Excitation, Scene
from eddyscope.core._simulation import Voxels
from eddyscope.simulation._eddy_currents import solve_eddy_currents
from eddyscope.simulation._heat import Conduction
from eddyscope.simulation._mesh import ElementSizes, mesh_solids
from eddyscope.simulation._sampling import Sampler
from eddyscope.simulation._skin import Skin


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def test_the_sound_block_under_the_coil(reference, sound):
    rows = table(reference / "sound.csv")
    rows = rows[(rows["frequency_hz"] == 25e3) & (rows["x_mm"] == 0) & (rows["y_mm"] < 10)]
    assert len(rows) == 4
    for row in rows:
        r, c = np.floor(sound.scene.camera.pixel(np.array([0, row["y_mm"] * 1e-3]))).astype(int)
        ours = sound.responses[0].rise[10 + round(50 * row["time_s"]), r : r + 2, c : c + 2].mean()
        assert ours == pytest.approx(row["rise_k"], rel=0.01)


@pytest.mark.parametrize("dip", [90, 30])
def test_finite_slots_in_a_uniform_field(reference, dip):
    crack = Crack(slant_length_mm=3.82, dip_deg=dip)
    camera = Camera(
        rows=14, columns=21, pixel_mm=2 / 3, centre_mm=(0.2 + 4 / 3, 14 / 3), before_s=0, fps=10
    )
    scene = Scene(cracks=[crack], camera=camera, excitation=Excitation(frequencies_khz=[1, 16]))
    block, box = occ.Box((-30, -30, -15), (30, 30, 0)), occ.Box((-30, -30, -15), (30, 30, 30))
    block.faces.name, box.faces.name = "cut", "far"
    box.faces.Min(occ.X).name = box.faces.Max(occ.X).name = "cut"
    block.faces.Max(occ.Z).name, block.faces.Max(occ.Z).maxh = "top", 3
    mesh = mesh_solids(block, box, [crack], ElementSizes())
    skin = Skin(mesh, [crack], lambda points: np.broadcast_to([0.0, 1.0, 0.0], points.shape))
    sampler = Sampler(skin, scene, Voxels.down_to(camera, crack.depth))
    conduction = Conduction(skin, scene.specimen, pulse=0.6)

    rows = table(reference / "finite.csv")
    for frequency, field in [(1e3, 28487), (16e3, 14244)]:
        currents = solve_eddy_currents(
            skin, scene.specimen.material, frequency=frequency, current=field
        )
        rise = sampler.rise(currents, conduction.heat(currents.loss(skin.quadrature)))[6]
        own = rows[
            (rows["dip_deg"] == dip) & (rows["frequency_hz"] == frequency) & (rows["time_s"] == 0.6)
        ]
        pixels = (
            camera.pixel(np.column_stack([own["x_mm"], own["y_mm"]]) * 1e-3).round().astype(int)
        )
        error = np.linalg.norm(rise[*pixels.T] - own["rise_k"]) / np.linalg.norm(own["rise_k"])
        print(f"dip {dip}, {frequency:g} Hz: {error:.2%} RMS")
        assert error < 0.03
