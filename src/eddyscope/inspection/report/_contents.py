"""What a report says, from top to bottom."""

from collections.abc import Iterator

from eddyscope.inspection._evidence import MOST_DETAILS, Detail
from eddyscope.inspection._findings import OPEN_PART, Indication
from eddyscope.inspection._inspection import Inspection
from eddyscope.inspection.report import _figures
from eddyscope.inspection.report._blocks import (
    Block,
    Cell,
    Contents,
    Figures,
    Part,
    TableBlock,
    Words,
    facts,
)
from eddyscope.inspection.report._part_figures import PartFigures
from eddyscope.inspection.report._provenance import assumed_in_words, validation, what_was_run

_HEAD = (
    *("No.", "Depth of the open part (mm)", "Dip (°)", "Dip direction (°)"),
    *("Slant length (mm)", "Surface length (mm)", "x, y (mm)", "Row, column"),
)


def contents_of(inspection: Inspection, views: PartFigures) -> Contents:
    details, stated = inspection._evidence.details, inspection.particulars
    drawn = [found for found in inspection.indications if found.id in details]
    drawn = sorted(drawn, key=lambda found: (found.kind != "field", -(found.depth_mm or 0)))
    drawn = sorted(drawn[:MOST_DETAILS], key=lambda found: found.id)
    parts = [
        Part("", [*_summary(inspection)]),
        Part("Images", [Figures(views.overview(), 1 if views.wide else 3), _key(inspection)]),
        *(Part(f"Indication {f.id}", [*_detail(f, details[f.id], inspection)]) for f in drawn),
    ]
    if len(drawn) < len(inspection.indications):
        parts.append(Part("", [Words(f"Only {len(drawn)} of the indications are drawn.", "small")]))
    if processed := views.processed():
        remark = (
            "These are for the eye, and no size comes from them. TSR is thermographic signal "
            "reconstruction of the cooling. Times are from the first pulse's end, and each image "
            "is taken at the time of greatest contrast. Green areas were not heated."
        )
        parts.append(Part("Processed images", [Figures(processed, 3), Words(remark, "small")]))
    return Contents(
        files=" + ".join(entry["file"] for entry in inspection.inputs),
        subject=", ".join(filter(None, [stated["part"], stated["place"]])),
        verdict=inspection.verdict,
        result=inspection.result,
        decision=inspection.decision,
        decision_message=inspection.decision_message,
        parts=[*parts, *what_was_run(inspection)],
        to_sign={
            "Inspector": stated["inspector"] or "",
            "Date": stated["date"] or "",
            "Signature": "",
        },
    )


def _summary(inspection: Inspection) -> Iterator[Block]:
    found, said = inspection.indications, [notice.message for notice in inspection.warnings]
    if stated := [(key.capitalize(), text) for key, text in inspection.particulars.items() if text]:
        yield facts(stated, "particulars")
    if inspection.limitation and inspection.limitation.message not in said:
        yield Words(inspection.limitation.message, "note")
    if found:
        yield TableBlock([*map(_indication_cells, found)], _HEAD, "indications")
    if any(indication.depth_interval_mm for indication in found):
        yield Words(OPEN_PART, "small")
    yield Words(inspection.coverage.message)
    if inspection.suspects:
        yield Words(
            "A suspect was seen, just under the detection threshold. The steel there is not "
            "covered. Record it again with more heating, or with the coil turned.",
            "note",
        )
        rows = [
            [Cell(str(suspect.id)), *_place_cells(suspect), Cell(f"{suspect.phase_contrast_deg:g}")]
            for suspect in inspection.suspects
        ]
        yield TableBlock(rows, ("Suspect", *_HEAD[-2:], "Phase contrast (°)"), "suspects")
    yield from (Words(message, "note") for message in said)
    if assumed := assumed_in_words([key for key in inspection.assumed if key != "unit"]):
        hold = " Sizes hold only if those values are true." * any(crack.depth_mm for crack in found)
        yield Words(f"Not stated, and so taken from the model's rig: {assumed}.{hold}", "note")
    if tips := [
        crack.costliest_unknown_message for crack in found if crack.costliest_unknown_message
    ]:
        yield Words(tips[0], "tip")
    yield validation(inspection)


