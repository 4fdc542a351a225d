"""Rules for who answers a survey, by which known ratings are hidden."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from unheard.errors import InputError
from unheard.estimation.stats.arrays import Floats


@dataclass(frozen=True)
class Rule:
    """What each trait of a session adds to the log-odds that its customer answers."""

    name: str
    description: str
    dissatisfied: float = 0.0
    extreme: float = 0.0  # a rating of 1 or 5
    length: float = 0.0  # log messages, standardised
    customer_last: float = 0.0
    tone: float = 0.0  # the log-odds of a model's score of dissatisfaction, standardised

    def chances(self, table: pl.DataFrame, response: float = 0.16) -> Floats:
        """Each session's chance of a rating, averaging `response`.

        As the rule needs them, `table` has `dissatisfied`, `rating`, `log_messages`,
        `customer_last` and `score`, with no nulls.
        """
        if not 0 < response < 1:
            raise InputError(f"The response rate is {response}. Give a share between 0 and 1.")
        traits: dict[str, tuple[float, Callable[[Floats], ArrayLike]]] = {
            "dissatisfied": (self.dissatisfied, lambda values: values),
            "rating": (self.extreme, lambda values: np.isin(values, (1, 5))),
            "log_messages": (self.length, _standardised),
            "customer_last": (self.customer_last, lambda values: values),
            "score": (self.tone, lambda values: _standardised(logit(values.clip(1e-6, 1 - 1e-6)))),
        }
        pull = np.zeros(table.height)
        for column, (weight, trait) in traits.items():
            if not weight:
                continue
            if column not in table.columns or table[column].has_nulls():
                raise InputError(f"The rule '{self.name}' needs `{column}` for every session.")
            pull += weight * np.asarray(trait(table[column].cast(pl.Float64).to_numpy()))

        low, high = -40.0, 40.0
        for _ in range(45):
            middle = (low + high) / 2
            low, high = (middle, high) if expit(pull + middle).mean() < response else (low, middle)
        return np.asarray(expit(pull + low))


def _standardised(values: Floats) -> Floats:
    return (values - float(values.mean())) / float(values.std() or 1.0)


RULES = (
    Rule("anyone", "Anyone answers"),
    Rule("happy", "The happy answer", dissatisfied=-1.5),
    Rule("unhappy", "The unhappy answer", dissatisfied=1.0),
    Rule("extremes", "Both extremes answer", extreme=1.2),
    Rule("short", "Short chats are rated", length=-0.8, customer_last=0.5),
    Rule("short_happy", "Short and happy chats are rated", length=-0.5, dissatisfied=-0.8),
    Rule("long_happy", "Long and happy chats are rated", length=0.8, dissatisfied=-1.0),
    Rule("warm", "Warmly worded chats are rated", tone=-0.5),
)
# No estimate from transcripts survives this one. It shows why follow-up exists.
OPPOSING = Rule("opposing", "The happy answer, and so do the curt", dissatisfied=-1.0, tone=0.5)
ALL_RULES = (*RULES, OPPOSING)
