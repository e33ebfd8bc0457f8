"""The state of a training run, as one safetensors file."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, replacing
from eddyscope.core._versioned import check_version
from eddyscope.training.loop._devices import process_number

_FORMAT_VERSION = 1
_SECONDS_BETWEEN_CHECKPOINTS = 30


@dataclass
class History:
    """How far a run has come. Each row of `curve` has a step and the two losses there."""

    step: int = 0
    seconds: float = 0.0
    finished: bool = False
    curve: list[dict[str, float]] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # of the steps since the last row
    begun: tuple[int, float] = (0, 0.0)  # the step and the seconds at which it was last extended
    bfloat16: bool | None = None  # whether its last trial gave the gradients of float32

    @property
    def best_loss(self) -> float:
        return min((row["validation_loss"] for row in self.curve), default=math.inf)


@dataclass
class TrainingState:
    model: nn.Module
    optimiser: torch.optim.Optimizer
    history: History = field(default_factory=History)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights that validated best

    def as_bytes(self) -> bytes:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{name}": value for name, value in state.items()}
        notes = {
            "format_version": str(_FORMAT_VERSION),
            "history": json.dumps(asdict(self.history)),
        }
        return save({name: value.cpu().contiguous() for name, value in tensors.items()}, notes)

    @classmethod
    def restored(
        cls, path: Path, model: nn.Module, optimiser_of: Callable[[Any], torch.optim.Optimizer]
    ) -> Self:
        """The optimiser is made last, since stored weights may say which layers a model has."""
        parts: dict[str, dict[str, Tensor]] = {"best": {}, "optimiser": {}}
        try:
            with safe_open(path, framework="pt") as file:
                notes = file.metadata()
                check_version(path, int(notes["format_version"]), _FORMAT_VERSION)
                for key in file.keys():  # noqa: SIM118 (not a dictionary)
                    part, name = key.split("/", 1)
                    parts.setdefault(part, {})[name] = file.get_tensor(key)
            model.load_state_dict(parts["model"])
        except (SafetensorError, OSError, KeyError, TypeError, RuntimeError):
            raise InputError(
                f"{path} is damaged, or belongs to another model.\nDelete it to start again."
            ) from None
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in parts["optimiser"].items():
            number, name = key.split("/")
            moments.setdefault(int(number), {})[name] = value
        optimiser = optimiser_of(model)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return cls(model, optimiser, History(**json.loads(notes["history"])), parts["best"])


class Checkpoints:
    """Writes a run's state now and then, but only once its weights have given a finite loss."""

    def __init__(self, run: TrainingState, path: PathLike | None):
        self._run, self.path = run, Path(path) if path else None
        self._seconds = run.history.seconds
        self._untried: tuple[int, bytes] | None = None
        self.step = run.history.step  # that the file holds

    def after_sound_steps(self, *, validated: bool) -> None:
        """Those tried the weights that they began with. Validation has tried the new ones."""
        history = self._run.history
        if self.path is None or process_number():
            return
        tried, self._untried = self._untried, None
        if validated:
            tried, self._seconds = (history.step, self._run.as_bytes()), history.seconds
        elif history.seconds - self._seconds > _SECONDS_BETWEEN_CHECKPOINTS:
            self._untried, self._seconds = (history.step, self._run.as_bytes()), history.seconds
        if tried:
            with replacing(self.path) as partial:
                partial.write_bytes(tried[1])
            self.step = tried[0]
