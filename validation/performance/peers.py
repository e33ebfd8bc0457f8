"""PhysicsNeMo's Transolver and FLARE, run from its wheel.

Importing the package needs Warp and torchvision. These two models need neither, so their files are
imported without the packages' own `__init__`.

    python -m pip download --no-deps --dest .peers nvidia-physicsnemo==2.2.2
"""

import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import Mock

WHEEL = Path(".peers/nvidia_physicsnemo-2.2.2-py3-none-any.whl")

_PACKAGES = "", ".core", ".models", ".nn", ".nn.module", ".nn.module.utils"
_LAYERS = {
    "Mlp": "mlp_layers",
    "PositionalEmbedding": "embedding_layers",
    "FLARE": "flare_attention",
}


@cache
def peers() -> dict[str, Any]:
    for name in (f"physicsnemo{rest}" for rest in _PACKAGES):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(WHEEL.resolve().joinpath(*name.split(".")))]
    vars(sys.modules["physicsnemo"])["__version__"] = "2.2.2"
    sys.modules["physicsnemo.core.filesystem"] = Mock()  # which downloads checkpoints
    for layer, file in _LAYERS.items():
        found = getattr(import_module(f"physicsnemo.nn.module.{file}"), layer)
        setattr(sys.modules["physicsnemo.nn"], layer, found)
    return {
        "Transolver": import_module("physicsnemo.models.transolver").Transolver,
        "FLARE": import_module("physicsnemo.models.flare").FLARE,
    }
