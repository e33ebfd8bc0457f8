from dataclasses import replace

import numpy as np
import pytest

from eddyscope.core import Camera, InputError, Scene
from eddyscope.simulation import record


def frames(simulation, **camera):
    [recording] = record(replace(simulation, scene=Scene(camera=Camera(**camera))), seed=1)
    return recording.frames


def test_noise_has_the_stated_size(sound):
    assert np.std(frames(sound) - 293.15 - sound.responses[0].rise) == pytest.approx(0.03, rel=0.01)


def test_emissivity_scales_the_rise_and_stays_put(sound):
    seen = frames(sound, noise_mk=0, emissivity=0.8, emissivity_variation=0.1)
    gain = (seen[20:] - 293.15) / sound.responses[0].rise[20:]
    assert np.abs(gain - 0.8).max() == pytest.approx(0.08, abs=1e-3)
    assert np.ptp(gain, axis=0).max() < 1e-3


def test_blur_spreads_a_spot_by_its_width_and_within_its_frame(sound):
    rise = np.zeros((60, 48, 64), dtype=np.float32)
    rise[30, 20, 30] = 1000
    spot = replace(sound, responses=(replace(sound.responses[0], rise=rise),))
    seen = frames(spot, noise_mk=0, blur_px=1.5) - np.float32(293.15)
    assert seen[30].sum() == pytest.approx(seen.sum()) == pytest.approx(1000, rel=1e-4)
    assert seen[30].sum(axis=0) @ (np.arange(64) - 30) ** 2 / 1000 == pytest.approx(
        1.5**2, rel=0.01
    )


def test_fourteen_bits_step_evenly_and_clip_at_the_ranges_end(sound):
    seen = frames(sound, bits=14, range_c=(-10, 35))
    steps = (seen - 263.15) / (45 / 16383)
    assert np.abs(steps - steps.round()).max() < 0.02
    assert seen.max() == pytest.approx(308.15)
    assert sound.responses[0].rise.max() > 15


def test_dead_pixels_are_stuck_and_leave_the_others_alone(sound):
    seen = frames(sound, dead_pixel_fraction=0.01)
    dead = np.ptp(seen, axis=0) == 0
    assert dead.sum() == 31
    np.testing.assert_array_equal(seen[:, ~dead], frames(sound)[:, ~dead])


def test_the_coil_hides_what_lies_under_its_conductors(sound):
    hidden = frames(sound, noise_mk=0, coil_shadow=True)[40] < 293.2
    y = np.abs(Camera().pixel_centres[..., 1])
    np.testing.assert_array_equal(hidden, (y > 5e-3) & (y < 11e-3))


def test_noise_from_a_recording_keeps_its_size_and_its_stripes(sound, tmp_path):
    random = np.random.default_rng(0)
    noise = random.normal(0, 0.04, (60, 30, 100)) + random.normal(0, 0.03, (60, 1, 100))
    heating = 10 * np.sqrt(np.maximum(np.arange(60) - 20, 0) / 40)[:, None, None]
    np.save(tmp_path / "bench.npy", 25 + random.normal(0, 2, (30, 100)) + heating + noise)
    (tmp_path / "scene.toml").write_text('[camera]\nnoise_from = "bench.npy"')
    [recording] = record(replace(sound, scene=Scene.load(tmp_path / "scene.toml")))
    ours = recording.frames - 293.15 - sound.responses[0].rise
    assert ours.std() == pytest.approx(0.05, rel=0.05)
    assert ours.mean(axis=1).std() == pytest.approx(0.031, rel=0.1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (np.ones((20, 8, 8), dtype=np.uint16), "counts"),
        (
            np.arange(20.0)[:, None, None] + np.random.default_rng(0).normal(0, 0.03, (20, 8, 8)),
            "before the pulse",
        ),
    ],
)
def test_a_recording_that_gives_no_noise_is_refused(sound, tmp_path, content, words):
    np.save(tmp_path / "bench.npy", content)
    with pytest.raises(InputError, match=f"(?s)bench.npy.*{words}"):
        frames(sound, noise_from=tmp_path / "bench.npy")
