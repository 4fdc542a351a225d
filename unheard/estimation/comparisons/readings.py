"""Every chat, rated or not, with all that comparisons need of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from unheard.estimation.comparisons.scales import AgentsPart, Raters, Scale
from unheard.estimation.sessions import OWN_WORDS, Sessions, customer_clusters
from unheard.estimation.stats.arrays import Codes, Flags, Floats
from unheard.estimation.stats.clusters import Cells
from unheard.leakage import leaks
from unheard.schema import PROFILE

NO_DAY = -(2**31)
_RATERS_ONLY = 0.8  # the share rated, of the chats that have a value
# However badly a team or a bot does, it is no restatement of the rating.
_NEVER_DISGUISED = {"team", "topic", "channel", "source", "agent_id", *PROFILE}


@dataclass(frozen=True)
class Grouping:
    """An attribute's values, commonest first, and each session's place among them or -1."""

    values: list[str]
    codes: Codes


@dataclass(frozen=True)
class Readings:
    """Arrays have a value for each row of `table`, which keeps a customer's sessions together."""

    table: pl.DataFrame
    cluster: Codes
    outcome: Floats  # 1 for dissatisfied, and NaN for non-raters
    scored: Flags
    whole: Scale | None = None  # None without scores that beat chance
    own_words: Scale | None = None
    agents_part: AgentsPart | None = None
    _groupings: dict[str, Grouping] = field(default_factory=dict)
    _grounds: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, sessions: Sessions, *, use_scores: bool = True) -> Self:
        table = sessions.everyone.with_row_index("_given")
        if sessions.never_offered.height:
            table = table.sort("_customer", maintain_order=True)
        cluster, scores = customer_clusters(table), table["score"].to_numpy()
        outcome = table["dissatisfied"].cast(pl.Float64).to_numpy()
        scored = ~np.isnan(scores)
        rows = np.flatnonzero(scored & ~np.isnan(outcome))
        dissatisfied = outcome[rows] > 0
        raters = Raters(rows, dissatisfied, Cells(dissatisfied.astype(np.int64), 2, cluster[rows]))
        if not (whole := Scale.fit(scores, raters) if use_scores else None):
            return cls(table, cluster, outcome, scored)
        own = Scale.fit(table[OWN_WORDS].to_numpy(), raters)
        agents = AgentsPart.of(whole, own, raters) if own else None
        return cls(table, cluster, outcome, scored, whole, own, agents)

    def of_days(self, first: int, last: int) -> Self:
        """Only the sessions of these days, on the same scales."""
        rows = np.flatnonzero((self.day >= first) & (self.day <= last))
        return type(self)(
            self.table[rows],
            self.cluster[rows],
            self.outcome[rows],
            self.scored[rows],
            self.whole and self.whole.at(rows),
            self.own_words and self.own_words.at(rows),
            self.agents_part and replace(self.agents_part, values=self.agents_part.values[rows]),
        )

    @cached_property
    def rated(self) -> Flags:
        return ~np.isnan(self.outcome)

    @cached_property
    def day(self) -> Codes:
        """Days since 1970 in the report's zone, or `NO_DAY`."""
        return self.table["_day"].to_physical().fill_null(NO_DAY).cast(pl.Int64).to_numpy()

    def in_given_order(self, codes: Codes) -> Codes:
        """As the rows of `Sessions.everyone` stand."""
        ordered = np.empty_like(codes)
        ordered[self.table["_given"].to_numpy()] = codes
        return ordered

    def grouping(self, name: str) -> Grouping:
        if name not in self._groupings:
            column = self.table[name].cast(pl.String).rename("value")
            counts = column.drop_nulls().value_counts()
            values = counts.sort("count", "value", descending=[True, False])["value"]
            codes = column.cast(pl.Enum(values)).to_physical().cast(pl.Int64).fill_null(-1)
            self._groupings[name] = Grouping(values.to_list(), codes.to_numpy())
        return self._groupings[name]

    def is_known_of_all(self, name: str) -> bool:
        """False for an attribute that comes with the rating, and so says who answered."""
        known = self.grouping(name).codes >= 0
        if known.all() or not known.any():
            return True
        return (
            not self.rated[~known].mean()
            < _RATERS_ONLY / 2
            < _RATERS_ONLY
            < self.rated[known].mean()
        )

    def is_ground_for_advice(self, name: str) -> bool:
        """False also for the outcome in disguise, such as a survey's reason or a QA verdict."""
        if name not in self._grounds:
            is_disguised = name not in _NEVER_DISGUISED and leaks(
                name, self.table[name], self.table["dissatisfied"]
            )
            self._grounds[name] = self.is_known_of_all(name) and not is_disguised
        return self._grounds[name]
