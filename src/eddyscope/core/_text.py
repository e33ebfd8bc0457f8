"""Text as editors save it."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path


def lines_of(path: Path) -> Iterator[str]:
    """UTF-8 or UTF-16, with or without a mark, or the Windows page."""
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
    with path.open(encoding=encoding, errors=errors) as text:
        for line in text:
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                line = line.encode(errors=errors).decode("cp1252", errors="replace")
            yield line.removesuffix("\n").replace("\N{NO-BREAK SPACE}", " ")


def read_text(path: Path) -> str:
    return "\n".join(lines_of(path))
