"""A difference in plain words, which say what it rests on. Rows have the published columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from unheard.report.formats import percent, point_span, points, shortened
from unheard.report.naming import group_name

Row = Mapping[str, Any]

NOT_A_CAUSE = "This shows a difference, and not what caused it."
ONLY_WORDING = "Only the wording changed"
_NOTABLE_MIX = 0.25


def speaks_of_raters(row: Row) -> bool:
    """Whether nothing is known of the other chats."""
    return bool(row["rests_on"] == "survey" and row["direction"] == "cannot_tell") and (
        row["change"] is None
    )


def verdict(row: Row) -> tuple[str, str]:
    """The direction to show, and a few words for it."""
    side = row["survey_direction"] if speaks_of_raters(row) else row["direction"]
    if side == "cannot_tell":
        if row["only_wording"]:
            return side, ONLY_WORDING
        return side, "Cannot tell" if row["change"] is None else "No clear change"
    better_or_worse = "worse" if side == "up" else "better"
    if speaks_of_raters(row):
        return side, f"{better_or_worse.capitalize()} among raters"
    if row["rests_on"] == "survey":
        return side, f"Rated {better_or_worse}"
    return side, f"Reads {better_or_worse}"


def all_chats(row: Row) -> str:
    """The size, such as "about +5 points (+1 to +9)"."""
    if row["change"] is not None:
        return _with_range(row["change"], row["low"], row["high"])
    if row["direction"] == "cannot_tell":
        return "too little to go on"
    return f"{'more' if row['direction'] == 'up' else 'less'} dissatisfied, by an unknown amount"


def survey_alone(row: Row) -> str:
    if row["survey_change"] is not None:
        return _with_range(row["survey_change"], row["survey_low"], row["survey_high"])
    if row["survey_direction"] == "cannot_tell":
        return "too few ratings"
    return point_span(row["survey_low"], row["survey_high"])


def sizes(row: Row) -> list[str]:
    """How much, by all chats and by the survey."""
    survey = f"Survey alone: {survey_alone(row)}."
    if speaks_of_raters(row):
        return [survey]
    if row["rests_on"] == "survey":
        return [f"By the ratings, which most of these chats have: {all_chats(row)}."]
    read = "the customers' own words" if row["rests_on"] == "own_words" else "how all chats read"
    return [f"By {read}: {all_chats(row)}.", survey]


def mix(row: Row) -> list[str]:
    """A sentence if a good part of the change is a shift between kinds of chat."""
    if (part := row["mix_part"]) is None or part < _NOTABLE_MIX:
        return []
    how_much = "Nearly all" if part > 0.85 else f"About {round(part, 1):.0%}"
    return [
        f"{how_much} of it comes from a shift in the mix, above all in "
        f"{group_name(row['mix_attribute'], row['mix_value'])}: from "
        f"{percent(row['mix_share_before'])} to {percent(row['mix_share_after'])} of the chats."
    ]


def carried_by(phrases: Sequence[str]) -> list[str]:
    return [f"Phrases that carry it: {_quoted(phrases)}."] if phrases else []


def new_wording(phrases: Sequence[str]) -> list[str]:
    return [f"The wording differs in phrases such as {_quoted(phrases)}."] if phrases else []


def _quoted(phrases: Sequence[str]) -> str:
    return ", ".join(f"“{shortened(phrase, 80)}”" for phrase in phrases)


def _with_range(estimate: float, low: float, high: float) -> str:
    return f"about {points(estimate)} ({point_span(low, high).removesuffix(' points')})"
