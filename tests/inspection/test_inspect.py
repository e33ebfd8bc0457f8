"""The shipped model, on specimens simulated here."""

import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.interpolate
import scipy.ndimage
from hypothesis import given, settings
from hypothesis import strategies as st

from eddyscope.core import Crack, InputError, Material, Recording, Rig, Scene
from eddyscope.inspection import inspect, write_report
from eddyscope.inspection.preprocessing._facts import steel_of
from eddyscope.inspection.sizing import _refine
from eddyscope.simulation import record, simulate


def recorded(*cracks, **scene):
    return record(simulate(Scene(cracks=cracks, **scene)))[0]


def bare(recording):
    """With its frame times and its pixel size, and nothing else."""
    return Recording(
        frames=recording.frames, times=recording.times, pixel_size=recording.pixel_size
    )


def holds(found, depth):
    low, high = found.depth_interval_mm
    return low <= depth <= (high or math.inf)


def width(found):
    return math.log(found.depth_interval_mm[1] / found.depth_interval_mm[0])


def test_an_inclined_crack_is_placed_and_sized(usual):
    assert math.dist((usual.x_mm, usual.y_mm), (3, -1)) < 0.3
    assert math.dist((usual.row, usual.column), (25.5, 37.5)) < 0.6
    assert holds(usual, 1.8)
    assert width(usual) < 0.6
    assert usual.dip_deg == pytest.approx(35, abs=3)
    assert usual.dip_direction_deg == pytest.approx(195, abs=3)
    assert usual.surface_length_mm == pytest.approx(9, abs=0.5)
    assert math.dist(*usual.trace_px) == pytest.approx(18, abs=1)


@given(st.floats(0.23, 1.8))
@settings(max_examples=5)
@pytest.mark.slow
def test_a_scene_that_is_similar_gets_similar_sizes(recording, model, scale):
    """Lengths go as the scale, and times as its square."""
    whole = bare(recording)
    scaled = replace(whole, times=whole.times * scale**2, pixel_size=whole.pixel_size * scale)
    [found], [expected] = (inspect(variant, model).indications for variant in (scaled, whole))
    assert found.depth_mm == pytest.approx(scale * expected.depth_mm, rel=0.01, abs=0.01)
    assert found.dip_deg == pytest.approx(expected.dip_deg, abs=0.2)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turning_the_camera_turns_the_crack(recording, model, turns):
    [expected] = inspect(bare(recording), model).indications
    turned = replace(bare(recording), frames=np.rot90(recording.frames, turns, axes=(1, 2)))
    [found] = inspect(turned, model).indications
    assert found.depth_mm == pytest.approx(expected.depth_mm, rel=0.03)
    assert found.dip_direction_deg == pytest.approx((195 + 90 * turns) % 360, abs=3)


def test_each_true_fact_narrows_the_interval_and_the_report_names_the_costliest(recording, model):
    facts, widths = {}, []
    for fact in [
        {},
        {"diffusivity_mm2_s": 13.3},
        {"frequency_khz": 25},
        {"current_direction_deg": 0},
    ]:
        facts |= fact
        [found] = inspect(bare(recording), model, **facts).indications
        assert holds(found, 1.8)
        assert (
            found.costliest_unknown not in ["steel", "frequency", "current_direction"][: len(facts)]
        )
        assert facts or "is not known" in found.costliest_unknown_message
        widths.append(width(found))
    assert np.all(np.diff(widths) < 0.012)  # which rounding can add
    assert widths[-1] < 0.9 * widths[0]


@pytest.mark.parametrize("diffusivity", [7.2, 18.5])
def test_an_unstated_steel_at_either_end_of_the_range_is_inside_the_interval(
    recording, model, diffusivity
):
    other = replace(bare(recording), times=recording.times * (48 / 3.6) / diffusivity)
    [found] = inspect(other, model).indications
    assert holds(found, 1.8)


