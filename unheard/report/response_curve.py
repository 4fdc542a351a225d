"""The whole-picture figure against how much likelier the happy are to answer.

If a satisfied customer answers k times as often as a dissatisfied one, the odds of dissatisfaction
among all chats are k times those among raters. So each figure in the report is a belief about k.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from unheard.estimation import Analysis, Interval
from unheard.report.formats import axis_end, percent, span

_FURTHEST = 5  # doublings of k, either way


@dataclass(frozen=True)
class Mark:
    kind: str
    says: str
    left: float  # like every position, in percent of the chart
    height: float


@dataclass(frozen=True)
class Band:
    kind: str
    says: str
    left: float
    width: float


@dataclass(frozen=True)
class Curve:
    line: str  # as SVG points
    axis_end: float
    ticks: list[tuple[float, str]]
    marks: list[Mark]
    bands: list[Band]


def response_curve(analysis: Analysis) -> Curve | None:
    bias = analysis.bias
    survey, unrated = bias.raters.estimate, bias.unrated + bias.pending
    if not (survey and survey < 1 and unrated):
        return None

    def doublings(share: float) -> float:
        return float(np.clip((logit(share) - logit(survey)) / np.log(2), -_FURTHEST, _FURTHEST))

    def likelier(*shares: float) -> str:
        times = " to ".join(_times(2 ** doublings(share)) for share in shares)
        return f"the happy answer {times} times as often"

    ranges = []
    if analysis.model_range.span.estimate is not None:
        ranges.append(
            (
                "whole",
                "The range from the transcripts",
                _overall(analysis, analysis.model_range.span),
            )
        )
    if bias.basis == "followup":
        ranges.append(("answers", "With the follow-up answers", bias.overall))
    points = [("survey", "The survey is right if everyone is as likely to answer", survey)]
    if as_read := bias.methods.get("transcript"):
        share = _overall(analysis, as_read).estimate or survey
        points.append(
            ("read", f"If the unrated chats went just as they read, {likelier(share)}", share)
        )

    ends = [doublings(end) for _, _, it in ranges for end in (it.low, it.high)]
    first, last = (
        min(int(np.floor(min(ends, default=0) - 0.3)), -1),
        max(int(np.ceil(max(ends, default=0) + 0.3)), 2),
    )
    grid = np.linspace(first, last, 60)
    shares = expit(logit(survey) + grid * np.log(2))
    possible = (shares >= bias.bounds.low) & (shares <= bias.bounds.high)
    end = axis_end(min(float(shares.max()), bias.bounds.high))

    def left(doubled: float) -> float:
        return round(100 * (doubled - first) / (last - first), 2)

    return Curve(
        line=" ".join(
            f"{left(x)},{100 - 100 * y / end:.2f}"
            for x, y in zip(grid[possible].tolist(), shares[possible], strict=True)
        ),
        axis_end=end,
        ticks=[
            (left(it), f"{_times(2.0**it)}\N{MULTIPLICATION SIGN}") for it in range(first, last + 1)
        ],
        marks=[
            Mark(kind, f"{says}: {percent(it)}.", left(doublings(it)), round(100 * it / end, 2))
            for kind, says, it in points
        ],
        bands=[
            Band(
                kind,
                f"{says}, {span(it.low, it.high)}: {likelier(it.low, it.high)}.",
                left(doublings(it.low)),
                round(max(left(doublings(it.high)) - left(doublings(it.low)), 0.3), 2),
            )
            for kind, says, it in ranges
        ],
    )


def _overall(analysis: Analysis, scored_non_raters: Interval) -> Interval:
    """The share of all chats, were the scored chats' non-raters at this."""
    bias, short = analysis.bias, analysis.bias.short_chats
    unrated = bias.unrated + bias.pending

    def share(scored: float, unscored: float) -> float:
        hits = bias.rated * (bias.raters.estimate or 0) + short.unrated * unscored
        return (hits + (unrated - short.unrated) * scored) / (bias.rated + unrated)

    estimate = scored_non_raters.estimate or 0.0
    return Interval(
        share(estimate, short.non_raters.estimate or estimate),
        share(scored_non_raters.low, short.non_raters.low),
        share(scored_non_raters.high, short.non_raters.high),
    )


def _times(ratio: float) -> str:
    if ratio >= 2**_FURTHEST:
        return f"{2**_FURTHEST} or more"
    return f"{ratio:.2g}"
