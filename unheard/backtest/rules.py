"""Rules for who answers a survey, by which known ratings are hidden."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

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
    intensity: float = 0.0  # the size of the tone, warm or cold
    cold: float = 0.0  # a tone above 0.5
    score: float = 0.0  # that model's probability
    thanks: float = 0.0  # the customer ends on a word that is typical of the satisfied
    gripe: float = 0.0  # or of the dissatisfied
    topic: float = 0.0  # the share dissatisfied in the chat's topic, standardised
    dissatisfied_length: float = 0.0  # the product of the two

    @property
    def columns(self) -> list[str]:
        """Those that the rule reads."""
        read = (columns for trait, (columns, _) in _TRAITS.items() if getattr(self, trait))
        return list(dict.fromkeys(chain.from_iterable(read)))

    def chances(self, table: pl.DataFrame, response: float = 0.16) -> Floats:
        """Each session's chance of a rating, averaging `response`."""
        if not 0 < response < 1:
            raise InputError(f"The response rate is {response}. Give a share between 0 and 1.")
        pull = self.log_odds(table)
        low, high = -40.0, 40.0
        for _ in range(45):
            middle = (low + high) / 2
            low, high = (middle, high) if expit(pull + middle).mean() < response else (low, middle)
        return np.asarray(expit(pull + low))

    def log_odds(self, table: pl.DataFrame) -> Floats:
        """Of each session's rating, less a constant."""
        for column in self.columns:
            if column not in table.columns or table[column].has_nulls():
                raise InputError(f"The rule '{self.name}' needs `{column}` for every session.")
        pull = np.zeros(table.height)
        for trait, (columns, measure) in _TRAITS.items():
            if weight := getattr(self, trait):
                pull += weight * np.asarray(measure(*(table[it].to_numpy() for it in columns)))
        return pull


def _standardised(values: Floats) -> Floats:
    values = values.astype(np.float64)
    return (values - float(values.mean())) / float(values.std() or 1.0)


def _tone(score: Floats) -> Floats:
    return _standardised(logit(score.astype(np.float64).clip(1e-6, 1 - 1e-6)))


def _topic_share(topic: Floats, dissatisfied: Floats) -> Floats:
    codes = np.unique(topic, return_inverse=True)[1]
    return _standardised((np.bincount(codes, dissatisfied) / np.bincount(codes))[codes])


# For each of a rule's weights: the columns that it reads, and the trait that they give.
_TRAITS: dict[str, tuple[tuple[str, ...], Callable[..., ArrayLike]]] = {
    "dissatisfied": (("dissatisfied",), np.asarray),
    "extreme": (("rating",), lambda rating: np.isin(rating, (1, 5))),
    "length": (("log_messages",), _standardised),
    "customer_last": (("customer_last",), np.asarray),
    "tone": (("score",), _tone),
    "intensity": (("score",), lambda score: np.abs(_tone(score))),
    "cold": (("score",), lambda score: _tone(score) > 0.5),
    "score": (("score",), np.asarray),
    "thanks": (("_thanks",), np.asarray),
    "gripe": (("_gripe",), np.asarray),
    "topic": (("_topic", "dissatisfied"), _topic_share),
    "dissatisfied_length": (
        ("dissatisfied", "log_messages"),
        lambda dissatisfied, length: dissatisfied * _standardised(length),
    ),
}

# Feeling or wording decides who answers, and never both.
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
OPPOSING = Rule("opposing", "The happy answer, and so do the curt", dissatisfied=-1.0, tone=0.5)
# The two causes have the same shape and cancel, so only follow-up answers can show them.
CANCELLING = Rule(
    "cancelling", "The unhappy answer, unless they write coldly", dissatisfied=1.0, cold=-1.0
)
ALL_RULES = (
    *RULES,
    OPPOSING,
    Rule("mildly_opposing", "The happy, and a little the curt", dissatisfied=-1.0, tone=0.25),
    Rule("happy_warm", "The happy and the warm", dissatisfied=-0.8, tone=-0.25),
    Rule("thanks", "Those who say thanks", thanks=1.2),
    Rule("thanks_happy", "Those who say thanks, and the happy", thanks=1.0, dissatisfied=-1.0),
    Rule("thanks_unhappy", "Those who say thanks, and the unhappy", thanks=1.0, dissatisfied=0.8),
    Rule("gripe_happy", "Those who gripe, and the happy", gripe=1.0, dissatisfied=-1.0),
    Rule("easy_topics", "Easy topics are rated", topic=-0.5),
    Rule("hard_topics_happy", "Hard topics, and the happy", topic=0.5, dissatisfied=-1.0),
    Rule("intense", "Strongly worded chats are rated", intensity=0.6),
    Rule("intense_happy", "Strong wording, and the happy", intensity=0.6, dissatisfied=-0.8),
    Rule("worn_out", "Long chats silence the unhappy", dissatisfied=-0.3, dissatisfied_length=-0.8),
    Rule("not_cold", "Coldly worded chats go unrated", cold=-1.2),
    Rule("reads_well", "Chats that read well are rated", score=-1.5),
    CANCELLING,
)
# These need no transcripts: the others read the columns that `traits.with_traits` adds.
TABLE_RULES = tuple(rule for rule in ALL_RULES if not (rule.thanks or rule.gripe or rule.topic))
