"""The planner's findings in words, the same in the report and on the command line."""

from collections.abc import Sequence

from unheard.followup.planner import Outlook, Plan, Target


def plus_or_minus(margin: float | None) -> str:
    return "too few answers" if margin is None else f"\N{PLUS-MINUS SIGN}{100 * margin:.1f}"


def effort(plan: Plan | Target, outlook: Outlook) -> str:
    """Such as "invite 400 of 8,000 non-raters, then call 200 of the silent invitees"."""
    steps = []
    if isinstance(plan, Plan) and plan.retries:
        steps.append(f"try the {plan.retries:,} unanswered calls again")
    if plan.invitations and plan.sessions:
        coming = "the next " if plan.sessions > outlook.undrawn else ""
        steps.append(f"invite {plan.invitations:,} of {coming}{plan.sessions:,} non-raters")
    if plan.calls:
        steps.append(f"call {plan.calls:,} of the silent invitees")
    return ", then ".join(steps)


def advice(outlook: Outlook) -> str:
    """The cheapest plan that helps, and what it would bring."""
    if not (plan := outlook.cheapest):
        return (
            f"At {plus_or_minus(outlook.now)} points, the range is as narrow as follow-up can "
            "make it."
        )
    rates = [f"{plan.reply_rate:.0%} of invitations"] if plan.invitations else []
    rates += [f"{plan.call_reply_rate:.0%} of all calls"] if plan.calls or plan.retries else []
    whose = "the range for non-raters"
    if not outlook.reach:
        whose = "their range"
    elif outlook.reach < 0.995:
        whose = f"the range for the {max(outlook.reach, 0.01):.0%} of non-raters within reach"
    before, after = plus_or_minus(outlook.now), plus_or_minus(plan.margin)
    gain = f"go from {before} to {after} points"
    if plan.margin is not None and plan.margin > 0.9 * outlook.now:
        gain = f"be {after} points ({before} now), and rest more on answers than on assumptions"
    return (
        "The cheapest plan that helps: "
        f"{effort(plan, outlook)}. "
        f"If {' and '.join(rates)} are answered, {whose} should {gain}."
    )


def reply_table(plans: Sequence[Plan]) -> list[list[str]]:
    """A header, then a row for each reply rate to the invitations, with margins in points."""
    call_rates = sorted({plan.call_reply_rate for plan in plans if plan.calls})
    alone = ["Without calls"] if any(not plan.calls for plan in plans) else []
    header = ["Invitations answered", *alone, "Calls made"]
    table = [header + [f"{rate:.0%} of calls answered" for rate in call_rates]]
    for rate in sorted({plan.reply_rate for plan in plans}):
        row = [plan for plan in plans if plan.reply_rate == rate]
        cells = [plus_or_minus(plan.margin) for plan in row]
        cells.insert(len(alone), f"{row[-1].calls:,}")
        table.append([f"{rate:.0%}", *cells, *[""] * (len(table[0]) - len(cells) - 1)])
    return table
