"""Taking contact and card details out of text and attributes before anything stores them.

A message without an id is known by its masked text. So a new pattern goes after the others: text
that is stored already must come out the same, when masked again, as its export does.
"""

import hashlib

import polars as pl

from unheard.schema import attributes
from unheard.sources.attributes import DATE_OR_DECIMAL, holds_numbers
from unheard.sources.headers import snake_case
from unheard.workspace.source_settings import SourceSettings

_EMAIL = r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+"
_SPACER = r"[ .\-\x{a0}\x{2010}-\x{2015}]"
_ANY_SPACER = r"[\p{Zs}\p{Pd}\p{Cf}\t./()\x{2212}]"
_BETWEEN_GROUPS = r"[\s\p{Pd}\p{Cf}.,;/\\|_*\x{b7}\x{2022}\x{2212}\x{3001}\x{ff0c}]{1,6}"
# A card is 13 digits or more, and a phone number 7. A long order number or a date is taken too,
# which costs a model nothing.
_PATTERNS = [
    (_EMAIL, "[email]"),
    (rf"\d(?:{_SPACER}?\d){{12,}}", "[card]"),
    (rf"[+(]{{0,2}}\d(?:(?:{_SPACER}|/|[()]){{0,3}}\d){{6,}}", "[phone]"),
    # The same, in groups that stand further apart; and groups that a masked number has left over.
    (rf"\d{{4}}(?:(?:{_BETWEEN_GROUPS})?\d){{9,}}", "[card]"),
    (rf"[+(]{{0,2}}\d(?:{_ANY_SPACER}{{0,3}}\d){{6,}}", "[phone]"),
    (rf"(\[(?:card|phone)\])(?:{_BETWEEN_GROUPS}\d{{4,}})+", "${1}"),
    (rf"(?:\d{{4,}}{_BETWEEN_GROUPS})+(\[(?:card|phone)\])", "${1}"),
]
# Whatever a pattern matches holds this, and few messages do.
_SUSPECT = r"@|(?:\d\D{0,6}){6}\d|\[card\]|\[phone\]"
_CODE = r"^[\w.:/#-]+$"
_BARE_CARD = r"^([2-6]\d{15}|3[47]\d{13})$"
_AMOUNT = r"^-?[1-9]\d{0,8}$"


def masked(text: pl.Series) -> pl.Series:
    rows = text.str.contains(_SUSPECT).arg_true()
    suspects = text.gather(rows)
    for pattern, mask in _PATTERNS:
        suspects = suspects.str.replace_all(pattern, mask)
    return text.clone().scatter(rows, suspects)


def masked_facts(facts: pl.DataFrame, source: SourceSettings) -> pl.DataFrame:
    """The attributes, masked as text is. Ids, dates and quantities keep their digits."""
    listed = {snake_case(name) for name in source.attributes or ()}
    for name in attributes(facts):
        values = facts[name].drop_nulls().unique()
        holds_codes = holds_numbers(name) or name in listed  # the user vouches for those
        stored = _agents(values) if name == "agent_id" else _masked_values(values, holds_codes)
        if (changed := stored != values).any():
            facts = facts.with_columns(
                pl.col(name).replace(values.filter(changed), stored.filter(changed))
            )
    return facts


def _masked_values(values: pl.Series, holds_codes: bool) -> pl.Series:
    stays = values.str.contains(DATE_OR_DECIMAL)
    if holds_codes:
        stays |= values.str.contains(_CODE) & ~values.str.contains(_BARE_CARD)
    numbers = values.cast(pl.Float64, strict=False)
    if not numbers.has_nulls() and (numbers.abs() < 1e6).sum() * 2 > len(numbers):
        stays |= values.str.contains(_AMOUNT)
    return values.zip_with(stays, masked(values))


def _agents(ids: pl.Series) -> pl.Series:
    """A stable stand-in for an agent's id where that is a contact address."""

    def pseudonym(address: str) -> str:
        return "agent-" + hashlib.sha256(address.lower().encode(errors="replace")).hexdigest()[:8]

    addresses = ids.filter(ids.str.contains(r"[^\s@]@[^\s@]+\.\w|^\+\d[\d\s()./-]{6,}$"))
    return ids.replace({address: pseudonym(address) for address in addresses})
