"""Training, scoring and storing operators."""

from eddyscope.training._config import TrainingConfig
from eddyscope.training._import import import_transolver
from eddyscope.training._train import train
from eddyscope.training.data._batch import Batch
from eddyscope.training.evaluation._evaluate import evaluate
from eddyscope.training.evaluation._predict import predict
from eddyscope.training.loop._checkpoint import History
from eddyscope.training.loop._fit import fit
from eddyscope.training.loop._schedule import Schedule
from eddyscope.training.model._export import export
from eddyscope.training.model._model import Model, load_model
from eddyscope.training.model._save import as_model, save
from eddyscope.training.model._transolver_checkpoint import load_transolver

__all__ = [
    "Batch",
    "History",
    "Model",
    "Schedule",
    "TrainingConfig",
    "as_model",
    "evaluate",
    "export",
    "fit",
    "import_transolver",
    "load_model",
    "load_transolver",
    "predict",
    "save",
    "train",
]
