"""Users' text, and tables of it, made safe for a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Controls, line breaks, and the surrogates that stand for a file name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: str) -> str:
    """On one line, with no control character left to act on a terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Columns, with the rows indented under the first."""
    rows = [[printable(cell) for cell in row] for row in table]
    for row in rows[1:]:
        row[0] = f"  {row[0]}"
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
