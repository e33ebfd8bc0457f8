"""What a reader finds in a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyscope.core._field import Field
from eddyscope.core._recording import Recording

# A container whose arrays have no stated meaning is handed on as those arrays, by name.
Arrays = Mapping[str, NDArray[Any]]
Content = Recording | Field | Arrays


@dataclass(frozen=True)
class LazyFrames:
    """Frames that stay in their file until a run of them is asked for."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[slice], NDArray[Any]]

    def __getitem__(self, frames: slice, /) -> NDArray[Any]:
        return self.read(frames)


# Arrays of which some may be larger than memory, and are read a run of their first axis at a time.
Stacks = Mapping[str, NDArray[Any] | LazyFrames]


def is_numeric(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "biuf"


def listing(arrays: Stacks, most: int = 8) -> str:
    names = [f"{name} {array.shape}" for name, array in arrays.items()]
    return ", ".join(names[:most] + ["..."] * (len(names) > most)) or "no numeric arrays"
