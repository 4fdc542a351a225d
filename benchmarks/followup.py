"""Coverage, width and answers saved if all invitees reply: `python -m benchmarks.followup`.

Ratings are hidden to a 16% response under each rule and the model is refitted. Refits are the
cost, so each serves several follow-up draws.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl
from ppi_py import ppi_mean_pointestimate  # type: ignore[import-untyped]
from scipy.special import expit

from benchmarks.followup_desks import DESKS, Desk, NonRaters, print_table
from unheard.backtest import CANCELLING, OPPOSING, RULES, Rule
from unheard.estimation.results import Interval
from unheard.estimation.stats.active_inference import recalibrated
from unheard.estimation.stats.intervals import Z95
from unheard.followup.committee import mean_kl
from unheard.followup.priorities import priorities

BUDGET = 400
Record = dict[str, float]


def refit(desk: Desk, rule: Rule, draws: int, rng: np.random.Generator) -> Iterator[Record]:
    known = desk.raters(rule, rng)
    votes = desk.votes(known)
    group = desk.non_raters(known, desk.scores(votes))
    weights = priorities(group.score, mean_kl(votes[group.rows]))
    # A deliberately bad model: sure of itself, and pure noise.
    noise = expit(rng.normal(0, 3, (len(known), 1)) + rng.normal(0, 1, votes.shape))
    bad = desk.non_raters(known, desk.scores(noise))
    bad_weights = priorities(bad.score, mean_kl(noise[bad.rows]))

    size, truth = len(group.truth), float(group.truth.mean())
    plain_variance = truth * (1 - truth) * (1 / BUDGET - 1 / size)
    everyone = np.ones(size, dtype=bool)
    fixed = {
        "size": size,
        "variance": truth * (1 - truth),
        "plain_width": 2 * Z95 * plain_variance**0.5,
        "limit": _limit(group),
        "has_model": bool(group.model.by_method),
        **_judge("model", group.model.span, truth),
    }
    for _ in range(draws):
        record = dict(fixed)
        for name, (them, by) in {"all": (group, weights), "bad": (bad, bad_weights)}.items():
            result = them.estimate(them.columns(*them.draw(by, BUDGET, rng), everyone))
            record |= _judge(name, result.non_raters, truth)
        record["ppi_error"] = (_ppi(group, rng) - truth) ** 2
        yield record


def _judge(name: str, interval: Interval, truth: float) -> Record:
    error = np.nan if interval.estimate is None else (interval.estimate - truth) ** 2
    return {
        # A census has no width, and its mean may differ from the truth in the last digit.
        f"{name}_covers": interval.low - 1e-9 <= truth <= interval.high + 1e-9,
        f"{name}_width": interval.width,
        f"{name}_error": error,
    }


def _ppi(group: NonRaters, rng: np.random.Generator) -> float:
    """The peer: a uniform draw, the same calibrated scores, and their weight tuned by PPI++."""
    truth, p = group.truth, group.score
    asked = np.zeros(len(truth), dtype=bool)
    asked[rng.choice(len(truth), BUDGET, replace=False)] = True
    estimate = ppi_mean_pointestimate(truth[asked].astype(float), p[asked], p[~asked])
    return float(np.ravel(estimate)[0])


def _limit(group: NonRaters) -> float:
    """var(Y) / mean(sqrt(p(1-p)))^2, with p calibrated on the non-raters' own outcomes."""
    p = recalibrated(group.score, np.ones_like(group.truth), group.truth)
    return float(group.truth.var() / np.sqrt(p * (1 - p)).mean() ** 2)


def report(means: dict[str, Record]) -> None:
    def saved(it: Record, name: str) -> float:
        """The answers that a plain survey needs for the same squared error, over ours."""
        return 1 / (it[f"{name}_error"] / it["variance"] + 1 / it["size"]) / BUDGET

    for it in means.values():
        it |= {"saved": saved(it, "all"), "ppi_saved": saved(it, "ppi")}
        it["bad_wider"] = it["bad_width"] / it["plain_width"] - 1
    eight = [means[rule.name] for rule in RULES]
    means["mean of the eight"] = {
        key: float(np.mean([it[key] for it in eight])) for key in eight[0]
    }

    def cell(it: Record, name: str) -> str:
        return f"{it[f'{name}_covers']:.1%}, {it[f'{name}_width'] * 100:.1f}"

    print_table(
        [
            *(
                "Who rates",
                "No follow-up",
                "All answer",
            ),
            *("Bad model", "Wider than a plain survey", "Saving", "ppi-python", "Limit"),
        ],
        [
            [
                name,
                *(cell(it, part) for part in ("model", "all", "bad")),
                f"{it['bad_wider']:+.1%}",
                *(f"{it[key]:.2f}" for key in ("saved", "ppi_saved", "limit")),
            ]
            for name, it in means.items()
        ],
    )
    print(f"A usable model in {means['mean of the eight']['has_model']:.0%} of refits.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("desks", nargs="*", default=DESKS)
    parser.add_argument("--refits", type=int, default=10)
    parser.add_argument("--draws", type=int, default=20, help="for each refit")
    options = parser.parse_args()
    for name in options.desks:
        desk, rng = Desk(name), np.random.default_rng(0)
        records: dict[str, list[Record]] = defaultdict(list)
        for rule in (*RULES, OPPOSING, CANCELLING):
            for _ in range(options.refits):
                records[rule.name].extend(refit(desk, rule, options.draws, rng))
        print(f"### {name}\n")
        report({rule: pl.DataFrame(it).mean().row(0, named=True) for rule, it in records.items()})


if __name__ == "__main__":
    main()
