"""HGSolver as a plain PyTorch module: from 16 sensors to a wave's value anywhere."""

import torch

from eddyscope.operators import HGSolver

torch.manual_seed(0)
model = HGSolver(
    dimension=1,
    in_channels=1,
    out_channels=1,
    width=16,
    heads=2,
    slices=4,
    encoder_layers=1,
    decoder_layers=1,
    anchor_count=16,
)
optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)

for _ in range(100):
    phase, sensors, queries = torch.rand(8, 1, 1), torch.rand(8, 16, 1), torch.rand(8, 32, 1)
    readings, truth = (torch.sin(2 * torch.pi * (x + phase)) for x in (sensors, queries))
    loss = torch.nn.functional.mse_loss(model(sensors, readings, queries), truth)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

print(f"Mean square error: {loss.item():.3f}, where guessing zero gives 0.5")
