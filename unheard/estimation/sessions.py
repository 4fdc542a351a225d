"""A user's table, checked and put in an order that does not depend on the order it came in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import polars.selectors as cs

from unheard.errors import InputError
from unheard.estimation.stats.arrays import Codes, Flags, Floats
from unheard.estimation.stats.clusters import Cells
from unheard.identity import is_placeholder
from unheard.schema import Status

_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "0", "0.0"), False),
}
OWN_WORDS, SHORT = "own_words_score", "_short"
_OUTCOMES = ("score", OWN_WORDS, "dissatisfied", "rating")


@dataclass(frozen=True)
class Sessions:
    """The sessions that the headline covers, with each customer's together."""

    table: pl.DataFrame
    never_offered: pl.DataFrame
    circumstances: tuple[str, ...]

    @property
    def everyone(self) -> pl.DataFrame:
        """The covered sessions, then those never offered a survey."""
        return pl.concat([self.table, self.never_offered], rechunk=False)

    def without_short(self) -> "Sessions":
        """Itself, if no chat is too short or incomplete."""
        if not (self.table[SHORT].any() or self.never_offered[SHORT].any()):
            return self
        table, never_offered = (it.remove(SHORT) for it in (self.table, self.never_offered))
        return Sessions(table, never_offered, self.circumstances)

    @cached_property
    def short(self) -> Flags:
        return self.table[SHORT].to_numpy()

    @cached_property
    def rated(self) -> Flags:
        return self.table["dissatisfied"].is_not_null().to_numpy()

    @cached_property
    def pending(self) -> Flags:
        """Not rated, with time left to be."""
        if "_pending" not in self.table.columns:
            return np.zeros(self.table.height, np.bool_)
        return (self.table["_pending"] & self.table["dissatisfied"].is_null()).to_numpy()

    @cached_property
    def unrated(self) -> Flags:
        """The non-raters."""
        return ~self.rated & ~self.pending

    @cached_property
    def dissatisfied(self) -> Flags:
        """False for non-raters."""
        return self.table["dissatisfied"].fill_null(False).to_numpy()

    @cached_property
    def rater_share(self) -> float:
        """Dissatisfied, of at least one rater."""
        return float(self.dissatisfied.sum() / self.rated.sum())

    @cached_property
    def scored(self) -> Flags:
        return self.table["score"].is_not_null().to_numpy()

    @cached_property
    def scores(self) -> Floats:
        return self.table["score"].to_numpy()

    @cached_property
    def cluster(self) -> Codes:
        return customer_clusters(self.table)

    @cached_property
    def whole(self) -> Cells:
        return Cells.whole(self.cluster)


def customer_clusters(table: pl.DataFrame) -> Codes:
    """A number for each run of one customer's sessions."""
    customer = table["_customer"]
    return (customer != customer.shift()).fill_null(True).cum_sum().cast(pl.Int64).to_numpy()


def read_sessions(
    table: pl.DataFrame, circumstances: Sequence[str] = (), keep: Sequence[str] = ()
) -> Sessions:
    """Check the table, and keep what the estimate reads and the columns in `keep`."""
    _require_frame(table)
    names = tuple(
        dict.fromkeys([circumstances] if isinstance(circumstances, str) else circumstances)
    )
    require(table, ("score", "dissatisfied", *names, *keep))
    for name in names:
        if name in _OUTCOMES or name.startswith("followup_"):
            raise InputError(
                f"`{name}` cannot be a circumstance. Name only facts that are known of raters and "
                "non-raters alike, such as a chat's length or channel."
            )
    if "session_id" in table.columns:
        _refuse_repeats(table["session_id"])

    absent = pl.repeat(None, table.height, dtype=pl.Int8, eager=True)
    checked = {
        **{
            name: _numbers(
                table.get_column(name, default=absent),
                "a probability from 0 to 1",
                pl.first().is_between(0, 1),
            )
            for name in ("score", OWN_WORDS)
        },
        "dissatisfied": _flags(table["dissatisfied"]),
        "rating": _numbers(
            table.get_column("rating", default=absent),
            "a whole number from 1 to 5",
            pl.first().is_in([1.0, 2.0, 3.0, 4.0, 5.0]),
        ).cast(pl.Int8),
        "_offered": _flags(table.get_column("offered", default=absent)),
        "_customer": _hashed(table.get_column("customer_id", default=absent)),
    }
    others = [name for name in (*names, *keep) if name not in checked]
    for name in others:
        if table[name].dtype.is_nested() or table[name].dtype in (pl.Object, pl.Binary):
            raise InputError(f"`{name}` is a {table[name].dtype}. Give numbers, booleans or text.")
    frame = pl.DataFrame(checked).hstack(
        table.select(cs.by_name(others) | cs.starts_with("followup_"))
    )
    # A categorical's hash depends on the order in which its values were first seen.
    frame = frame.with_columns(cs.categorical().cast(pl.String))
    row = frame.hash_rows()
    frame = frame.sort(frame["_customer"].fill_null(row), row)
    asked = frame["dissatisfied"].is_not_null() | frame["_offered"].fill_null(True)
    return Sessions(frame.filter(asked), frame.filter(~asked), names)


