"""Each command that writes, with a disk that fills and with a kill in the middle of a write.

A limit on the size of files gives both: the write fails, or the system kills the writer.
"""

import contextlib
import io
import json
import multiprocessing
import re
import signal
import sys
import tomllib

import numpy as np
import pytest
import safetensors.numpy

from eddyscope import inspection, simulation
from eddyscope.cli import main
from eddyscope.core import Field, Rig
from eddyscope.formats import describe, write_field, write_recording
from eddyscope.formats.datasets._specimen import specimen_bytes
from eddyscope.inspection import _demo
from eddyscope.inspection.calibration import _rig_calibration
from eddyscope.simulation import _generate, record
from tests.inspection.small_rig import RIG

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="it forks, and limits files"),
]

OPENERS = {
    ".json": lambda path: json.loads(path.read_bytes()),
    ".toml": lambda path: tomllib.loads(path.read_text(encoding="utf-8"))["camera"],
    ".html": lambda path: path.read_text(encoding="utf-8").rindex("</html>"),
    ".png": lambda path: re.search(b"IEND|undrawn", path.read_bytes())[0],
    ".safetensors": safetensors.numpy.load_file,
    **dict.fromkeys([".h5", ".npy", ".npz", ".vtu", ".vtk", ".pvd"], describe),
}
TRAINING = """
[data]
path = "waves.npz"
inputs = "x"
targets = "y"
[model]
width = 8
heads = 2
slices = 4
[training]
steps = 2
"""


def limited(arguments, size, *, killed):
    """The exit status of the command and what it complained of."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child():
        import resource  # which Windows lacks

        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        with contextlib.redirect_stderr(said := io.StringIO()):
            try:
                main(arguments)
            finally:
                theirs.send(said.getvalue())

    (process := context.Process(target=child, daemon=True)).start()
    process.join(120)
    return process.exitcode, ours.recv() if ours.poll() else ""


@pytest.fixture
def bench(inclined, tmp_path, monkeypatch):
    """Inputs in the working folder, and a solver and a fit that answer at once."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    write_recording(record(inclined)[0], "run.h5")
    write_field(Field(points=random.random((5000, 3))), "mesh.npz")
    np.savez("waves.npz", x=(x := random.random((20, 16))), y=x**2)
    sizes = np.linspace(1, 9, 30)
    np.savetxt("trials.csv", np.c_[sizes, sizes + np.sin(9 * sizes)], header="size signal")
    for name, text in [("empty", ""), ("two", "count = 2"), ("training", TRAINING), ("small", RIG)]:
        (tmp_path / f"{name}.toml").write_text(text)
    for module in (simulation, _demo):
        monkeypatch.setattr(module, "simulate", lambda *_, **__: inclined)
    packed = specimen_bytes(inclined)
    monkeypatch.setattr(
        _generate, "as_finished", lambda _, items, **__: ((i, packed) for i in items)
    )
    fitted = inspection.RigCalibration(
        rig=Rig.model_validate(Rig().model_dump()),
        parameters=(),
        residual_rms_k=0,
        residual_max_k=0,
        within_1_k_fraction=1,
        left_out_fraction=0,
        warnings=(),
    )
    monkeypatch.setattr(_rig_calibration, "calibrate", lambda *_, **__: fitted)
    return tmp_path / "out"


def whole_files(folder):
    paths = [p for p in folder.rglob("*") if p.is_file() and "/." not in p.as_posix()]
    for path in paths:
        OPENERS.get(path.suffix, str)(path)
    return {path: path.read_bytes() for path in paths}


def assert_survives(command, size, out):
    for killed in (False, True):
        before = whole_files(out)
        status, complaint = limited(command.split(), size, killed=killed)
        assert status == (-signal.SIGXFSZ if killed else 2), complaint
        assert killed or "cannot be written" in complaint
        assert before.keys() <= whole_files(out).keys()


@pytest.mark.drawn
@pytest.mark.parametrize(
    ("command", "size"),
    [
        *((f"convert run.h5 out/a{ending}", 20_000) for ending in (".h5", ".npy", ".npz")),
        *((f"convert mesh.npz out/a{ending}", 20_000) for ending in (".vtu", ".vtk", ".pvd")),
        ("pod trials.csv --size size --signal signal --threshold 4 --plot out/a.png", 5000),
        ("calibrate run.h5 --rig empty.toml --out out/a.toml --json", 300),
        ("simulate empty.toml --out out", 20_000),
    ],
)
def test_the_earlier_result_stays(run, bench, command, size):
    assert run(*command.split()).status == 0
    before = whole_files(bench)
    assert_survives(command, size, bench)
    assert whole_files(bench) == before


@pytest.mark.parametrize(
    ("command", "size"),
    [
        ("inspect run.h5 --out out", 20_000),
        ("demo --out out", 20_000),
        ("generate two.toml --out out", 20_000),
        ("train training.toml --out out", 5000),
    ],
)
def test_nothing_is_left_damaged_and_the_same_command_goes_on(run, bench, command, size):
    assert_survives(command, size, bench)
    assert run(*command.split()).status == 0
    assert whole_files(bench)
    if command.startswith("train"):
        assert_survives("predict out waves.npz --sample 0 --at 5000 --out out/a.vtu", 5000, bench)


@pytest.mark.parametrize(
    "command", ["build-model small.toml --out out", "benchmark burgers --preset smoke --out out"]
)
def test_long_work_that_is_stopped_early_leaves_nothing_damaged(bench, command):
    assert_survives(command, 20_000, bench)
