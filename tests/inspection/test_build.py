import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Study
from eddyscope.inspection import inspect, load_inspection_model, write_report
from eddyscope.inspection.building import _build
from eddyscope.inspection.building._any_rig import drawn_specimen
from eddyscope.inspection.building._plan import plan_for
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.model._intervals import calibrated
from eddyscope.inspection.model._profile import CIRCUMSTANCE_SIGNS, PROFILE_SHAPE
from eddyscope.simulation._step_responses import read_solve
from tests.inspection.small_rig import RIG


@pytest.mark.slow
def test_a_tiny_model_from_the_real_solver_is_better_than_guessing(run, tmp_path, monkeypatch):
    monkeypatch.setattr(_build, "_VIEWS", 16)
    monkeypatch.setattr(
        _build, "_PARTS", {"validation": (5,), "calibration": (3, 5, 10), "test": (1, 7, 14)}
    )
    (rig := tmp_path / "rig.toml").write_text(RIG)
    folder = tmp_path / "model"
    command = "build-model", rig, "--out", folder, "--effort", 0.02, "--workers", 1, "--json"
    with monkeypatch.context() as stopped:
        stopped.setattr(_build, "calibrated_on", Mock(side_effect=KeyboardInterrupt))
        status, _, err = run(*command)
        assert (status, " min" in err) == (130, True)
    monkeypatch.setattr(_build, "solved_apart", Mock(side_effect=AssertionError("solved again")))
    status, out, err = run(*command)
    assert status == 0, err

    study, depths = load_inspection_model(folder).study, []
    assert (study.tolerances.lift_off, study.population.families) == (0.2, ["straight"])
    for number in range(study.count):
        [crack] = read_solve(folder / "solves" / f"{number:06d}.npz").cracks
        depths.append(crack.depth * 1e3)
    tested = np.array([d for n, d in enumerate(depths) if n % 23 in (1, 7, 14)])
    scores = json.loads(out)["clean"]["open"]
    assert scores["sized"] >= 4
    guessing = np.abs(tested - np.median(depths)).mean()
    assert scores["depth_mm"]["mean_absolute_error"] < 0.7 * guessing
    assert "a wire coil, 0.45 s at 40 kHz" in (folder / "card.html").read_text(encoding="utf-8")


def test_each_load_of_the_shipped_study_has_its_own_coil_and_skin():
    request = drawn_specimen(0, 1)
    assert len({*request.coils}) == len({*request.scene.excitation.frequencies}) == 3
    assert request.scene == drawn_specimen(0, 1).scene != drawn_specimen(0, 2).scene


@pytest.mark.slow
def test_the_shipped_study_has_real_steel_and_every_kind_of_crack():
    scenes = [drawn_specimen(0, number).scene for number in range(24)]
    cracks = [crack for scene in scenes for crack in scene.cracks]
    widths = [crack.width_mm for crack in cracks]
    assert min(widths) < 0.002 and max(widths) > 0.1
    assert all(
        any(getattr(c, key) for c in cracks) for key in ("contacts", "roughness", "branches")
    )
    assert max(len(scene.cracks) for scene in scenes) > 5
    assert {scene.specimen.material.bh_curve is None for scene in scenes} == {True, False}


@pytest.mark.parametrize("narrowness", [0.5, 2])
def test_calibration_stretches_intervals_until_they_hold_nine_in_ten(narrowness):
    random = np.random.default_rng(0)
    quantiles = np.tile([-1.645 / narrowness, 0, 1.645 / narrowness], (4000, 5, 1)) / 2
    first, second = random.standard_normal((2, 4000, 5))
    tangles, ones = random.integers(2, size=4000).astype(float), np.ones(4000)
    first, second = (errors * (1 + tangles[:, None]) for errors in (first, second))
    low, _, high = calibrated(quantiles, first, tangles, ones, 4000).stretched(quantiles, tangles).T
    held = (low < second.T) & (high > second.T)
    assert [held[:, tangles == kind].mean() for kind in (0, 1)] == pytest.approx(
        [0.9, 0.9], abs=0.02
    )
    few = calibrated(quantiles, first, tangles, ones, 25).stretched(quantiles, tangles)
    assert few[0, 1, 2] > 1.2 * high[1, 0]
    assert np.mean(second[:, 0] > high[0]) == pytest.approx(0.025, abs=0.01)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_mirror_image_gets_the_same_sizes(model, axis):
    random = np.random.default_rng(0)
    bands = random.normal(0, 0.3, (3, *PROFILE_SHAPE)).astype("f4")
    circumstances = random.normal(0, 0.3, (3, CIRCUMSTANCE_SIGNS.shape[1])).astype("f4")
    mirrored = np.flip(bands, 2 - axis).copy(), circumstances * CIRCUMSTANCE_SIGNS[axis]
    (sizes, singles, _), (same, turned, _) = (
        model.read(*inputs, model.calibration) for inputs in [(bands, circumstances), mirrored]
    )
    torch.testing.assert_close(same, sizes, atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(turned[:, axis], -singles[:, axis], atol=1e-3)


@given(st.lists(st.floats(-50, 50), min_size=4, max_size=4).filter(lambda e: abs(e[0] - e[2]) > 1))
def test_a_frame_keeps_the_ends_that_it_was_made_from(ends):
    frame = CrackFrame.between(ends := np.reshape(ends, (2, 2)))
    np.testing.assert_allclose(frame.ends, ends, atol=1e-9)
    np.testing.assert_allclose(frame.local(ends)[:, 0], 0, atol=1e-9)


@pytest.mark.parametrize(("coverage", "held", "warned"), [(0.333, 6, True), (0.833, 9, False)])
def test_a_report_says_how_often_the_models_intervals_held(
    recording, model, tmp_path, coverage, held, warned
):
    families = {
        "straight": {"sized": 4, "depth_mm": {"coverage": 1.0}},
        "branched": {"sized": 6, "depth_mm": {"coverage": coverage}},
        "buried": {"sized": 0, "depth_mm": {}},
    }
    found = inspect(recording, replace(model, scores={"perturbed": {"families": families}}))
    assert found.model["depth_interval_test"] == {"held": held, "sized": 10}
    assert ("narrow_intervals" in [notice.code for notice in found.warnings]) == warned
    write_report(found, tmp_path)
    assert f"for {held} of 10 simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_rig_of_another_material_gets_a_scope_of_its_own():
    scope = plan_for(Study(specimen={"material": "austenitic"}, solver="volume"), None).scope
    assert (scope.ferritic, scope.skins[1] > 1) == (False, True)
    assert scope.usual_diffusivity == pytest.approx(15 / (7900 * 500), rel=0.01)


@pytest.mark.parametrize(
    ("text", "words"), [("count = 5", "Raise count"), ("[catalogue]", "Remove [catalogue]")]
)
def test_a_rig_that_cannot_have_a_model_is_refused_before_any_work(run, tmp_path, text, words):
    (rig := tmp_path / "rig.toml").write_text(text)
    status, _, err = run("build-model", rig, "--out", tmp_path / "model")
    assert (status, words in err, (tmp_path / "model").exists()) == (2, True, False)
