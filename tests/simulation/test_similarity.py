"""Lengths times s, times by s² and the frequency over s² leave the fields as they are."""

import numpy as np
import pytest

from eddyscope.core import Scene, Study
from eddyscope.simulation._limits import limits
from eddyscope.simulation._quantities import Discretisation
from eddyscope.simulation.geometry._mesh import ElementSizes, stretched
from eddyscope.simulation.geometry._resolution import with_cuttable_cracks
from eddyscope.simulation.imaging._view import View
from eddyscope.simulation.solvers._surface import element_sizes, solve_surface


def scaled(s):
    """With the current times s too, the rise is the same."""
    crack = {"depth_mm": 1.2 * s, "surface_length_mm": 3.6 * s, "width_mm": 0.024 * s}
    return Scene(
        specimen={"size_mm": (36 * s, 30 * s, 24 * s), "convection_w_m2k": 0},
        cracks=[crack | {"dip_deg": 40}],
        coil={"shape": "wire", "lift_off_mm": 8 * s, "conductor_radius_mm": 2 * s},
        excitation={"frequencies_khz": 25 / s**2, "currents_a": 1e3 * s, "pulse_s": 0.3 * s**2},
        camera={"rows": 12, "columns": 12, "pixel_mm": 0.5 * s, "fps": 50 / s**2}
        | {"before_s": 0, "after_s": 0.15 * s**2},
    )


def rise(scene):
    view, times = View(scene), scene.excitation.pulse_s * np.array([1 / 3, 1, 1.5])
    return view.rise(solve_surface(scene, Discretisation("draft")).top(view.xy, times))[0]


def test_a_scene_a_twelfth_the_size_looks_the_same():
    large, small = rise(scaled(1)), rise(scaled(1 / 12))  # 0.3 mm long and 2 µm wide
    errors = np.linalg.norm(small - large, axis=(1, 2)) / np.linalg.norm(large, axis=(1, 2))
    assert errors.max() < 0.02


@pytest.mark.parametrize(
    "scene",
    [
        Scene(cracks=[{"surface_length_mm": 0.5, "width_mm": 0.02}]),
        Study.aletheia().scene(0),
    ],
)
def test_the_default_pulse_keeps_the_mesh_that_the_datasets_were_made_on(scene):
    assert element_sizes(scene, Discretisation()) == stretched(ElementSizes(), scene)
    assert with_cuttable_cracks(scene) == scene


def test_a_short_pulse_is_resolved_unless_the_view_is_too_wide_to_afford():
    def codes(pixel_mm):
        scene = Scene(excitation={"pulse_s": 0.05}, camera={"pixel_mm": pixel_mm})
        return [notice.code for notice in limits(scene, "surface")]

    assert (codes(0.5), codes(1.5)) == ([], ["coarse_mesh"])


def test_a_small_block_has_several_elements_along_each_face():
    sizes = element_sizes(Scene(specimen={"size_mm": (20, 16, 6)}), Discretisation())
    assert max(sizes.top, sizes.side) < 4
