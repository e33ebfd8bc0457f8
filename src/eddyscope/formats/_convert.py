"""The same data in another format."""

from pathlib import Path
from typing import Unpack

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field
from eddyscope.core._files import PathLike, require_other
from eddyscope.core._progress import Progress, silent
from eddyscope.core._recording import Recording
from eddyscope.formats._aletheia import write_aletheia
from eddyscope.formats._dataset import Dataset, is_dataset
from eddyscope.formats._reading import READERS, RecordingOptions, read_any, read_recording
from eddyscope.formats._writing import write_field, write_recording


def convert(
    source: PathLike,
    target: PathLike,
    *,
    heat_source: str = "average",
    length_unit: str | None = None,
    progress: Progress = silent,
    **options: Unpack[RecordingOptions],
) -> None:
    """Write a recording or a field again. The options are those of their readers.

    A dataset is written in Aletheia's published layout, with the "average" or "point" heat source.
    """
    if is_dataset(Path(source)):
        if Path(target).suffix.lower() in READERS:
            raise InputError(
                f"{source} is a dataset, which becomes a folder, and {target} is a file's name.\n"
                "Name a folder."
            )
        write_aletheia(Dataset(source), Path(target), heat_source=heat_source, progress=progress)
        return
    content = read_any(source, length_unit=length_unit, **options)
    frames = Path(source).iterdir() if Path(source).is_dir() else ()
    require_other(target, source, *frames, what="copy")
    if isinstance(content, Field):
        write_field(content, target)
    elif isinstance(content, Recording):
        write_recording(content, target)
    else:  # plain arrays: the reader words what is missing
        write_recording(read_recording(source, **options), target)