def with_short_chats(table: pl.DataFrame) -> pl.DataFrame:
    """Add `_short`, from the funnel's `status`."""
    _require_frame(table)
    if "status" not in table.columns:
        return table.with_columns(_short=False)
    status = pl.col("status").cast(pl.String)
    is_short = status.is_in([Status.TOO_SHORT.value, Status.INCOMPLETE.value]).fill_null(False)
    return table.with_columns(_short=is_short)


def with_rating_window(table: pl.DataFrame) -> pl.DataFrame:
    """Add `_short` and `_pending`, from `status`, and `_recent` for all sessions that young."""
    pending = recent = pl.lit(False)
    if "status" in table.columns:
        pending = recent = pl.col("status").cast(pl.String).eq_missing(Status.PENDING.value)
        time = next((pl.col(t) for t in ("ended_at", "started_at") if t in table.columns), None)
        if time is not None:
            recent = pending | (time >= time.filter(pending).min()).fill_null(False)
    return with_short_chats(table).with_columns(
        _pending=pending | (pl.col(SHORT) & recent), _recent=recent
    )


def require(table: pl.DataFrame, columns: Sequence[str]) -> None:
    for column in columns:
        if column not in table.columns:
            hint = {
                "score": " It holds a model's out-of-sample probability of dissatisfaction.",
                "dissatisfied": " It is true or false for raters, and empty for non-raters.",
            }.get(column, "")
            given = ", ".join(name for name in table.columns if not name.startswith("_"))
            raise InputError(
                f"The table has no column `{column}`.{hint} Its columns are: {given or 'none'}."
            )


def _require_frame(table: object) -> None:
    if not isinstance(table, pl.DataFrame):
        raise InputError(
            f"The table is a {type(table).__name__}. Pass a Polars DataFrame, "
            "such as `pl.from_pandas(table)` or `table.collect()`."
        )


def _refuse_repeats(ids: pl.Series) -> None:
    ids = ids.drop_nulls()
    if ids.hash().n_unique() < len(ids) and ids.n_unique() < len(ids):
        raise InputError(
            f"Session {ids.filter(ids.is_duplicated())[0]!r} has more than one row. "
            "Give one row a session."
        )


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"`{column.name}` is a {column.dtype}. Give one plain value a row.")
    if column.dtype.is_float():
        column = column.fill_nan(None)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _hashed(ids: pl.Series) -> pl.Series:
    ids = _text(ids)
    return ids.hash().set(ids.is_null() | is_placeholder(ids), None)


def _numbers(column: pl.Series, expected: str, valid: pl.Expr) -> pl.Series:
    given = column if column.dtype.is_numeric() else _text(column)
    values = given.cast(pl.Float64, strict=False)
    fine = values.to_frame().select(valid | pl.first().is_nan()).to_series().fill_null(False)
    _refuse(given.is_not_null() & ~fine, column.name, expected)
    return values.fill_nan(None)


def _flags(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    if column.null_count() == len(column):
        return pl.repeat(None, len(column), dtype=pl.Boolean, eager=True)
    given = _text(column).str.to_lowercase()
    flags = given.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    _refuse(given.is_not_null() & flags.is_null(), column.name, "true or false (or 1 or 0)")
    return flags


def _refuse(wrong: pl.Series, name: str, expected: str) -> None:
    if wrong.any():
        rows = np.flatnonzero(wrong.to_numpy())
        raise InputError(
            f"`{name}` must be {expected}, or empty. It is not in {len(rows):,} of "
            f"{len(wrong):,} rows, the first being row {rows[0] + 1:,}."
        )
