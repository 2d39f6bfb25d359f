"""CSV files as people and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from metricloc.errors import MetriclocError
from metricloc.sources.limits import MAX_TEXT_BYTES, read_whole

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_LONGEST_HEADER = 10_000  # characters
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a fraction, or a thousand
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019\u00a0\u202f]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,2}})?"
    )
    for mark, group in (".,", ",.")
}


class Header(NamedTuple):
    line: int  # counted from 0
    delimiter: str
    names: list[str]
    is_comment: bool


class Row(dict[str, str]):
    """The cells of one row by column, without the blanks around them."""

    line: int


@dataclass
class Table:
    path: Path
    columns: list[str]  # in lower case, with "_" for blanks and brackets: "X (m)" is "x_m"
    rows: list[Row]
    delimiter: str = ","

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            raise MetriclocError(
                f"{self.path}: no column {' or '.join(missing)}; it has {', '.join(self.columns)}"
            )

    def where(self, row: Row) -> str:
        return f"{self.path}, line {row.line}"

    def error(self, row: Row, cause: str) -> MetriclocError:
        return MetriclocError(f"{self.where(row)}: {cause}")

    def number(self, row: Row, column: str) -> float | None:
        """The cell as a finite number, or None where it is empty."""
        text = self.numeral(row, column)
        return None if text is None else float(text)

    def numeral(self, row: Row, column: str) -> str | None:
        """The cell as Python would write the number, with every digit kept."""
        text = row[column].replace("\u2212", "-")
        if text.lower() in _MISSING:
            return None
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if not marks:
            raise self.error(row, f"{column} is {row[column]!r}, which is not a number")
        mark = self._decimal_mark(row, column) if _EITHER.fullmatch(text) else marks[0]
        return re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, ".")

    def _decimal_mark(self, row: Row, column: str) -> str:
        """Which mark is the decimal one in a cell like 1,234. The rest of the file tells."""
        used, own = self._marks_used, row[column][-4]
        if used == {own} or (not used and (own == "." or self.delimiter == ";")):
            return own
        raise self.error(
            row,
            f"{column} is {row[column]!r}, which could be a fraction or thousands; "
            "write numbers with a decimal point and no thousands separator",
        )

    @cached_property
    def _marks_used(self) -> set[str]:
        used: set[str] = set()
        for row in self.rows:
            for column, text in row.items():
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
                if len(marks) == 1 and marks[0] in text and column != "label":
                    used.update(marks)
        return used


def read_text(path: Path) -> str:
    try:
        text = read_whole(path, MAX_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise MetriclocError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from None
    if "\0" in text:
        raise MetriclocError(f'{path}: it holds zero bytes; save it as "CSV UTF-8"')
    return text


def read_table(path: str | Path, expect: Collection[str] = ()) -> Table:
    """Read a table whose header is the first line that names a column in `expect`.

    Without such a line it is the first with two cells. Titles above it, blank rows and comments
    are passed over.
    """
    return parse_table(Path(path), read_text(Path(path)), expect)


def parse_table(path: Path, text: str, expect: Collection[str] = ()) -> Table:
    lines = StringIO(text, newline=None).readlines()
    if (found := find_header(lines, expect)) is None:
        cause = "has no header row that names its columns" if text.strip() else "is empty"
        raise MetriclocError(f"{path}: the file {cause}")
    start, delimiter, header, _ = found
    if delimiter == " ":
        lines = [*map(_spaced, lines)]
    try:
        reader = _reader(lines[start:], delimiter)
        next(reader)
        table = Table(path, [name for name in header if name], [], delimiter)
        if twice := sorted({name for name in table.columns if header.count(name) > 1}):
            raise MetriclocError(f"{path}: the column {twice[0]} appears twice")
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if not any(cells) or _is_comment(cells) or _repeats(cells, header):
                continue
            padded = cells + [""] * (len(header) - len(cells))
            row = Row((name, cell) for name, cell in zip(header, padded, strict=False) if name)
            row.line = start + reader.line_num
            if any(cells[len(header) :]):
                raise table.error(
                    row,
                    f"{len(cells)} cells under {len(header)} columns; "
                    f"a value that holds {delimiter!r} needs quotes",
                )
            if any("\n" in cell and delimiter in cell for cell in cells) and text.count('"') % 2:
                raise table.error(row, "a quote opened above is never closed")
            table.rows.append(row)
    except csv.Error as error:
        raise MetriclocError(f"{path}: not a table: {error}") from None
    return table


def _reader(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _column(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower().replace("°", " deg")).strip("_")


def _is_comment(cells: list[str]) -> bool:
    """A file may be called "#1.jpg", so a comment has a blank after its sign or is one cell."""
    return cells[0].startswith("#") and (cells[0][1:2] in " #" or not any(cells[1:]))


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Files that were joined with `cat` keep their headers."""
    return all(_column(cell) == name for cell, name in zip(cells, header, strict=False))


def find_header(lines: list[str], expect: Collection[str]) -> Header | None:
    """The line, and the delimiter, for which most of the expected names stand apart."""
    best, found = (-1, False), None
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS + " ":
            text = _spaced(line).lstrip("# ") if delimiter == " " else line.rstrip()
            cells: list[str] = next(_reader([text[:_LONGEST_HEADER]], delimiter), [])
            header = Header(
                number, delimiter, [*map(_column, cells)], line.lstrip().startswith("#")
            )
            names = set(header.names) - {""}
            known = len(names.intersection(expect))
            prose = delimiter == " " and (known < 2 or any(mark in line for mark in ",;|"))
            rank = known, bool(known) or not header.is_comment
            if not prose and (known or len(names) > 1) and rank > best:
                best, found = rank, header
    return found


def _spaced(line: str) -> str:
    return " ".join(line.split())
