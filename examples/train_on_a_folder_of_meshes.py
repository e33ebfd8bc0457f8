"""Learn a plate's temperature from its heat source, and predict it on a finer mesh for ParaView.

Each plate has its own scattered points. The source is a sum of sines, so the temperature that
solves -laplacian(T) = q with cold edges is known exactly.
"""

import numpy as np

from eddyscope.core import Field
from eddyscope.formats import write_field
from eddyscope.training import TrainingConfig, load_model, train

WAVES = np.pi * np.array([(1, 1), (2, 1), (1, 2)])
random = np.random.default_rng(0)


def plate(count):
    points, amounts = random.random((count, 2)), random.uniform(0.5, 1.5, len(WAVES))
    modes = np.sin(points[:, None] * WAVES).prod(axis=2) * amounts
    values = {"source": modes @ np.sum(WAVES**2, axis=1), "temperature": modes.sum(axis=1)}
    return Field(points=points, values=values)


for number in range(40):
    write_field(plate(random.integers(80, 120)), f"plates/plate{number}.vtu")

config = TrainingConfig(
    data={"path": "plates", "inputs": ["source"], "targets": ["temperature"]},
    model={"width": 32, "heads": 2, "slices": 8, "encoder_layers": 1, "decoder_layers": 1},
    training={"steps": 150, "batch_size": 2, "learning_rate": 0.005},
)
errors = train(config, "plate-model")["held_out"]["errors"]
print({name: round(own["relative_l2"], 3) for name, own in errors.items()})

finer = Field(points=random.random((5000, 2)))
write_field(load_model("plate-model").predict(plate(100), finer), "temperature.vtu")
