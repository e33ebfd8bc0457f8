"""The pixels that the user leaves out."""

from pathlib import Path

import numpy as np
from PIL import Image

from eddyscope.core._errors import InputError
from eddyscope.core._files import require_file
from eddyscope.core.bench._known import InspectionSettings, PixelBox
from eddyscope.core.scenes._recording import Recording
from eddyscope.inspection.preprocessing._course import Mask

_FEWEST_LEFT = 64  # pixels


def left_out(known: InspectionSettings, recording: Recording) -> Mask:
    excluded = np.zeros(recording.frames.shape[1:], bool)
    if known.region is not None:
        excluded |= ~_pixels(known.region, recording)
    for mask in known.masks or ():
        excluded |= _pixels(mask, recording)
    if excluded.any() and np.count_nonzero(~excluded) < _FEWEST_LEFT:
        raise InputError(
            f"The region and the masks leave {np.count_nonzero(~excluded)} pixels of "
            f"{recording.name}, too few to inspect.\nIn a picture, white marks the region, or "
            "what a mask leaves out."
        )
    return excluded


def pictures_in(known: InspectionSettings) -> list[Path]:
    return [require_file(a) for a in (known.region, *(known.masks or ())) if isinstance(a, Path)]


def _pixels(area: PixelBox | Path, recording: Recording) -> Mask:
    _, rows, columns = recording.frames.shape
    if isinstance(area, PixelBox):
        pixels = np.zeros((rows, columns), bool)
        pixels[area.top : area.bottom, area.left : area.right] = True
        if not pixels.any():
            raise InputError(
                f"{area} lies outside the {rows} rows and {columns} columns of {recording.name}.\n"
                "Give the rows first, in pixels, as in 10:40,5:60."
            )
        return pixels
    try:
        with Image.open(require_file(area)) as picture:
            colours = np.asarray(picture.convert("RGBA"), float)
    except OSError:
        raise InputError(f"{area} is no picture that can be read.\nSave it as PNG.") from None
    if colours.shape[:2] != (rows, columns):
        raise InputError(
            f"{area} has {len(colours)} rows and {colours.shape[1]} columns, and {recording.name} "
            f"has {rows} and {columns}.\nDraw it on a picture of the frame's own size."
        )
    light = colours[..., :3].max(axis=-1) * colours[..., 3]
    if not (pixels := light > light.max() / 2).any():
        raise InputError(f"{area} is all black.\nPaint the area white.")
    return pixels
