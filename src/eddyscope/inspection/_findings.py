"""What an inspection yields."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._field import Field
from eddyscope.core._simulation import Notice

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Indication:
    """One entry of `findings.json`. Intervals are 90%; an upper end of None is "deeper than"."""

    id: int
    kind: str = "crack"
    row: float
    column: float
    trace_px: tuple[tuple[float, float], tuple[float, float]]
    x_mm: float | None
    y_mm: float | None
    signal_to_noise: float
    phase_contrast_deg: float
    surface_length_mm: float | None = None
    surface_length_interval_mm: tuple[float, float] | None = None
    depth_mm: float | None = None
    depth_interval_mm: tuple[float, float | None] | None = None
    dip_deg: float | None = None
    dip_interval_deg: tuple[float, float] | None = None
    dip_direction_deg: float | None = None
    slant_length_mm: float | None = None
    not_sized: str | None = None
    not_sized_message: str | None = None

    @property
    def depth_in_words(self) -> str:
        if self.depth_interval_mm is None:
            return "not sized"
        low, high = self.depth_interval_mm
        if high is None:
            return f"deeper than {low:.2f}"
        return f"{self.depth_mm:.2f} ({low:.2f} to {high:.2f})"

    @property
    def dip_in_words(self) -> str:
        return _in_words(self.dip_deg, self.dip_interval_deg, digits=0)

    @property
    def length_in_words(self) -> str:
        return _in_words(self.surface_length_mm, self.surface_length_interval_mm, digits=1)


def _in_words(value: float | None, interval: tuple[float, float] | None, *, digits: int) -> str:
    if interval is None:
        return "not sized"
    return f"{value:.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the report draws."""

    images: dict[str, NDArray[np.float32]]  # of the rise, by title
    processed: dict[str, tuple[NDArray[np.float32], str]]  # with their units, by title
    contrast: NDArray[np.float64]
    rise_unit: str
    times: NDArray[np.float64]
    curves: list[tuple[NDArray[np.float32], NDArray[np.float32]]]  # on and beside each indication


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """The findings on one recording. `source` is None unless the model suits the recording."""

    inputs: list[dict[str, Any]]
    model: dict[str, Any]
    assumed: dict[str, Any]
    warnings: list[Notice]
    indications: list[Indication]
    source: Field | None
    _evidence: Evidence

    def findings(self) -> dict[str, Any]:
        """The content of `findings.json`."""
        return {
            "format_version": FORMAT_VERSION,
            "inputs": self.inputs,
            "model": self.model,
            "assumed": self.assumed,
            "warnings": [notice.as_json() for notice in self.warnings],
            "indications": [asdict(indication) for indication in self.indications],
        }

    @property
    def verdict(self) -> str:
        count = len(self.indications)
        if not count:
            return "No indication found" + (", but cracks may be missed" if self.warnings else "")
        verdict = f"{count} indication{'s' * (count > 1)}"
        sized = [(i.depth_mm, i.depth_interval_mm) for i in self.indications if i.depth_interval_mm]
        if not sized:
            return f"{verdict}, not sized"
        # A crack with no upper bound may be the deepest, whatever its estimate.
        depth, (low, high) = max(sized, key=lambda entry: (entry[1][1] is None, entry[0]))
        if len(sized) < count:
            verdict += f", {count - len(sized)} not sized; the deepest of the rest is"
        else:
            verdict += ";" + " the deepest is" * (count > 1)
        if high is None:
            return f"{verdict} deeper than {low:.2f} mm"
        return f"{verdict} {depth:.2f} mm deep ({low:.2f} to {high:.2f})"