@pytest.mark.parametrize(
    "rig",
    [
        {"camera": {"pixel_mm": 0.4}},
        {"camera": {"fps": 100}},
        {"excitation": {"pulse_s": 0.3}},
        {"inspection": {"material": "430"}},
    ],
)
@pytest.mark.slow
def test_where_the_file_and_the_rig_disagree_the_interval_holds_for_both(
    recording, model, usual, rig
):
    rig = Rig(**rig)
    [both] = inspect(recording, model, rig=rig).indications
    [of_the_rig] = inspect(
        Recording(frames=recording.frames), model, rig=rig, **unset(rig)
    ).indications
    for alone in (usual, of_the_rig):
        assert holds(both, alone.depth_mm)
    assert both.depth_interval_mm[0] < usual.depth_interval_mm[0]
    assert "overridden" in [notice.code for notice in inspect(recording, model, rig=rig).warnings]


def unset(rig):
    return {
        k: v
        for k, v in {"fps": 50, "pixel_mm": 0.5}.items()
        if k not in rig.camera.model_fields_set
    }


def test_another_grade_on_the_command_sets_the_rigs_steel_aside(recording, model):
    rig = Rig(inspection={"material": "R260", "diffusivity_mm2_s": [11, 12]})
    same, other = (
        inspect(bare(recording), model, rig=rig, material=m) for m in ("rail", "42CrMo4")
    )
    assert (same.inputs[0]["diffusivity_mm2_s"], same.warnings) == ([11, 12], [])
    assert (other.inputs[0]["diffusivity_mm2_s"], other.warnings[0].code) == ([8, 13], "overridden")


def test_a_grade_as_the_specimens_material_stands_for_its_whole_range(recording, model, tmp_path):
    Rig(specimen={"material": "R260"}).save(tmp_path / "rig.toml")
    rig = Rig(specimen={"material": Rig.load(tmp_path / "rig.toml").specimen.material})
    named = inspect(bare(recording), model, rig=rig)
    assert (named.inputs[0]["diffusivity_mm2_s"], named.warnings) == ([10, 14.5], [])
    assert holds(named.indications[0], 1.8)  # though this steel is 11% above the grade's middle
    fitted = Rig(specimen=rig.specimen, inspection={"diffusivity_mm2_s": [11, 18]})
    assert inspect(bare(recording), model, rig=fitted).inputs[0]["diffusivity_mm2_s"] == [11, 14.5]
    other = inspect(bare(recording), model, rig=rig, material="S235")
    assert other.inputs[0]["diffusivity_mm2_s"] == [12.5, 18]
    assert other.warnings[0].code == "overridden"


def test_a_steel_that_saturates_may_have_any_permeability_of_its_curve():
    steel = steel_of(Material(bh_curve="C45"))
    assert (steel.permeability, steel.ferritic) == (pytest.approx((15, 601)), True)
    assert steel.diffusivity is None


def test_a_steel_that_the_pattern_belies_is_questioned(recording, model):
    inspection = inspect(bare(recording), model, diffusivity_mm2_s=7)
    assert [notice.code for notice in inspection.warnings] == ["other_steel"]
    assert holds(inspection.indications[0], 1.8)


def test_a_rigs_defaults_are_not_taken_for_facts(recording, model):
    stated, unstated = (
        inspect(bare(recording), model, rig=rig) for rig in (Rig(camera={"noise_mk": 20}), None)
    )
    assert stated.indications == unstated.indications
    with pytest.raises(InputError, match="--fps"):
        inspect(Recording(frames=recording.frames), model, rig=Rig())


