"""The solver against closed forms."""

import cmath
import math
from functools import partial
from types import SimpleNamespace

import ngsolve
import numpy as np
import pytest
import scipy.integrate
from hypothesis import given
from hypothesis import strategies as st
from netgen import occ

from eddyscope.core import Coil, Crack, Excitation, Material, Scene, Specimen
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation.electromagnetics._impedance import Impedance
from eddyscope.simulation.electromagnetics._wedge import half_thickness
from eddyscope.simulation.geometry._faces import Faces
from eddyscope.simulation.geometry._mesh import SKIN, ElementSizes, mesh_scene, mesh_solids
from eddyscope.simulation.solvers._surface import SurfaceSolution
from eddyscope.simulation.solvers._volume import VolumeSolution
from eddyscope.simulation.thermal._heat import Conduction, source_depth_deficit
from validation.physics.uniform import Uniform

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


def wavy(points):
    """The field under a sheet of current that varies as a cosine along y."""
    _, y, z = WAVENUMBER * points.T
    return np.exp(z)[:, None] * np.column_stack([0 * y, np.cos(y), np.sin(y)])


def absorbed(mesh, drive, frequency):
    faces = Faces(mesh, SKIN)
    [skin] = Impedance(faces, []).solve(drive, STEEL, [frequency], [1])
    return skin.loss @ faces.weights


@pytest.mark.parametrize("frequency", [1e3, 25e3, 100e3])
def test_half_space_power_in_a_uniform_field(half_space, frequency):
    power = absorbed(half_space, Uniform(), frequency)
    resistance = math.sqrt(math.pi * frequency * 200 * 4e-7 * math.pi / 1.3e7)
    assert power == pytest.approx(resistance / 2 * WIDTH * SPAN, rel=2e-3, abs=0)


@pytest.mark.parametrize("frequency", [1e3, 25e3, 100e3])
def test_half_space_power_in_a_varying_field_matches_maxwells_equations(half_space, frequency):
    power = absorbed(half_space, SimpleNamespace(field=wavy), frequency)

    # A_x = a cos(ky) exp(kappa z) in the steel; A and H_y are continuous at the surface.
    omega, mu_0 = 2 * math.pi * frequency, 4e-7 * math.pi
    kappa = cmath.sqrt(WAVENUMBER**2 + 1j * omega * 200 * mu_0 * 1.3e7)
    a = 2 * mu_0 / (WAVENUMBER + kappa / 200)
    exact = 1.3e7 * omega**2 * abs(a) ** 2 / (4 * kappa.real) * WIDTH * SPAN / 2
    assert power == pytest.approx(exact, rel=2e-3, abs=0)


def test_constant_flux_heats_and_cools_as_carslaw_and_jaeger_give(half_space):
    conduction = Conduction(half_space, Scene(specimen=Specimen(convection_w_m2k=0)))
    load = ngsolve.LinearForm(1e5 * conduction.space.TestFunction() * ngsolve.ds("top")).Assemble()
    heating = conduction.heat(np.array([load.vec.FV().NumPy()]))
    x, y = np.random.default_rng(0).uniform(size=(2, 200))
    places = half_space(x * WIDTH, y * SPAN, 0 * x, ngsolve.BND)
    [courses], shapes = heating.at(places, np.array([-0.1, 0.6, 1.0]))
    rise = courses @ shapes
    per_root_second = 2e5 / math.sqrt(math.pi * 48 * 3.6e6)
    assert not rise[0].any()
    np.testing.assert_allclose(rise[1], per_root_second * math.sqrt(0.6), rtol=5e-3)
    np.testing.assert_allclose(rise[2], per_root_second * (1 - math.sqrt(0.4)), rtol=5e-3)


@pytest.mark.parametrize("depth", [0, 0.1e-3, 0.6e-3, 3e-3])
@pytest.mark.parametrize("time", [1e-3, 0.1])
def test_source_depth_matches_the_heat_kernel_summed_over_the_skin(depth, time):
    delta, spread = STEEL.skin_depth(1e3), 2 * math.sqrt(STEEL.diffusivity * time)

    def from_depth(z):
        """The rise at `depth` from a sheet of unit power, and from its image in the surface."""
        a = np.abs([depth - z, depth + z]) / spread
        return spread / 96 * sum(np.exp(-(a**2)) / math.sqrt(math.pi) - a * list(map(math.erfc, a)))

    spread_out = scipy.integrate.quad(
        lambda z: 2 / delta * math.exp(-2 * z / delta) * from_depth(z),
        0,
        20 * delta,
        points=[depth],
        epsabs=1e-15,
    )[0]
    deficit = source_depth_deficit(
        STEEL, np.array([time]), skin_depth=delta, pulse=0.6, depth=depth
    )
    assert deficit.item() == pytest.approx(from_depth(0) - spread_out, rel=1e-5, abs=1e-13)


