"""The non-raters' share from follow-up answers. What the answers leave open keeps its range."""

from collections.abc import Callable

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.estimation.methods import METHODS
from unheard.estimation.results import UNKNOWN, FollowupEstimate, Interval, ModelRange
from unheard.estimation.stats.active_inference import Sample
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Z95

MIN_ANSWERS = 30  # effective ones, before the basis changes
_REFUTING_Z = 2.576  # 1%: dropping a true assumption costs coverage
_COLUMNS = ("followup_probability", "followup_invited", "followup_dissatisfied")


def estimate_followup(
    non_raters: pl.DataFrame, model_range: Callable[[Flags], ModelRange]
) -> FollowupEstimate | None:
    """The estimate from the `followup_*` columns and the calibrated `p`; None without a draw."""
    if not any(name in non_raters.columns for name in _COLUMNS):
        return None
    chance, asked, answer = (_column(non_raters, name) for name in _COLUMNS)
    drawn = chance > 0
    if not drawn.any():
        return None
    invited = drawn & (asked == 1)
    answered = invited & ~np.isnan(answer)
    p = non_raters["p"].to_numpy()[drawn]
    # The score of the day of the draw cannot have learnt the answer that it is compared with.
    then = _column(non_raters, "followup_score")[drawn] if "followup_score" in non_raters else p
    sample = Sample(
        score=np.where(np.isnan(then), p, then),
        chance=_checked(chance[drawn], int(invited.sum())),
        invited=invited[drawn],
        answered=answered[drawn],
        dissatisfied=(answered & (answer == 1))[drawn],
    )

    effective = sample.effective_answers if answered.any() else 0.0
    needed = max(int(np.ceil(MIN_ANSWERS - effective - 1e-6)), 0)
    model, reach = model_range(drawn), float(drawn.mean())
    settled, borne_out, error = model.span, None, 0.0
    if not needed:
        settled = _settle(sample, p, model)
        borne_out = _borne_out(model.span, settled, sample.answers_alone())
        error = sample.share(p).width / (2 * Z95)
    return FollowupEstimate(
        non_raters=settled if drawn.all() else _mix(settled, model_range(~drawn).span, reach),
        usable=not needed,
        drawn=int(drawn.sum()),
        reach=reach,
        invited=int(invited.sum()),
        answered=int(answered.sum()),
        silent=int((invited & ~answered).sum()),
        ignored=int((~invited & ~np.isnan(answer)).sum()),
        effective_answers=effective,
        answers_needed=needed,
        reply_rate=float(answered.sum() / max(invited.sum(), 1)),
        model_range=model.span,
        drawn_range=settled,
        borne_out=borne_out,
        sampling_error=error,
    )


def imputations(p: Floats, model: ModelRange) -> list[tuple[Interval, Floats]]:
    """For each method: its interval, and what stands in for a silent invitee. None unless every
    method has a figure."""
    if any(method.estimate is None for method in model.by_method.values()):
        return []
    return [(it, METHODS[name].impute(p, _centre(it))) for name, it in model.by_method.items()]


def with_model_error(sampled: Interval, method: Interval, silent: float) -> Interval:
    """Widen a sampling interval by a method's own error, which touches only the silent."""
    share, centre = _centre(sampled), _centre(method)
    down = np.hypot(share - sampled.low, silent * (centre - method.low))
    up = np.hypot(sampled.high - share, silent * (method.high - centre))
    return Interval(share, float(share - down), float(share + up))


