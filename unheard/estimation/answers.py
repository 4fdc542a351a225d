"""The non-raters' share from follow-up answers. What the answers leave open keeps its range."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.estimation.results import UNKNOWN, FollowupEstimate, Interval, ModelRange, SecondWave
from unheard.estimation.silence import centre, settle
from unheard.estimation.stats.active_inference import Sample
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Z95

MIN_ANSWERS = 30  # effective ones, before the basis changes
MIN_CALLS = 10  # before they stand for anyone else
_FIRST_WAVE = ("followup_probability", "followup_invited", "followup_dissatisfied")
_SECOND_WAVE = ("followup_call_probability", "followup_called")


def estimate_followup(
    non_raters: pl.DataFrame, model_range: Callable[[Flags], ModelRange]
) -> FollowupEstimate | None:
    """The estimate from the `followup_*` columns and the calibrated `p`; None without a draw."""
    if not any(name in non_raters.columns for name in (*_FIRST_WAVE, *_SECOND_WAVE)):
        return None
    chance, asked, answer = _columns(non_raters, _FIRST_WAVE)
    drawn = chance > 0
    if not drawn.any():
        return None
    invited, has_answer = drawn & (asked == 1), ~np.isnan(answer)
    p = non_raters["p"].to_numpy()[drawn]
    # The score of the day of the draw cannot have learnt the answer that it is compared with.
    then = _column(non_raters, "followup_score")[drawn] if "followup_score" in non_raters else p
    _refuse_too_many(chance[drawn], invited.sum(), "followup_probability")
    sample = Sample(
        score=np.where(np.isnan(then), p, then),
        # Lowered where fewer were invited than the chances promise.
        chance=chance[drawn] * min(max(invited.sum(), 1) / chance[drawn].sum(), 1),
        rows=np.flatnonzero(invited[drawn]),
        call_weight=np.ones(invited.sum()),
        answered=has_answer[invited],
        dissatisfied=answer[invited] == 1,
    )
    replies, second_wave = sample.answered.sum(), None
    if any(name in non_raters.columns for name in _SECOND_WAVE):
        call_chance, called = _columns(non_raters.filter(invited), _SECOND_WAVE)
        replies = sample.answered[~(call_chance > 0)].sum()
        sample, second_wave = _with_calls(sample, call_chance, called == 1)

    needed = _answers_needed(sample)
    model, reach = model_range(drawn), float(drawn.mean())
    settled, borne_out, error = model.span, None, 0.0
    if not needed:
        settled = settle(sample, p, model)
        borne_out = _borne_out(model.span, settled, sample.answers_alone())
        error = sample.share(p).width / (2 * Z95)
    answered = int(sample.answered.sum())
    return FollowupEstimate(
        non_raters=settled if drawn.all() else _mix(settled, model_range(~drawn).span, reach),
        usable=not needed,
        drawn=int(drawn.sum()),
        reach=reach,
        invited=int(invited.sum()),
        answered=answered,
        silent=int((invited & ~has_answer).sum()),
        ignored=int(has_answer.sum()) - answered,
        effective_answers=sample.effective_answers,
        answers_needed=needed,
        reply_rate=float(replies / max(invited.sum(), 1)),
        model_range=model.span,
        drawn_range=settled,
        borne_out=borne_out,
        sampling_error=error,
        silent_share=sample.silent_share if answered else 1.0,
        second_wave=second_wave,
    )


def _with_calls(first: Sample, chance: Floats, called: Flags) -> tuple[Sample, SecondWave | None]:
    """Let those called stand for all the invitees who could have been, if they are enough."""
    drawn = chance > 0
    called = called & drawn
    if not called.any():
        return first, None
    _refuse_too_many(chance[drawn], called.sum(), "followup_call_probability")
    weight, sessions = np.where(drawn, 0.0, 1.0), 1 / first.chance[first.rows]
    weight[called] = 1 / chance[called]
    weight[called] *= sessions[drawn].sum() / (sessions[called] @ weight[called])
    counts = weight > 0
    both = replace(
        first,
        rows=first.rows[counts],
        call_weight=weight[counts],
        answered=first.answered[counts],
        dissatisfied=first.dissatisfied[counts],
    )
    calls, answered = int(called.sum()), int(first.answered[called].sum())
    usable = calls >= min(MIN_CALLS, int(drawn.sum())) and not _answers_needed(both)
    return both if usable else first, SecondWave(
        usable, int(drawn.sum()), calls, answered, answered / calls
    )


def _answers_needed(sample: Sample) -> int:
    return max(int(np.ceil(MIN_ANSWERS - sample.effective_answers - 1e-6)), 0)


def _borne_out(model: Interval, settled: Interval, alone: float) -> bool | None:
    if model == UNKNOWN:
        return None
    if settled.low > model.high or settled.high < model.low:
        return False
    # With many silent, `settled` is mostly the model's own, so the answers alone must agree.
    return True if model.covers(centre(settled)) and model.covers(alone) else None


def _mix(drawn: Interval, rest: Interval, reach: float) -> Interval:
    def mixed(first: float, second: float) -> float:
        return second + reach * (first - second)

    estimate = None
    if drawn.estimate is not None and rest.estimate is not None:
        estimate = mixed(drawn.estimate, rest.estimate)
    elif drawn.estimate is not None and reach >= 0.5:
        estimate = drawn.estimate
    return Interval(estimate, mixed(drawn.low, rest.low), mixed(drawn.high, rest.high))


def _columns(table: pl.DataFrame, names: tuple[str, ...]) -> list[Floats]:
    """A wave's chances, then its flags."""
    for name in names:
        if name not in table.columns:
            raise InputError(f"`{name}` is missing. Follow-up needs {', '.join(names)} together.")
    return [_column(table, name, flag=name != names[0]) for name in names]


def _column(table: pl.DataFrame, name: str, *, flag: bool = False) -> Floats:
    """A follow-up column as numbers from 0 to 1, NaN where it is empty."""
    column = table[name]
    values = column.cast(pl.Float64, strict=False)
    numbers = values.to_numpy()
    known = numbers[~np.isnan(numbers)]
    valid = np.isin(known, (0, 1)) if flag else (known >= 0) & (known <= 1)
    if values.null_count() > column.null_count() or not valid.all():
        allowed = "true or false" if flag else "a probability from 0 to 1"
        raise InputError(f"`{name}` has a value that is not {allowed}. Correct or blank it.")
    return numbers


def _refuse_too_many(chance: Floats, asked: int, name: str) -> None:
    expected = chance.sum()
    if asked > expected + 7 * np.sqrt(chance @ (1 - chance)) + 10:
        raise InputError(
            f"{asked:,} sessions were asked, but `{name}` adds up to only {expected:,.0f}. "
            "Give it for every session in the draw, invited or not."
        )