def test_the_reconstructed_source_lies_along_the_crack_and_has_its_power(
    inclined, recording, model
):
    source, [crack] = inspect(recording, model).source, inclined.scene.cracks
    watts = source.values["heat_source"] * source.weights
    below = source.points[:, 2] < -0.5e-3
    centre = crack.local(np.average(source.points[below], axis=0, weights=watts[below])[None])[0]
    true = inclined.responses[0].source * inclined.voxels.volumes
    expected = np.average(
        inclined.voxels.centres[2:].reshape(-1, 3), axis=0, weights=true[2:].ravel()
    )
    assert np.linalg.norm(centre - crack.local(expected[None])[0]) < 0.7e-3
    assert watts[below].sum() == pytest.approx(true[2:].sum(), rel=0.4)


def test_a_sound_specimen_with_a_shiny_stripe_is_not_called(sound, model):
    [recording] = record(sound)
    gain = np.where(np.arange(64) // 3 == 10, 1.5, 1)
    inspection = inspect(replace(recording, frames=(recording.frames - 293.15) * gain), model)
    assert (inspection.indications, inspection.warnings) == ([], [])


@pytest.mark.parametrize(
    "crack", [Crack(depth_mm=10, dip_deg=90, surface_length_mm=13), Crack(depth_mm=7, dip_deg=30)]
)
@pytest.mark.slow
def test_a_crack_past_the_heats_reach_is_one_indication_with_no_upper_bound(model, crack):
    [found] = inspect(recorded(crack), model).indications
    low, high = found.depth_interval_mm
    assert (high, found.no_upper_end) == (None, "beyond_reach")
    assert 2.5 < low < crack.depth_mm


@pytest.mark.slow
def test_a_branch_that_dives_below_the_trunk_is_inside_the_interval(model):
    branch = {"start_mm": 1, "length_mm": 2, "angle_deg": 55}
    crack = Crack(slant_length_mm=2, dip_deg=30, width_mm=0.15, branches=[branch])
    [found] = inspect(recorded(crack), model).indications
    assert holds(found, crack.depth * 1e3)


@pytest.mark.slow
def test_all_below_the_open_part_of_a_crack_whose_faces_touch_is_unseen(model):
    upright = {"dip_deg": 90, "width_mm": 0.1}
    parts = Crack(depth_mm=0.8, **upright), Crack(cover_mm=1, depth_mm=4, **upright)
    inspection = inspect(bare(recorded(*parts)), model)
    [found], source = inspection.indications, inspection.source
    assert holds(found, 0.8)
    assert (found.depth_of, "open part" in inspection.verdict) == ("open_part", True)
    below = -1e3 * source.points[:, 2] > (found.depth_interval_mm[1] or found.depth_interval_mm[0])
    np.testing.assert_array_equal(source.values["unseen"], below)


@pytest.mark.slow
def test_a_deep_crack_under_a_thin_skin_is_not_sized_as_a_scratch(model):
    found = inspect(recorded(Crack(depth_mm=3, dip_deg=90, cover_mm=0.1)), model).indications
    assert all(one.not_sized == "maybe_buried" for one in found)


@pytest.mark.slow
def test_recordings_of_different_cracks_are_not_averaged(inclined, recording, sound, model):
    [crack] = inclined.scene.cracks
    for other, code in [
        (recorded(crack.model_copy(update={"depth_mm": 0.9})), "inconsistent"),
        (record(inclined, seed=1)[0], None),
    ]:
        [found] = inspect([recording, recording, other], model).indications
        assert found.not_sized == code
    assert [notice.code for notice in inspect([recording, record(sound)[0]], model).warnings] == [
        "inconsistent"
    ]


@pytest.mark.slow
def test_close_neighbours_are_a_cluster_and_cracks_far_apart_are_sized_each(model):
    cracks = [(-9, 1, 80), (5, 1, 45), (8, 2.5, 45)]
    scene = [Crack(centre_mm=(x, 0), depth_mm=depth, dip_deg=dip) for x, depth, dip in cracks]
    lone, row = sorted(inspect(recorded(*scene), model).indications, key=lambda found: found.x_mm)
    assert (lone.kind, holds(lone, 1)) == ("crack", True)
    assert row.kind == "cluster"
    assert (row.depth_interval_mm[1] or math.inf) > 2, "the deeper one hides behind the other"


@pytest.mark.parametrize(
    ("scene", "code"),
    [
        ({"specimen": {"size_mm": (100, 70, 3.2)}}, "thin_plate"),
        ({"specimen": {"size_mm": (100, 14, 45)}}, "edge"),
        (
            {
                "excitation": {"frequencies_khz": 0.25},
                "specimen": {"material": {"conductivity_s_m": 1.3e6}},
            },
            "thick_skin",
        ),
        (
            {"coil": {"shape": "circle", "radius_mm": 14, "lift_off_mm": 2, "centre_mm": (5, 0)}},
            "cold_steel",
        ),
    ],
)
@pytest.mark.slow
def test_a_refusal_names_what_the_bare_frames_show(model, scene, code):
    crack = Crack(depth_mm=2, dip_deg=60, surface_length_mm=7)
    [found] = inspect(bare(recorded(crack, **scene)), model).indications
    assert (found.not_sized, found.depth_mm) == (code, None)
    assert math.dist((found.x_mm, found.y_mm), (0, 0)) < 3


@pytest.mark.slow
def test_a_crack_along_the_current_is_one_crack_with_its_length(model):
    [found] = inspect(
        recorded(Crack(depth_mm=2.5, dip_deg=80, dip_direction_deg=82)), model
    ).indications
    assert found.kind == "crack"
    assert found.surface_length_mm == pytest.approx(10, abs=1.2)
    assert found.not_sized == "along_the_current" or holds(found, 2.5)


def between_frames(recording):
    """At 80 frames a second, with the pulse starting between two of them."""
    times = np.arange(94) / 80
    course = scipy.interpolate.PchipInterpolator(recording.times, recording.frames)
    return replace(recording, times=times, frames=course(np.clip(times + 0.007, 0, None)), rig=None)


def with_dead_pixels(recording):
    frames = recording.frames.copy()
    frames[:, 5, 9], frames[:, 40, 50], frames[30, 20, 20], frames[25] = 0, 300, np.nan, np.nan
    return replace(recording, frames=frames)


def finer(recording):
    frames = scipy.ndimage.zoom(
        recording.frames, (1, 5, 5), order=0, grid_mode=True, mode="nearest"
    )
    return replace(recording, frames=frames, pixel_size=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda r: replace(r, frames=r.frames - 273.15 + 15, unit=None),
        lambda r: replace(r, frames=(77 * (r.frames - 250)).astype(np.uint16), unit=None),
        lambda r: replace(r, frames=(r.frames - 293.15) * np.linspace(0.7, 1.3, 64)),
        lambda r: replace(r, frames=r.frames[::3], times=r.times[::3]),
        lambda r: replace(r, frames=r.frames[:55], times=r.times[:55]),
        lambda r: replace(r, frames=r.frames[:50], times=r.times[:50]),
        lambda r: replace(r, frames=r.frames[:44], times=r.times[:44]),
        lambda r: replace(r, frames=scipy.ndimage.zoom(r.frames, (1, 2, 2)), pixel_size=2.48e-4),
        lambda r: replace(r, frames=scipy.ndimage.gaussian_filter(r.frames, (0, 0.8, 0.8))),
        lambda r: replace(r, frames=1 / np.expm1(1439 / r.frames), unit="counts"),  # Planck, 10 µm
        between_frames,
        with_dead_pixels,
        finer,
    ],
)
@pytest.mark.slow
def test_the_depth_survives(change, recording, model):
    [found] = inspect(change(recording), model, material="aletheia").indications
    assert holds(found, 1.8)
    assert found.depth_mm == pytest.approx(1.8, rel=0.15)


