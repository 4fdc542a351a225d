"""The date and the zone of a written time. A file has few distinct ones, so this is Python."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from unheard.workspace.source_settings import DateOrder

_MONTH_NAMES = (
    "jan january januar janvier enero ene|feb february februar février febrero|"
    "mar march märz mär mrz mars marzo|apr april avril abril abr|may mai mayo|"
    "jun june juni juin junio|jul july juli juillet julio|aug august août agosto ago|"
    "sep sept september septembre septiembre|oct october okt oktober octobre octubre|"
    "nov november novembre noviembre|dec december dez dezember décembre diciembre dic"
)
_MONTHS = {
    name: month for month, names in enumerate(_MONTH_NAMES.split("|"), 1) for name in names.split()
}
# Only abbreviations with one meaning: CST, IST and BST each have several.
_HOURS_AHEAD = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_HOURS_AHEAD |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_EITHER_ORDER = re.compile(r"(?:[^\W\d]+\W+)?(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d|\d{4})\.?")
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?([0-5]\d)?(?: ?[(\[].*| [a-z]+)?")


def order_shown_by(days: Iterable[str]) -> set[DateOrder]:
    """The orders that dates such as 31/01/2025 prove."""
    orders: set[DateOrder] = set()
    for parts in filter(None, map(_EITHER_ORDER.fullmatch, days)):
        if int(parts[3]) <= 12 < int(parts[1]) <= 31:
            orders.add("day_first")
        elif int(parts[1]) <= 12 < int(parts[3]) <= 31:
            orders.add("month_first")
    return orders


def is_ambiguous(day: str) -> bool:
    """Whether a date could be either of two. With dots, the day comes first by custom."""
    parts = _EITHER_ORDER.fullmatch(day)
    if not parts or parts[2] == ".":
        return False
    return int(parts[1]) != int(parts[3]) and max(int(parts[1]), int(parts[3])) <= 12


def read_date(text: str, order: DateOrder) -> date | None:
    """A lower-case date in any usual spelling, or None."""
    numbers = re.findall(r"\d+", text)
    named = [_MONTHS[word] for word in re.findall(r"[^\W\d]+", text) if word in _MONTHS]
    if named and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        month = str(named[-1])
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        year, month, day = numbers
    elif _EITHER_ORDER.fullmatch(text):
        day, month, year = numbers
        if order == "month_first":
            day, month = month, day
    else:
        return None
    try:
        return date(int(year) + (2000 if len(year) == 2 else 0), int(month), int(day))
    except (ValueError, OverflowError):
        return None


def read_offset(text: str, zone: str) -> timedelta | None:
    """A lower-case offset or zone abbreviation, or None."""
    if parts := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0))
        return None if int(parts[2]) > 14 else offset if parts[1] == "+" else -offset
    return _abbreviations(zone).get(text.strip("()"))


@cache
def _abbreviations(zone: str) -> dict[str, timedelta | None]:
    seasons = [datetime(2025, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7)]
    own = {str(moment.tzname()).lower(): moment.utcoffset() for moment in seasons}
    return {name: timedelta(hours=hours) for name, hours in _HOURS_AHEAD.items()} | own
