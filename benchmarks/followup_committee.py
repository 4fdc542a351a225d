"""Does a mixed committee save answers? `python -m benchmarks.followup_committee`

The linear model scores throughout, and only the chances differ. With every outcome known, a draw's
variance is computed outright, so the only noise is that of the refits, which all rows share.
"""

import numpy as np

from benchmarks.followup import BUDGET
from benchmarks.followup_desks import DESKS, NGRAM, Desk, print_table
from unheard.backtest import RULES, Rule
from unheard.estimation.stats.active_inference import recalibrated
from unheard.estimation.stats.arrays import Floats
from unheard.followup.committee import mean_kl
from unheard.followup.priorities import priorities
from unheard.followup.sampling import chances
from unheard.lightning_modules.options import NetworkOptions
from unheard.lightning_modules.turn_network import TurnNetwork
from unheard.models.base import Recipe

NETWORK = Recipe(
    "network",
    TurnNetwork,
    NetworkOptions(
        embedding_size=24,
        hidden_size=24,
        dropout=0.3,
        learning_rate=0.003,
        patience=2,
        max_epochs=20,
        min_count=3,
    ),
)


def savings(desk: Desk, rule: Rule, rng: np.random.Generator) -> dict[str, float]:
    known = desk.raters(rule, rng)
    linear = desk.votes(known)
    group = desk.non_raters(known, desk.scores(linear))
    truth, size = group.truth, len(group.truth)
    residual = truth - recalibrated(group.score, np.ones_like(truth), truth)

    def saved(weights: Floats) -> float:
        variance = (1 / chances(weights, BUDGET) - 1) @ residual**2 / size**2
        return float(1 / (variance / truth.var() + 1 / size) / BUDGET)

    def information(*others: Floats) -> Floats:
        return mean_kl(np.hstack([linear, *others])[group.rows])

    own = information()
    return {
        "even chances": saved(np.ones(size)),
        "doubt alone": saved(priorities(group.score, group.score * (1 - group.score))),
        "default: the champion's five members": saved(priorities(group.score, own)),
        "and five Ngram members": saved(
            priorities(group.score, information(desk.votes(known, NGRAM)))
        ),
        "and five LSTM members": saved(
            priorities(group.score, information(desk.votes(known, NETWORK)))
        ),
    }


def main() -> None:
    columns = []
    for name in DESKS:
        desk, rng = Desk(name), np.random.default_rng(0)
        found = [savings(desk, rule, rng) for rule in RULES]
        columns.append({way: np.mean([it[way] for it in found]) for way in found[0]})
    rows = [[way, *(f"{column[way]:.2f}" for column in columns)] for way in columns[0]]
    print_table(["Chances from", *DESKS], rows)


if __name__ == "__main__":
    main()