def _place_cells(found: Indication) -> list[Cell]:
    x, y = (round(coordinate or 0, 1) + 0.0 for coordinate in (found.x_mm, found.y_mm))
    return [
        Cell("unknown" if found.x_mm is None else f"{x}, {y}"),
        Cell(f"{found.row:.0f}, {found.column:.0f}"),
    ]


def _indication_cells(found: Indication) -> list[Cell]:
    length = Cell(found.length_in_words if found.surface_length_mm else "unknown")
    if found.not_sized:
        words = f"Not sized: {found.not_sized.replace('_', ' ')}"
        sizes = [Cell(words, found.form_in_words, strong=True, span=4)]
    else:
        assert found.dip_direction_deg is not None and found.dip_interval_deg is not None
        form = "; ".join(filter(None, [found.no_upper_end_in_words, found.form_in_words]))
        either = "or the opposite" * (found.dip_interval_deg[1] == 90)
        sizes = [
            Cell(found.depth_in_words, form, strong=True),
            Cell(found.dip_in_words),
            Cell(str(round(found.dip_direction_deg) % 360), either),
            Cell(found.slant_in_words, "pocket length" * (found.kind == "field")),
        ]
    return [Cell(str(found.id)), *sizes, length, *_place_cells(found)]


def _key(inspection: Inspection) -> Words:
    evidence, scanned = inspection._evidence, inspection.is_scan
    sentences = [
        "The pictures are stitched from the scan, and x is the position along the part from the "
        "middle of the first frame." * scanned,
        "Dotted lines are the indications." * bool(inspection.indications),
        "Rings are suspects." * bool(inspection.suspects),
        "An arrow is the direction of the current, as it was stated."
        if evidence.currents
        else "The direction of the current was not stated, so no arrow shows it.",
        "Grey-green is unheated or left out.",
    ]
    return Words(" ".join(filter(None, sentences)), "small")


def _detail(found: Indication, detail: Detail, inspection: Inspection) -> Iterator[Block]:
    if found.kind == "field":
        yield Words(f"A field of {found.field_in_words}.".replace(" deg ", "° "))
    if found.not_sized and found.message not in [notice.message for notice in inspection.warnings]:
        yield Words(f"Not sized. {found.not_sized_message}", "note")
    elif found.no_upper_end:
        yield Words(f"Only a minimum depth can be given. {found.no_upper_end_message}", "note")
    if along := _figures.depths_along(found, inspection.reject_depth_mm):
        yield Figures([along], 1)
        yield Words(
            "Heat blurs a crack with its neighbours, so each depth is that of the deepest crack "
            "close by. A bar that reaches the bottom gives only a minimum depth, and a cross is a "
            "crack that is not sized.",
            "small",
        )
    figures = [_figures.curves(detail.curves, inspection._evidence.rise_unit)]
    if detail.section is None or found.depth_interval_mm is None:
        yield Figures(figures, 2)
        return
    yield Figures([*figures, _figures.section(detail.section, found)], 2)
    drawn = "The open part ends between the dashed line and the hatching."
    if found.depth_interval_mm[1] is None:
        drawn = "The crack is drawn to its minimum depth."
    yield Words(
        f"{drawn} The recording says nothing of what is hatched, and it may be cracked. Colour "
        f"shows the heating power, from 0 (black) to {_figures.peak_in_words(detail.section)}. "
        "This picture is computed from the recording and the estimated sizes, so it does not "
        "confirm them.",
        "small",
    )
    if detail.fit and (fit := found.refinement):
        yield Words(
            f"The simulator was fitted to it in {fit['solves']} solves, from the regressor's "
            f"{fit['start']['depth_mm']:.2f} mm. That leaves {fit['misfit']:.1%} of the pattern "
            f"unexplained, against {fit['start_misfit']:.1%} at the start."
        )
        yield Figures(_figures.fit(detail.fit), 3)
        yield Words(
            "These are in the crack's own frame, with its trace upright and the steel near it "
            "enlarged.",
            "small",
        )
