"""The solver against closed forms."""

import cmath
import math
from functools import partial

import ngsolve
import numpy as np
import pytest
import scipy.integrate
from hypothesis import given
from hypothesis import strategies as st
from netgen import occ

from eddyscope.core import Crack, Material, Scene, Specimen
from eddyscope.simulation._coil import filament_field
from eddyscope.simulation._eddy_currents import solve_eddy_currents
from eddyscope.simulation._heat import Conduction, source_depth_deficit
from eddyscope.simulation._mesh import ElementSizes, mesh_scene, mesh_solids
from eddyscope.simulation._skin import Skin
from eddyscope.simulation._wedge import half_thickness

STEEL = Material()
WIDTH, SPAN = 6e-3, 20e-3
WAVENUMBER = math.pi / SPAN


@pytest.fixture(scope="module")
def half_space():
    """A cell of an endless half-space: symmetric at its x faces, antisymmetric at its y faces."""
    block = occ.Box((0, 0, -15), (WIDTH * 1e3, SPAN * 1e3, 0))
    block.faces.name = "cut"
    top = block.faces.Max(occ.Z)
    top.name, top.maxh = "top", ElementSizes().near
    box = occ.Box((0, 0, 0), (WIDTH * 1e3, SPAN * 1e3, 50))
    box.faces.name, box.maxh = "far", 3
    box.faces.Min(occ.X).name = box.faces.Max(occ.X).name = "cut"
    box.faces.Min(occ.Z).name = "top"
    return mesh_solids(block, box, [], ElementSizes())


def uniform(points):
    return np.broadcast_to([0.0, 1.0, 0.0], points.shape)


def wavy(points):
    """The field under a sheet of current that varies as a cosine along y."""
    _, y, z = WAVENUMBER * points.T
    return np.exp(z)[:, None] * np.column_stack([0 * y, np.cos(y), np.sin(y)])


def absorbed(skin, currents):
    return ngsolve.Integrate(skin.coefficient(currents.loss(skin.quadrature)) * skin.ds, skin.mesh)


@pytest.mark.parametrize("frequency", [1e3, 25e3, 100e3])
def test_half_space_power_in_a_uniform_field(half_space, frequency):
    skin = Skin(half_space, [], uniform)
    currents = solve_eddy_currents(skin, STEEL, frequency=frequency, current=1e4)
    resistance = math.sqrt(math.pi * frequency * 200 * 4e-7 * math.pi / 1.3e7)
    assert absorbed(skin, currents) == pytest.approx(1e8 * resistance / 2 * WIDTH * SPAN, rel=2e-3)


@pytest.mark.parametrize("frequency", [1e3, 25e3, 100e3])
def test_half_space_power_in_a_varying_field_matches_maxwells_equations(half_space, frequency):
    skin = Skin(half_space, [], wavy)
    currents = solve_eddy_currents(skin, STEEL, frequency=frequency, current=1.0)

    # A_x = a cos(ky) exp(kappa z) in the steel; A and H_y are continuous at the surface.
    omega, mu_0 = 2 * math.pi * frequency, 4e-7 * math.pi
    kappa = cmath.sqrt(WAVENUMBER**2 + 1j * omega * 200 * mu_0 * 1.3e7)
    a = 2 * mu_0 / (WAVENUMBER + kappa / 200)
    exact = 1.3e7 * omega**2 * abs(a) ** 2 / (4 * kappa.real) * WIDTH * SPAN / 2
    assert absorbed(skin, currents) == pytest.approx(exact, rel=2e-3, abs=0)


def test_constant_flux_heats_and_cools_as_carslaw_and_jaeger_give(half_space):
    skin = Skin(half_space, [], uniform)
    conduction = Conduction(skin, Specimen(convection_w_m2k=0), pulse=0.6)
    heating = conduction.heat(np.full(len(skin.quadrature.points), 1e5))
    x, y = np.random.default_rng(0).uniform(size=(2, 200))
    places = half_space(x * WIDTH, y * SPAN, 0 * x, ngsolve.BND)
    rise = heating.amplitudes(np.array([-0.1, 0.6, 1.0])) @ heating.modes_at(places)
    per_root_second = 2e5 / math.sqrt(math.pi * 48 * 3.6e6)
    assert not rise[0].any()
    np.testing.assert_allclose(rise[1], per_root_second * math.sqrt(0.6), rtol=5e-3)
    np.testing.assert_allclose(rise[2], per_root_second * (1 - math.sqrt(0.4)), rtol=5e-3)


def test_source_depth_matches_the_heat_kernel_summed_over_the_skin():
    delta, time = STEEL.skin_depth(1e3), 0.1

    def from_depth(z):
        spread = 2 * math.sqrt(STEEL.diffusivity * time)
        ierfc = math.exp(-((z / spread) ** 2)) / math.sqrt(math.pi) - z / spread * math.erfc(
            z / spread
        )
        return spread * ierfc / 48

    spread_out = scipy.integrate.quad(
        lambda z: 2 / delta * math.exp(-2 * z / delta) * from_depth(z), 0, 20 * delta
    )[0]
    [deficit] = source_depth_deficit(STEEL, np.array([time]), skin_depth=delta, pulse=0.6)
    assert deficit == pytest.approx(from_depth(0) - spread_out, rel=1e-6)


def test_a_cracked_block_stores_what_it_absorbs_less_what_the_air_takes():
    scene = Scene(cracks=[Crack(dip_direction_deg=20)], specimen=Specimen(convection_w_m2k=2000))
    mesh = mesh_scene(scene, ElementSizes().scaled(2))
    skin = Skin(mesh, scene.cracks, partial(filament_field, scene.coil.paths))
    currents = solve_eddy_currents(skin, STEEL, frequency=25e3, current=1485)
    heating = Conduction(skin, scene.specimen, pulse=0.6).heat(currents.loss(skin.quadrature))

    def over(region, time):
        return ngsolve.Integrate(heating.rise(time), mesh, definedon=region)

    lost = (
        2000
        * scipy.integrate.quad(
            partial(over, mesh.Boundaries("top")), 0, 1, points=[0.6], epsrel=1e-4
        )[0]
    )
    given = 0.6 * absorbed(skin, currents)
    assert lost > 0.05 * given
    assert 3.6e6 * over(mesh.Materials("steel"), 1.0) + lost == pytest.approx(given, rel=1e-3)


def test_the_field_at_the_middle_of_a_square_loop():
    loop = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0)], dtype=float)
    np.testing.assert_allclose(
        filament_field([loop], np.zeros((1, 3))), [[0, 0, math.sqrt(2) / math.pi]]
    )


@given(st.floats(10, 90), st.floats(0, 360), st.floats(0.05e-3, 1e-3))
def test_the_disc_in_a_wedge_lies_on_its_bisector(dip, direction, distance):
    crack = Crack(slant_length_mm=8, dip_deg=dip, dip_direction_deg=direction)
    edge = crack.section[-1, 0]
    points = np.array([(edge + distance, 0, 0), (edge + distance, 6e-3, 0)]) @ crack.axes
    over, beyond = half_thickness(crack, points, np.array([(0, 0, -1.0)] * 2))
    assert over == pytest.approx(distance * math.tan(math.radians(dip / 2)))
    assert beyond > 0.1
