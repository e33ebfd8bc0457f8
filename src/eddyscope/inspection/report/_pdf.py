"""The report as a PDF. Typst is given its words as data, so none of them is read as markup."""

import json
from dataclasses import asdict
from importlib.resources import files
from typing import Any

import matplotlib
import typst

import eddyscope
from eddyscope.inspection.report._blocks import Contents


def pdf_of(contents: Contents) -> bytes:
    """Letters that DejaVu Sans lacks come from the computer's own fonts."""
    data = json.dumps(asdict(contents) | {"version": eddyscope.__version__}, ensure_ascii=False)
    template: Any = (files(__package__) / "templates" / "report.typ").read_bytes()
    fonts = [f"{matplotlib.get_data_path()}/fonts/ttf"]
    stated = {"contents": data.encode(errors="replace").decode()}
    return bytes(typst.compile(template, font_paths=fonts, sys_inputs=stated))
