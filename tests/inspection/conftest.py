import pytest

from eddyscope.formats import write_recording
from eddyscope.inspection import inspect, load_inspection_model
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
