"""Training, scoring and storing operators."""

from eddyscope.training._batch import Batch
from eddyscope.training._checkpoint import History
from eddyscope.training._config import TrainingConfig
from eddyscope.training._evaluate import evaluate
from eddyscope.training._fit import fit
from eddyscope.training._model import Model, load_model
from eddyscope.training._predict import predict
from eddyscope.training._schedule import Schedule
from eddyscope.training._train import train
from eddyscope.training._transolver_checkpoint import load_transolver

__all__ = [
    "Batch",
    "History",
    "Model",
    "Schedule",
    "TrainingConfig",
    "evaluate",
    "fit",
    "load_model",
    "load_transolver",
    "predict",
    "train",
]
