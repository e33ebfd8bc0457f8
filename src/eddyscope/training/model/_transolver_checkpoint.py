"""Checkpoints of the original Transolver."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.formats._reading import read_content
from eddyscope.operators import TransolverXP

_FIRST = "preprocess.linear_pre.0.weight"
_LATTICE = 8
_RENAMED = {
    r"preprocess\.linear_pre\.0": "embed.0",
    r"preprocess\.linear_post": "embed.2",
    r"time_fc": "embed_parameters.layers",
    r"blocks\.\d+\.ln_3": "head.0",
    r"blocks\.\d+\.mlp2": "head.1",
    r"ln_1": "norm",
    r"ln_2": "feed_forward.0",
    r"mlp\.linear_pre\.0": "feed_forward.1",
    r"mlp\.linear_post": "feed_forward.3",
    r"Attn\.in_project_x": "attention.slicing.to_selector",
    r"Attn\.in_project_fx": "attention.slicing.to_value",
    r"Attn\.in_project_slice\.weight": "attention.slicing.prototypes",
    r"Attn\.in_project_slice\.bias": "attention.slicing.bias",
    r"Attn\.temperature": "attention.slicing.temperature",
    r"Attn\.to_q": "attention.attention.to_query",
    r"Attn\.to_k": "attention.attention.to_key",
    r"Attn\.to_v": "attention.attention.to_value",
    r"Attn\.to_out\.0": "attention.out",
}


def load_transolver(
    path: PathLike, *, dimension: int, unified_position: bool = False, from_nsl: bool = False
) -> TransolverXP:
    """The network in a state dictionary that Transolver's scripts saved. No code in it is run.

    Sizes are read from the weights, which do not tell the three arguments. `from_nsl` is for a
    checkpoint of the Neural-Solver-Library. A time is passed as `parameters`. The file holds no
    normalisation, so the network takes its inputs as they were scaled in training.
    """
    theirs = _weights(Path(path))
    try:
        arguments = _sizes(theirs)
        inputs = theirs[_FIRST].shape[1]
        positions = (
            _LATTICE ** (arguments["grid_axes"] or dimension) if unified_position else dimension
        )
        if inputs < positions:
            raise InputError(
                f"{path} reads {inputs} numbers at a point, and its position alone would take "
                f"{positions}.\nCheck dimension and unified_position."
            )
        model = TransolverXP(
            dimension=dimension,
            in_channels=inputs - positions,
            lattice=_LATTICE if unified_position else 0,
            coordinates="none",
            **arguments,
        )
        placeholder = theirs.pop("placeholder")
        ours = {_our_name(name): value for name, value in theirs.items()}
        if from_nsl or not arguments["grid_axes"] or inputs == positions:
            ours["embed.2.bias"] += placeholder
        model.load_state_dict({n: w[0] if "temperature" in n else w for n, w in ours.items()})
    except (KeyError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{path} is not laid out as Transolver's checkpoints are: {str(error)[:300]}\n"
            "Name the whole state dictionary of an unchanged Transolver."
        ) from None
    return model.eval()


def _weights(path: Path) -> dict[str, Tensor]:
    """Wherever they are nested, and whatever a wrapper has put before their names."""
    arrays = read_content(path)
    firsts = [n for n in arrays if n.endswith(_FIRST)] if isinstance(arrays, Mapping) else []
    if not (firsts and isinstance(arrays, Mapping)):
        raise InputError(
            f"{path} has no weights named {_FIRST}, so it is not a Transolver.\n"
            "Name a file that torch.save(model.state_dict(), ...) wrote."
        )
    prefix = firsts[0].removesuffix(_FIRST)
    return {
        name.removeprefix(prefix): torch.tensor(np.asarray(array), dtype=torch.get_default_dtype())
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _sizes(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    layers, width = (
        sum(name.endswith("ln_1.weight") for name in weights),
        len(weights["placeholder"]),
    )
    return {
        "out_channels": len(weights[f"blocks.{layers - 1}.mlp2.weight"]),
        "parameter_count": int("time_fc.0.weight" in weights),
        "width": width,
        "layers": layers,
        "heads": weights["blocks.0.Attn.temperature"].shape[1],
        "slices": len(weights["blocks.0.Attn.in_project_slice.weight"]),
        "mlp_ratio": len(weights["blocks.0.mlp.linear_pre.0.weight"]) // width,
        "grid_axes": weights["blocks.0.Attn.in_project_x.weight"].ndim - 2,
    }


def _our_name(name: str) -> str:
    for theirs, ours in _RENAMED.items():
        name = re.sub(rf"\b{theirs}\b", ours, name)
    return name
