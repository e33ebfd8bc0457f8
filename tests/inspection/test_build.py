import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Crack, Population, Response, Simulation
from eddyscope.formats import write_recording
from eddyscope.formats._specimen import specimen_bytes
from eddyscope.inspection import load_inspection_model
from eddyscope.inspection._examples import Example
from eddyscope.inspection._shape import TILT, ShapeCode, dip_of
from eddyscope.simulation import _simulate, record

RIG = """
count = 100
[excitation]
frequencies_khz = 40
pulse_s = 0.3
[camera]
rows = 20
columns = 24
pixel_mm = 0.8
[population]
depth_mm = [1, 2]
surface_length_mm = [4, 6]
x_mm = [-2, 2]
y_mm = [-1, 1]
"""


def sketch(function, request, factor, timeout):
    """Stands in for the solver: a half-space, and a line that heats early where the crack is."""
    scene, voxels = request.scene, request.voxels
    times = (scene.frame_times - scene.camera.before_s)[:, None, None]
    late = times - scene.excitation.pulse_s
    line = np.zeros(voxels.shape[1:])
    for crack in scene.cracks:
        across, along, _ = np.moveaxis(crack.local(voxels.centres[0]), -1, 0)
        line += crack.depth_mm * np.exp(
            -((across / 1e-3) ** 2) - (2 * along / crack.surface_length) ** 6
        )
    rise = 20 * (times.clip(0) ** 0.5 - late.clip(0) ** 0.5) + 8 * line * (
        times.clip(0) ** 0.1 - late.clip(0) ** 0.1
    )
    source = 1e9 * (line + (np.arange(voxels.shape[0]) == 0)[:, None, None])
    response = Response(
        frequency=40e3,
        rise=rise.astype("f4"),
        source=source.astype("f4"),
        absorbed_power=1,
        flux_density=1,
    )
    result = Simulation(scene=scene, voxels=voxels, responses=(response,))
    return specimen_bytes(result) if function.endswith("pack") else result


def test_a_model_is_built_for_another_rig_and_owns_up_to_being_poor(run, tmp_path, monkeypatch):
    monkeypatch.setattr(_simulate, "call_isolated", sketch)
    (rig := tmp_path / "rig.toml").write_text(RIG)
    status, out, err = run(
        "build-model", rig, "--out", tmp_path / "model", "--effort", 0.01, "--json"
    )
    assert (status, " min" in err) == (0, True), err
    scores = json.loads(out)["rough"]
    assert (scores["specimens"], scores["found"]) == (15, scores["cracks"])
    # Thirty steps of training size nothing well, and the intervals have widened to match.
    lengths = scores["surface_length_mm"]
    assert lengths["count"] > 20
    assert lengths["coverage"] > 0.75
    assert lengths["mean_interval_width"] > 2 * lengths["mean_error"] > 0.2

    study = load_inspection_model(tmp_path / "model").study
    write_recording(
        record(sketch("", _simulate.Request(study.scene(500), study.voxels), 1, 1))[0],
        tmp_path / "run.h5",
    )
    for options, warnings in [
        (["--model", tmp_path / "model", "--rig", rig], []),
        ([], ["other_rig"]),
    ]:
        result = json.loads(
            run("inspect", tmp_path / "run.h5", "--out", tmp_path / "out", "--json", *options).out
        )
        assert [w["code"] for w in result["recordings"][0]["findings"]["warnings"]] == warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("count = 5", "Raise count"),
        ("[excitation]\nfrequencies_khz = [1, 4]", "one frequency"),
        ("[camera]\nafter_s = 0", "after_s"),
    ],
)
def test_a_rig_that_cannot_have_a_model_is_refused_before_any_work(run, tmp_path, text, words):
    (rig := tmp_path / "rig.toml").write_text(text)
    status, _, err = run("build-model", rig, "--out", tmp_path / "model")
    assert (status, words in err, (tmp_path / "model").exists()) == (2, True, False)


@given(st.floats(20, 89), st.floats(-30, 30), st.sampled_from([0, 180]), st.sampled_from([0, 90]))
def test_the_shape_code_keeps_dip_and_direction(dip, turn, side, heading):
    code = ShapeCode(Population(dip_direction_deg=(heading - 30, heading + 30)))
    shape = code.of(Crack(dip_deg=dip, dip_direction_deg=heading + turn + side))
    assert dip_of(shape[TILT]) == pytest.approx(dip)
    assert np.cos(np.radians(code.dip_direction(shape) - heading - turn - side)) == pytest.approx(1)


@pytest.mark.parametrize(("in_x", "in_y"), [(True, False), (False, True), (True, True)])
def test_a_mirrored_crack_lies_under_its_mirrored_source(inclined, in_x, in_y):
    source = inclined.responses[0].source
    mirrored = Example(inclined.scene.cracks[0], source, source).mirrored(in_x, in_y)
    below = inclined.voxels.centres[3:][mirrored.excess[3:] > 1e6]
    assert np.abs((below - mirrored.crack.centre) @ mirrored.crack.normal).max() < 0.7e-3
