"""Does the planner keep its word? `python -m benchmarks.followup_planner`"""

from collections import defaultdict

import numpy as np

from benchmarks.followup_desks import DESKS, HAPPY_REPLY, Desk, NonRaters, print_table
from unheard.backtest import OPPOSING, RULES
from unheard.estimation import analyse
from unheard.followup.planner import Plan, Planner
from unheard.followup.priorities import priorities
from unheard.workspace.followup_settings import FollowupSettings

REPLY_RATES = ((0.1, 0.4), (0.2, 0.6), (0.2, 0.9), (0.7, 0.6))  # to invitations, and to calls
REFITS, DRAWS = 2, 5


def achieved(group: NonRaters, plan: Plan, rng: np.random.Generator) -> float:
    """The plus or minus that one round by this plan gives."""
    chance, invited = group.draw(priorities(group.score, 0 * group.score), plan.invitations, rng)
    replies, calls = group.replies(invited, plan.reply_rate, HAPPY_REPLY, rng), None
    if plan.calls:
        calls = group.call(chance, invited & ~replies, plan.calls, rng)
        replies |= group.replies(calls[1], plan.call_reply_rate, HAPPY_REPLY, rng)
    return group.estimate(group.columns(chance, invited, replies, calls)).non_raters.width / 2


def trials(desk: Desk) -> dict[tuple[float, float], list[tuple[float, ...]]]:
    """For each pair of reply rates: the cheapest plans that help, and what they gave."""
    rng = np.random.default_rng(0)
    results = defaultdict(list)
    for rule in (*RULES, OPPOSING) * REFITS:
        known = desk.raters(rule, rng)
        scores = desk.refit(known)
        group = desk.non_raters(known, scores)
        analysis = analyse(desk.table(known, scores), desk.circumstances)
        for rate, call_rate in REPLY_RATES:
            settings = FollowupSettings(reply_rate=rate, call_reply_rate=call_rate)
            outlook = Planner(analysis, settings).outlook()
            plan = outlook.cheapest
            assert plan
            assert plan.margin is not None
            # A plan that needs coming chats cannot be tried.
            if plan.sessions == outlook.undrawn:
                margin = float(np.mean([achieved(group, plan, rng) for _ in range(DRAWS)]))
                figures = plan.invitations, plan.calls, outlook.now, plan.margin, margin
                results[rate, call_rate].append(figures)
    return results


def main() -> None:
    rows = []
    for name in DESKS:
        for (rate, call_rate), found in trials(Desk(name)).items():
            invitations, calls, *margins = np.array(found).T
            rows.append(
                [
                    *(name, f"{rate:.0%}, {call_rate:.0%}", f"{len(found)}"),
                    *(f"{np.median(it):,.0f}" for it in (invitations, calls)),
                    *(f"±{100 * it.mean():.1f}" for it in margins),
                    f"{100 * (margins[2] - margins[1]).max():+.1f}",
                ]
            )
    header = ["Desk", "Reply rates", "Plans", "Invitations", "Calls"]
    print_table([*header, "Before", "Promised", "Achieved", "Worst excess"], rows)


if __name__ == "__main__":
    main()
