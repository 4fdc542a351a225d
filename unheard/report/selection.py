"""Choosing chats from a published session table, by their attributes and their days."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

import polars as pl

from unheard.errors import InputError
from unheard.schema import PROFILE, attributes

_MOST_LISTED = 12


@dataclass(frozen=True)
class Selection:
    """`where` holds NAME=VALUE. Values of one name are alternatives; both days are included."""

    where: Sequence[str] = ()
    first_day: date | None = None
    last_day: date | None = None

    def of(self, sessions: pl.DataFrame, timezone: str) -> pl.DataFrame:
        wanted: dict[str, list[str | None]] = {}
        for condition in self.where:
            typed, equals, value = condition.partition("=")
            if not equals:
                raise InputError("Write each filter as NAME=VALUE, such as team=billing.")
            name = column_named(sessions, typed)
            wanted.setdefault(name, []).append(_value_named(sessions[name], value))
        conditions = [
            pl.col(name)
            .cast(pl.String)
            .is_in(pl.Series(values, dtype=pl.String).implode(), nulls_equal=True)
            for name, values in wanted.items()
        ]
        return sessions.filter(pl.lit(True), *conditions, *self._days(sessions, timezone))

    def _days(self, sessions: pl.DataFrame, timezone: str) -> list[pl.Expr]:
        first, last = self.first_day, self.last_day
        if not (first or last):
            return []
        if first and last and first > last:
            raise InputError(f"The period begins on {first}, after its end on {last}.")
        if not sessions["started_at"].count():
            raise InputError("The chats have no times, so no period can be chosen.")
        return [local_day(timezone).is_between(first or date.min, last or date.max)]


def local_day(timezone: str) -> pl.Expr:
    return pl.col("started_at").dt.convert_time_zone(timezone).dt.date()


def groupings(sessions: pl.DataFrame) -> list[str]:
    """The columns that can divide the chats: the user's, the derived ones, and the source."""
    derived = [name for name in (*PROFILE, "source") if name in sessions]
    return [*attributes(sessions), *(name for name in derived if sessions[name].count())]


def column_named(sessions: pl.DataFrame, typed: str) -> str:
    """The column as the export's header had it, or as it is stored."""
    known, name = groupings(sessions), "_".join(typed.lower().replace("-", " ").split())
    if name not in known:
        raise InputError(f"The chats have no `{typed}`. They have: {', '.join(known) or 'none'}.")
    return name


def _value_named(column: pl.Series, typed: str) -> str | None:
    """Case matters only where it tells two values apart. An empty value means "not given"."""
    if not (typed := typed.strip()):
        return None
    counts = column.drop_nulls().cast(pl.String).rename("value").value_counts()
    values: list[str] = counts.sort("count", "value", descending=[True, False])["value"].to_list()
    alike = [value for value in values if value.casefold() == typed.casefold()]
    if typed in alike or len(alike) == 1:
        return typed if typed in alike else alike[0]
    if column.dtype == pl.Boolean and typed.lower() in ("true", "false"):
        return typed.lower()
    listed = dict.fromkeys([*alike, *get_close_matches(typed, values[:1_000]), *values])
    raise InputError(
        f"No chat has {column.name}={typed}. Its values include: "
        f"{', '.join([*listed][:_MOST_LISTED])}."
    )
