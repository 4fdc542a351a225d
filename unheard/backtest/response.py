"""How many ratings a draw keeps, where there are few to hide."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from unheard.backtest.rules import Rule

USUAL_RESPONSE = 0.16
_HIGHER_RESPONSES = (0.25, 0.35, 0.5, 0.6, 0.7, 0.8)  # beyond, too few are hidden to judge by


@dataclass(frozen=True)
class Response:
    rate: float
    ratings_needed: int | None  # in all, where this rate keeps too few for an estimate


def choose_response(table: pl.DataFrame, rule: Rule, given: float | None, minimum: int) -> Response:
    """The given rate, or else the lowest at which nearly every draw keeps enough of each class."""
    dissatisfied = table["dissatisfied"].cast(pl.Boolean).to_numpy()
    for rate in (USUAL_RESPONSE, *_HIGHER_RESPONSES) if given is None else (given,):
        chances = rule.chances(table, rate)
        rarer = min(chances[dissatisfied], chances[~dissatisfied], key=np.sum)
        if rarer.sum() - 2 * math.sqrt(rarer @ (1 - rarer)) >= minimum:
            return Response(rate, None)
    enough = minimum + 2 * math.sqrt(minimum)
    return Response(rate, math.ceil(table.height * enough / max(rarer.sum(), 1)))
