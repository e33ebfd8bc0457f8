from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyscope.cli._options import Code, Json
from eddyscope.cli._output import print_json


def export(
    model: Annotated[Path, Argument(help="A folder that train wrote.")],
    out: Annotated[Path, Option(metavar="FILE", help=".onnx, or .pt2 for torch.export")],
    code: Code = None,
    as_json: Json = False,
) -> None:
    """Write a trained operator as one file that runs without eddyscope.

    Example: eddyscope export darcy-model --out model.onnx
    """
    from eddyscope import training

    signature = training.export(training.load_model(model, code=code), out)
    if as_json:
        print_json({"file": str(out)} | signature)
        return
    print(f"Wrote {out}. It takes and returns {signature['dtype']}, in the data's own units:")
    for name, shape in (signature["inputs"] | {"output": signature["output"]}).items():
        print(f"  {name:12}({', '.join(map(str, shape))})")
