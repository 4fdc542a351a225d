"""The answer to "is it getting better?" for the last whole day, week and month."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from unheard.estimation import Analysis
from unheard.estimation.comparisons.calendar import GRAINS
from unheard.estimation.comparisons.differences import DIFFERENCE
from unheard.report import sentences
from unheard.report.formats import period


@dataclass(frozen=True)
class Tile:
    grain: str
    direction: str
    answer: str
    periods: str  # or why there are none to compare
    details: Sequence[str] = ()

    @property
    def is_news(self) -> bool:
        return self.direction != "cannot_tell" or self.answer == sentences.ONLY_WORDING

    @property
    def sentence(self) -> str:
        return " ".join([f"{self.answer}: {self.periods}.", *self.details])


def tiles(analysis: Analysis, phrases: Mapping[str, Sequence[str]]) -> list[Tile]:
    """One for each grain, or none without times. `phrases` carry each grain's change of wording."""
    rows = {row["grain"]: row for row in analysis.changes.to_dicts()}
    return [
        _tile(rows[grain], phrases.get(grain, ())) if grain in rows else _waiting(analysis, grain)
        for grain in (GRAINS if analysis.trend.height else ())
    ]


def _tile(row: sentences.Row, phrases: Sequence[str]) -> Tile:
    """It leads with the period before, unless only the longer baseline shows a change."""
    grain, count = row["grain"], row["baseline_periods"]
    weekday = f"{row['period']:%a} " * _same_weekday(row)
    later, earlier = (weekday + period(row[name], grain) for name in ("period", "previous_period"))
    comparisons = [(earlier, row)]
    if count > 1:
        usual = {name: row[f"baseline_{name}"] for name in DIFFERENCE}
        like = f"{row['period']:%A}s" if weekday else f"{grain}s"
        comparisons.append((f"the {count} {like} before", usual))
        if sentences.verdict(row)[0] == "cannot_tell" != sentences.verdict(usual)[0]:
            comparisons.reverse()

    (against, first), *others = comparisons
    details = sentences.sizes(first) + sentences.mix(row)
    for name, other in others:
        size = sentences.survey_alone if sentences.speaks_of_raters(other) else sentences.all_chats
        details.append(f"Against {name}: {size(other)}.")
    details += sentences.new_wording(phrases)
    if row["previous_period"] != _before(row["period"], "1w" if weekday else GRAINS[grain]):
        details.append(f"Any {grain} between has too little data.")
    return Tile(grain, *sentences.verdict(first), f"{later} against {against}", details)


def _waiting(analysis: Analysis, grain: str) -> Tile:
    whole = analysis.trend.filter(grain=grain, partial=False)["period"]
    so_far = "there is none yet"
    if len(whole):
        so_far = f"so far there is only {'the ' * (grain == 'week')}{period(whole[0], grain)}"
    return Tile(grain, "cannot_tell", "Too early", f"this takes two whole {grain}s, and {so_far}")


def _same_weekday(row: sentences.Row) -> bool:
    return row["grain"] == "day" and not (row["period"] - row["previous_period"]).days % 7


def _before(day: date, step: str) -> date:
    before: date = pl.Series([day]).dt.offset_by(f"-{step}").item()
    return before
