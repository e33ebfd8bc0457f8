from dataclasses import replace

import ngsolve
import numpy as np
import pytest

from eddyscope.core import InputError, Scene
from eddyscope.simulation import simulate
from eddyscope.simulation._limits import limits
from eddyscope.simulation._quantities import ConvergenceError, Discretisation
from eddyscope.simulation.electromagnetics import _anderson
from eddyscope.simulation.electromagnetics._contacts import loops_of
from eddyscope.simulation.geometry._faces import Faces
from eddyscope.simulation.geometry._mesh import SKIN, ElementSizes, mesh_scene
from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
from eddyscope.simulation.imaging._view import View
from eddyscope.simulation.solvers._surface import element_sizes, solve_surface
from eddyscope.simulation.thermal._gaps import across_gaps

DRAFT = Discretisation("draft")
COARSE = ElementSizes(crack=1.5, near=4, top=20, side=40)
SMALL = {"specimen": {"size_mm": (40, 30, 10)}, "camera": {"rows": 24, "columns": 16}}
BRANCH = {"start_mm": 1, "length_mm": 1.5, "angle_deg": 50}


def scene_with(**keys):
    return Scene(**SMALL, cracks=[{"slant_length_mm": 3, "dip_deg": 50, "width_mm": 0.05} | keys])


def patch(along, down, **keys):
    return {"along_mm": along, "down_mm": down} | keys


def test_the_mesh_does_not_grow_as_a_crack_narrows():
    scenes = (with_cuttable_cracks(scene_with(width_mm=width)) for width in (0.01, 0.0005))
    wide, tight = (mesh_scene(s, replace(element_sizes(s, DRAFT), top=20)).ne for s in scenes)
    assert tight == wide


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({"contacts": [patch((-1, 1), (1, 2)), patch((2, 3), (0, 0.5))]}, 2),
        ({"contacts": [patch((-1, 1), (2, 3)), patch((3, 5), (1, 2))]}, 0),  # these reach the front
        ({"contacts": [patch((-1, 1), (1, 2)), patch((0, 2), (1.5, 2.5))]}, 1),
        ({"contacts": [patch((-1, 1), (0.5, 1), branch=1)], "branches": [BRANCH]}, 1),
    ],
)
@pytest.mark.slow
def test_each_contact_that_air_goes_round_carries_a_current_of_its_own(keys, count):
    loops = loops_of(Faces(mesh_scene(scene_with(**keys), COARSE), SKIN))
    assert loops.in_air.shape[2] == count


@pytest.mark.slow
def test_a_rough_crack_with_contacts_is_cut_as_its_face_is_drawn():
    keys = {"profile": "semi-elliptical", "roughness": {"trace_mm": 0.2, "facet_mm": 2}}
    scene = scene_with(**keys, contacts=[patch((-1, 1.5), (1, 1.6))])
    mesh, [crack] = mesh_scene(scene, COARSE), scene.cracks
    steel = ngsolve.Integrate(1, mesh, definedon=mesh.Materials("steel"))
    assert scene.specimen.size.prod() - steel == pytest.approx(crack.faces[0].area * 5e-5, rel=0.01)
    faces = Faces(mesh, "crack")
    off = crack.local(faces.corners.reshape(-1, 3))[:, ::2] @ crack.limbs[0].normal
    assert np.abs(off).max() == pytest.approx(2.5e-5, rel=1e-3)


@pytest.mark.slow
def test_a_crack_that_is_hardly_rough_heats_as_a_smooth_one():
    def rise(**keys):
        scene = scene_with(width_mm=0.002, **keys)
        view = View(scene)
        return view.rise(solve_surface(scene, DRAFT).top(view.xy, np.array([0.6])))

    rough, smooth = rise(roughness={"trace_mm": 0.005, "front": 0.005, "facet_mm": 2.5}), rise()
    assert np.linalg.norm(rough - smooth) < 0.015 * np.linalg.norm(smooth)


def test_an_iteration_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(_anderson, "_MOST_STEPS", 2)
    scene = Scene(**SMALL | {"specimen": {"size_mm": (40, 30, 10), "material": "R260"}})
    with pytest.raises(ConvergenceError, match="did not converge"):
        solve_surface(scene, Discretisation("draft", 3))


def test_the_volume_solver_refuses_a_steel_that_saturates():
    with pytest.raises(InputError, match="bh_curve"):
        simulate(Scene(specimen={"material": "R260"}), solver="volume")


def test_the_warnings_go_by_the_skin_that_the_field_leaves_and_name_cracks_together():
    def notices(amperes):
        excitation = {"frequencies_khz": 10, "currents_a": amperes}
        field = {"count": 3, "depth_mm": 0.3, "scatter": {"depth": 0}}
        scene = Scene(specimen={"material": "R260"}, excitation=excitation, head_checks=[field])
        return [notice.message for notice in limits(scene, "surface")]

    assert not notices(40)
    [message] = notices(2000)
    assert "cracks 1, 2 and 3 is too thin" in message


@pytest.mark.parametrize("down", [(0, 0.03), (0.1, 2), (1, 1.05)])
def test_a_contact_that_is_thin_against_the_skin_is_flagged(down):
    def codes(**keys):
        scene = Scene(**dict(scene_with(**keys)) | {"excitation": {"frequencies_khz": 5}})
        return [notice.code for notice in limits(scene, "surface")]

    assert (codes(), codes(contacts=[{"down_mm": down}])) == ([], ["thin_ligament"])


@pytest.mark.slow
def test_heat_crosses_a_branch_whose_walls_were_moved_to_mesh_them():
    def conductance(start):
        branch = BRANCH | {"start_mm": start, "conductance_w_m2k": 1e4}
        scene = scene_with(width_mm=0.02, conductance_w_m2k=0, branches=[branch])
        space = ngsolve.H1(mesh_scene(scene, COARSE), order=1, definedon="steel")
        return abs(across_gaps(space, scene.cracks)).sum()

    assert conductance(2.99) == pytest.approx(conductance(2), rel=0.3)
