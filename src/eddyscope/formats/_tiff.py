"""TIFF, with a frame to a page."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from eddyscope.core._errors import InputError
from eddyscope.core._recording import Recording
from eddyscope.formats._content import Array, LazyFrames, check_same_size
from eddyscope.formats._refusals import check_frames, check_holds, cut_short, in_colour

_PALETTE = 3


def read_tiff(path: Path) -> Recording:
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what matters is raised here
    with tifffile.TiffFile(path) as file:
        pages = _pages(file)
        _check_whole(path, file, pages)
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)]
        notes = file.imagej_metadata or {}
        # A large stack may list only its first page, which the rest follow.
        count = file.series[0].size // pages[0].size if len(pages) == 1 else len(pages)
    if sum(notes.get(axis, 1) > 1 for axis in ("channels", "slices", "frames")) > 1:
        raise InputError(f"{path} is stacked along more than time.\nSave one channel and slice.")
    if any(page.samplesperpixel > 1 or page.photometric == _PALETTE for page in pages):
        raise in_colour(path)
    check_same_size(path, ((f"page {page.index + 1}", page.shape) for page in pages))
    dtype = np.result_type(*{page.dtype for page in pages})
    if dtype.kind not in "iuf":
        raise in_colour(path)
    shape, unlisted = (count, *pages[0].shape), count > len(pages)
    check_frames(path, shape)

    def read(run: slice) -> Array:
        if unlisted:
            return np.array(tifffile.memmap(path, mode="r").reshape(shape)[run], dtype)
        frames = np.empty((len(pages[run]), *shape[1:]), dtype)
        for frame, page in zip(frames, pages[run], strict=True):
            frame[...] = _decoded(page)
        return frames

    period = notes.get("finterval") if notes.get("tunit", "sec") in ("s", "sec") else None
    known = isinstance(period, int | float) and 0 < period < math.inf
    return Recording(
        frames=LazyFrames(shape, dtype, read), times=np.arange(shape[0]) * period if known else None
    )


def _pages(file: Any) -> list[Any]:
    pages = {}
    for page in file.pages:
        if page.offset in pages:
            raise ValueError("its pages run in a ring")
        pages[page.offset] = page.aspage()
    return list(pages.values())


def _decoded(page: Any) -> Array:
    handle = page.parent.filehandle
    handle.open()
    try:
        return np.asarray(page.asarray(maxworkers=1))
    finally:
        handle.close()


def _check_whole(path: Path, file: Any, pages: list[Any]) -> None:
    """The library stops at a page that is missing, and fills a missing strip with zeros."""
    file.filehandle.seek(file.pages.next_page_offset)
    if not pages or any(
        file.filehandle.read(file.tiff.offsetsize).ljust(file.tiff.offsetsize, b"\1")
    ):
        raise cut_short(path, f"a page after its {len(pages)}")
    for page in pages:
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > file.filehandle.size or not all(page.databytecounts):
            raise cut_short(path, f"the pixels of page {page.index + 1}")
        check_holds(path, f"page {page.index + 1}", page.nbytes, sum(page.databytecounts))
