"""Times in any usual spelling, brought to UTC."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from unheard.errors import InputError
from unheard.schema import TIME
from unheard.sources import dates
from unheard.sources.values import BLANKS, refusal
from unheard.workspace.source_settings import DEFAULTS, DateOrder, SourceSettings

_EARLIEST, _LATEST = datetime(1990, 1, 1), datetime(2100, 1, 1)
_CLOCK = pl.Datetime("us")
# Spellings that Polars reads at full speed, and whether each gives an instant.
_ISO = {
    f"%Y-%m-%d{between}%H:%M:%S{fraction}{zone}": bool(zone)
    for between in "T "
    for fraction in ("", "%.f")
    for zone in ("Z", "", "+00:00", " UTC", "%#z")
}
_PARTS = (
    r"^(?<day>.*?)(?:(?:t|[\s,]+(?:at |- )?)(?<hour>\d\d?):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>.*))?$"
)


@dataclass
class TimeReader:
    """Reads the times of one file, part by part, and keeps to one date order throughout."""

    settings: SourceSettings
    # The whole file again, in case the part at hand holds no clue to the date order.
    look_ahead: Callable[[], Iterable[pl.DataFrame]] = tuple
    assumed_utc: bool = False
    _order: DateOrder = "auto"

    def read(
        self, table: pl.DataFrame, column: str, file: object, sessions: pl.Series | None = None
    ) -> pl.Series:
        """A column as UTC times, null where a cell is blank or unreadable."""
        cells = table[column]
        if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
            return _plausible(cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)).cast(
                TIME
            )
        if cells.dtype == pl.String:
            clock, is_utc = self._from_text(table, column, file)
        else:
            clock, is_utc = _plausible(cells), pl.repeat(False, len(cells), eager=True)
        times = clock.dt.replace_time_zone("UTC")
        if (clock.is_not_null() & ~is_utc).any():
            if self.settings.timezone:
                times = times.zip_with(is_utc, _from_local(clock, self.settings.timezone, sessions))
            elif not column.endswith(("_utc", "_gmt")):
                self.assumed_utc = True
        if column.endswith(("_utc", "_gmt")):
            times = clock.dt.replace_time_zone("UTC")
        return times.alias(column)

    def _from_text(
        self, table: pl.DataFrame, column: str, file: object
    ) -> tuple[pl.Series, pl.Series]:
        cells = table[column]
        clock, is_utc = _from_iso(cells)
        for read in (_from_numbers, lambda rest: self._from_parts(rest, table, column, file)):
            rest = (cells.is_not_null() & clock.is_null()).arg_true()
            if rest.is_empty():
                break
            found = read(cells.gather(rest))
            clock.scatter(rest, _plausible(found["clock"]))
            is_utc.scatter(rest, found["is_utc"].fill_null(False))
        return clock, is_utc

    def _from_parts(
        self, cells: pl.Series, table: pl.DataFrame, column: str, file: object
    ) -> pl.DataFrame:
        parts = _parts(cells)
        days = parts["day"].drop_nulls().unique(maintain_order=True).to_list()
        order = self._date_order(days, column, file)
        if order == "auto" and (unclear := next(filter(dates.is_ambiguous, days), None)):
            why = (
                "could have the day or the month first, and no other date in the file tells. "
                "Set the source setting `date_order` to day_first or month_first."
            )
            raise refusal(table, column, cells.filter(parts["day"] == unclear)[0], file, why)
        zone = self.settings.timezone or "UTC"
        offsets = {text: dates.read_offset(text, zone) for text in parts["zone"].unique() if text}
        midnight = pl.col("day").replace_strict(
            {day: dates.read_date(day, order) for day in days}, default=None, return_dtype=pl.Date
        )
        offset = pl.col("zone").replace_strict(
            offsets | {"": timedelta()}, default=None, return_dtype=pl.Duration("us")
        )
        hour, minute, second = (
            pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
            for name in ("hour", "minute", "second")
        )
        afternoon = (pl.col("half") == "p") * 12
        since_midnight = pl.duration(
            hours=pl.when(hour < 24).then(pl.coalesce(hour % 12 + afternoon, hour)),
            minutes=minute,
            seconds=second,
            microseconds=(pl.col("fraction").fill_null("") + "000000")
            .str.head(6)
            .cast(pl.Int64, strict=False),
        )
        return parts.select(
            clock=midnight.cast(_CLOCK) + since_midnight - offset, is_utc=pl.col("zone") != ""
        )

    def _date_order(self, days: list[str], column: str, file: object) -> DateOrder:
        if self.settings.date_order != "auto":
            return self.settings.date_order
        orders = dates.order_shown_by(days) | ({self._order} - {"auto"})
        if not orders and any(map(dates.is_ambiguous, days)):
            for table in self.look_ahead():
                if orders := dates.order_shown_by(_days_in(table)):
                    break
        if len(orders) > 1:
            raise InputError(
                f"{file}, column `{column}`: some dates have the day first and others the month. "
                "Use the original export, or choose with the source setting `date_order`."
            )
        self._order = orders.pop() if orders else "auto"
        return self._order


def parse_times(
    table: pl.DataFrame, column: str, settings: SourceSettings = DEFAULTS, *, file: object
) -> pl.Series:
    """A column as UTC times. A blank is null, and anything else that is no time is refused."""
    times = TimeReader(settings).read(table, column, file)
    if (unread := unreadable(table[column], times)).any():
        raise not_a_time(table.filter(unread), column, file)
    return times


def unreadable(cells: pl.Series, times: pl.Series) -> pl.Series:
    """Where a cell is filled in and yet gave no time."""
    failed = times.is_null() & cells.is_not_null()
    if failed.any() and cells.dtype == pl.String:
        return failed & ~cells.str.to_lowercase().is_in(BLANKS).fill_null(True)
    return failed


def not_a_time(rows: pl.DataFrame, column: str, file: object) -> InputError:
    """The refusal of the first of these rows."""
    first = rows.head(1).cast({column: pl.String})
    why = (
        "is not a date and time between 1990 and 2100. Write it like 2025-03-10T09:15:00Z, or "
        "name the right column in the source setting `columns`."
    )
    return refusal(first, column, first[column][0], file, why)


def _plausible(clock: pl.Series) -> pl.Series:
    clock = clock.cast(_CLOCK, strict=False)
    return clock.set(~clock.is_between(_EARLIEST, _LATEST).fill_null(True), None)


def _from_iso(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    def attempt(text: pl.Series, spelling: str) -> pl.Series:
        read = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        return _plausible(read.dt.replace_time_zone(None))

    sample = cells.drop_nulls().head(20)
    if sample.str.contains(r"^\d{4}-").any():
        for spelling, is_utc in _ISO.items():
            if attempt(sample, spelling).null_count() * 2 < len(sample):
                return attempt(cells, spelling), pl.repeat(is_utc, len(cells), eager=True)
    return cells.clear(len(cells)).cast(pl.Int64).cast(_CLOCK), cells.is_null()


def _from_numbers(cells: pl.Series) -> pl.DataFrame:
    """Seconds or finer units since 1970, or a spreadsheet's days since 1900."""
    # In exponent notation the minutes are rounded away.
    digits = pl.when(pl.col("cell").str.contains(r"^\d+([.,]\d+)?$")).then(pl.col("cell"))
    first, last = (moment.replace(tzinfo=UTC).timestamp() for moment in (_EARLIEST, _LATEST))
    number = pl.col("number")
    since_1970 = pl.coalesce(
        pl.when((number / unit).is_between(first, last)).then(number * (1e6 / unit))
        for unit in (1, 1e3, 1e6, 1e9)
    )
    serial = ((number - 25_569) * 86_400).round()
    local = pl.when(serial.is_between(first, last)).then(serial * 1e6)
    return (
        cells.to_frame("cell")
        .select(number=digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
        .select(
            clock=pl.coalesce(since_1970, local).round().cast(pl.Int64).cast(_CLOCK),
            is_utc=local.is_null(),
        )
    )


def _parts(cells: pl.Series) -> pl.DataFrame:
    text = cells.str.to_lowercase().str.replace_all(r"\s{2,}|[\u00a0\u202f]", " ")
    # Unix's `date` puts the year last, after the clock and the zone.
    text = text.str.replace(r"^(\D+ \d\d?) (\d\d:.*) (\d{4})$", "${1} ${3} ${2}")
    return (
        text.str.extract_groups(_PARTS).struct.unnest().with_columns(pl.col("zone").fill_null(""))
    )


def _days_in(table: pl.DataFrame) -> list[str]:
    """The numeric dates in those columns that hold nothing else."""
    days = []
    for cells in table.select(pl.col(pl.String)):
        found = cells.drop_nulls().str.extract(r"^(\d\d?[./-]\d\d?[./-]\d{2,4})(?:[\sT,]+\d|$)")
        if found.null_count() * 2 < len(found):
            days += found.drop_nulls().unique().to_list()
    return days


def _from_local(clock: pl.Series, zone: str, sessions: pl.Series | None) -> pl.Series:
    """Wall-clock times as instants. In a repeated hour the rest of the session tells which."""

    def instants(times: pl.Series, which: str) -> pl.Series:
        choice = pl.Series([which])
        local = times.dt.replace_time_zone(zone, ambiguous=choice, non_existent="null")
        return local.dt.convert_time_zone("UTC")

    early, late = instants(clock, "earliest"), instants(clock, "latest")
    if sessions is not None and (early != late).any():
        wall, repeated = pl.col("clock"), pl.col("repeated")
        fell_back = repeated & (wall.diff() < timedelta(minutes=-20)).fill_null(False)
        runs_on = repeated.sort_by(wall).first() & ~repeated.sort_by(wall).last()
        second_time = pl.when(fell_back.any()).then(fell_back.cum_sum() > 0).otherwise(runs_on)
        rows = pl.DataFrame({"session": sessions, "clock": clock, "repeated": early != late})
        early = late.zip_with(
            rows.select(second_time.over("session")).to_series().fill_null(False), early
        )
    if early.null_count() > clock.null_count():  # a clock that was not put forward in time
        before = timedelta(hours=3)
        early = early.fill_null(instants(clock - before, "earliest") + before)
    return early
