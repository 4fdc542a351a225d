"""Coverage and width at real reply rates: `python -m benchmarks.followup_waves [CASE...]`.

400 invitations, of which 20% are answered, then calls to 200 of the silent. Refits are the cost,
so each serves several follow-up draws.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.coverage import PAPER_SESSIONS, markdown
from benchmarks.followup_desks import HAPPY_REPLY, Desk
from benchmarks.held_out_rules import HELD_OUT
from unheard.backtest import ALL_RULES, Rule
from unheard.estimation import analyse
from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Flags
from unheard.followup.priorities import priorities

INVITATIONS, REPLY_RATE = 400, 0.2
CALLS, CALL_REPLY_RATES = 200, (0.4, 0.9)
BY_FAR = Rule("by_far", "The happy reply by far more often", dissatisfied=-2.0)


@dataclass(frozen=True)
class Case:
    refits: int
    draws: int  # for each refit
    desk: str = "taobao"
    rules: Sequence[Rule] = ALL_RULES
    replying: Rule | None = HAPPY_REPLY  # None for the rule of who rates
    resampled_to: int | None = None
    breakdowns: bool = False  # judge CSAT and two teams, not the headline


CASES = {
    "taobao": Case(50, 4),
    "paper": Case(10, 2, resampled_to=PAPER_SESSIONS),
    "held-out": Case(10, 10, rules=HELD_OUT),
    "reply-as-they-rate": Case(10, 5, replying=None),
    "happy-by-far": Case(10, 5, replying=BY_FAR),
    "casino": Case(5, 4, desk="casino"),
    "breakdowns": Case(4, 1, breakdowns=True),
}


def rounds(
    desk: Desk, rule: Rule, case: Case, rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    """For each draw after one refit: the coverage and width at each stage."""
    known = desk.raters(rule, rng)
    scores = desk.refit(known)
    group, replying = desk.non_raters(known, scores), case.replying or rule
    weights = priorities(group.score, np.zeros_like(group.score))
    for _ in range(case.draws):
        chance, invited = group.draw(weights, INVITATIONS, rng)
        replies = group.replies(invited, REPLY_RATE, replying, rng)
        calls = group.call(chance, invited & ~replies, CALLS, rng)
        nobody = np.zeros_like(invited)
        stages = {
            "No follow-up": group.columns(chance, nobody, nobody),
            "Invitations": group.columns(chance, invited, replies),
        }
        for rate in CALL_REPLY_RATES:
            both = replies | group.replies(calls[1], rate, replying, rng)
            stages[f"Calls at {rate:.0%}"] = group.columns(chance, invited, both, calls)

        record = {}
        for stage, columns in stages.items():
            if case.breakdowns:
                record |= _breakdowns(stage, desk, desk.table(known, scores), columns, group.rows)
            else:
                record |= _judge(stage, group.estimate(columns).non_raters, group.truth)
        yield record


def _judge(name: str, figure: Interval, truth: Flags) -> dict[str, float]:
    return {f"{name}: covers %": figure.covers(truth.mean()), f"{name}: width": figure.width}


def _breakdowns(
    stage: str, desk: Desk, table: pl.DataFrame, columns: pl.DataFrame, rows: np.ndarray
) -> dict[str, float]:
    ratings, team = desk.sessions["rating"], np.arange(table.height) % 2
    columns = columns.with_columns(row=rows, followup_rating=ratings.gather(rows))
    table = table.with_row_index("row").join(columns, "row", "left", maintain_order="left")
    result = analyse(table.with_columns(team=team), desk.circumstances, segments=["team"])
    assert result.csat
    first = result.segments.filter(value="0").select("overall", "overall_low", "overall_high")
    return _judge(f"{stage}, CSAT", result.csat.overall, (ratings >= 4).to_numpy()) | _judge(
        f"{stage}, a team", Interval(*first.row(0)), desk.truth[team == 0]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    for name in parser.parse_args().cases or CASES:
        case, rng = CASES[name], np.random.default_rng(0)
        desk = Desk(case.desk)
        if case.resampled_to:
            desk.resample(case.resampled_to)
        records = pl.DataFrame(
            {"Who rates": rule.description} | record
            for rule in case.rules
            for _ in range(case.refits)
            for record in rounds(desk, rule, case, rng)
        )
        table = records.group_by("Who rates", maintain_order=True).agg(pl.all().mean() * 100)
        mean = table.select(pl.lit("Mean").alias("Who rates"), pl.exclude("Who rates").mean())
        print(f"## {name}\n\n{case.refits} refits a rule, {case.draws} draws each.\n")
        print(markdown(pl.concat([table, mean])), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
