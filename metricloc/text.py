"""Users' text, and tables of it, made safe for a terminal."""

from __future__ import annotations

from collections.abc import Sequence


def printable(text: str) -> str:
    """On one line, with no control character left to act on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Columns, with the rows indented under the first."""
    rows = [[printable(cell) for cell in row] for row in table]
    for row in rows[1:]:
        row[0] = f"  {row[0]}"
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
