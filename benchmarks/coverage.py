"""Error and coverage of the estimate on real ratings: `python -m benchmarks.coverage [CASE...]`."""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from benchmarks.corpora import load
from benchmarks.held_out_rules import HELD_OUT
from unheard.backtest import ALL_RULES, OPPOSING, RULES, Refit, Rule, backtest
from unheard.backtest.run import hidden, hidings
from unheard.backtest.traits import with_traits
from unheard.estimation import analyse
from unheard.features.transcripts import Transcripts
from unheard.models.refit import LinearRefit
from unheard.schema import CIRCUMSTANCES

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
PAPER_SESSIONS = 166_843
# Two rules differ from `anyone` and `happy` only by a circumstance, and would flatter the mean.
JUDGED = tuple(rule for rule in ALL_RULES if rule.name not in ("short", "long_happy"))


@dataclass(frozen=True)
class Case:
    corpus: str
    draws: int
    response: float = 0.16
    ratings: int | None = None  # on average, in place of `response`
    rules: Sequence[Rule] = JUDGED
    resampled_to: int | None = None
    knows_topic: bool = True  # as a circumstance
    breakdowns: bool = False


CASES = {
    "taobao": Case("taobao", 200),
    "paper": Case("taobao", 20, resampled_to=PAPER_SESSIONS),
    "held-out": Case("taobao", 100, rules=HELD_OUT),
    "held-out-paper": Case("taobao", 10, rules=HELD_OUT, resampled_to=PAPER_SESSIONS),
    "taobao-no-topic": Case("taobao", 50, knows_topic=False),
    "taobao-300": Case("taobao", 20, ratings=300),
    "ieval": Case("ieval", 40),
    "ieval-50%": Case("ieval", 40, response=0.5),
    "casino": Case("casino", 40),
    "casino-50%": Case("casino", 20, response=0.5),
    "taobao-breakdowns": Case("taobao", 30, breakdowns=True),
}


def headline_table(
    table: pl.DataFrame, refit: Refit, case: Case, draws: int, response: float
) -> pl.DataFrame:
    if case.resampled_to:
        table, refit = resampled(table, refit, case.resampled_to)
    circumstances = [*CIRCUMSTANCES, *(["topic"] if case.knows_topic else [])]
    table = table.with_columns(topic=pl.col("_topic").cast(pl.String))
    result = backtest(table, refit, circumstances, draws=draws, response=response, rules=case.rules)
    errors = result.pivot("method", index="rule", values="error")
    differs = pl.col("non_raters_less_satisfied") + pl.col("non_raters_more_satisfied")
    rows = result.filter(method="headline").select(
        pl.col("description").alias("Who answers"),
        (100 * pl.col("auc")).alias("AUC x 100"),
        *((100 * errors[it]).alias(f"Error: {it}") for it in ("survey", "count", "headline")),
        (100 * pl.col("estimated") / pl.col("draws")).alias("Has a figure %"),
        (100 * pl.col("coverage")).alias("Covers %"),
        (100 * pl.col("width")).alias("Width"),
        (100 * pl.col("wording_found")).alias("Wording found %"),
        (100 * differs).alias("Difference declared %"),
        (100 * pl.col("wrong_way")).alias("Wrong way %"),
        (100 * pl.col("not_enough_signal")).alias("No signal %"),
        (100 * (1 - pl.col("not_enough_signal")) * (1 - pl.col("decided_coverage")))
        .fill_null(0)
        .alias("Misses with a verdict %"),
    )
    mean = rows.select(pl.lit("Mean").alias("Who answers"), cs.numeric().mean())
    return pl.concat([rows, mean])


def resampled(table: pl.DataFrame, refit: Refit, size: int) -> tuple[pl.DataFrame, Refit]:
    """The chats, then copies drawn at random. The model learns from the first alone."""
    chats = table.height
    rows = np.r_[np.arange(chats), np.random.default_rng(0).integers(0, chats, size - chats)]
    return table.drop("session_id", "customer_id")[rows], lambda known: refit(known[:chats])[rows]


