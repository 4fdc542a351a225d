import re
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from reading import unscored, words
from unheard.estimation import restatements
from unheard.estimation.methods.sensitivity import MOST_ODDS
from unheard.report.content import Report
from unheard.report.opening import headline
from unheard.report.page import listed_sessions, render, without_sessions
from unheard.report.summary import markdown
from unheard.schema import SESSIONS

STATUS = pl.col("status")


def restated(sessions, status, where=True):
    new = pl.when(where).then(pl.lit(status)).otherwise(STATUS.cast(pl.String))
    return sessions.with_columns(status=new.cast(SESSIONS["status"]))


def without_ratings(sessions):
    return restated(unscored(sessions), "unanswered", STATUS == "rated").with_columns(
        rating=pl.lit(None, pl.Int8), dissatisfied=pl.lit(None, pl.Boolean)
    )


GAPS = {
    "no model": (unscored, "No model has been trained to read the unrated chats yet."),
    "few ratings": (lambda s: unscored(s.head(300)), "more ratings, or import older chats"),
    "no ratings": (without_ratings, "There is no CSAT yet"),
    "no non-raters": (lambda s: s.filter(STATUS == "rated"), "so that is the whole picture."),
    "few were asked": (
        lambda s: restated(
            s.with_columns(offered=STATUS == "rated"),
            "never_asked",
            STATUS.is_in(["unanswered", "pending"]),
        ),
        "That speaks only for the chats that were rated.",
    ),
    "only pending": (
        lambda s: restated(s, "pending", STATUS == "unanswered"),
        "The unrated chats are recent, and may yet be rated.",
    ),
    "all too short": (lambda s: restated(s, "too_short"), "4,000 chats too short or incomplete"),
    "no sessions": (lambda s: s.clear(), "0 chats came in."),
    "one session": (lambda s: unscored(s.filter(STATUS == "rated").head(1)), "of your 1 chat."),
    "no times": (
        lambda s: s.with_columns(
            pl.lit(None, SESSIONS[name]).alias(name)
            for name in ("started_at", "ended_at", "log_wait")
        ),
        "have no times, so there is no trend.",
    ),
    "no 1-5 ratings": (
        lambda s: s.with_columns(rating=pl.lit(None, pl.Int8)),
        "% dissatisfied. With the unrated chats included",
    ),
    "useless model": (
        lambda s: s.with_columns(pl.col("score").shuffle(0)),
        "There is not enough signal",
    ),
}


@pytest.mark.parametrize("gap", GAPS)
def test_the_page_reads_well_whatever_is_missing(help_desk, make_report, gap):
    change, sentence = GAPS[gap]
    report = make_report(change(help_desk[0]))
    page = words(render(report))
    assert sentence in page
    assert not re.search(r"\b(None|nan|inf|null)\b", page + markdown(report) + headline(report))


def test_the_analysis_alone_makes_a_page(report):
    page = words(render(Report(report.analysis, report.sessions, "run-1")))
    assert headline(report).splitlines()[0] in page


def test_the_funnel_and_the_steps_account_for_every_session(help_desk, make_report):
    sessions = help_desk[0]
    not_asked = (STATUS == "unanswered") & (pl.col("channel") == "social")
    sessions = restated(sessions.with_columns(offered=~not_asked), "never_asked", not_asked)
    count = dict(sessions["status"].value_counts().rows())
    page = render(make_report(sessions))

    lost = [int(it.replace(",", "")) for it in re.findall(r"less ([\d,]+)", words(page, "funnel"))]
    ratings, steps = sessions["rating"].drop_nulls(), words(page, "steps")
    assert (lost[0], 4000 - sum(lost)) == (count["never_asked"], len(ratings))
    assert f"{len(ratings)} {(ratings >= 4).mean():.0%} The chats without" in steps
    assert f"whole picture {4000 - count['never_asked']:,}" in steps
    assert f"{count['too_short']} chats too short or incomplete" in words(page, "funnel")


