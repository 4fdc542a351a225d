"""Does the planner keep its word? `python -m benchmarks.followup_planner`"""

from collections import defaultdict

import numpy as np

from benchmarks.followup_desks import DESKS, Desk, print_table
from unheard.backtest import RULES
from unheard.followup.committee import mean_kl
from unheard.followup.planner import planner
from unheard.followup.priorities import priorities

REPLY_RATES = (1.0, 0.7, 0.4)
REFITS, DRAWS = 2, 10


def trials(desk: Desk) -> dict[tuple[float, int], list[tuple[int, float]]]:
    """For each reply rate and target: the invitations planned, and the plus or minus they gave."""
    rng = np.random.default_rng(0)
    results = defaultdict(list)
    for rule in RULES * REFITS:
        known = desk.raters(rule, rng)
        votes = desk.votes(known)
        group = desk.non_raters(known, desk.scores(votes))
        weights = priorities(group.score, mean_kl(votes[group.rows]))
        for rate in REPLY_RATES:
            for target in planner(group.p, group.model, reply_rate=rate).targets:
                if target.invitations is None:
                    continue
                widths = [
                    group.estimate(
                        *group.draw(weights, target.invitations, rng),
                        rng.random(len(weights)) < rate,
                    ).non_raters.width
                    for _ in range(DRAWS)
                ]
                results[rate, target.points].append((target.invitations, 50 * np.mean(widths)))
    return results


def main() -> None:
    rows = []
    for name in DESKS:
        for (rate, points), found in sorted(trials(Desk(name)).items(), reverse=True):
            invitations, margins = np.array(found).T
            rows.append(
                [
                    *(name, f"{rate:.0%}", f"±{points}", f"{len(found)} of {len(RULES) * REFITS}"),
                    f"{np.median(invitations):,.0f}",
                    f"±{margins.mean():.1f} (at worst ±{margins.max():.1f})",
                ]
            )
    print_table(["Desk", "Reply rate", "Target", "Within reach", "Invitations", "Achieved"], rows)


if __name__ == "__main__":
    main()