def breakdown_table(table: pl.DataFrame, refit: Refit, draws: int, response: float) -> pl.DataFrame:
    """CSAT, two weeks and four teams. Sessions are dealt to weeks and teams at random."""
    rng, rows = np.random.default_rng(0), []
    for name, first, second, lean in _scenarios(table, draws, response):
        for known_first, known_second in zip(first, second, strict=True):
            later = rng.random(table.height) < 0.5 + lean * table["dissatisfied"].to_numpy()
            known = np.where(later, known_second, known_first)
            full = table.with_columns(
                started_at=pl.lit(MONDAY) + pl.duration(weeks=pl.lit(later).cast(pl.Int64)),
                team=rng.choice(list("abcd"), table.height, p=[0.5, 0.3, 0.15, 0.05]),
                score=refit(known),
            )
            rows.append({"Who answers": name, **_judge_breakdowns(full, known)})
    return (
        pl.DataFrame(rows).group_by("Who answers", maintain_order=True).agg(pl.all().mean() * 100)
    )


Hidings = list[NDArray[np.bool_]]


def _scenarios(
    table: pl.DataFrame, draws: int, response: float
) -> Iterator[tuple[str, Hidings, Hidings, float]]:
    """Which ratings are known in each week, and how much the dissatisfied lean to the second."""
    rules = (*RULES, OPPOSING)
    known = [list(hidings(table, it, draws=draws, response=response, seed=1)) for it in rules]
    for rule, same in zip(rules, known, strict=True):
        yield rule.description, same, same, 0.0
    anyone, happy = known[:2]
    yield "Anyone in week 1, the happy in week 2", anyone, happy, 0.0
    yield "The happy answer, and week 2 is truly worse", happy, happy, 0.2


def _judge_breakdowns(full: pl.DataFrame, known: NDArray[np.bool_]) -> dict[str, float]:
    result = analyse(
        hidden(full, known),
        list(CIRCUMSTANCES),
        segments=["team"],
        provisional_from=MONDAY + timedelta(weeks=2),
    )
    truth = pl.col("dissatisfied").mean().alias("truth")
    by_week = full.group_by(period=pl.col("started_at").dt.date()).agg(truth).sort("period")
    weeks = result.trend.filter(grain="week").join(by_week, on="period")
    teams = result.segments.join(full.group_by(value="team").agg(truth), on="value")
    change = result.changes.filter(grain="week").row(0, named=True)
    true_change = by_week["truth"][1] - by_week["truth"][0]
    covers = pl.col("truth").is_between("overall_low", "overall_high").mean()
    width = (pl.col("overall_high") - pl.col("overall_low")).mean()
    assert result.csat
    return {
        "CSAT covers %": float(
            result.csat.overall.covers(full.select((pl.col("rating") >= 4).mean()).item())
        ),
        "CSAT width": result.csat.overall.width,
        "Week covers %": weeks.select(covers).item(),
        "Week width": weeks.select(width).item(),
        "True change": true_change,
        "Change covers %": float(change["low"] <= true_change <= change["high"]),
        "Change width": change["high"] - change["low"],
        "Change declared %": float(change["direction"] != "cannot_tell"),
        "Team covers %": teams.select(covers).item(),
        "Any team singled out %": float((teams["versus_rest"] != "cannot_tell").any()),
    }


def markdown(table: pl.DataFrame) -> str:
    def cell(value: object) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    rows = [table.columns, ["---"] * table.width, *table.rows()]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=", ".join(CASES).replace("%", "%%")
    )
    parser.add_argument("--draws", type=int, help="for each rule; by default, the case's own")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"unknown case {min(unknown)}; choose from {', '.join(CASES)}")

    for name in args.cases or CASES:
        case, started = CASES[name], time.process_time()
        messages, table = load(case.corpus)
        transcripts = Transcripts.from_messages(messages)
        table, refit = with_traits(table, transcripts), LinearRefit(transcripts, table)
        table = table.with_columns(score=refit(np.ones(table.height, np.bool_)))
        response = case.ratings / table.height if case.ratings else case.response
        draws = args.draws or case.draws
        if case.breakdowns:
            result = breakdown_table(table, refit, draws, response)
        else:
            result = headline_table(table, refit, case, draws, response)
        size = case.resampled_to or table.height
        print(
            f"## {name}\n\n{size:,} sessions, about {response * size:,.0f} "
            f"ratings, {draws:,} draws a rule, {time.process_time() - started:.0f} CPU seconds. "
            f"Errors and widths are in points.\n\n{markdown(result)}\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
