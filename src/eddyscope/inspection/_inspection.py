"""The result of an inspection: its findings, with what a report draws."""

from dataclasses import asdict, dataclass
from typing import Any

from eddyscope.core._field import Field
from eddyscope.core.scenes._simulation import Notice
from eddyscope.inspection._evidence import Evidence
from eddyscope.inspection._findings import (
    FORMAT_VERSION,
    Coverage,
    Indication,
    verdict_of,
)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """The findings on one place, or on one scan.

    `limitation` is why the recording cannot show the part clear. `decision` is None without a
    `reject_depth_mm`, and `source` unless a lone crack is sized in a still recording.
    """

    inputs: list[dict[str, Any]]
    model: dict[str, Any]
    assumed: dict[str, Any]
    warnings: list[Notice]
    indications: list[Indication]
    suspects: list[Indication]
    coverage: Coverage
    limitation: Notice | None
    reject_depth_mm: float | None
    decision: str | None
    decision_message: str | None
    particulars: dict[str, str | None]
    source: Field | None
    _evidence: Evidence
    fingerprint: str | None = None  # of the files and the settings, by which a batch resumes

    def findings(self) -> dict[str, Any]:
        """The content of `findings.json`."""
        limitation = None if self.indications else self.limitation
        return {
            "format_version": FORMAT_VERSION,
            "result": self.result,
            "inconclusive": limitation and limitation.code,
            "inconclusive_message": limitation and limitation.message,
            "coverage": asdict(self.coverage) | {"message": self.coverage.message},
            "reject_depth_mm": self.reject_depth_mm,
            "decision": self.decision,
            "decision_message": self.decision_message,
            "report": self.particulars,
            "inputs": self.inputs,
            "model": self.model,
            "assumed": self.assumed,
            "warnings": [notice.as_json() for notice in self.warnings],
            "indications": [asdict(indication) for indication in self.indications],
            "suspects": [asdict(suspect) for suspect in self.suspects],
            "fingerprint": self.fingerprint,
        }

    @property
    def is_scan(self) -> bool:
        return self.coverage.scanned_mm is not None

    @property
    def result(self) -> str:
        return "indications" if self.indications else "inconclusive" if self.limitation else "clear"

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings(), self.indications)