def test_more_dissatisfied_is_worse_and_asks_for_action(help_desk, make_report):
    started = pl.col("started_at")
    kept = (pl.col("_truth") <= 2) | (
        (pl.col("team") != "Maple") & (started < datetime(2026, 3, 2, tzinfo=UTC))
    )
    page = render(make_report(help_desk[0].filter(kept)))
    assert "Last whole week Reads worse Week of 2 Mar" in words(page, "trend")
    assert re.findall(r"(\w+) Reads worse", words(page, "segments"))[0] == "Maple"
    assert "Look into the rise" in words(page, "next")
    assert "team “Maple”" in words(page, "next")


def test_teams_come_first_and_further_attributes_that_show_nothing_are_folded(
    help_desk, make_report
):
    sessions = help_desk[0].with_columns(a_coin=(pl.int_range(pl.len()) % 2).cast(pl.String))
    page = render(make_report(sessions, segments=["a_coin", "channel", "team", "topic"]))
    headings = re.findall(r"<(h3|summary)>By <bdi>(.*?)<", page)
    assert headings == [("h3", "team"), ("h3", "topic"), ("h3", "channel"), ("summary", "a coin")]


def test_a_restatement_says_why(report):
    trend = report.analysis.trend
    earlier = trend.with_columns(pl.col("overall") - 0.05)
    moved = restatements(earlier, trend, model_changed=True)
    assert "A new model" in words(render(replace(report, restatements=moved)), "restatements")


def test_follow_up_shows_its_progress_then_its_check(followed_up):
    assert "before they count" in words(render(followed_up(1.0, 0.003)), "followup")
    section = words(render(followed_up(1.0)), "followup")
    assert "bear out the range" in section
    assert not re.search(r"[a-z]\.[A-Z]", words(render(followed_up(0.7))))
    assert "±5 points Already there" in section


def test_table_3_is_balanced_only_under_the_papers_protocol(report):
    board = report.champion.leaderboard.with_columns(
        pl.lit(0.75).alias(f"balanced_{name}") for name in ("accuracy", "precision", "recall", "f1")
    )
    paper = replace(report, champion=replace(report.champion, leaderboard=board))
    assert "Linear 0.250 0.250" in words(render(report), "table-3")
    assert "Linear 0.750 0.750" in words(render(paper), "table-3")


def test_times_are_shown_in_the_reports_zone(report):
    through = datetime(2026, 3, 11, 23, 30, tzinfo=UTC)
    page = render(replace(report, timezone="Asia/Tokyo", data_through=through))
    assert "data through 12 Mar 2026, 08:30 (Asia/Tokyo)" in words(page)


def test_no_customer_or_agent_is_named(report):
    assert report.review.height
    assert not re.search(r"\bC\d{8}\b|\bA\d\d\b|example\.com", render(report))


def test_without_its_review_list_a_page_names_no_session(report):
    page = render(report)
    assert all(session in page for session in report.review["session_id"])
    assert listed_sessions(page) == report.review["session_id"].to_list()
    cleared = without_sessions(page)
    assert not re.search(r"S\d{8}", cleared)
    assert "was removed" in words(cleared, "review")
    assert words(cleared, "followup") == words(page, "followup")
    assert (listed_sessions(cleared), without_sessions(cleared)) == ([], cleared)


@pytest.mark.parametrize(
    ("refuted", "spanned", "said", "unsaid"),
    [
        ((), ("selection",), ["refute none", "The feeling itself decides"], ["2.5 times the"]),
        (
            ("no_wording_effect", "linear_wording_effect"),
            ("sensitivity",),
            ["refute these", "is left out", "counts evenly", f"up to {MOST_ODDS} times"],
            ["refute none", "The feeling itself decides", "every kind of chat"],
        ),
        (("constant_feeling_effect",), ("selection",), ["every kind of chat"], ["is left out"]),
    ],
)
def test_the_page_says_which_assumptions_the_data_refute(report, refuted, spanned, said, unsaid):
    bias = replace(report.analysis.bias, refuted=refuted, spanned=("transcript", "joint", *spanned))
    page = render(replace(report, analysis=replace(report.analysis, bias=bias)))
    text = words(page, "assumptions")
    assert [it for it in (*said, *unsaid) if it in text] == said
