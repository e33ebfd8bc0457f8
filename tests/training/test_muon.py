"""Muon against PyTorch's own, and against the singular value decomposition."""

import copy
import math

import torch

from eddyscope.training.loop._muon import Muon, orthogonalised


def test_the_singular_vectors_stay_and_the_values_come_near_one():
    matrices = torch.randn(3, 40, 20, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalised(matrices) @ right.mT
    sizes = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, sizes.diag_embed(), atol=1e-4, rtol=0)
    assert 0.65 < sizes.min() < sizes.max() < 1.25


def test_hidden_matrices_step_as_in_pytorchs_muon_and_the_rest_as_in_adamw():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Linear(16, 24))
    theirs, before = copy.deepcopy(ours), copy.deepcopy(ours)
    settings = {"lr": 0.01, "weight_decay": 0.1}
    optimisers = [
        Muon(ours, **settings),
        torch.optim.Muon([theirs[1].weight], adjust_lr_fn="match_rms_adamw", **settings),
        torch.optim.AdamW([*theirs[0].parameters(), theirs[1].bias], **settings),
    ]
    for _ in range(4):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for mine, other, old in zip(*(m.parameters() for m in (ours, theirs, before)), strict=True):
        assert (mine - other).norm() < 0.05 * (other - old).norm()  # theirs is in bfloat16


def test_a_gradient_that_is_no_number_moves_no_matrix():
    layer = torch.nn.Linear(16, 16, bias=False)
    before, layer.weight.grad = layer.weight.clone(), torch.full((16, 16), math.nan)
    Muon(layer, weight_decay=0).step()
    assert torch.equal(layer.weight, before)
