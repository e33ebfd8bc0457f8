"""From a camera's recording to sized cracks, and the models that do it."""

from eddyscope.inspection._batch import inspect_files
from eddyscope.inspection._build import build_model
from eddyscope.inspection._demo import demo
from eddyscope.inspection._findings import Indication, Inspection
from eddyscope.inspection._inspect import inspect
from eddyscope.inspection._model import InspectionModel, load_inspection_model
from eddyscope.inspection._report import Outcome, write_report

__all__ = [
    "Indication",
    "Inspection",
    "InspectionModel",
    "Outcome",
    "build_model",
    "demo",
    "inspect",
    "inspect_files",
    "load_inspection_model",
    "write_report",
]
