"""How figures are written."""

import math
from datetime import date

MISSING = "\N{EN DASH}"
_AXIS_ENDS = (0.04, 0.08, 0.2, 0.4, 0.6, 0.8)  # each has round quarters


def percent(share: float | None) -> str:
    """Whole points, or tenths near the ends of the scale. Only none reads 0%, and all 100%."""
    if share is None:
        return MISSING
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return _points(share, tenths=not 0.1 <= share <= 0.9) + "%"


def span(low: float, high: float, joint: str = "\N{EN DASH}") -> str:
    """A range of shares, such as 41-58%, or "41% and 58%" with a word as the `joint`."""
    tenths = high < 0.1 or low > 0.9 or high - low < 0.02
    between = f"% {joint} " if joint.isalpha() else joint
    return f"{_points(low, tenths)}{between}{_points(high, tenths)}%"


def point_span(low: float, high: float) -> str:
    """A range of differences between shares, such as "-3 to +8 points"."""
    ends = (
        ("" if abs(end) < 0.0005 else "\N{MINUS SIGN}" if end < 0 else "+")
        + _points(abs(end), abs(end) < 0.01 or high - low < 0.05)
        for end in (low, high)
    )
    return " to ".join(ends) + " points"


def points(change: float) -> str:
    size = _points(abs(change), tenths=abs(change) < 0.01)
    sign = "" if size == "0" else "\N{MINUS SIGN}" if change < 0 else "+"
    return f"{sign}{size} point{'' if size == '1' else 's'}"


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since it is often the end that tells two long names apart."""
    half = length // 2
    return (
        text if len(text) <= length else f"{text[: half - 1]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
    )


def number(value: float | None, decimals: int = 0) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:,.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def day(when: date, year: bool = True) -> str:
    return f"{when.day} {when:%b}" + (f" {when.year}" if year else "")


def period(first_day: date, grain: str) -> str:
    if grain == "month":
        return f"{first_day:%B %Y}"
    return ("week of " if grain == "week" else "") + day(first_day)


def wait_band(from_seconds: int, to_seconds: int | None) -> str:
    def duration(seconds: int) -> str:
        return f"{seconds} s" if seconds < 60 else f"{seconds // 60} min"

    if to_seconds is None:
        return f"{duration(from_seconds)} or more"
    start = f"{duration(from_seconds)} to" if from_seconds else "Under"
    return f"{start} {duration(to_seconds)}"


def axis_end(*shares: float | None) -> float:
    """A round share at which an axis that holds these can stop."""
    largest = max((share for share in shares if share is not None), default=1.0)
    return next((end for end in _AXIS_ENDS if end >= largest), 1.0)


def _points(share: float, tenths: bool) -> str:
    return f"{share * 100:.{int(tenths)}f}".removesuffix(".0")
