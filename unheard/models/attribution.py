"""Which messages moved a session's score, by occlusion (Zeiler and Fergus 2014).

The session is scored again with one message's words blanked. The message keeps its speaker and its
time, so that a changed wait or ending is not put down to its words. Any model can be asked this.

Blanking a message also gives the others more weight, so a mild complaint beside a furious one would
seem to lower the score. A message is therefore also scored alone, against a wordless session, and
its weight is the smaller of the two effects, or none if they disagree.
"""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from unheard.features.transcripts import Indices
from unheard.models.base import Floats
from unheard.models.committee import Committee

MOST_MARKED = 3  # in each direction
# In log-odds, since a probability near 0 or 1 hardly moves; and as a share of the largest effect.
_LEAST_EFFECT, _LEAST_SHARE = 0.1, 0.25
# A round scores two copies of the session for each stretch. Of a larger one, less is read.
_STRETCHES, _MOST_MESSAGES, _MOST_CHARACTERS = 60, 1_000, 200_000
_CERTAINTY = 1 - 1e-12


def message_effects(committee: Committee, messages: pl.DataFrame, fold: int) -> dict[int, float]:
    """The log-odds that the weightiest messages' words add, by their place in one session.

    A long session is blanked a stretch at a time, and the weightiest stretches are split further.
    """
    places, messages = _bounded(messages)
    stretches = _split([np.arange(messages.height)])
    while True:
        effects, alone = _effects(committee, messages, fold, stretches)
        weights = effects.clip(np.minimum(alone, 0), np.maximum(alone, 0))
        ranked = np.argsort(weights, kind="stable")
        ups, downs = ranked[-MOST_MARKED:], ranked[:MOST_MARKED]
        weightiest = np.union1d(ups, downs)
        if all(len(stretches[number]) == 1 for number in weightiest):
            break
        stretches = _split([stretches[number] for number in weightiest])
    least = max(_LEAST_EFFECT, _LEAST_SHARE * np.abs(weights).max())
    marked = [*ups[weights[ups] >= least], *downs[weights[downs] <= -least]]
    return {int(places[stretches[number][0]]): float(effects[number]) for number in marked}


def score_without(score: float, effect: float) -> float:
    return float(expit(_log_odds(np.array(score)) - effect))


def _bounded(messages: pl.DataFrame) -> tuple[Indices, pl.DataFrame]:
    """The opening and the ending, with the longest texts cut so that all fit, and their places."""
    places = np.arange(messages.height)
    places = places[np.minimum(places, places[::-1]) < _MOST_MESSAGES // 2]
    messages = messages[places]
    lengths = np.sort(messages["text"].str.len_chars().to_numpy()).astype(np.int64)
    # Were all texts from the nth on cut to one length, this is the length that would fit.
    fitting = (_MOST_CHARACTERS - lengths.cumsum() + lengths) // np.arange(len(lengths), 0, -1)
    return places, messages.with_columns(pl.col("text").str.head(int(fitting.max())))


def _split(stretches: list[Indices]) -> list[Indices]:
    pieces = _STRETCHES // len(stretches)
    return [part for it in stretches for part in np.array_split(it, min(pieces, len(it)))]


def _effects(
    committee: Committee, messages: pl.DataFrame, fold: int, stretches: list[Indices]
) -> tuple[Floats, Floats]:
    """What each stretch's words add to the rest of the session, and what they add to no words."""
    blanked = np.zeros((1 + len(stretches), messages.height), bool)
    for row, stretch in zip(blanked[1:], stretches, strict=True):
        row[stretch] = True
    blanked = np.vstack([blanked, ~blanked])
    copy, place = np.indices(blanked.shape).reshape(2, -1)
    copies = messages[place].with_columns(
        session_id=pl.Series(copy).cast(pl.String),
        text=pl.when(pl.Series(blanked.ravel())).then(pl.lit("")).otherwise("text"),
    )
    scores = committee.score(committee.read(copies), np.full(len(blanked), fold))
    without, alone = np.split(_log_odds(scores), 2)
    return without[0] - without[1:], alone[1:] - alone[0]


def _log_odds(scores: Floats) -> Floats:
    return np.asarray(logit(scores.clip(1 - _CERTAINTY, _CERTAINTY)))
