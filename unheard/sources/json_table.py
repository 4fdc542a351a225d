"""A table kept as JSON: an object a row, or an object a chat with a list of its messages."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from unheard.errors import InputError
from unheard.sources import limits
from unheard.sources.documents import Json, read_documents
from unheard.sources.files import text_blocks
from unheard.workspace.source_settings import SourceSettings

_ENVELOPES = ["data", "rows", "records", "results", "items", "ratings", "sessions"]
_ENVELOPES += ["conversations", "chats"]
_ROWS_AT_ONCE = 50_000


def read_json_table(
    blocks: Iterator[bytes], path: Path, settings: SourceSettings
) -> Iterator[pl.DataFrame]:
    """The objects as frames whose values are strings, or structs and lists of them."""
    start = next(blocks)
    blocks, done = chain([start], blocks), 0
    if start.lstrip().startswith(b"{"):
        try:
            for lines in _whole_lines(blocks):
                frame = _parse(lines)
                if any(isinstance(frame.schema.get(key), pl.List) for key in _ENVELOPES):
                    break
                yield frame
                done += frame.height
            else:
                return
        except pl.exceptions.PolarsError:
            pass  # not an object a line after all: the general parser reads it or says why not
        blocks = text_blocks(path, settings.encoding, [])
    records = chain.from_iterable(map(_unwrapped, islice(read_documents(blocks, path), done, None)))
    while some := list(islice(records, _ROWS_AT_ONCE)):
        try:
            text = "\n".join(json.dumps(record, ensure_ascii=False) for record in some)
            # Python writes NaN where a value is missing, though JSON has no such word.
            sound = (json.loads(line, parse_constant=str) for line in text.split("\n"))
            if "NaN" in text or "Infinity" in text:
                text = "\n".join(json.dumps(record, ensure_ascii=False) for record in sound)
            yield _parse(text.encode(errors="replace"))
        except (pl.exceptions.PolarsError, RecursionError):
            raise InputError(
                f"{path} is neither a known help desk's export nor a table: its objects differ "
                "in shape or are deeply nested. Export a flat object for each message or rating."
            ) from None


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        lines, _, rest = (rest + block).rpartition(b"\n")
        if len(rest) > limits.ROW_BYTES:
            raise pl.exceptions.ComputeError("not a row a line")
        if lines.strip():
            yield lines
    if rest.strip():
        yield rest


def _unwrapped(document: Json) -> list[Json]:
    for key in _ENVELOPES:
        inner = document.get(key)
        if isinstance(inner, list) and all(isinstance(record, dict) for record in inner):
            return inner
    return [document]


def _parse(lines: bytes) -> pl.DataFrame:
    found = pl.scan_ndjson(lines, infer_schema_length=None).collect_schema()
    return pl.read_ndjson(lines, schema={name: _as_text(kind) for name, kind in found.items()})


def _as_text(kind: object, depth: int = 0) -> pl.DataType:
    """The same shape with strings for values, so that no long id passes through a float."""
    if isinstance(kind, pl.Struct) and kind.fields and depth < 4:
        return pl.Struct({field.name: _as_text(field.dtype, depth + 1) for field in kind.fields})
    if isinstance(kind, pl.List) and depth < 4:
        return pl.List(_as_text(kind.inner, depth + 1))
    return pl.String()
