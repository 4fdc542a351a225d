"""Tell whether a visitor falls in an informative cell, from the rule table alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import polars as pl

from unheard.errors import InputError
from unheard.followup.targeting.conditions import Condition, met, parse
from unheard.sources.headers import snake_case
from unheard.sources.tables import read_table

WHEN = "when_"  # starts the name of each column of conditions


class CellMatcher:
    """Matches visitors to the first row of a rule table whose conditions all hold.

    A blank condition holds for anyone, so a table may be widened by hand.

    >>> rules = pl.DataFrame({"cell": [1], "when_channel": ['is "app"'], "when_age": ["under 30"]})
    >>> matcher = CellMatcher(rules)
    >>> matcher.match({"channel": "app", "age": 24})
    1
    >>> matcher.match_all(pl.DataFrame({"channel": ["web", "app"], "age": [24, 19]})).to_list()
    [None, 1]
    """

    def __init__(self, rules: pl.DataFrame) -> None:
        columns = [name for name in rules.columns if name.startswith(WHEN)]
        if "cell" not in rules.columns or (rules.height and not columns):
            raise InputError(
                "This is not a rule table: it needs a `cell` column and `when_...` columns. "
                "`unheard followup` writes one as followup/cells.csv."
            )
        self._cells = rules["cell"].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        if self._cells.has_nulls():
            raise InputError("The rule table has a row without a number in `cell`. Give it one.")
        # For each attribute and condition, the rows that have it, as the bits of one number.
        self._rows: dict[str, dict[Condition, int]] = {}
        for column in columns:
            rows = self._rows[column[len(WHEN) :]] = {}
            for row, text in enumerate(rules[column].cast(pl.String)):
                condition = _condition(text, column, self._cells[row])
                rows[condition] = rows.get(condition, 0) | 1 << row

    @classmethod
    def from_csv(cls, path: str | Path) -> Self:
        return cls(read_table(path))

    @property
    def attributes(self) -> tuple[str, ...]:
        """What must be known of a visitor."""
        return tuple(self._rows)

    def match(self, visitor: Mapping[str, object]) -> int | None:
        """The visitor's cell, or None if they are not worth asking."""
        values = {name: [None if it is None else str(it)] for name, it in visitor.items()}
        cell: int | None = self.match_all(pl.DataFrame(values or {"": [None]})).item()
        return cell

    def match_all(self, visitors: pl.DataFrame) -> pl.Series:
        """Each visitor's cell, null where there is none."""
        if self._cells.is_empty():
            return pl.repeat(None, visitors.height, dtype=pl.Int64, eager=True).alias("cell")
        given = {snake_case(name): name for name in visitors.columns}
        if absent := [name for name in self._rows if snake_case(name) not in given]:
            raise InputError(
                f"The rules ask for {', '.join(absent)}, which the visitors lack. "
                "Give each, with an empty value where it is not known."
            )
        # Visitors who meet the same conditions match alike, so each kind is looked up once.
        marks = pl.DataFrame(
            met(visitors[given[snake_case(name)]], conditions).alias(name)
            for name, conditions in self._rows.items()
        )
        kinds = marks.unique()
        cells = pl.Series("_cell", map(self._first_cell, kinds.iter_rows()), dtype=pl.Int64)
        found = marks.join(kinds.with_columns(cells), marks.columns, "left", maintain_order="left")
        return found["_cell"].alias("cell")

    def _first_cell(self, kind: tuple[str, ...]) -> int | None:
        left = -1  # every bit
        for marks, rows in zip(kind, self._rows.values(), strict=True):
            left &= sum(it for it, mark in zip(rows.values(), marks, strict=True) if mark == "1")
        return int(self._cells[(left & -left).bit_length() - 1]) if left else None


def _condition(text: str | None, column: str, cell: int) -> Condition:
    try:
        return parse(text or "")
    except ValueError:
        raise InputError(
            f"The rule table's `{column}` for cell {cell} is not a condition. Write one such as "
            """`is "web"`, `is not "web", "app"`, `under 3`, `3 to under 9`, `9 or more` """
            "or `missing`, or leave it blank."
        ) from None
