"""The tuned routines, each against a plain reference implementation."""

import numpy as np
import pytest
import shapely

from eddyscope.core import Camera, Coil, Crack, Excitation, Scene
from eddyscope.core.scenes._simulation import Voxels
from eddyscope.simulation._coil_field import Filaments
from eddyscope.simulation._quantities import Discretisation, Packets
from eddyscope.simulation.geometry import _mesh
from eddyscope.simulation.geometry._faces import COORDINATES, Faces
from eddyscope.simulation.geometry._locate import locate
from eddyscope.simulation.geometry._mirror import is_symmetric
from eddyscope.simulation.geometry._resolution import size_on_cracks, with_cuttable_cracks
from eddyscope.simulation.imaging._points import AveragingGrid
from eddyscope.simulation.imaging._view import View, watts_per_voxel
from eddyscope.simulation.solvers._surface import (
    MirroredSolution,
    SurfaceSolution,
    element_sizes,
    solve_surface,
)
from validation.check import rms
from validation.physics import uniform

FULL = Crack(surface_length_mm="full", depth_mm=1.5, dip_deg=50)
SCENE = Scene(
    cracks=[FULL],
    camera=Camera(rows=15, columns=16, centre_mm=(0, -2)),
    excitation=Excitation(frequencies_khz=4),
)
TIMES = np.array([0.6])


def in_the_block(count):
    return (np.random.default_rng(0).random((count, 3)) - (0.5, 0.5, 1)) * SCENE.specimen.size


@pytest.fixture(scope="module")
def mesh():
    return _mesh.mesh_scene(SCENE, element_sizes(SCENE, Discretisation(whole_block=True)))


@pytest.fixture(scope="module")
def solutions(mesh):
    half = solve_surface(SCENE, Discretisation(whole_block=True))
    assert isinstance(half, MirroredSolution)
    return half, SurfaceSolution(mesh, SCENE, Filaments(SCENE.coil.paths))


@pytest.mark.slow
def test_a_half_and_its_image_give_what_the_whole_does(solutions):
    view, voxels = View(SCENE), Voxels.down_to(SCENE.camera, 2e-3)
    points = in_the_block(2000) * (0.2, 1, 0.1)
    average = AveragingGrid.spaced(SCENE.specimen.size, 2e-3).averager(points)
    for sample in [
        lambda s: s.powers,
        lambda s: view.rise(s.top(view.xy, TIMES)),
        lambda s: np.nan_to_num(next(s.inside(points, TIMES))[0]),
        lambda s: next(s.voxel_power(voxels, view)).sum(axis=(0, 2)),
        lambda s: average(next(s.packets(0.7e-3))),
    ]:
        assert rms(*map(sample, solutions)) < 0.03


def test_a_halfs_mesh_is_written_whole_and_with_no_cell_inside_out(solutions):
    def signed_volume(steel):
        corners = steel.points[steel.cells.connectivity.reshape(-1, 5)[:, 1:]]
        return np.linalg.det(corners[:, 1:] - corners[:, :1]).sum() / 6

    (steel, [rise]), (whole, _) = (solution.on_mesh(TIMES) for solution in solutions)
    assert signed_volume(steel) == pytest.approx(signed_volume(whole), rel=1e-5)
    assert len(np.unique(steel.points.round(9), axis=0)) == len(steel.points)
    [(at_points, _)] = solutions[0].inside(np.asarray(steel.points, float), TIMES)
    found = np.isfinite(at_points)
    assert found.mean() > 0.9
    assert rms(rise[found], at_points[found]) < 0.01


@pytest.mark.parametrize(
    "change",
    [
        {"coil": Coil(azimuth_deg=1)},
        {"coil": Coil(shape="circle")},
        {"cracks": []},
        {"cracks": [Crack()]},
        {"cracks": [Crack(surface_length_mm="full", dip_direction_deg=5)]},
        {"cracks": [Crack(surface_length_mm="full", contacts=[{"along_mm": (1, 2)}])]},
    ],
)
def test_any_other_scene_is_solved_whole(change):
    assert not is_symmetric(Scene(**dict(SCENE) | change))


def test_a_walk_finds_all_the_points_in_the_steel_and_no_others(mesh):
    points = np.vstack([1.1 * in_the_block(2000), 0.05 * in_the_block(2000)])
    found, places = locate(mesh, points)
    in_steel = SCENE.specimen.holds(points) & ~shapely.contains_xy(FULL.shape, points[:, ::2])
    np.testing.assert_array_equal(np.sort(found), np.flatnonzero(in_steel))
    np.testing.assert_allclose(COORDINATES(places), points[found], atol=1e-9)


def test_all_of_the_top_face_is_found_and_none_of_a_cracks_mouth(mesh):
    faces, xy = Faces(mesh, _mesh.SKIN), 1.1 * in_the_block(5000)[:, :2]
    found, spots = faces.on_top(xy)
    on_block = np.all(np.abs(xy) < SCENE.specimen.size[:2] / 2, axis=1)
    in_mouth = np.abs(xy[:, 0]) < np.ptp(FULL.section[[0, 3], 0]) / 2
    np.testing.assert_array_equal(np.sort(found), np.flatnonzero(on_block & ~in_mouth))
    np.testing.assert_allclose(COORDINATES(faces.places(spots))[:, :2], xy[found], atol=1e-9)


def test_the_lattice_averages_with_the_hat_function_of_each_node():
    size, shape = SCENE.specimen.size, (5, 4, 3)
    parcels, points = np.split(in_the_block(300), 2)
    index, watts = np.argwhere(np.ones(shape)), np.arange(150.0)
    steps = size / np.subtract(shape, 1)
    nodes = index * steps - size * (0.5, 0.5, 1)
    volumes = np.prod(steps * np.where(index % np.subtract(shape, 1), 1, 0.5), axis=1)

    def hats(at):
        return np.prod(np.maximum(1 - np.abs(at[:, None] - nodes) / steps, 0), axis=2)

    ours = AveragingGrid(size, shape).averager(np.vstack([points, size]))(Packets(parcels, watts))
    np.testing.assert_allclose(ours, [*hats(points) @ (watts @ hats(parcels) / volumes), 0], 1e-5)


def test_voxels_are_a_histogram_of_the_parcels():
    voxels, points = Voxels.down_to(SCENE.camera, 2e-3), in_the_block(5000)
    watts, (_, rows, columns) = np.arange(5000.0), voxels.shape
    edges = voxels.depths, np.arange(rows + 1) - 0.5, np.arange(columns + 1) - 0.5
    places = np.column_stack([-points[:, 2], voxels.camera.pixel(points[:, :2])])
    plain = np.histogramdd(places, edges, weights=watts)[0]
    np.testing.assert_allclose(watts_per_voxel(Packets(points, watts), voxels), plain)


@pytest.mark.slow
def test_a_face_that_collapses_into_slivers_is_meshed_again():
    scene = Scene(
        cracks=[Crack(dip_deg=25, width_mm=0.003, depth_mm=0.6)],
        camera=Camera(rows=120, columns=130, pixel_mm=0.1, centre_mm=(0.5, 0)),
        excitation=Excitation(pulse_s=0.1),
    )
    scene = with_cuttable_cracks(scene, size_on_cracks(scene))
    sizes = element_sizes(scene, Discretisation())
    corners = Faces(uniform.cell(scene, sizes), ".*").corners * 1e3
    in_view = (np.abs(corners) < (6, 6, 1e-6)).all(axis=2).any(axis=1)
    edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    assert edges[in_view].max() < 6 * sizes.near
