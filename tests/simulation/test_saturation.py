"""Steel that saturates, and what the section solver makes of contacts and tight cracks."""

import numpy as np
import pytest

from eddyscope.core import Camera, Crack, Excitation, InputError, Scene, Specimen
from eddyscope.simulation._limits import check_solvable, limits
from eddyscope.simulation._quantities import ConvergenceError, Discretisation
from eddyscope.simulation.electromagnetics import _harmonics
from eddyscope.simulation.electromagnetics._skin import surface_impedance
from eddyscope.simulation.geometry._endless import slots_of
from eddyscope.simulation.solvers._section import SectionSolution
from validation.check import worst
from validation.physics import saturation

UPRIGHT = {"dip_deg": 90, "depth_mm": 2, "width_mm": 0.1, "surface_length_mm": "full"}


def strip(*cracks, material="aletheia", khz=1):
    return Scene(
        cracks=cracks,
        specimen=Specimen(size_mm=(4, 2, 4), material=material),
        camera=Camera(rows=1, columns=6, pixel_mm=0.5),
        excitation=Excitation(frequencies_khz=(khz,), currents_a=(2e4,)),
    )


def rise(scene, shares=(1, 0)):
    top = saturation.section(scene, shares).top(
        np.array([[-1e-3, 0], [-3e-4, 0], [3e-4, 0], [1.5e-3, 0]]), np.array([0.3])
    )
    return (top.courses[0] @ top.shapes)[0, np.argsort(top.found)]


@pytest.mark.slow
def test_both_solvers_give_the_loss_of_a_time_stepped_solution():
    assert {row.verdict for row in saturation.saturated_loss((3, 80)).rows} == {"met"}


@pytest.mark.slow
def test_surface_and_section_agree_on_a_saturated_crack():
    [row] = saturation.saturated_cracks((30,), (80,), (25,)).rows
    assert row.verdict == "met"


@pytest.mark.parametrize("shares", [(1, 0), (0, 1)])
def test_a_straight_curve_heats_open_and_buried_cracks_as_linear_steel_does(shares):
    cracks = UPRIGHT | {"dip_deg": 60, "contacts": [{"down_mm": (0.3, 0.5)}]}
    curve = {"h_a_m": [1e4, 4e4, 5e4], "b_t": [0.2 * np.pi, 0.8 * np.pi, 0.804 * np.pi]}
    straight, linear = (
        rise(strip(cracks, material=material, khz=4), shares)
        for material in ({"bh_curve": curve}, {"relative_permeability": 50})
    )
    assert worst(straight, linear) < 1e-3


def test_an_uneven_oblique_field_heats_sound_steel_by_the_law_of_a_half_space():
    scene = strip(material=saturation.STEEL, khz=25)

    def field(x):
        return 3e4 + 1e7 * x

    def strengths(xy):
        return np.multiply.outer([[0.7, 0.3]], field(xy[:, 0]) ** 2)

    solution = SectionSolution(scene, strengths, Discretisation())
    [packets] = solution.packets(1e-4)
    x = np.linspace(-2e-3, 2e-3, 41)[1:] - 5e-5
    watts = np.histogram(packets.points[:, 0], 4, (-2e-3, 2e-3), weights=packets.watts)[0]
    loss = surface_impedance(saturation.STEEL, 25e3, field(x)).real * field(x) ** 2 / 2
    assert watts / 2e-6 == pytest.approx(loss.reshape(4, -1).mean(axis=1), rel=0.02)
    assert solution.surface_field(np.array([[1e-3, 0]])) == pytest.approx(4e4)


def test_a_soft_steel_converges_in_deep_saturation():
    scene = strip(UPRIGHT | {"dip_deg": 60, "depth_mm": 1}, material="low-carbon", khz=10)
    assert np.all(rise(scene, (0.5, 0.5)) > 0)


@pytest.mark.parametrize("shares", [(1, 0), (0, 1)])
def test_an_iteration_that_stops_short_gives_no_result(monkeypatch, shares):
    monkeypatch.setattr(_harmonics, "_ROUNDS", (1, 1))
    with pytest.raises(ConvergenceError):
        saturation.section(strip(material=saturation.STEEL, khz=4), shares)


@pytest.mark.parametrize(
    ("cracks", "code"),
    [
        ([{}], None),
        ([{"dip_direction_deg": 90}], None),
        ([{"dip_direction_deg": 40}], "oblique_field"),
        (
            [{"dip_direction_deg": 90}, {"dip_direction_deg": 90, "centre_mm": (0, 22)}],
            "unlike_fields",
        ),
    ],
)
def test_the_section_solver_warns_where_saturation_makes_it_approximate(cracks, code):
    for material, expected in [("C45", {code} - {None}), ("aletheia", set())]:
        scene = Scene(cracks=cracks, specimen={"material": material})
        codes = {notice.code for notice in limits(scene, "section")}
        assert codes & {"oblique_field", "unlike_fields"} == expected


def test_a_contact_buries_what_lies_below_it():
    bridged = Crack(**UPRIGHT, contacts=[{"down_mm": (0.8, 1.2)}])
    spans = sorted((slot.bounds[1], slot.bounds[3]) for slot in slots_of([bridged]))
    assert np.ravel(spans) * 1e3 == pytest.approx([-2, -1.2, -0.8, 0])
    powers = [
        saturation.section(strip(crack, khz=4)).powers
        for crack in (bridged, UPRIGHT | {"depth_mm": 0.8})
    ]
    assert powers[0] == pytest.approx(powers[1], rel=0.01)


def test_a_crack_that_touches_everywhere_is_sound_steel():
    assert worst(rise(strip(UPRIGHT | {"contacts": [{}]})), rise(strip())) < 1e-6


def test_a_contact_with_ends_is_refused_by_the_section_solver():
    scene = Scene(cracks=[{"contacts": [{"down_mm": (1, 2)}, {"along_mm": (-1, 1)}]}])
    check_solvable(scene, "surface")
    with pytest.raises(
        InputError, match=r"(?s)cracks\[1\]\.contacts\[2\]\.along_mm.*surface solver"
    ):
        check_solvable(scene, "section")


def test_the_section_solver_leaves_out_roughness_and_profile():
    real = {"surface_length_mm": 1.5, "profile": (0, 1, 0.5, 0), "roughness": {"trace_mm": 0.03}}
    check_solvable(scene := strip(UPRIGHT | real), "section")
    assert worst(rise(scene), rise(strip(UPRIGHT))) < 1e-6


def test_the_mesh_does_not_grow_as_a_crack_closes():
    wider, tightest = (
        saturation.section(strip(UPRIGHT | {"width_mm": width})).heating.space.ndof
        for width in (0.007, 0.0005)
    )
    assert tightest == wider


@pytest.mark.parametrize("shares", [(1, 0), (0, 1)])
def test_a_widened_slot_heats_as_the_tight_crack_does(monkeypatch, shares):
    scene = strip(UPRIGHT | {"dip_deg": 60, "width_mm": 0.002})
    widened = rise(scene, shares)
    monkeypatch.setattr(
        "eddyscope.simulation.solvers._section.with_cuttable_cracks", lambda scene, _: scene
    )
    assert worst(widened, rise(scene, shares)) < 0.005
