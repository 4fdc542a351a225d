"""Which further columns of a table describe its sessions, and which are about people."""

import re

import polars as pl
import polars.selectors as cs

from unheard.errors import InputError
from unheard.schema import is_attribute
from unheard.sources.batch import PARTICIPANTS
from unheard.sources.headers import recognise, snake_case
from unheard.sources.roles import is_role
from unheard.workspace.source_settings import Column, SourceSettings

COMMON: tuple[Column, ...] = ("agent_id", "team", "channel", "topic", "disconnected_by")

_PERSONAL = (
    r"\w*name|e?mail|\w*phone|tel|telefon|mobile|fax|msisdn|whats_?app|wa_id|telegram|skype|"
    r"address|street|ip|imei|url|link|password|token|ssn|passport|(tax|national)_id|"
    r"iban|card|pan|cvv|birth\w*|dob|nom|prenom|nombre|kunde"
)
_PEOPLE = (
    "visitor|requester|contact|client|user|end_?user|sender|author|from|to|owner|rep|caller|person|"
    "(account|card|policy)_?holder"
)
# A column of these may as well hold yes or no, so its values decide.
_MAYBE_PEOPLE = (
    "customer|agent|assignee|operator|admin|speaker|participant|member|guest|buyer|lead|patient|"
    "passenger|student|subscriber|recipient|submitter|reporter"
)
_FREE_TEXT = (
    r"comments?|commentaire|comentario|kommentar|feedback|remarks?|notes?|verbatim|why|review|"
    r"subject|title|description|summary|transcript|text|message|body|content|answer|question"
)
# These restate the rating, or exist only where there is one.
_SURVEY = r"rat(ing|ed)s?|\w*satisf\w*|csat|dsat|nps|ces|survey|stars"
_MOMENT = r"(at|time|date|timestamp|datetime)$"
_PERSONAL_HEADER = re.compile(rf"(^|_)({_PERSONAL})(_|$)|^({_PEOPLE})$")
_UNWANTED_HEADER = re.compile(rf"(^|_)({_FREE_TEXT}|{_SURVEY}|unnamed|{_MOMENT})(_|$)")
_PEOPLE_HEADER = re.compile(rf"({_PEOPLE}|{_MAYBE_PEOPLE}|name|kunde)")
_NAMES_HEADER = re.compile(
    rf"(({_PEOPLE}|{_MAYBE_PEOPLE})_?)?((first|last|full|given|family|middle|display|nick|sur)_?)?"
    r"name|vorname|nachname|nom|prenom|nombre"
)
_NAME_OF_A_THING = re.compile(r"(product|plan|brand|country|region|site|inbox|shop|store)_name")
_EMAIL = r"[^\s@]+@[^\s@]+\.\w"
_PROSE = r"\n|.{101}|(\S+\s+){10}"
_PHONE = (
    r"^(\+[\d ()./-]{8,}|\(?\d{2,5}\)?[ /-]+\d{3,4}[ -]?\d{3,5}|\d{3}\.\d{3}\.\d{4}|0\d{9,11})$"
)
_LONG_NUMBER = r"^\W*(\d\W*){7,}$"
DATE_OR_DECIMAL = (
    r"^((19|20)\d\d-[01]\d-[0-3]\d([T ][\d:.+Z-]+)?|[0-3]?\d[./][0-3]?\d[./](19|20)\d\d"
    r"|-?(0|[1-9]\d{0,8})[.,]\d+(e-?\d+)?)$"
)
_FULL_NAME = r"^\p{Lu}[\p{L}'.-]+,?( \p{Ll}{2,3})*( \p{Lu}[\p{L}'.-]*){1,3}$"
# One capitalised word, a full name in any case, or a script without capitals.
_ANY_NAME = (
    rf"{_FULL_NAME}|^(\p{{Lu}}\p{{Ll}}+|\p{{Ll}}+ \p{{Ll}}+|[\p{{Lo}}\p{{M}} ]{{2,30}})( <.*>)?$"
)
_VARIED = 20
_YES_OR_NO = "(?i)^(yes|no|true|false|0|1)$"
# Help desks give teams by their ids.
_NUMBERS_HEADER = re.compile(
    r"^team$|(^|_)(id|code|ref|sku|order|ticket|invoice|amount|total|revenue|price|spend|[am]rr|"
    r"ltv|ms|seconds|version|build)(_(no|number|value))?$"
)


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
    return values.cast(pl.String).str.normalize("NFC").alias(name)


def holds_numbers(header: str) -> bool:
    """Whether the header says that long numbers under it are ids or quantities."""
    return bool(_NUMBERS_HEADER.search(header))


def is_personal(header: str, values: pl.Series) -> bool:
    """Whether a column names people, or tells how to reach or charge them."""
    values = values.drop_nulls()
    distinct = values.unique()
    if _PERSONAL_HEADER.search(header) and not _NAME_OF_A_THING.fullmatch(header):
        return not (len(distinct) and distinct.str.contains(_YES_OR_NO).all())
    suspect = distinct.str.contains(_PHONE)
    if not holds_numbers(header):
        suspect |= distinct.str.contains(_LONG_NUMBER) & ~distinct.str.contains(DATE_OR_DECIMAL)
    # Places have two capitalised words too, but they recur, and people seldom do.
    is_varied = len(distinct) > max(_VARIED, len(values) / 2)
    if is_varied or _PEOPLE_HEADER.fullmatch(header):
        suspect |= distinct.str.contains(_FULL_NAME)
    return suspect.sum() * 3 > len(distinct)


def participants(rows: pl.DataFrame, speaker: str | None) -> pl.DataFrame:
    """The names that a table gives for the people in each session. `speaker` is a header."""
    found = [PARTICIPANTS.to_frame()]
    for header in rows.select(cs.string()).columns:
        may_be_other = header == speaker or _PEOPLE_HEADER.fullmatch(header)
        if not (may_be_other or _NAMES_HEADER.fullmatch(header)):
            continue
        names = rows[header].drop_nulls().unique()
        if may_be_other:
            names = names.filter(names.str.contains(_ANY_NAME))
            names = pl.Series([name for name in names if not is_role(name)], dtype=pl.String)
        if len(names):
            named = rows.filter(pl.col(header).is_in(names.implode()))
            if "_speaker" in rows and re.match(rf"{speaker}$|sender|author|from|name", header):
                named = named.filter(pl.col("_speaker") != "bot")
            found.append(named.select(session_id="_session", name=header).drop_nulls().unique())
    return pl.concat(found)


def _is_harmless(rows: pl.DataFrame, header: str, settings: SourceSettings) -> bool:
    if _UNWANTED_HEADER.search(header):
        return False
    if rows.schema[header] != pl.String or set(recognise([header], settings)) - set(COMMON):
        return False  # a second id, speaker or time
    values = rows[header].drop_nulls().unique()
    if values.str.contains(f"{_EMAIL}|{_PROSE}").any():
        return False
    sentences = values.str.contains(r"\w \w.*[.!?]$|(\w+,? ){5}")
    each_once = rows.select("_session", header).unique()[header]
    if sentences.sum() * 3 > len(values) or is_personal(header, each_once):
        return False
    # What changes from one message to the next says nothing of the session.
    pairs = rows.select("_session", header).drop_nulls().head(10_000)
    variety = pairs.group_by("_session").agg(rows=pl.len(), values=pl.col(header).n_unique())
    repeated = variety.filter(pl.col("rows") > 2)
    return (repeated["values"] > 1).sum() * 2 <= repeated.height
