import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Camera, Crack, Excitation, InputError, Material, Rig, Scene, Study


def load(tmp_path, text, kind=Scene, encoding="utf-8"):
    path = tmp_path / "scene.toml"
    path.write_bytes(text.encode(encoding))
    return kind.load(path)


def test_skin_depth_of_copper_at_mains_frequency_is_the_handbook_value():
    copper = Material(conductivity_s_m=5.8e7, relative_permeability=1)
    assert copper.skin_depth(60) == pytest.approx(8.53e-3, rel=1e-3)


def test_a_frequency_without_a_current_gets_aletheias():
    assert Excitation(frequencies_khz=[1, 25, 100]).currents == (5175, 1485, 675)


def test_the_examples_load_and_the_example_rig_is_the_default(examples):
    rig = Rig.load(examples / "rig.toml")
    assert (rig.specimen, rig.coil, rig.camera) == (Rig().specimen, Rig().coil, Rig().camera)
    assert rig.excitation.currents == Rig().excitation.currents
    assert Scene.load(examples / "scene.toml").cracks[0].dip_deg == 35
    assert Study.load(examples / "study.toml").count == 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_load_as_editors_save_them(tmp_path, encoding, newline):
    text = newline.join(["# 30° crack", "[[cracks]]", "depth_mm = 1.5"])
    assert load(tmp_path, text, encoding=encoding).cracks[0].depth_mm == 1.5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[camera]\npixel_m = 1", ["camera", "unknown key 'pixel_m'", "'pixel_mm'"]),
        ("[[cracks]]\ncentre_mm = [0, 33]", ["cracks[1] leaves the specimen", "along y"]),
        (
            "[[cracks]]\n[[cracks]]\ncentre_mm = [20, 0]\ndepth_mm = 50\ndip_deg = 90",
            ["cracks[2]", "along z"],
        ),
        ("[[cracks]]\n[[cracks]]\ndip_direction_deg = 90", ["cracks[1] and cracks[2] touch"]),
        ("[[cracks]]\ndepth_mm = 1\nslant_length_mm = 2", ["Keep one"]),
        ("[[cracks]]\ndip_deg = 120", ["cracks[1].dip_deg", "90", "120"]),
        ("[[cracks]]\ndepth_mm = nan", ["depth_mm", "finite"]),
        ("[cracks]\ndepth_mm = 1", ["[[cracks]]"]),
        ("[[cracks]]\ndepth_mm = 1,5", ["line 2", "decimal points"]),
        ("[specimen]\nmaterial = 'alethia'", ["'aletheia'"]),
        ("[excitation]\nfrequencies_khz = [1, 4]\ncurrents_a = [5]", ["one current for each"]),
        ("format_version = 2", ["Upgrade"]),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, text, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    for word in ["scene.toml", *words]:
        assert word in str(error.value)


def test_an_empty_file_is_the_default_rig(tmp_path):
    assert load(tmp_path, "", Rig) == Rig()


def test_parallel_cracks_may_overlap_as_seen_from_above():
    assert len(Scene(cracks=[Crack(), Crack(centre_mm=(1.5, 0))]).cracks) == 2


def test_a_crack_descends_the_way_that_its_direction_points():
    crack = Crack(slant_length_mm=4, dip_deg=30, dip_direction_deg=90)
    tip = crack.swept(crack.section)[:, 1:3].mean(axis=(0, 1))
    np.testing.assert_allclose(tip, [0, 4e-3 * math.cos(math.pi / 6), -2e-3], atol=1e-12)


def test_columns_run_along_x_and_rows_against_y():
    np.testing.assert_allclose(Camera().position(0, 0), [-15.75e-3, 11.75e-3])


@given(st.floats(-5, 60), st.floats(-5, 60), st.floats(0.05, 2), st.floats(-9, 9))
def test_pixel_inverts_position(row, column, pixel_mm, x):
    camera = Camera(pixel_mm=pixel_mm, centre_mm=(x, 1))
    np.testing.assert_allclose(camera.pixel(camera.position(row, column)), [row, column], atol=1e-9)


@given(st.integers(0, 2**32), st.integers(0, 999))
def test_specimens_keep_to_the_population_whatever_the_count(seed, index):
    scene = Study(seed=seed, count=1000).scene(index)
    assert scene == Study(seed=seed, count=5000).scene(index)
    for crack in scene.cracks:
        assert 0.3 <= crack.depth_mm <= 6
        assert crack.slant_length <= 8e-3 + 1e-12
        assert abs((crack.dip_direction_deg + 90) % 180 - 90) <= 30
