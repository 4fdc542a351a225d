"""The conditions of a rule table: how each is written, read back and tested."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl


def word(values: pl.Expr) -> pl.Expr:
    """A value as a category: without case or outer spaces, and null if blank."""
    return values.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)


def number(values: pl.Expr) -> pl.Expr:
    """A value as a number, null if it is none. `4,5` is 4.5, but `4,500` is left unguessed."""
    text = values.cast(pl.String).str.strip_chars()
    parsed = text.str.replace(r"^(-?\d+),(\d{1,2})$", "${1}.${2}").cast(pl.Float64, strict=False)
    return pl.when(parsed.is_finite()).then(parsed)


@dataclass(frozen=True)
class Between:
    low: float
    below: float

    def __str__(self) -> str:
        low, below = (repr(edge).removesuffix(".0") for edge in (self.low, self.below))
        if self.low == -math.inf:
            return "any number" if self.below == math.inf else f"under {below}"
        return f"{low} or more" if self.below == math.inf else f"{low} to under {below}"

    def test(self, values: pl.Expr) -> pl.Expr:
        return number(values).is_between(self.low, self.below, closed="left").fill_null(False)


@dataclass(frozen=True)
class Among:
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        listed = json.dumps(self.values, ensure_ascii=False)[1:-1]
        return f"is not {listed}" if self.negated else f"is {listed}"

    def test(self, values: pl.Expr) -> pl.Expr:
        return (word(values).is_in(self.values) != self.negated).fill_null(False)


@dataclass(frozen=True)
class Missing:
    numeric: bool = False

    def __str__(self) -> str:
        return "no number" if self.numeric else "missing"

    def test(self, values: pl.Expr) -> pl.Expr:
        return (number if self.numeric else word)(values).is_null()


@dataclass(frozen=True)
class Anything:
    def __str__(self) -> str:
        return ""

    def test(self, values: pl.Expr) -> pl.Expr:
        return pl.lit(True)


Condition = Between | Among | Missing | Anything


def met(values: pl.Series, conditions: Iterable[Condition]) -> pl.Series:
    """For each value, a "1" or "0" for each condition. Each distinct value is tested once."""
    marks = (it.test(pl.col("it")).cast(pl.UInt8).cast(pl.String) for it in conditions)
    distinct = values.unique().to_frame("it").with_columns(met=pl.concat_str(marks))
    frame = values.to_frame("it")
    return frame.join(distinct, on="it", how="left", nulls_equal=True, maintain_order="left")["met"]


def parse(text: str) -> Condition:
    """The condition that prints as `text`. Raises ValueError if there is none."""
    text = text.strip().lower()
    if not text:
        return Anything()
    if text in ("missing", "no number"):
        return Missing(numeric=text == "no number")
    if text == "any number":
        return Between(-math.inf, math.inf)
    if found := re.fullmatch(r"is (not )?(.+)", text, re.DOTALL):
        return Among(tuple(map(str, json.loads(f"[{found[2]}]"))), negated=bool(found[1]))
    if found := re.fullmatch(r"(?:(\S+) to )?under (\S+)", text):
        return Between(float(found[1] or "-inf"), float(found[2]))
    if found := re.fullmatch(r"(\S+) or more", text):
        return Between(float(found[1]), math.inf)
    raise ValueError(text)