def test_a_cracked_block_stores_what_it_absorbs_less_what_the_air_takes():
    scene = Scene(cracks=[Crack(dip_direction_deg=20)], specimen=Specimen(convection_w_m2k=2000))
    mesh = mesh_scene(scene, ElementSizes().scaled(2))
    solution = SurfaceSolution(mesh, scene, Filaments(scene.coil.paths))
    heating = solution.heating

    def integral(region, time):
        rise = heating.function(heating.amplitudes(np.array([time]))[0, 0] @ heating.modes)
        return ngsolve.Integrate(rise, mesh, definedon=region)

    on_top = partial(integral, mesh.Boundaries("top"))
    lost = 2000 * scipy.integrate.quad(on_top, 0, 1, points=[0.6], epsrel=1e-4)[0]
    given = 0.6 * next(solution.packets(1e-3)).watts.sum()
    assert lost > 0.05 * given
    assert 3.6e6 * integral(mesh.Materials("steel"), 1.0) + lost == pytest.approx(given, rel=1e-3)


def test_the_volume_solver_takes_a_half_spaces_power_at_its_skin_depth():
    block, box = occ.Box((0, 0, -6), (3, 3, 0)), occ.Box((0, 0, -6), (3, 3, 3))
    for solid in (block, box):
        solid.faces.name = "cut"
        solid.faces.Min(occ.Y).name = solid.faces.Max(occ.Y).name = "far"
    block.faces.Max(occ.Z).name, box.faces.Max(occ.Z).name = "top", "far"
    mesh = mesh_solids(block, box, [], ElementSizes(layers=(0.25, 0.6)))
    scene = Scene(excitation=Excitation(frequencies_khz=1, currents_a=28487))
    solution = VolumeSolution(mesh, scene, Uniform())
    assert solution.powers[0] == pytest.approx(1e5 * 9e-6, rel=5e-3)
    [packets] = solution.packets(1e-4)
    mean_depth = -np.average(packets.points[:, 2], weights=packets.watts)
    assert mean_depth == pytest.approx(STEEL.skin_depth(1e3) / 2, rel=0.02)


def test_the_field_at_the_middle_of_a_square_loop():
    loop = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0)], dtype=float)
    field = Filaments([loop]).field(np.zeros((1, 3)))
    np.testing.assert_allclose(field, [[0, 0, math.sqrt(2) / math.pi]])


@pytest.mark.parametrize(
    ("coil", "field"),
    [
        (Coil(shape="wire"), (0, 1 / (2 * math.pi * 8e-3), 0)),
        (Coil(shape="wire", azimuth_deg=90, lift_off_mm=1), (-1 / (2 * math.pi * 4e-3), 0, 0)),
        (Coil(shape="circle", radius_mm=6), (0, 0, 6e-3**2 / (2 * 10e-3**3))),
    ],
)
def test_the_coils_have_their_textbook_fields(coil, field):
    [ours] = Filaments(coil.paths).field(np.zeros((1, 3)))
    np.testing.assert_allclose(ours, field, rtol=1e-3, atol=1e-6)


@given(st.tuples(*[st.floats(-0.05, 0.05)] * 2, st.floats(-0.04, 0)))
def test_the_coils_potential_has_its_field_as_curl(point):
    coil, step = Filaments(Coil(azimuth_deg=20).paths), 1e-6 * np.eye(3)
    slopes = (coil.potential(point + step) - coil.potential(point - step)) / 2e-6
    curl = (slopes - slopes.T)[[1, 2, 0], [2, 0, 1]]
    np.testing.assert_allclose(curl / (4e-7 * math.pi), coil.field(np.array([point]))[0], atol=1e-5)


@given(st.floats(10, 90), st.floats(0, 360), st.floats(0.05e-3, 1e-3))
def test_the_disc_in_a_wedge_lies_on_its_bisector(dip, direction, distance):
    crack = Crack(slant_length_mm=8, dip_deg=dip, dip_direction_deg=direction)
    edge = crack.section[-1, 0]
    points = np.array([(edge + distance, 0, 0), (edge + distance, 6e-3, 0)]) @ crack.axes
    over, beyond = half_thickness(crack, points, np.array([(0, 0, -1.0)] * 2))
    assert over == pytest.approx(distance * math.tan(math.radians(dip / 2)))
    assert beyond > 0.1