def clipped_and_corrected(recording):
    """Each pixel has its own offset, and one is stuck above the camera's range."""
    frames = recording.frames.clip(max=335) + np.random.default_rng(0).normal(0, 0.05, (48, 64))
    frames[:, 2, 2] = 400
    return replace(recording, frames=frames)


def noisy(recording):
    noise = np.random.default_rng(0).normal(0, 2.2, recording.frames.shape)
    return replace(recording, frames=recording.frames + noise)


def drifting(recording):
    pairs = zip(recording.frames, recording.times, strict=True)
    moved = [scipy.ndimage.shift(frame, (0, 4 * (t - 0.5)), mode="nearest") for frame, t in pairs]
    return replace(recording, frames=np.array(moved))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda r: replace(r, pixel_size=2e-3), "coarse_pixels", "needs 1.7 mm or less"),
        (lambda r: replace(r, pixel_size=None), "pixel_size", "--pixel-mm"),
        (
            lambda r: replace(r, rig=Rig(specimen={"material": "aluminium"})),
            "other_material",
            "build-model",
        ),
        (lambda r: replace(r, frames=r.frames[..., 34:42]), "hidden", "out of the frame"),
        (
            lambda r: replace(r, frames=r.frames[:17], times=r.times[:17]),
            "too_few_frames",
            "longer",
        ),
        (
            lambda r: replace(r, frames=r.frames[2::7], times=r.times[2::7]),
            "too_few_frames",
            "Raise",
        ),
        (lambda r: replace(r, frames=r.frames.clip(max=335)), "saturated", "cut off"),
        (clipped_and_corrected, "saturated", "cut off"),
        (
            lambda r: replace(r, frames=np.where(r.frames > 335, np.nan, r.frames)),
            "saturated",
            "cut off",
        ),
        (
            lambda r: replace(r, rig=Rig(inspection={"diffusivity_mm2_s": 4})),
            "other_material",
            "7 to 19",
        ),
        (lambda r: replace(r, pulse=0.1), "contradiction", "too far apart"),
        (drifting, "motion", "moves"),
    ],
)
def test_the_indication_stays_and_its_depth_is_null(change, code, words, recording, model):
    found = inspect(change(bare(recording)), model).indications[0]
    assert (found.not_sized, found.depth_mm, found.depth_interval_mm) == (code, None, None)
    assert words in found.not_sized_message
    assert 17 < found.row < 34  # on the crack, of which saturation may leave only the ends


