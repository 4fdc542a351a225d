import re
from datetime import UTC, date, datetime

import polars as pl
import pytest

from reading import unscored, words
from unheard.estimation import analyse
from unheard.report.content import Scope
from unheard.report.page import render
from unheard.report.window import period_of, recent_scope
from unheard.workspace.settings import load_settings

STARTED, UNHAPPY = pl.col("started_at"), pl.col("_truth") <= 2


def since(month, day):
    return datetime(2026, month, day, tzinfo=UTC) <= STARTED


def window(sessions, **report):
    settings = load_settings(None)
    settings = settings.model_copy(update={"report": settings.report.model_copy(update=report)})

    def estimate(rows):
        return analyse(rows)

    history = Scope(estimate(sessions), sessions, period_of(sessions, "UTC"))
    return recent_scope(history, settings, estimate)


def test_the_report_opens_with_the_window_and_keeps_history_in_reach(help_desk, make_report):
    sessions = help_desk[0]
    recent = window(sessions)
    assert (recent.period, recent.widened) == ((date(2026, 2, 10), date(2026, 3, 11)), False)
    page = render(make_report(recent=recent))
    for section, rows in [("headline", sessions.filter(since(2, 10))), ("history", sessions)]:
        csat = (rows["rating"] >= 4).mean()
        assert f"survey shows {csat:.0%} CSAT" in words(page, section)
        assert f"of your {rows.height:,} chats" in words(page, section)


def test_a_window_with_too_little_is_widened_and_says_so(help_desk, make_report):
    recent = window(help_desk[0], window_days=3)
    assert recent.widened
    assert 3 < recent.days < 70
    assert recent.analysis.bias.reason is None
    said = words(render(make_report(recent=recent, window_days=3)), "headline")
    assert f"The last 3 days alone hold too little to go on, so this takes in {recent.days}" in said
    assert not window(help_desk[0].sample(300, seed=0)).is_part


def test_the_first_screens_counts_add_up(report):
    counts = re.findall(r"([\d,]+) (?:chats|that may)", words(render(report), "verdict"))
    *parts, whole = (int(count.replace(",", "")) for count in counts)
    assert (len(parts), sum(parts)) == (3, whole)


def test_without_a_model_raters_are_compared_and_labelled_so(help_desk, make_report):
    kept = pl.when(since(2, 1)).then(UNHAPPY | (pl.col("team") != "Maple")).otherwise(~UNHAPPY)
    page = render(make_report(unscored(help_desk[0].filter(kept))))
    assert "Last whole month Worse among raters February 2026" in words(page, "trend")
    assert "Maple Worse among raters" in words(page, "segments")
    assert not re.search("Reads (worse|better)", page)


def test_a_tile_that_cannot_be_filled_says_why(help_desk, make_report):
    trend = words(render(make_report(help_desk[0].filter(since(1, 31)))), "trend")
    assert "Too early This takes two whole months, and so far there is only February" in trend


def test_answers_without_a_model_cite_no_transcripts(help_desk, make_report):
    asked = pl.col("status") == "unanswered"
    invited = asked & (pl.int_range(pl.len()) % 4 == 0)
    sessions = unscored(help_desk[0]).with_columns(
        followup_probability=pl.when(asked).then(0.25),
        followup_invited=invited,
        followup_rating=pl.when(invited).then("_truth"),
        followup_dissatisfied=pl.when(invited).then(UNHAPPY),
    )
    page = render(make_report(sessions))
    assert "follow-up answers suggest" in page
    for section in ("headline", "verdict", "funnel", "followup", "assumptions"):
        assert not re.search("(?i)transcript|nothing is known", words(page, section))


@pytest.mark.parametrize("section", ["segments", "next"])
def test_long_names_keep_the_end_that_tells_them_apart(help_desk, make_report, section):
    sessions = help_desk[0].filter(UNHAPPY | (pl.col("team") != "Maple"))
    sessions = sessions.with_columns(
        team=pl.lit("Customer care, second line, " * 9) + pl.col("team")
    )
    assert "line, Maple" in words(render(make_report(sessions)), section)


def test_the_outcome_in_disguise_is_never_advice_and_a_terrible_team_is(help_desk, make_report):
    sessions = help_desk[0].with_columns(
        closing_code=pl.when(UNHAPPY).then(pl.lit("complaint")).otherwise(pl.lit("solved")),
        team=pl.when(UNHAPPY).then(pl.lit("Maple")).otherwise("team"),
    )
    page = render(make_report(sessions, segments=["closing_code", "team"]))
    assert "Maple" in words(page, "next")
    assert "complaint" not in words(page, "next")
    assert words(page, "segments").count("no ground for action") == 1
