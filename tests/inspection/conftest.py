import pytest

from eddyscope.formats import write_recording
from eddyscope.inspection import _figures, _source_figures, inspect, load_inspection_model
from eddyscope.simulation import record


@pytest.fixture(scope="session")
def model():
    return load_inspection_model()


@pytest.fixture(scope="session")
def recording(inclined):
    return record(inclined)[0]


@pytest.fixture(scope="session")
def usual(recording, model):
    [indication] = inspect(recording, model).indications
    return indication


@pytest.fixture
def file(recording, tmp_path):
    write_recording(recording, path := tmp_path / "run.h5")
    return path


@pytest.fixture
def undrawn(monkeypatch):
    """Reports without their pictures, which take most of their time."""
    for module, names in [
        (_figures, ["overview", "processed"]),
        (_source_figures, ["slices", "detail"]),
    ]:
        for name in names:
            monkeypatch.setattr(module, name, lambda *_: "data:,")
