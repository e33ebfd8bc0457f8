"""The three results, what they cover, and the decision against a limit."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eddyscope.core import Crack, InputError, Recording, Rig, Scene
from eddyscope.inspection import Outcome, inspect
from eddyscope.inspection._claims import _blind
from eddyscope.simulation import record, simulate
from tests.inspection.test_command import findings, rows
from validation.inspection.disturbances import grinding_marks, paint, warm_coil

BARE = {"fps": 50, "pixel_mm": 0.5}


@pytest.fixture(scope="module")
def frames(sound):
    return record(sound)[0].frames


@pytest.mark.slow
def test_evenly_heated_steel_is_clear_of_a_small_fatigue_crack_which_is_found(frames, model):
    clear = inspect(Recording(frames=frames), model, **BARE)
    coverage = clear.coverage
    assert (clear.result, coverage.share >= 0.8, clear.decision) == ("clear", True, None)
    assert coverage.smallest_depth_mm <= 0.4
    assert coverage.smallest_length_mm <= 3
    assert coverage.area_mm2 == pytest.approx(coverage.share * 24 * 32, abs=0.1)
    assert all(words in coverage.message for words in ("direction is not known", "Buried"))
    crack = Crack(
        depth_mm=0.4, surface_length_mm=3, dip_deg=90, width_mm=0.002, profile="semi-elliptical"
    )
    [cracked] = record(simulate(Scene(cracks=[crack])))
    [found] = inspect(Recording(frames=cracked.frames), model, **BARE).indications
    assert (found.x_mm, found.y_mm) == pytest.approx((0, 0), abs=0.5)


@pytest.mark.slow
def test_a_crack_that_fades_is_a_suspect_before_it_is_lost(inclined, sound, model):
    seen, rise = [], sound.responses[0].rise
    for share in np.geomspace(0.03, 0.004, 30):
        mixed = rise + share * (inclined.responses[0].rise - rise)
        faded = replace(sound, responses=(replace(sound.responses[0], rise=mixed),))
        found = inspect(record(faded)[0], model, reject_depth_mm=2)
        seen.append((found.result, bool(found.suspects) and not found.indications))
        assert found.decision == "review" or not found.suspects
    assert list(dict.fromkeys(seen)) == [("indications", False), ("clear", True), ("clear", False)]


def test_more_noise_never_covers_a_smaller_crack_and_at_last_nothing(frames, model):
    noise = np.random.default_rng(0).standard_normal(frames.shape)
    found = [inspect(Recording(frames=frames + k * noise), model, **BARE) for k in (0, 0.4, 0.8, 5)]
    depths = [inspection.coverage.smallest_depth_mm for inspection in found[:3]]
    assert depths == sorted(set(depths))
    assert (found[-1].result, found[-1].limitation.code) == ("inconclusive", "too_faint")


@pytest.mark.parametrize(
    ("change", "stated", "code"),
    [
        (lambda f: f, {"pixel_mm": None}, "pixel_size"),
        (lambda f: f.clip(max=305), {}, "saturated"),
        (lambda f: f[16:], {}, "late_start"),
        (lambda f: f[2::7], {"fps": 7}, "too_few_frames"),
        (lambda f: f, {"pixel_mm": 3}, "coarse_pixels"),
        (lambda f: f, {"material": "304"}, "other_material"),
        (lambda f: np.where(np.arange(64) < 50, f[:1], f), {}, "not_heated"),
    ],
)
def test_what_defeats_detection_is_inconclusive(frames, model, change, stated, code):
    found = inspect(Recording(frames=change(frames)), model, reject_depth_mm=2, **BARE | stated)
    assert (found.result, found.limitation.code, found.decision) == ("inconclusive", code, "review")


def test_inconclusive_is_said_everywhere(run, frames, tmp_path):
    np.save(tmp_path / "a.npy", frames)
    out = run("inspect", tmp_path / "a.npy", "--fps", 50, "--out", tmp_path / "out").out
    pages = [
        (tmp_path / "out" / n).read_text(encoding="utf-8") for n in ("index.html", "a/report.html")
    ]
    assert all("Inconclusive: the size of a pixel is not known" in text for text in (out, *pages))
    [row] = rows(tmp_path / "out" / "findings.csv")
    assert (
        row["status"]
        == row["result"]
        == findings(tmp_path / "out" / "a")["result"]
        == "inconclusive"
    )


def test_findings_that_state_no_coverage_are_not_called_clear(tmp_path):
    assert Outcome.of("a", tmp_path, {"indications": [], "warnings": []}).result == "inconclusive"


@pytest.mark.parametrize("trap", [grinding_marks, paint, warm_coil])
@pytest.mark.slow
def test_marks_paint_and_a_warm_coil_are_no_cracks(sound, model, trap):
    for seed in range(5):
        assert inspect(trap(record(sound)[0], np.random.default_rng(seed)), model).result == "clear"


def test_the_decision_follows_the_interval(recording, model, usual):
    low, high = usual.depth_interval_mm
    limits = low - 0.01, low + 0.01, high - 0.01, high + 0.01
    decided = [inspect(recording, model, reject_depth_mm=limit).decision for limit in limits]
    assert decided == ["reject", "review", "review", "accept"]


def test_a_part_is_not_accepted_against_a_limit_that_the_recording_would_not_show(frames, model):
    decided = [
        inspect(Recording(frames=frames), model, reject_depth_mm=mm, **BARE) for mm in (0.2, 0.5)
    ]
    assert [inspection.decision for inspection in decided] == ["review", "accept"]
    assert "the current's direction is not known" in decided[1].decision_message


def test_a_crack_that_runs_out_of_sight_is_never_accepted(recording, model):
    found = inspect(recording, model, reject_depth_mm=50, region="0:29,:")
    assert (found.indications[0].partly_seen, found.decision) == (True, "review")


@given(st.lists(st.integers(-360, 360), min_size=1, max_size=4), st.integers(0, 179))
def test_a_trace_is_not_covered_only_if_it_lies_near_every_current(currents, trace):
    near = max(abs((trace - current + 90) % 180 - 90) for current in currents)
    blind = any((trace - low) % 180 <= high - low for low, high in _blind(currents))
    assert blind == (near < 40) or abs(near - 40) <= 1


@pytest.mark.slow
def test_two_directions_of_the_coil_give_one_list_and_cover_every_direction(model):
    cracks = [
        Crack(centre_mm=(-7, 0), depth_mm=1, dip_deg=60, surface_length_mm=6),
        Crack(
            centre_mm=(6, 0), depth_mm=1.5, dip_deg=60, surface_length_mm=6, dip_direction_deg=90
        ),
    ]
    coils = [{"shape": "wire", "lift_off_mm": 40, "azimuth_deg": turn} for turn in (0, 90)]
    scenes = [Scene(cracks=cracks, coil=coil, excitation={"currents_a": 9000}) for coil in coils]
    bare = [Recording(frames=record(simulate(scene))[0].frames) for scene in scenes]
    for directions, words in [([0, 90], "Every direction"), (None, "direction is not known")]:
        inspection = inspect(bare, model, current_direction_deg=directions, **BARE)
        found = sorted(inspection.indications, key=lambda indication: indication.x_mm)
        assert [indication.depth_mm for indication in found] == pytest.approx([1, 1.5], rel=0.25)
        assert words in inspection.coverage.message
    with pytest.raises(InputError, match="one for each"):
        inspect(bare, model, current_direction_deg=[0, 45, 90], **BARE)


@pytest.mark.slow
def test_a_faint_crack_in_one_recording_does_not_size_a_strong_one_in_another(
    recording, inclined, model
):
    small = inclined.scene.cracks[0].model_copy(update={"depth_mm": 0.3, "surface_length_mm": 3})
    clipped = replace(recording, frames=recording.frames.clip(max=335))
    both = inspect([clipped, *record(simulate(Scene(cracks=[small])))], model, reject_depth_mm=1.5)
    assert ([found.not_sized for found in both.indications], both.decision) == (
        ["saturated"],
        "review",
    )


def test_one_more_recording_never_covers_less(frames, model):
    whole, half = (
        Recording(frames=frames),
        Recording(frames=np.where(np.arange(64) < 32, frames[0], frames)),
    )
    other = Recording(frames=frames[..., ::-1])
    with pytest.raises(InputError, match="the same frames"):
        inspect([whole, whole], model, current_direction_deg=[0, 90], **BARE)
    two = inspect([whole, other], model, current_direction_deg=np.array([0, 90]), **BARE)
    three = inspect([whole, other, half], model, current_direction_deg=[0, 90, 45], **BARE)
    assert three.coverage.share >= two.coverage.share > 0.8


def test_a_region_and_masks_leave_pixels_out(run, recording, frames, model, tmp_path):
    beside = inspect(recording, model, region=":,0:20")
    assert (beside.result, beside.coverage.share_of, beside.warnings) == ("clear", "region", [])
    assert beside.coverage.area_mm2 < 24 * 10
    lamp = frames.copy()
    lamp[::3, 5:20, 5:25] += 80
    np.save(tmp_path / "a.npy", lamp)
    picture = np.zeros((48, 64), np.uint8)
    picture[4:21, 4:26] = 255
    Image.fromarray(picture).save(tmp_path / "lamp.png")
    (tmp_path / "rig.toml").write_text("inspection.masks = 'lamp.png'")
    command = "inspect", tmp_path / "a.npy", "--fps", 50, "--pixel-mm", 0.5, "--json", "--out"

    def result(*flags):
        return json.loads(run(*command, tmp_path / "out", *flags).out)["recordings"][0]["findings"]

    by_box, by_picture = result("--mask", "4:21,4:26"), result("--rig", tmp_path / "rig.toml")
    assert (by_box["result"], by_box["coverage"]) == ("clear", by_picture["coverage"])
    picture[:, :40] = 255
    Image.fromarray(picture).save(tmp_path / "lamp.png")
    assert result("--rig", tmp_path / "rig.toml")["coverage"] != by_picture["coverage"]


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"region": "10-40"}, "neither rows and columns"),
        ({"region": "40:10,:"}, "low to high"),
        ({"region": "100:200,:"}, "outside the 48 rows"),
        ({"region": "11:14,:"}, "in one piece"),
        ({"masks": [":,:"]}, "leave 0 pixels"),
        ({"masks": ["gone.png"]}, "does not exist"),
        ({"reject_depth_mm": 0}, "reject_depth_mm"),
    ],
)
def test_a_bad_area_or_limit_is_refused(recording, model, stated, words):
    with pytest.raises(InputError, match=words):
        inspect(recording, model, **stated)


def test_particulars_come_from_the_rig_file_as_written_and_flags_override_them(
    recording, model, tmp_path
):
    (path := tmp_path / "rig.toml").write_text(
        "[report]\npart = 4711\ndate = 2026-03-04\nplace = 'A'"
    )
    stated = inspect(recording, model, rig=Rig.load(path), place="007").findings()["report"]
    assert [stated[key] for key in ("part", "date", "place")] == ["4711", "2026-03-04", "007"]
