from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from eddyscope.cli._options import (
    Diffusivity,
    Json,
    Material,
    ModelFolder,
    Out,
    Scheduler,
    Workers,
)
from eddyscope.cli._output import complain, print_json, showing_progress, warn
from eddyscope.cli._recording_flags import with_recording_flags

if TYPE_CHECKING:
    from eddyscope.inspection import Indication, Outcome


_Particular = Annotated[
    str | None, Option(metavar="TEXT", rich_help_panel="Printed on the report as they are written")
]


@with_recording_flags
def inspect(
    recordings: Annotated[
        list[Path], Argument(help="Each is a place of its own, unless combined.")
    ],
    out: Out,
    rig: Annotated[Path | None, Option(metavar="FILE", help="What is known of the bench.")] = None,
    model: ModelFolder = None,
    material: Material = None,
    diffusivity_mm2_s: Diffusivity = None,
    current_direction_deg: Annotated[
        list[float] | None,
        Option(
            metavar="D",
            help="Of the eddy currents, counter-clockwise from the columns' direction. With "
            "--combine, give it once for each recording.",
        ),
    ] = None,
    speed_mm_s: Annotated[
        float | None, Option(metavar="V", help="Of a scan. By default, from the part's texture.")
    ] = None,
    scan_direction_deg: Annotated[
        float | None, Option(metavar="D", help="In which a scanned part moves through the view.")
    ] = None,
    region: Annotated[
        str | None,
        Option(metavar="AREA", help="Inspect only these rows and columns, as in 10:40,5:60."),
    ] = None,
    mask: Annotated[
        list[str] | None,
        Option(metavar="AREA", help="Leave these out, or what is white in a picture. Repeatable."),
    ] = None,
    reject_depth_mm: Annotated[
        float | None, Option(metavar="X", help="The limit, for accept, reject or review.")
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Write each report as a PDF to sign, too.")] = False,
    part: _Particular = None,
    place: _Particular = None,
    procedure: _Particular = None,
    equipment: _Particular = None,
    inspector: _Particular = None,
    date: _Particular = None,
    truth: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The known depths of reference notches, to check against."),
    ] = None,
    combine: Annotated[
        bool,
        Option("--combine", help="The recordings are one place, with other coils or frequencies."),
    ] = False,
    refine: Annotated[
        bool, Option("--refine", help="Fit the simulator to each crack, in up to four solves.")
    ] = False,
    *,
    options: Any,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Find and size the cracks in recordings, and write a report on each. Run again, it resumes.

    Example: eddyscope inspect run3.mat --pixel-mm 0.2 --out results
    """
    from eddyscope.core import Study

    stated = None if rig is None else Study.load(rig)  # the file that built the model serves too

    from eddyscope.inspection import Truth, inspect_files, load_inspection_model
    from eddyscope.inspection._findings import OPEN_PART

    known = None if truth is None else Truth(truth, recordings, decimal=options["decimal"])
    with showing_progress() as progress:
        outcomes = inspect_files(
            recordings,
            out,
            rig=stated,
            model=load_inspection_model(model),
            combine=combine,
            refine=refine,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            material=material,
            diffusivity_mm2_s=diffusivity_mm2_s,
            current_direction_deg=current_direction_deg,
            speed_mm_s=speed_mm_s,
            scan_direction_deg=scan_direction_deg,
            region=region,
            masks=mask,
            reject_depth_mm=reject_depth_mm,
            pdf=pdf,
            part=part,
            place=place,
            procedure=procedure,
            equipment=equipment,
            inspector=inspector,
            date=date,
            **options,
        )
    check = None if known is None else known.compare(outcomes, out)
    for outcome in outcomes:
        if outcome.findings is None:
            complain(str(outcome.error))
            continue
        for warning in outcome.findings["warnings"]:
            warn(f"{outcome.file}: {warning['message']}")
        if assumed := {k: v for k, v in outcome.findings["assumed"].items() if k != "unit"}:
            assumptions = [
                f"the model's {n}" if isinstance(v, dict | list) else f"{n} = {v}"
                for n, v in assumed.items()
            ]
            warn(f"{outcome.file}: assumed {', '.join(assumptions)}.")
        if as_json:
            continue
        print(f"{outcome.file}: {outcome.verdict}")
        _print_indications(outcome)
        _print_claims(outcome.findings)
    if as_json:
        entries = [
            {
                "file": result.file,
                "folder": result.folder and str(result.folder),
                "error": result.error,
                "findings": result.findings,
            }
            for result in outcomes
        ]
        checked = {} if check is None else {"truth": vars(check)}
        print_json({"index": str(out / "index.html"), "recordings": entries} | checked)
    elif folders := [outcome.folder for outcome in outcomes if outcome.folder]:
        if any(found.depth_interval_mm for result in outcomes for found in result.indications):
            print(OPEN_PART)
        for line in check.in_words if check else ():
            print(line)
        print(f"Report: {folders[0] / 'report.html' if len(outcomes) == 1 else out / 'index.html'}")
        if pdf and len(outcomes) == 1:
            print(f"To sign: {folders[0] / 'report.pdf'}")
    if any(outcome.error for outcome in outcomes):
        raise Exit(2)


def _print_indications(outcome: "Outcome") -> None:
    assert outcome.findings is not None
    printed = {warning["message"] for warning in outcome.findings["warnings"]}
    for found in outcome.indications:
        sizes = [f"not sized ({found.not_sized})"]
        if not found.not_sized:
            depth = f"{found.depth_in_words} mm"
            if depth[0].isdigit():
                depth += " deep"
            elif found.no_upper_end:
                depth += f" ({found.no_upper_end_in_words})"
            sizes = [f"open part {depth}", f"dip {found.dip_in_words} deg"]
        if found.surface_length_mm:
            sizes.append(f"length {found.length_in_words} mm")
        form = f"; {found.form_in_words}" if found.form_in_words else ""
        print(f"  {found.id}. {_where(found)}: {', '.join(sizes)}{form}")
        if found.kind == "field":
            pockets = f". Pocket length {found.slant_in_words} mm" * (not found.not_sized)
            print(f"     {found.field_in_words}{pockets}.")
        for note in (found.message, found.costliest_unknown_message):
            if note and note not in printed:
                printed.add(note)
                print(f"     {note}")


def _where(found: "Indication") -> str:
    if found.position_mm is not None:
        return f"at {found.position_mm:.1f} mm"
    return f"row {found.row:.0f}, column {found.column:.0f}"


def _print_claims(findings: dict[str, Any]) -> None:
    from eddyscope.inspection._findings import indication_of

    for suspect in map(indication_of, findings["suspects"]):
        print(f"  Suspect {suspect.id}, {_where(suspect)}: just under the detection threshold.")
    caveat = findings["inconclusive_message"]
    if caveat and caveat not in [warning["message"] for warning in findings["warnings"]]:
        print(f"  {caveat}")
    print(f"  {findings['coverage']['message']}")
    if findings["decision"]:
        print(f"  {findings['decision'].upper()}. {findings['decision_message']}")