def test_noise_that_hides_a_crack_is_no_clean_bill_of_health(recording, model):
    inspection = inspect(noisy(recording), model)
    assert "raised_threshold" in [notice.code for notice in inspection.warnings]
    assert all(found.not_sized or holds(found, 1.8) for found in inspection.indications)


@pytest.mark.parametrize(
    "frames", [np.zeros((60, 48, 64)), np.random.default_rng(0).random((60, 48, 64))]
)
def test_a_recording_without_a_pulse_is_no_clean_bill_of_health(frames, model):
    with pytest.raises(InputError, match="no heating pulse"):
        inspect(Recording(frames=frames, times=np.arange(60) / 50), model)


@pytest.mark.slow
def test_the_fit_brings_a_regressor_that_reads_too_deep_back_to_the_truth(
    recording, model, monkeypatch, tmp_path
):
    real = type(model).read

    def too_deep(*arguments):
        quantiles, *rest = real(*arguments)
        quantiles[:, 0] += 0.2
        return quantiles, *rest

    monkeypatch.setattr(type(model), "read", too_deep)
    monkeypatch.setattr(_refine, "_MOST_SOLVES", 2)
    inspection = inspect(recording, model, refine=True)
    [found] = inspection.indications
    assert found.refinement["start"]["depth_mm"] > 2.05
    assert found.refinement["misfit"] < found.refinement["start_misfit"]
    assert found.depth_mm == pytest.approx(1.8, rel=0.08)
    assert found.depth_interval_mm[0] <= found.depth_mm
    write_report(inspection, tmp_path)
    assert "Residual, late in the cooling" in (tmp_path / "report.html").read_text(encoding="utf-8")
