"""A part that moves through the view."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from eddyscope.core import InputError, Recording
from eddyscope.inspection import inspect
from tests.inspection.scans import PLACES_MM, SPEED_MM_S, Strip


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
