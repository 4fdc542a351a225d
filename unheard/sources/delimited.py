"""CSV and its dialects, a block at a time.

Polars parses fast, but refuses a whole file for one ragged row or stray quotation mark. So a
pattern passes over each run of regular rows, and only the rows between are rewritten in Python.
"""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from unheard.errors import InputError
from unheard.sources import layout, limits
from unheard.sources.files import undecodable
from unheard.sources.layout import Part
from unheard.workspace.source_settings import DEFAULTS, SourceSettings

_SEPARATORS = (b",", b";", b"\t", b"|")
_QUOTED = rb'[^"]*+(?:""[^"]*+)*+'


class _Dialect:
    def __init__(self, separator: bytes) -> None:
        self.separator = separator
        self._mark = re.escape(separator)
        self._cell = re.compile(
            rb'(?: *"(%b)" *| *"((?:[^"\\]++|\\.)*+)" *|([^%b\r\n]*+))(%b|\r\n?|\n|\Z)'
            % (_QUOTED, self._mark, self._mark),
            re.DOTALL,
        )

    def regular_rows(self, width: int) -> re.Pattern[bytes]:
        cell = rb'(?:"%b"|[^%b"\r\n]*+)' % (_QUOTED, self._mark)
        return re.compile(rb"(?:(?:%b(?:%b%b){%d})?\r?\n)*+" % (cell, self._mark, cell, width - 1))

    def row(self, data: bytes, start: int) -> tuple[list[bytes], int]:
        """The cells of any one row, and where it ends. Quotes that enclose no cell are text."""
        cells = []
        for cell in self._cell.finditer(data, start):
            doubled, escaped, bare, end = cell.groups()
            if doubled is not None:
                cells.append(doubled.replace(b'""', b'"'))
            else:
                cells.append(bare if escaped is None else re.sub(rb'\\(["\\])', rb"\1", escaped))
            if end != self.separator or len(cells) > limits.COLUMNS:
                break
        return cells, cell.end()

    def opening(self, data: bytes) -> tuple[list[list[str]], list[int]]:
        """The first rows, and where each ends."""
        rows: list[list[str]] = []
        ends = [0]
        while ends[-1] < len(data) and len(rows) < layout.ROWS_SEARCHED:
            cells, end = self.row(data, ends[-1])
            rows.append([cell.decode(errors="replace").strip() for cell in cells])
            ends.append(end)
        return rows, ends[1:]

    def regular(self, cells: list[bytes], width: int) -> bytes:
        """A row as Polars wants it."""
        if any(cell.strip() for cell in cells[width:]):
            cells = [layout.TOO_WIDE.encode()] * width
        quoted = [b'"%b"' % cell.replace(b'"', b'""') for cell in cells[:width]]
        return self.separator.join(quoted + [b""] * (width - len(quoted))) + b"\n"


def read_delimited(blocks: Iterator[bytes], path: Path, settings: SourceSettings) -> Iterator[Part]:
    """The table in blocks of UTF-8 text."""
    start = next(blocks)
    opening = start[: 1 << 20]
    if b"\0" in opening[:8]:
        raise undecodable(path)
    found, dialect, rows, ends = _likeliest_dialect(opening, settings)
    header, row = rows[found.index], found.index + 2
    layout.check_width(len(header), path)
    if ends[found.index] == 1 << 20:
        raise _too_long(path, row - 1)
    yield layout.titles(rows[: found.index], str(path))

    names = dialect.separator.join(b"c%d" % at for at in range(len(header))) + b"\n"
    for text in _whole_rows(chain([start[ends[found.index] :]], blocks), dialect, len(header)):
        if text is None:
            raise _too_long(path, row)
        try:
            cells = pl.read_csv(
                b"".join([names, *text]), separator=dialect.separator.decode(), infer_schema=False
            )
        except pl.exceptions.ComputeError:  # the rows are regular, so the bytes are at fault
            raise undecodable(path) from None
        part = layout.tidy(cells, header, row, str(path), settings)
        yield layout.without_furniture(part, header, settings)
        row += cells.height


def raw_rows(text: str) -> Iterator[tuple[list[str], str]]:
    """Each row of a small file, however ragged: its cells, and its text with the line break."""
    data, at = text.encode(), 0
    dialect = _likeliest_dialect(data[: 1 << 20], DEFAULTS)[1]
    while at < len(data):
        cells, end = dialect.row(data, at)
        yield [cell.decode() for cell in cells], data[at:end].decode()
        at = end


def _likeliest_dialect(
    opening: bytes, settings: SourceSettings
) -> tuple[layout.Header, _Dialect, list[list[str]], list[int]]:
    guesses = []
    for dialect in map(_Dialect, _SEPARATORS):
        rows, ends = dialect.opening(opening)
        guesses.append((layout.find_header(rows, settings), dialect, rows, ends))
    return max(guesses, key=lambda guess: (guess[0].known, guess[0].agreeing))


def _whole_rows(
    blocks: Iterator[bytes], dialect: _Dialect, width: int
) -> Iterator[list[bytes | memoryview] | None]:
    """Runs of whole, regular rows; None where a row is over the limit."""
    regular_rows = dialect.regular_rows(width)
    data: bytes | None = next(blocks)
    while data is not None:
        following = next(blocks, None)
        pieces: list[bytes | memoryview] = []
        at = 0
        while at < len(data):
            run = regular_rows.match(data, at)
            assert run  # it may be empty
            pieces.append(memoryview(data)[at : run.end()])
            at = run.end()
            # Near the end of a block, a row may look irregular only because it is cut.
            if at == len(data) or (following is not None and len(data) - at <= limits.ROW_BYTES):
                break
            cells, end = dialect.row(data, at)
            if end - at > limits.ROW_BYTES or len(cells) > limits.COLUMNS:
                yield pieces
                yield None
                return
            pieces.append(dialect.regular(cells, width))
            at = end
        yield pieces
        data = None if following is None else data[at:] + following


def _too_long(path: Path, row: int) -> InputError:
    return InputError(
        f"{path}, row {row} is beyond the limit of {limits.ROW_BYTES >> 20} MB or "
        f"{limits.COLUMNS:,} cells a row. Check that the file is a table with line breaks."
    )
