"""The quick checks of the validation page."""

import pytest

from validation.physics import gaps, loop, signatures, solvers, team7, team15
from validation.physics import reference as tables

pytestmark = pytest.mark.slow


def holds(check):
    assert any(row.verdict == "met" for row in check.rows)
    assert not check.missed


def test_a_loop_over_steel_as_dodd_and_deeds_give():
    holds(loop.loop_over_steel("standard", (25,)))


def test_the_section_solver_matches_separate_code(reference):
    holds(tables.long_slots(reference, ["open30", "open10", "buried45"]))


def test_the_sound_block_matches_separate_code(reference):
    holds(tables.sound_block(reference))


def test_finite_slots_match_separate_code_or_are_flagged(reference):
    holds(tables.finite_slots(reference))


def test_surface_and_section_agree_on_branched_and_buried_cracks():
    holds(solvers.long_cracks(["multi2", "double3"], each=2))


def test_heat_crosses_a_tight_crack_as_the_closed_form_has_it():
    holds(gaps.contact_resistance(openings_um=(1.5,)))


def test_a_wide_crack_is_a_slot_and_one_that_touches_everywhere_is_sound():
    holds(gaps.limits_of_a_crack())


def test_team_problem_7(public_data):
    holds(team7.plate_with_a_hole(public_data, hertz=(50,)))


def test_team_problem_15(public_data):
    holds(team15.slot_in_a_plate(public_data, problems=(1,), size_mm=1.2, every=4))


def test_head_checks_have_the_reported_phase_pattern():
    holds(signatures.phase_of_head_checks(depths=(0.3, 0.6), quality="draft"))


def test_cracks_are_warm_in_magnetic_steel_and_cold_in_austenitic():
    holds(signatures.warm_or_cold())
