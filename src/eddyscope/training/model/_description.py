"""What `model.json` says of an operator."""

from typing import Any

from eddyscope.core._settings import Settings
from eddyscope.training.data._scale import Scale
from eddyscope.training.data._task import Task

_BESIDE_THE_OPERATOR = "linear", "parametric"


class Description(Settings):
    """The part of `model.json` from which the model is built again."""

    task: Task
    inputs: dict[str, int]  # components, by name; of a series in time, those of one frame
    outputs: dict[str, int]
    units: dict[str, str]
    # Of `points`, `inputs` and `outputs`, and of any `parameters`. For a series in time, `inputs`
    # are those that do not change, and `changes` are the outputs' from one frame to the next.
    normalisation: dict[str, Scale]
    networks: dict[str, dict[str, Any]]  # arguments of the operator and its trivial baselines
    linear_prior: bool  # whether the network predicts what the linear estimator leaves
    grid_shape: tuple[int, ...] | None = None  # of the first sample's observations
    flat: bool = False  # whether the points have a third coordinate that is always zero
    fingerprint: str | None = None  # of the data that `split` divides
    split: dict[str, list[str]] = {}  # noqa: RUF012 (pydantic copies it)
    seen: str = ""  # a short hash of each training and validation sample
    scalars: tuple[str, ...] = ()  # outputs of the whole sample: the network's mean over the points
    complex: tuple[str, ...] = ()  # outputs whose channels are a real and an imaginary part in turn
    at_cells: bool = False  # whether the targets lay at the middles of a mesh's cells
    outputs_mean: tuple[float, ...] | None = None  # in training, if the normalisation is older
    familiar: bool = True  # whether the normalisation tells what the training data were like

    @property
    def operator(self) -> str:
        [name] = set(self.networks) - set(_BESIDE_THE_OPERATOR)
        return name


def channel_counts(inputs: int, outputs: int, *, linear_prior: bool) -> dict[str, int]:
    """An operator's. A prior adds a surprise to each input, and a mean and a spread to a query."""
    return {
        "in_channels": inputs * (2 if linear_prior else 1),
        "out_channels": outputs,
        "query_channels": 2 * outputs if linear_prior else 0,
    }
