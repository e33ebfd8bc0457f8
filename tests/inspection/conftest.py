import numpy as np
import pytest

from eddyscope.core import Recording, Scene
from eddyscope.formats import write_recording
from eddyscope.inspection import inspect, load_inspection_model
from eddyscope.simulation import record, simulate
from tests.inspection.scans import FPS, Strip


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


@pytest.fixture(scope="session")
def head_checks():
    field = {"count": 7, "spacing_mm": 2.5, "depth_mm": 0.7, "dip_deg": 30, "skew_deg": 20}
    return simulate(Scene(head_checks=[field | {"surface_length_mm": 10}]), quality="draft")


@pytest.fixture(scope="session")
def strip(inclined):
    rig = {"camera": {"fps": FPS, "before_s": 0, "after_s": 0}, "excitation": {"pulse_s": 2.6}}
    cracked, plain = (
        simulate(Scene(cracks=cracks, **rig)).responses[0].rise + 1e-3
        for cracks in (inclined.scene.cracks, ())
    )
    frames = Strip(cracked / plain)
    return Recording(frames=frames, times=np.arange(frames.shape[0]) / FPS, pixel_size=5e-4)


@pytest.fixture
def file(recording, tmp_path):
    write_recording(recording, path := tmp_path / "run.h5")
    return path
