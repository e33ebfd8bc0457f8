"""The files of an inspection: a page and findings for each recording, and an index of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

import eddyscope
from eddyscope.core._files import PathLike, write_json, write_text
from eddyscope.formats import write_field
from eddyscope.formats._table import write_table
from eddyscope.inspection import _figures
from eddyscope.inspection._findings import Indication, Inspection

FILES = REPORT, FINDINGS, SOURCE = "report.html", "findings.json", "source.vtu"

_MOST_DETAILS = 12
_PLAIN_COLUMNS = [
    "id",
    "kind",
    "row",
    "column",
    "x_mm",
    "y_mm",
    "signal_to_noise",
    "phase_contrast_deg",
    "depth_mm",
    "dip_deg",
    "dip_direction_deg",
    "surface_length_mm",
    "slant_length_mm",
    "not_sized",
]
_INTERVAL_COLUMNS = {
    "depth_interval_mm": ("depth_low_mm", "depth_high_mm"),
    "dip_interval_deg": ("dip_low_deg", "dip_high_deg"),
    "surface_length_interval_mm": ("surface_length_low_mm", "surface_length_high_mm"),
}
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("eddyscope.inspection"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one file of a batch fared. It has either an `error`, or `findings` and a `folder`."""

    file: str
    verdict: str
    folder: Path | None = None
    findings: dict[str, Any] | None = None
    indications: Sequence[Indication] = ()
    error: str | None = None


def write_report(inspection: Inspection, out: PathLike) -> None:
    """Write `report.html`, `findings.json` and, if there is a source, `source.vtu` into `out`."""
    folder = Path(out)
    page = _PAGES.get_template("report.html").render(
        inspection=inspection,
        overview=_figures.overview(inspection),
        processed=_figures.processed(inspection),
        details=[
            (i, _figures.detail(inspection, i)) for i in inspection.indications[:_MOST_DETAILS]
        ],
        version=eddyscope.__version__,
    )
    write_json(folder / FINDINGS, inspection.findings())
    write_text(folder / REPORT, page)
    if inspection.source is None:
        (folder / SOURCE).unlink(missing_ok=True)
    else:
        write_field(inspection.source, folder / SOURCE)


def remove_report(folder: Path) -> None:
    if (folder / FINDINGS).is_file():
        for name in FILES:
            (folder / name).unlink(missing_ok=True)


def write_index(outcomes: Sequence[Outcome], folder: Path, check: Sequence[str] = ()) -> None:
    """`check` is what reference notches showed."""
    page = _PAGES.get_template("index.html").render(outcomes=outcomes, check=check)
    write_text(folder / "index.html", page)
    ends, table = [name for pair in _INTERVAL_COLUMNS.values() for name in pair], []
    for outcome in outcomes:
        # A recording with no indication keeps a row, so that it is not taken for one left out.
        rows = [_row(indication) for indication in outcome.indications] or [
            {
                "status": "error" if outcome.error else "no_indication",
                "message": outcome.error or f"{outcome.verdict}.",
            }
        ]
        for row in rows:
            row["message"] = _message(row["message"], outcome.findings)
            table.append({"recording": outcome.file} | row)
    names = ["recording", "status", *_PLAIN_COLUMNS, *ends, "message"]
    write_table(folder / "findings.csv", names, table)


def _message(own: str | None, findings: dict[str, Any] | None) -> str:
    """On one line, with all that limits trust in the row."""
    parts = [own or "", *(warning["message"] for warning in (findings or {}).get("warnings", ()))]
    if findings and findings["assumed"]:
        parts.append(f"Assumed: {', '.join(findings['assumed'])}.")
    return " ".join(" ".join(dict.fromkeys(parts)).split())


def _row(indication: Indication) -> dict[str, Any]:
    row = {name: getattr(indication, name) for name in _PLAIN_COLUMNS}
    for name, ends in _INTERVAL_COLUMNS.items():
        row |= zip(ends, getattr(indication, name) or (None, None), strict=True)
    deeper = indication.depth_interval_mm is not None and indication.depth_interval_mm[1] is None
    if deeper:  # in a sorted column, these would pass for measurements
        row |= {"depth_mm": None, "slant_length_mm": None}
    status = "not_sized" if indication.not_sized else "deeper_than" if deeper else "sized"
    return row | {"status": status, "message": indication.not_sized_message}
