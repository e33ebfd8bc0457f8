"""What is asked for, and the runs that it comes to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from eddyscope.core._settings import Count, OneOrMore, Positive, Settings

Preset = Literal["smoke", "cpu", "paper"]
Case = dict[str, str]  # one value of each of its suite's options; it has one table

CPU_MINUTES = 5.0


def _words(given: Any) -> list[str]:
    """From a list or from text with commas, each once."""
    items = given if isinstance(given, list | tuple) else [given]
    texts = (f"{item:g}" if isinstance(item, float) else str(item) for item in items)
    return list(dict.fromkeys(w for text in texts for w in text.replace(",", " ").split()))


_Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class Benchmark(Settings):
    """The arguments of `eddyscope benchmark`. What is left empty takes the suite's default."""

    suite: str
    preset: Preset = "cpu"
    models: _Words = ()
    seeds: Count | None = None
    data: Annotated[tuple[Path, ...], OneOrMore] = ()
    task: _Words = ()
    points: _Words = ()
    held_out: _Words = ()
    protocol: _Words = ()
    observed: _Words = ()
    minutes: Positive | None = None
    device: str = "auto"

    @property
    def options(self) -> dict[str, tuple[str, ...]]:
        names = "task", "points", "held_out", "protocol", "observed"
        return {name: getattr(self, name) for name in names if getattr(self, name)}


def file_name(model: str) -> str:
    """Windows has no colons in its names."""
    return model.replace(":", ".")


def name_of(case: Case) -> str:
    return "_".join(case.values()) or "full"


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where a suite's data are."""

    preset: Preset
    given: tuple[Path, ...]  # the user's folders
    work: Path  # for all that can be made again
    made: set[str] = field(default_factory=set, compare=False)  # by this call, so far


@dataclass(frozen=True, kw_only=True)
class Run:
    """One model with one seed on one case."""

    suite: str
    case: Case
    model: str
    seed: int
    source: Source
    minutes: float = CPU_MINUTES
    device: str = "cpu"
    figure: Path | None = None
    digest: str = ""  # of the data, once they are prepared

    @property
    def name(self) -> str:
        return f"{name_of(self.case)}/{self.model}-{self.seed}"

    def file(self, ending: str, case: Case | None = None) -> Path:
        """One of its own, or of its model and seed on another case."""
        folder = self.source.work / "runs" / name_of(self.case if case is None else case)
        return folder / f"{file_name(self.model)}-{self.seed}{ending}"
