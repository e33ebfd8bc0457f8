"""A part that moves through the view."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from eddyscope.core import InputError, Recording
from eddyscope.formats._content import LazyFrames
from eddyscope.inspection import inspect, write_report
from eddyscope.simulation import record
from tests.inspection.scans import PLACES_MM, SPEED_MM_S, Strip

pytestmark = pytest.mark.slow


def placed(inspection):
    return [found.position_mm for found in inspection.indications]


@pytest.fixture(scope="module")
def scan(strip):
    return replace(strip, frames=strip.frames[:])


def test_the_texture_gives_the_speed_and_each_crack_its_place_and_depth(scan, model):
    inspection = inspect(scan, model)
    [entry] = inspection.inputs
    assert (entry["excitation"], entry["speed_from"]) == ("scan", "texture")
    assert entry["speed_mm_s"] == pytest.approx(SPEED_MM_S, rel=0.004)
    assert placed(inspection) == pytest.approx(PLACES_MM, abs=1)
    for low, high in (found.depth_interval_mm for found in inspection.indications):
        assert low < 1.8 < (high or math.inf)


@pytest.mark.parametrize("turns", [1, 2])
def test_a_part_without_texture_is_followed_at_the_stated_speed_in_any_direction(
    strip, model, turns
):
    frames = np.rot90(Strip(strip.frames.step, texture=0, places=())[:], turns, axes=(1, 2))
    inspection = inspect(replace(strip, frames=frames), model, speed_mm_s=SPEED_MM_S)
    assert (inspection.result, inspection.coverage.share_of) == ("clear", "scan")
    assert inspection.inputs[0]["scan_direction_deg"] == (180 + 90 * turns) % 360


def test_a_speed_that_the_frames_belie_is_not_used(scan, model):
    inspection = inspect(scan, model, speed_mm_s=1.5 * SPEED_MM_S)
    assert "overridden" in [notice.code for notice in inspection.warnings]
    assert placed(inspection) == pytest.approx(PLACES_MM, abs=1)


def test_a_coil_across_the_view_dead_pixels_and_blank_frames_cost_no_crack(scan, model):
    frames = scan.frames.copy()
    frames[..., 52:58], frames[:, 20, 30], frames[[100, 190]] = 293, 0, 0
    assert placed(inspect(replace(scan, frames=frames), model)) == pytest.approx(PLACES_MM, abs=1)


def test_a_power_that_fails_on_the_way_leaves_a_gap_that_is_not_accepted(strip, model):
    frames = Strip(strip.frames.step, places=(), count=500)[:]
    frames[230:260] = frames[400:] = np.random.default_rng(0).normal(293, 0.025, frames.shape[1:])
    holed = replace(strip, frames=frames, times=np.arange(500) * strip.times[1])
    inspection = inspect(holed, model, reject_depth_mm=2)
    [(low, high)] = inspection.coverage.gaps_mm
    assert low < 245 * SPEED_MM_S * strip.times[1] < high
    assert (inspection.decision, "unheated" in [w.code for w in inspection.warnings]) == (
        "review",
        True,
    )
    assert f"to {inspection.coverage.scanned_mm[1]:g} mm" in inspection.verdict


def test_frames_that_are_missing_unmarked_are_named_and_nothing_is_sized_from_them(scan, model):
    frames = np.delete(scan.frames, [112, 113], axis=0)
    inspection = inspect(replace(scan, frames=frames, times=scan.times[:-2]), model)
    assert (inspection.indications[0].not_sized, bool(inspection.coverage.gaps_mm)) == (
        "motion",
        True,
    )


def test_a_scanned_field_is_one_indication_with_its_depth_along_the_part(strip, model, tmp_path):
    frames = Strip(strip.frames.step, places=np.arange(50, 170, 5.0), count=330)[:]
    inspection = inspect(
        replace(strip, frames=frames, times=np.arange(330) * strip.times[1]), model
    )
    [field] = (found for found in inspection.indications if found.kind == "field")
    assert (field.count, field.skew_from) == (24, "travel")
    assert [crack.position_mm for crack in field.cracks] == pytest.approx(range(50, 170, 5), abs=1)
    write_report(inspection, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    deepest = max(field.cracks, key=lambda crack: crack.depth_mm or 0)
    assert "A field of 24 cracks" in page
    assert f", column {np.mean(deepest.trace_px, axis=0)[1]:.0f}." in page


def test_a_still_recording_is_no_scan(recording, scan, model):
    with pytest.raises(InputError, match="leave out --speed-mm-s"):
        inspect(recording, model, speed_mm_s=20)
    with pytest.raises(InputError, match="cannot be combined"):
        inspect([scan, scan], model)
    with pytest.raises(InputError, match="--pixel-mm"):
        inspect(replace(scan, pixel_size=None), model)


def test_memory_does_not_grow_with_the_length_of_the_scan(strip, model, monkeypatch):
    monkeypatch.setattr(Recording.blocks, "__defaults__", (200_000,))
    peaks = []
    for count in (500, 1500):
        frames = Strip(strip.frames.step, places=(), count=count)
        tracemalloc.start()
        inspect(replace(strip, frames=frames, times=np.arange(count) * strip.times[1]), model)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.25 * peaks[0]


def test_the_glance_for_motion_reads_a_still_recording_from_start_to_end(sound):
    """A compressed file unpacks from its start again whenever an earlier frame is asked for."""
    [still], read = record(sound), []

    def frames(run):
        read.extend(numbers if len(numbers := range(len(still.frames))[run]) == 1 else [])
        return still.frames[run]

    lazy = replace(still, frames=LazyFrames(still.frames.shape, still.frames.dtype, frames))
    inspect(lazy)
    assert len(read) > 8 and read == sorted(read)
