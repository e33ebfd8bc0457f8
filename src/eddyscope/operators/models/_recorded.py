"""A module that knows how it was made, so that it can be stored and made again."""

from typing import Any

from torch import nn


class Recorded(nn.Module):
    arguments: dict[str, Any]

    def __new__(cls, *_: Any, **arguments: Any) -> Any:
        module = super().__new__(cls)
        vars(module)["arguments"] = arguments
        return module
