"""Which further columns of a table describe its sessions, and may be kept."""

import hashlib
import re

import polars as pl

from unheard.errors import InputError
from unheard.schema import is_attribute
from unheard.sources.headers import recognise, snake_case
from unheard.workspace.source_settings import Column, SourceSettings

COMMON: tuple[Column, ...] = ("agent_id", "team", "channel", "topic", "disconnected_by")

_PERSONAL = (
    r"\w*name|e?mail|\w*phone|tel|telefon|mobile|address|street|ip|url|link|password|token|ssn|"
    r"iban|card|birth\w*|dob|nom|nombre|kunde"
)
_PEOPLE = r"^(visitor|requester|contact|client|user|sender|author|from|to|owner|rep|caller)$"
_FREE_TEXT = (
    r"comments?|commentaire|comentario|kommentar|feedback|remarks?|notes?|verbatim|why|review|"
    r"subject|title|description|summary|transcript|text|message|body|content|answer|question"
)
# These restate the rating, or exist only where there is one.
_SURVEY = r"rat(ing|ed)s?|\w*satisf\w*|csat|dsat|nps|ces|survey|stars"
_MOMENT = r"(at|time|date|timestamp|datetime)$"
_UNWANTED_HEADER = re.compile(
    rf"(^|_)({_PERSONAL}|{_FREE_TEXT}|{_SURVEY}|unnamed|{_MOMENT})(_|$)|{_PEOPLE}"
)
_NAME_OF_A_THING = re.compile(r"(product|plan|brand|country|region|site|inbox|shop|store)_name")
_EMAIL = r"[^\s@]+@[^\s@]+\.\w"
_PROSE = r"\n|.{101}|(\S+\s+){10}"
_PHONE = (
    r"^(\+[\d ()./-]{8,}|\(?\d{2,5}\)?[ /-]+\d{3,4}[ -]?\d{3,5}|\d{3}\.\d{3}\.\d{4}|0\d{9,11})$"
)


def pseudonym(agent: str) -> str:
    """A stable stand-in for an agent's id where that is an e-mail address."""
    if "@" not in agent:
        return agent
    return "agent-" + hashlib.sha256(agent.lower().encode(errors="replace")).hexdigest()[:8]


def choose_attributes(
    rows: pl.DataFrame, columns: dict[Column, str], settings: SourceSettings, file: object
) -> tuple[dict[str, str], list[str]]:
    """The header behind each attribute's name, and the headers that are left out."""
    chosen: dict[str, str] = {name: columns[name] for name in COMMON if name in columns}
    further = [
        header
        for header in rows.columns
        if not header.startswith("_") and header not in columns.values()
    ]
    if settings.attributes is None:
        kept = [header for header in further if _is_harmless(rows, header, settings)]
    else:
        kept = [header for header in further if header in map(snake_case, settings.attributes)]
    for header in kept:
        name = header if is_attribute(header) else f"own_{header}"
        if name in chosen:
            raise InputError(f"{file} has two columns that would be called `{name}`. Rename one.")
        chosen[name] = header
    return chosen, [header for header in further if header not in kept]


def as_attribute(name: str, values: pl.Series) -> pl.Series:
    """A column's values as they are stored."""
    values = values.cast(pl.String).str.normalize("NFC").alias(name)
    addresses = values.filter(values.str.contains(_EMAIL)).unique()
    return values.replace(
        {address: pseudonym(address) if name == "agent_id" else None for address in addresses}
    )


def _is_harmless(rows: pl.DataFrame, header: str, settings: SourceSettings) -> bool:
    if _UNWANTED_HEADER.search(header) and not _NAME_OF_A_THING.fullmatch(header):
        return False
    if rows.schema[header] != pl.String or set(recognise([header], settings)) - set(COMMON):
        return False  # a second id, speaker or time
    values = rows[header].drop_nulls().unique()
    if values.str.contains(f"{_EMAIL}|{_PROSE}").any():
        return False
    personal = values.str.contains(_PHONE) | values.str.contains(r"\w \w.*[.!?]$|(\w+,? ){5}")
    if personal.sum() * 3 > len(values):
        return False
    # What changes from one message to the next says nothing of the session.
    pairs = rows.select("_session", header).drop_nulls().head(10_000)
    variety = pairs.group_by("_session").agg(rows=pl.len(), values=pl.col(header).n_unique())
    repeated = variety.filter(pl.col("rows") > 2)
    return (repeated["values"] > 1).sum() * 2 <= repeated.height