def _settle(sample: Sample, p: Floats, model: ModelRange) -> Interval:
    """The share among the drawn: the span over all that may be assumed about the silent."""
    if sample.answered.sum() == sample.invited.sum():
        return sample.share(0)
    floor, ceiling = sample.share(0).low, sample.share(1).high
    methods = imputations(p, model)
    if not methods:
        # Without a model the silent could be anything. If they are many, so could the share.
        guess = sample.answers_alone().estimate if sample.reply_rate >= 0.5 else None
        return Interval(None if guess is None else min(max(guess, floor), ceiling), floor, ceiling)

    silent = 1 - sample.reply_rate
    ends = [with_model_error(sample.share(stand_in), it, silent) for it, stand_in in methods]
    # A gap between the answers and the anchor is what the other methods are there to explain. Once
    # the answers refute those too, the silent are taken to depart from the model as the answers do.
    by_anchor, *by_others = (_correction(sample, *method) for method in methods)
    ends[1:] = [corrected or end for corrected, end in zip(by_others, ends[1:], strict=True)]
    # The point leans from the anchor toward the others as far as the model's own point does.
    anchor, *others = (_centre(method) for method, _ in methods)
    apart = np.mean(others) - anchor
    lean = np.clip((_centre(model.span) - anchor) / apart, 0, 1) if apart else 0.5
    share = (1 - lean) * _centre(ends[0]) + lean * np.mean([_centre(end) for end in ends[1:]])
    if by_anchor and all(by_others):
        ends.append(by_anchor)
    low, high = (
        max(min(end.low for end in ends), floor),
        min(max(end.high for end in ends), ceiling),
    )
    if low > high:  # the assumptions put the share where the answers leave no room for it
        low, high = floor, ceiling
    return Interval(float(np.clip(share, low, high)), low, high)


def _correction(sample: Sample, method: Interval, stand_in: Floats) -> Interval | None:
    """A method's share, moved as far as the answers show it to be off; None if they bear it out."""
    surprise, error = sample.surprise(stand_in)
    if abs(surprise) <= np.hypot(_REFUTING_Z * error, method.width / 2):
        return None
    share = _centre(method) + surprise
    return Interval(share, share - Z95 * error, share + Z95 * error)


def _borne_out(model: Interval, settled: Interval, alone: Interval) -> bool | None:
    if model == UNKNOWN:
        return None
    if settled.low > model.high or settled.high < model.low:
        return False
    # With many silent, `settled` is mostly the model's own, so the answers alone must agree.
    return True if model.covers(_centre(settled)) and model.covers(_centre(alone)) else None


def _mix(drawn: Interval, rest: Interval, reach: float) -> Interval:
    def mixed(first: float, second: float) -> float:
        return second + reach * (first - second)

    estimate = None
    if drawn.estimate is not None and rest.estimate is not None:
        estimate = mixed(drawn.estimate, rest.estimate)
    elif drawn.estimate is not None and reach >= 0.5:
        estimate = drawn.estimate
    return Interval(estimate, mixed(drawn.low, rest.low), mixed(drawn.high, rest.high))


def _centre(interval: Interval) -> float:
    return (interval.low + interval.high) / 2 if interval.estimate is None else interval.estimate


def _column(table: pl.DataFrame, name: str) -> Floats:
    """A follow-up column as numbers from 0 to 1, NaN where it is empty."""
    if name not in table.columns:
        raise InputError(f"`{name}` is missing. Follow-up needs {', '.join(_COLUMNS)} together.")
    column = table[name]
    values = column.cast(pl.Float64, strict=False)
    numbers = values.to_numpy()
    known = numbers[~np.isnan(numbers)]
    flag = name in _COLUMNS[1:]
    valid = np.isin(known, (0, 1)) if flag else (known >= 0) & (known <= 1)
    if values.null_count() > column.null_count() or not valid.all():
        allowed = "true or false" if flag else "a probability from 0 to 1"
        raise InputError(f"`{name}` has a value that is not {allowed}. Correct or blank it.")
    return numbers


def _checked(chance: Floats, invited: int) -> Floats:
    """The chances, lowered where fewer were invited than they promise."""
    expected = chance.sum()
    if invited > expected + 7 * np.sqrt(chance @ (1 - chance)) + 10:
        raise InputError(
            f"{invited:,} sessions were invited, but `followup_probability` adds up to only "
            f"{expected:,.0f}. Give it for every session in the draw, invited or not."
        )
    return chance * min(max(invited, 1) / expected, 1)
