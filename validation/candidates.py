"""Two sizes of each model for each kind of problem, between which `validation.tune` chooses."""

from typing import Any

Sizes = tuple[dict[str, Any], dict[str, Any]]


def _sizes(first: dict[str, Any], **second: Any) -> Sizes:
    first = {"batch_size": 1} | first
    return first, first | second


_SLICES = _sizes({"width": 32, "layers": 3, "heads": 2, "slices": 16, "queries": 2048}, width=64)
_GRID = {"grid": [40, 12, 9], "queries": 2048}

_CLOUD = {"heads": 2, "slices": 16, "anchor_count": 32, "encoder_layers": 1, "decoder_layers": 1}

_SURFACE = {
    "mlp": _sizes({"width": 64, "layers": 5, "queries": 2048}, width=128),
    "deeponet": _sizes(
        {
            "width": 64,
            "branch_layers": 3,
            "trunk_layers": 4,
            "grid": [48, 5, 1],
            "queries": 2048,
        },
        width=128,
    ),
    "fno": _sizes({"width": 16, "modes": [12, 3, 4], **_GRID}, width=24, layers=3, grid=[48, 9, 9]),
    "geo-fno": _sizes(
        {"width": 16, "layers": 2, "modes": [10, 2, 4], "grid": [24, 6, 8]}
        | {"queries": 1024, "observed": 0.2},
        width=24,
        modes=[8, 2, 3],
    ),
    "ffno": _sizes(
        {"width": 16, "modes": [16, 5, 5], **_GRID}, width=24, layers=3, grid=[48, 9, 9]
    ),
    "fcno": _sizes(
        {"width": 16, "modes": [32, 8, 9], **_GRID}, width=24, layers=3, grid=[48, 9, 9]
    ),
    "gnot": _sizes(
        {"width": 32, "layers": 2, "heads": 2, "experts": 2, "mlp_ratio": 1}
        | {"queries": 1024, "observed": 0.25},
        width=64,
        layers=1,
    ),
    "lno": _sizes(
        {"width": 32, "layers": 2, "heads": 2, "tokens": 64, "queries": 1024, "observed": 0.25},
        width=64,
    ),
    **dict.fromkeys(["transolver", "transolver++", "transolver-xp"], _SLICES),
    "cnn": _sizes({"width": 32, "dilations": [1, 2, 1, 2, 1, 1], "patch": [5, 1]}, patch=1),
    "hgsolver": _sizes(
        {"width": 48, "encoder_layers": 0, "decoder_layers": 1, "heads": 2, "slices": 8}
        | {"anchor_count": 32, "whiten": True, "local_layers": 4, "patch": [9, 1]}
        | {"neighbours": 2, "reach": 0.03, "queries": 2048},
        encoder_layers=1,
    ),
    "hgsolver-paper": _sizes(
        {"width": 32, "encoder_layers": 2, "decoder_layers": 2, "heads": 2, "slices": 16}
        | {"queries": 512, "observed": 0.15},
        width=48,
        encoder_layers=1,
        decoder_layers=1,
    ),
}

_VOLUME = {
    "mlp": _SURFACE["mlp"],
    "fno": _sizes(_SURFACE["fno"][0] | {"grid_axes": 0}, width=24, layers=3, grid=[48, 9, 9]),
    "lno": _SURFACE["lno"],
    **dict.fromkeys(["transolver", "transolver-xp"], _SLICES),
    "hgsolver": _sizes(
        {"width": 32, **_CLOUD, "encoder_layers": 0, "whiten": True, "local_layers": 0}
        | {"neighbours": 4, "reach": 0.03, "queries": 2048},
        local_layers=1,
    ),
}
_SPARSE = {
    "deeponet": _sizes(
        {"width": 64, "branch_layers": 3, "trunk_layers": 4, "grid": [24, 8]}
        | {"queries": 512, "batch_size": 4},
        width=128,
    ),
    "gnot": _sizes(
        {"width": 32, "layers": 2, "heads": 2, "experts": 2, "mlp_ratio": 1}
        | {"queries": 512, "batch_size": 2},
        width=64,
        layers=1,
    ),
    "lno": _sizes(
        {"width": 32, "layers": 2, "heads": 2, "tokens": 64} | {"queries": 512, "batch_size": 2},
        width=64,
    ),
    "hgsolver": _sizes(
        {"width": 32, **_CLOUD, "local_layers": 0, "queries": 512, "batch_size": 2},
        local_layers=1,
    ),
}
_MESH = {
    "fno": _sizes({"width": 16, "layers": 4, "modes": 8}, width=24, modes=12),
    **dict.fromkeys(
        ["transolver", "transolver-xp"],
        _sizes({"width": 16, "layers": 3, "heads": 2, "slices": 16}, width=32, layers=2),
    ),
}

CANDIDATES = {"surface": _SURFACE, "volume": _VOLUME, "sparse": _SPARSE, "mesh": _MESH}
