"""Where a run's losses and metrics go as it trains."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from eddyscope.core._errors import InputError

# Is given the step, and figures by name.
Callback = Callable[[int, Mapping[str, float]], None]


def unwatched(step: int, figures: Mapping[str, float]) -> None:
    pass


def check_tensorboard() -> None:
    if not find_spec("tensorboard"):
        raise InputError(
            "training.tensorboard needs a package that is not installed.\n"
            "Run: pip install tensorboard"
        )


@contextmanager
def to_tensorboard(folder: Path, also: Callback) -> Iterator[Callback]:
    from torch.utils.tensorboard import SummaryWriter

    def write(step: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            writer.add_scalar(name, value, step)
        also(step, figures)

    with SummaryWriter(str(folder), flush_secs=10) as writer:
        yield write
