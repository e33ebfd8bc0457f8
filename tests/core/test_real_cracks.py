import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Crack, InputError, Scene, Study

UPRIGHT = {"depth_mm": 2, "dip_deg": 90}
DIVING = {
    "slant_length_mm": 2,
    "dip_deg": 30,
    "branches": [{"start_mm": 1, "length_mm": 2, "angle_deg": 60}],
}


def load(tmp_path, text):
    (path := tmp_path / "scene.toml").write_text(text)
    return Scene.load(path)


@pytest.mark.parametrize(
    ("keys", "contacts", "depth_mm"),
    [
        (UPRIGHT, [{"down_mm": (0.8, 1)}], 0.8),
        (UPRIGHT, [{"down_mm": (0.8, 1), "along_mm": (-4, 4)}], 2),
        (UPRIGHT, [{"down_mm": (1, 2), "along_mm": ends} for ends in [(-5, 1), (0, 5)]], 1),
        (UPRIGHT, [{"along_mm": (-1, 1)}], 2),
        (UPRIGHT, [{"down_mm": (0, 0.2)}], 0),
        (UPRIGHT, [{}], 0),
        (DIVING, [{"down_mm": (1.5, 1.7)}], 2.5),
        (DIVING, [{"down_mm": (0.6, 0.8)}], 0.3),
        (DIVING, [{"down_mm": (1, 1.2), "branch": 1}], 1.5),
    ],
)
def test_the_open_part_is_what_no_contact_cuts_off_from_the_mouth(keys, contacts, depth_mm):
    crack = Crack(**keys, contacts=contacts)
    assert crack.truth["open_depth_mm"] == pytest.approx(depth_mm)


def test_under_a_stretch_of_a_half_ellipse_the_depth_is_the_ellipses():
    crack = Crack(**UPRIGHT, profile="semi-elliptical")
    assert crack.open_depth((0.003, 0.005)) == pytest.approx(0.0016, rel=0.02)


def test_heat_crosses_by_the_air_in_the_opening_unless_a_conductance_is_stated():
    branch = DIVING["branches"][0]
    branches = [branch | {"width_mm": 0.001}, branch | {"start_mm": 1.6, "conductance_w_m2k": 7}]
    crack = Crack(**DIVING | {"branches": branches}, width_mm=0.002)
    assert [limb.conductance for limb in crack.limbs] == pytest.approx([13_000, 26_000, 7])


def test_no_heat_crosses_aletheias_cracks():
    [crack] = Study.aletheia(families=["multi2"]).scene(0).cracks
    assert [limb.conductance for limb in crack.limbs] == [0, 0, 0]


@given(
    seed=st.integers(0, 1000),
    trace=st.floats(0.01, 0.15),
    front=st.floats(0, 0.5),
    profile=st.sampled_from(["rectangular", "semi-elliptical", (0, 1, 3, 2, 0)]),
    direction=st.floats(0, 360),
)
def test_a_rough_crack_keeps_its_depth_and_its_line(seed, trace, front, profile, direction):
    roughness = {"trace_mm": trace, "front": front, "seed": seed}
    crack = Crack(width_mm=0.002, profile=profile, roughness=roughness, dip_direction_deg=direction)
    assert crack.open_depth() == pytest.approx(0.002)
    assert crack.sweep.offsets.mean() == pytest.approx(0, abs=1e-12)
    assert crack.sweep.offsets.std() == pytest.approx(trace / 1e3)
    points = np.random.default_rng(seed).uniform(-0.006, 0.006, (20, 3))
    np.testing.assert_allclose(crack.placed(crack.local(points)), points, atol=1e-12)


def test_head_checks_have_their_spacing_skew_and_scatter(tmp_path):
    scene = load(
        tmp_path,
        "[[cracks]]\ncentre_mm = [0, 25]\n[[head_checks]]\ncount = 30\nspacing_mm = 1.5\n"
        "skew_deg = 40\ndepth_mm = 0.5\nscatter = { spacing = 0, depth = 0.4, skew_deg = 0 }",
    )
    first, *others = cracks = scene.cracks[1:]
    assert [first.local(crack.centre)[0] for crack in others[:2]] == pytest.approx([0.0015, 0.003])
    assert {(crack.dip_direction_deg, crack.centre_mm[1]) for crack in cracks} == {(40, 0)}
    depths = [crack.depth_mm for crack in cracks]
    assert len(cracks) == 30 and 0.3 < min(depths) < 0.36 and 0.64 < max(depths) < 0.7
    scene.save(tmp_path / "saved.toml")
    assert Scene.load(tmp_path / "saved.toml").cracks == scene.cracks


