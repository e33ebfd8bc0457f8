import math
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import InputError
from eddyscope.core._field import unit_grid
from eddyscope.operators import HGSolver
from eddyscope.operators._attention import CrossPPA, MeshKernel, SelfPPA
from eddyscope.operators._coordinates import Rotary, basis_coordinates

METHODS = ["gram_schmidt", "symmetric"]


def small(**changes):
    torch.manual_seed(0)
    sizes = {
        "width": 16,
        "heads": 2,
        "slices": 6,
        "encoder_layers": 2,
        "decoder_layers": 2,
        "anchor_count": 20,
    }
    return HGSolver(dimension=2, in_channels=3, out_channels=2, **sizes | changes)


def cloud(count=40, batch=2, seed=0):
    random = torch.Generator().manual_seed(seed)
    return [torch.rand(batch, n, c, generator=random) for n, c in [(count, 2), (count, 3), (17, 2)]]


def close(a, b):
    torch.testing.assert_close(a, b, atol=1e-5, rtol=1e-5)


# The equations, for one sample and one head at a time, with everything stored.


def plain_slices(slicing, features, measure, head):
    part = slice(8 * head, 8 * head + 8)
    logits = slicing.to_selector(features)[:, part] @ slicing.prototypes.T
    weights = (logits / slicing.log_temperature[head].exp()).softmax(dim=1)
    states = (
        (weights.T * measure) @ slicing.to_value(features)[:, part] / (measure @ weights)[:, None]
    )
    return weights, states


def plain_angles(rotary, bases, measure):
    unit = bases / (measure @ bases**2).sqrt()
    ridged = (unit.T * measure) @ unit + 1e-3 * torch.eye(bases.shape[1])
    latent = torch.linalg.cholesky(ridged) @ rotary.projection[: bases.shape[1]]
    return torch.stack([latent, latent * 10_000**-0.5], dim=-1).flatten(1)


def plain_attention(attention, asking, asking_angles, known, known_angles):
    def turned(vectors, angles):
        return torch.view_as_complex(vectors.unflatten(1, (-1, 2))) * torch.exp(1j * angles)

    scores = (
        turned(attention.to_query(asking), asking_angles)
        @ turned(attention.to_key(known), known_angles).conj().T
    )
    return (scores.real / math.sqrt(8)).softmax(dim=1) @ attention.to_value(known)


def same_values_and_gradients(tuned, plain, modules):
    parameters = [p for module in modules for p in module.parameters()]
    torch.testing.assert_close(tuned, plain)
    for a, b in zip(
        *(torch.autograd.grad(x.square().sum(), parameters) for x in (tuned, plain)), strict=True
    ):
        torch.testing.assert_close(a, b, atol=1e-6, rtol=1e-5)


@pytest.fixture
def doubles():
    torch.manual_seed(1)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_self_ppa_follows_its_equations(doubles):
    layer, rotary = SelfPPA(16, 2, 5), Rotary(5, 8, "gram_schmidt")
    features, measure = torch.randn(23, 16), torch.rand(23).softmax(0)
    heads = []
    for head in range(2):
        weights, states = plain_slices(layer.slicing, features, measure, head)
        angles = plain_angles(rotary, weights, measure)
        heads.append(weights @ plain_attention(layer.attention, states, angles, states, angles))
    tuned = layer(features[None], measure[None], rotary, 7)[0]
    same_values_and_gradients(tuned, layer.out(torch.cat(heads, dim=1)), [layer, rotary])


def test_cross_ppa_follows_its_equations(doubles):
    layer, rotary, kernel = CrossPPA(16, 2, 5), Rotary(5, 8, "gram_schmidt"), MeshKernel(2)
    points, features, measure = torch.randn(23, 2), torch.randn(23, 16), torch.rand(23).softmax(0)
    places, anchors, even = torch.randn(11, 2), torch.randn(11, 16), torch.full((11,), 1 / 11)
    carry = ((places @ kernel.anchor_map) @ (points @ kernel.point_map).T / 2).exp() * measure
    heads = []
    for head in range(2):
        own, asking = plain_slices(layer.asking, anchors, even, head)
        other, known = plain_slices(layer.known, features, measure, head)
        angles = plain_angles(
            rotary, torch.cat([own, carry @ other / carry.sum(1, keepdim=True)], dim=1), even
        )
        heads.append(own @ plain_attention(layer.attention, asking, angles[:5], known, angles[5:]))
    tiled = kernel(places[None], points[None], measure[None], 7)
    states = layer.states(anchors[None], features[None], measure[None], tiled, rotary, 7)
    same_values_and_gradients(
        layer(anchors[None], states)[0], layer.out(torch.cat(heads, dim=1)), [layer, rotary, kernel]
    )


