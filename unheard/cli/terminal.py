"""Users' text in a terminal, which would obey some of its characters."""

import re
import sys
from collections.abc import Iterable

# Control characters but the tab, and those that end a line or turn the direction of writing.
_OBEYED = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def harmless(text: str, *, keep_lines: bool = False) -> str:
    """With each such character spelt out, as in \\x1b."""
    lines = re.split(r"\r?\n", text) if keep_lines else [text]
    return "\n".join(_OBEYED.sub(lambda it: ascii(it[0])[1:-1], line) for line in lines)


def print_lines(lines: Iterable[str]) -> None:
    """Harmless, and with whatever the terminal's encoding lacks spelt out too."""
    text, encoding = "\n".join(map(harmless, lines)), sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding))
