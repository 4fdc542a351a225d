"""Hide ratings, refit, estimate, and compare with the ratings that were hidden."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import get_args

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from unheard.backtest.response import Response, choose_response
from unheard.backtest.rules import ALL_RULES, TABLE_RULES, Rule
from unheard.errors import InputError
from unheard.estimation import estimate_bias
from unheard.estimation.methods import METHODS
from unheard.estimation.results import UNKNOWN, Reason, Verdict
from unheard.estimation.sessions import require

# From which rows' ratings are known, to an out-of-sample score for every row.
Refit = Callable[[NDArray[np.bool_]], NDArray[np.float64]]

VERDICTS: tuple[str, ...] = get_args(Verdict)
_MODEL_METHODS = ("count", *METHODS)


def backtest(
    table: pl.DataFrame,
    refit: Refit,
    circumstances: Sequence[str] = (),
    *,
    draws: int = 20,
    response: float | None = None,
    seed: int = 0,
    rules: Sequence[Rule] | None = None,
    min_ratings: int = 50,
    on_draw: Callable[[], None] | None = None,
) -> pl.DataFrame:
    """A row for each rule and method, judged on the share dissatisfied among the hidden ratings.

    `table` holds rated sessions, with the columns that the rules read. Without a `score`, the
    rules about wording use the scores of `refit` on all the ratings. The default rules are
    `TABLE_RULES`, or `ALL_RULES` after `traits.with_traits`. Without a `response`, each rule keeps
    16% of the ratings, or as many more as an estimate needs, up to 80%.

    The methods are `survey` (the raters' own share), `count`, those of the estimate, and
    `headline`. `bias`, `error` (absolute), `coverage` and `width` are means over the `estimated`
    draws, in which the method gave a figure; a `note` says why some gave none. Only `headline` has
    the shares of draws that ended in each verdict, pointed the `wrong_way` or had `wording_found`,
    and `decided_coverage`, which leaves out those with `not_enough_signal`.

    These scores never saw a rating, so there is nothing to refit:

    >>> import numpy as np, polars as pl
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(20_000) < 0.4
    >>> score = 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=20_000)))
    >>> table = pl.DataFrame({"dissatisfied": truth})
    >>> happy = [rule for rule in ALL_RULES if rule.name == "happy"]
    >>> result = backtest(table, lambda known: score, rules=happy, draws=5)
    >>> result.filter(pl.col("method").is_in(["survey", "headline"]))["coverage"].to_list()
    [0.0, 1.0]
    """
    require(table, ["dissatisfied", *circumstances])
    if table.is_empty() or table["dissatisfied"].has_nulls():
        raise InputError("A backtest hides known ratings. Give it rated sessions, and only those.")
    if rules is None:
        rules = ALL_RULES if "_topic" in table.columns else TABLE_RULES
    if draws < 1 or not rules:
        raise InputError("A backtest needs at least one rule and one draw.")
    if "score" not in table.columns or table["score"].has_nulls():
        table = table.with_columns(score=refit(np.ones(table.height, np.bool_)))

    rows = []
    for rule in rules:
        kept = choose_response(table, rule, response, min_ratings)
        about = {"rule": rule.name, "description": rule.description, "response": kept.rate}
        for known in hidings(table, rule, draws=draws, response=kept.rate, seed=seed):
            outcomes = _one_draw(table, known, refit, circumstances, min_ratings, kept)
            rows += [about | row for row in outcomes]
            if on_draw:
                on_draw()
    return _summarise(pl.DataFrame(rows, infer_schema_length=None))


def hidings(
    table: pl.DataFrame, rule: Rule, *, draws: int, response: float, seed: int
) -> Iterator[NDArray[np.bool_]]:
    """Which ratings stay known in each draw, whatever the other rules and the order of rows."""
    chances = rule.chances(table, response)
    rng = np.random.default_rng([seed, zlib.crc32(rule.name.encode())])
    place = np.arange(table.height)
    if "session_id" in table.columns:
        place = table["session_id"].rank("ordinal").to_numpy() - 1
    for _ in range(draws):
        yield rng.random(table.height)[place] < chances


def hidden(table: pl.DataFrame, known: NDArray[np.bool_]) -> pl.DataFrame:
    """The table as it would be, had only the `known` answered."""
    outcomes = cs.by_name("dissatisfied", "rating", require_all=False)
    return table.with_columns(pl.when(pl.lit(known)).then(outcomes).name.keep())


def _one_draw(
    table: pl.DataFrame,
    known: NDArray[np.bool_],
    refit: Refit,
    circumstances: Sequence[str],
    min_ratings: int,
    kept: Response,
) -> Iterator[dict[str, object]]:
    dissatisfied = table["dissatisfied"].cast(pl.Boolean).to_numpy()
    trainable = min(dissatisfied[known].sum(), (~dissatisfied[known]).sum()) >= min_ratings
    seen = hidden(table, known).with_columns(score=refit(known) if trainable else None)
    # Every one of these sessions was offered a survey, and only the model is on trial.
    seen = seen.drop(cs.starts_with("followup_"), "offered", strict=False)
    result = estimate_bias(seen, circumstances, min_ratings=min_ratings)

    truth = float(dissatisfied[~known].mean()) if not known.all() else None
    figures = {
        "survey": result.raters,
        **{name: result.methods.get(name, UNKNOWN) for name in _MODEL_METHODS},
        "headline": result.non_raters,
    }
    for method, figure in figures.items():
        yield {
            "method": method,
            "ratings": result.rated,
            "auc": result.auc,
            "truth": truth,
            "surveyed": result.raters.estimate,
            "verdict": result.verdict if method == "headline" else None,
            "wording_found": "no_wording_effect" in result.refuted,
            "note": _why(result.reason, kept, min_ratings) if figure.estimate is None else None,
            **asdict(figure),
        }


def _why(reason: Reason | None, kept: Response, min_ratings: int) -> str | None:
    if reason is None or reason.cause != "too_few_ratings":
        return reason.message if reason else None
    why = f"Keeping {kept.rate:.0%} leaves under {min_ratings} ratings of one class."
    return f"{why} It takes about {kept.ratings_needed:,} in all." if kept.ratings_needed else why


def _summarise(draws: pl.DataFrame) -> pl.DataFrame:
    draws = draws.cast(dict.fromkeys(("estimate", "truth", "surveyed", "auc"), pl.Float64))
    miss = pl.col("estimate") - pl.col("truth")
    estimated, verdict = miss.is_not_null(), pl.col("verdict")
    covers = pl.col("truth").is_between("low", "high")
    is_higher = pl.col("truth") > pl.col("surveyed")
    says_higher, says_lower = (verdict == f"non_raters_{it}_satisfied" for it in ("less", "more"))
    return draws.group_by("rule", "description", "method", maintain_order=True).agg(
        pl.len().cast(pl.Int64).alias("draws"),
        estimated.sum().cast(pl.Int64).alias("estimated"),
        pl.col("ratings", "auc", "truth").mean(),
        bias=miss.mean(),
        error=miss.abs().mean(),
        coverage=covers.filter(estimated).mean(),
        width=(pl.col("high") - pl.col("low")).filter(estimated).mean(),
        decided_coverage=covers.filter(verdict != "not_enough_signal").mean(),
        **{name: (verdict == name).mean() for name in VERDICTS},
        wrong_way=pl.when(is_higher).then(says_lower).otherwise(says_higher).mean(),
        wording_found=pl.col("wording_found").filter(estimated & verdict.is_not_null()).mean(),
        response=pl.first("response"),
        note=pl.col("note").cast(pl.String).drop_nulls().first(),
    )