@pytest.mark.parametrize("method", METHODS)
def test_coordinates_keep_the_angles_between_bases(method):
    bases = torch.rand(50, 64, generator=torch.Generator().manual_seed(0)).mul(5).softmax(dim=1)
    coordinates = basis_coordinates(bases.T @ bases, method)
    cosines = torch.cosine_similarity(bases.T[:, None], bases.T[None], dim=-1)
    torch.testing.assert_close(coordinates @ coordinates.T, cosines, atol=1.1e-3, rtol=0)


@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from(METHODS))
def test_the_order_of_a_cloud_changes_nothing(seed, count, method):
    model, (points, values, queries) = small(coordinates=method), cloud(count, seed=seed)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    close(model(points[:, order], values[:, order], queries), model(points, values, queries))


def test_nor_does_it_where_neighbours_tie():
    model, points = small(), torch.tensor(unit_grid((8, 8))).float()[None]
    values, order = torch.rand(1, 64, 3), torch.randperm(64)
    close(model(points[:, order], values[:, order]), model(points, values)[:, order])


def test_a_query_ignores_the_other_queries():
    model, (points, values, queries) = small(), cloud()
    close(
        model.decode(model.encode(points, values), queries[:, 3:4]),
        model(points, values, queries)[:, 3:4],
    )


@pytest.mark.parametrize("tile", [1, 7])
def test_the_tile_size_changes_nothing(tile):
    close(small(tile=tile)(*cloud()), small()(*cloud()))


def test_a_padded_batch_equals_single_runs():
    model, (points, values, queries) = small(), cloud()
    mask, query_mask = (
        torch.arange(40) < torch.tensor([[40], [5]]),
        torch.arange(17) < torch.tensor([[17], [9]]),
    )
    points[1, 5:] = values[1, 5:] = queries[1, 9:] = math.nan
    both = model(points, values, queries, mask=mask, query_mask=query_mask)
    close(both[:1], model(points[:1], values[:1], queries[:1]))
    close(both[1:, :9], model(points[1:, :5], values[1:, :5], queries[1:, :9]))


def test_a_weight_of_two_is_a_repeated_point():
    model, (points, values, queries) = small(local_layers=0, neighbours=0), cloud()
    weights, twice = torch.ones(2, 40).index_fill(1, torch.tensor([0]), 2), [0, *range(40)]
    close(
        model(points, values, queries, weights=weights),
        model(points[:, twice], values[:, twice], queries),
    )


def test_coordinates_anchors_and_far_observations_all_reach_the_output():
    points, values, queries = cloud()
    usual = small()(points, values, queries)
    assert not torch.equal(usual, small(coordinates="none")(points, values, queries))
    assert not torch.equal(usual, small()(points, values, queries, anchors=queries))
    small()(points, values.requires_grad_(), queries)[0, 0, 0].backward()
    assert values.grad[0].abs().sum(dim=1).min() > 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 3, 40])
def test_gradients_stay_finite_on_equal_points(method, count):
    model = small(coordinates=method)
    model(torch.zeros(1, count, 2), torch.ones(1, count, 3)).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_model_for_grids_says_so():
    model, (points, values, queries) = small(grid_axes=2), cloud()
    assert model(points, values, queries, grid_shape=(5, 8)).shape == (2, 17, 2)
    with pytest.raises(InputError, match="whole grid"):
        model(points, values, queries)


def test_operators_and_training_need_no_solver_mesh_library_or_cluster():
    absent = dict.fromkeys(["ngsolve", "netgen", "pyvista", "vtk", "dask", "distributed"])
    code = f"import sys; sys.modules.update({absent}); import eddyscope.training"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
