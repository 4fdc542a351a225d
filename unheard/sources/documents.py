"""JSON however it is packaged: one document, an array, a document a line, or pages run together."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from unheard.errors import InputError
from unheard.sources import limits
from unheard.sources.files import undecodable

Json = dict[str, Any]

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{}')
_NESTING = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def is_json(start: bytes) -> bool:
    """Whether a text opens like JSON, perhaps after a comment or a code fence."""
    return bool(re.match(rb'\s*(?:(?://|```).*\s+)?(?:\{\s*["}]|\[\s*(?:[\[{\]]|\Z))', start))


def read_documents(blocks: Iterator[bytes], file: object) -> Iterator[Json]:
    """Each top-level object in turn; those of a top-level array without loading it whole."""
    text, at, line, open_arrays = "", 0, 1, 0

    def load(more: list[bytes]) -> bool:
        nonlocal text, at, line
        if more:
            line += text.count("\n", 0, at)
            try:
                text, at = "".join([text[at:], *(block.decode() for block in more)]), 0
            except UnicodeError:
                raise undecodable(file) from None
        return bool(more)

    def refusal(position: int, cause: str) -> InputError:
        breaks = text.count("\n", 0, position)
        return InputError(f"{file}, line {line + breaks}: {cause}")

    while True:
        between = _BETWEEN.match(text, at)
        at = between.end() if between else at
        if at == len(text):
            if load(list(islice(blocks, 1))):
                continue
            if open_arrays:
                raise refusal(at, "the JSON is cut short. Export or copy the file again.")
            return
        if text[at] == ("]" if open_arrays else "["):
            open_arrays, at = 1 - open_arrays, at + 1
            continue
        try:
            document, end = _DECODER.raw_decode(text, at)
        except RecursionError:
            raise refusal(
                at, "the JSON is nested beyond the limit of about 1,000 levels. Export it again."
            ) from None
        except ValueError as error:
            position, cause = (
                getattr(error, "pos", at),
                getattr(error, "msg", "a number is too long"),
            )
            may_go_on = cause.startswith("Unterminated") or len(text) - position < 16
            if may_go_on:
                if (rest := _rest_of_document(text[at:].encode(), blocks)) is None:
                    raise refusal(
                        at,
                        "one JSON document is beyond the limit of "
                        f"{limits.JSON_DOCUMENT_BYTES >> 20} MB. "
                        "Save each page or chat on a line of its own.",
                    ) from None
                if load(rest):
                    continue
            raise refusal(
                position,
                f"this is not valid JSON ({cause.removesuffix(' at')}). It may be cut short, or "
                "hold a comment or a spare comma. Mend it, or export it again.",
            ) from None
        for record in document if isinstance(document, list) else [document]:
            if not isinstance(record, dict):
                raise refusal(at, "a JSON object was expected. Export an object a message or chat.")
            yield record
        at = end


def _rest_of_document(start: bytes, blocks: Iterator[bytes]) -> list[bytes] | None:
    """The further blocks that a document reaches into; None if it is beyond the limit.

    Brackets are counted, since parsing would take ten times the memory before it could tell.
    """
    rest: list[bytes] = []
    block, room, depth, quotes, escape = start, limits.JSON_DOCUMENT_BYTES, 0, 0, b""
    while True:
        plain = (escape + block[:room]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if plain.endswith(b"\\") else b""
        marks = np.frombuffer(plain.translate(None, _NOT_STRUCTURE), np.uint8)
        in_string = np.logical_xor.accumulate(marks == ord('"')) ^ bool(quotes % 2)
        depths = depth + np.r_[0, _NESTING[marks[~in_string]].cumsum()]
        if (depths[1:] <= 0).any():
            return rest
        if len(block) > room:
            return None
        room, depth, quotes = room - len(block), depths[-1], quotes + plain.count(b'"')
        if (following := next(blocks, None)) is None:
            return rest
        rest.append(block := following)
