"""The TOML file that `train` reads."""

from typing import Annotated, Literal

from pydantic import Field

from eddyscope.core._settings import (
    Count,
    FilePath,
    NonNegative,
    OneOrMore,
    Positive,
    Settings,
    SettingsFile,
)
from eddyscope.training._fit import Schedule

_Names = Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)]
_Whole = Annotated[int, Field(ge=0)]


class Task(Settings):
    """Which values are read and which are predicted. It is stored with the model."""

    inputs: _Names = ("rise",)
    targets: _Names = ("heat_source",)
    points: str | None = None
    observed_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    input_noise: NonNegative = 0.0


class Data(Task):
    path: FilePath
    query_count: Count = 4096
    validation_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1


class Architecture(Settings):
    """The arguments of `HGSolver` that do not follow from the data, at a size that suits a CPU."""

    name: Literal["hgsolver"] = "hgsolver"
    linear_prior: bool = True
    width: Count = 64
    heads: Count = 4
    slices: Count = 16
    encoder_layers: _Whole = 2
    decoder_layers: _Whole = 2
    mlp_ratio: Count = 1
    coordinates: Literal["gram_schmidt", "symmetric", "none"] = "gram_schmidt"
    local_layers: _Whole = 2
    neighbours: _Whole = 8
    reach: Positive = 0.1
    fourier_scale: Positive = 0.5
    anchor_count: Count = 64


class Training(Schedule):
    loss: Literal["relative_l2", "mse"] = "relative_l2"


class TrainingConfig(SettingsFile):
    data: Data
    model: Architecture = Architecture()
    training: Training = Training()