def test_a_wavy_trace_touches_a_neighbour_that_a_straight_one_would_clear():
    cracks = [UPRIGHT | {"width_mm": 0.01, "centre_mm": (x, 0)} for x in (-0.3, 0, 0.3)]
    assert len(Scene(cracks=cracks).cracks) == 3
    cracks[1] |= {"roughness": {"trace_mm": 0.25}}
    with pytest.raises(ValueError, match="touch"):
        Scene(cracks=cracks)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[cracks]]\nwidth_mm = 0.0001", ["cracks[1].width_mm", "0.0005 to 2 mm"]),
        ("[[cracks]]\nwidth_mm = 0", ["cracks[1].width_mm", "give contacts"]),
        ("[[cracks]]\nconductance_w_m2k = -1", ["cracks[1].conductance_w_m2k"]),
        ("[[cracks]]\ncontacts = [{ down_mm = [2, 1] }]", ["contacts[1].down_mm", "[from, to]"]),
        ("[[cracks]]\ncontacts = [{ down_mm = [-1, 1] }]", ["contacts[1].down_mm[1]"]),
        ("[[cracks]]\ncontacts = [{ down_mm = [5, 6] }]", ["contacts[1] lies off", "4 mm down"]),
        ("[[cracks]]\ncontacts = [{ along_mm = [6, 7] }]", ["contacts[1] lies off", "-5 to 5"]),
        ("[[cracks]]\ncontacts = [{ branch = 1 }]", ["contacts[1].branch", "0 branches"]),
        ("[[cracks]]\ncontacts = { branch = 1 }", ["[[cracks.contacts]]"]),
        ("[[cracks]]\nroughness = 0.1", ["cracks[1].roughness", "a table"]),
        ("[specimen.material]\nbh_curve = { h_a_m = [6, 1000], b_t = [0.2, 2.2] }", ["oersted"]),
        ("[[cracks]]\nroughness = { trace_mm = 3 }", ["roughness.trace_mm"]),
        ('[[cracks]]\nroughness = {}\nsurface_length_mm = "full"', ["surface_length_mm"]),
        ("[[cracks]]\nprofile = [0, 0, 0]", ["cracks[1].profile", "list of 3 to 41"]),
        ("[[head_checks]]\nspacing_mm = 0.1", ["head_checks[1]", "spacing_mm"]),
        ("[[head_checks]]\ncount = 100", ["head_checks[1] leaves the specimen"]),
        ("[[cracks]]\n[[head_checks]]", ["cracks[1] and head_checks[1] touch"]),
    ],
)
def test_a_bad_opening_contact_or_field_names_its_key(tmp_path, text, words):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert all(word in str(caught.value) for word in words), caught.value


def test_a_profile_is_scaled_to_the_depth():
    crack = Crack(**UPRIGHT, profile=[1, 4, 2])
    assert crack.sweep.front.tolist() == pytest.approx([0.0005, 0.002, 0.001])
    assert math.isclose(crack.faces[0].area, 5e-3 * (1.25e-3 + 1.5e-3))


def test_a_branch_below_a_contact_leaves_the_trunks_open_length_alone():
    crack = Crack(**DIVING, contacts=[{"down_mm": (0.6, 0.8)}])
    assert crack.open_lengths() == pytest.approx([0.0006, 0])


def test_a_saved_curve_can_be_edited(tmp_path):
    Scene(specimen={"material": "R260"}).save(tmp_path / "saved.toml")
    assert "relative_permeability" not in (tmp_path / "saved.toml").read_text(encoding="utf-8")


def test_a_curve_that_ends_before_saturation_is_refused(tmp_path):
    curve = "bh_curve = { h_a_m = [100, 300, 600], b_t = [0.1, 0.4, 0.7] }"
    with pytest.raises(InputError, match="bh_curve: h_a_m ends at 600 A/m"):
        load(tmp_path, f"[specimen.material]\n{curve}")
