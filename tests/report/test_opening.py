from dataclasses import replace

import polars as pl
import pytest
from markdown_it import MarkdownIt

from unheard.estimation import Health, Interval
from unheard.report.opening import headline
from unheard.report.summary import markdown


def with_bias(report, **figures):
    bias = replace(report.analysis.bias, **figures)
    return replace(report, analysis=replace(report.analysis, bias=bias, scored=bias))


def test_the_headline_is_the_surveys_csat_its_range_and_the_chats_covered(report, help_desk):
    sessions, whole = help_desk[0], report.analysis.csat.overall
    rated = sessions.drop_nulls("rating")
    assert headline(report).splitlines()[0] == (
        f"Your survey shows {(rated['rating'] >= 4).mean():.0%} CSAT. With the unrated chats "
        f"included, it is probably between {whole.low:.0%} and {whole.high:.0%}. The survey covers "
        f"{rated.height / 4000:.0%} of your 4,000 chats."
    ).replace(".0%", "%")


def test_the_papers_count_has_no_say_in_the_opening(report):
    methods = report.analysis.bias.methods | {"count": Interval(0.99, 0.98, 1.0)}
    assert markdown(with_bias(report, methods=methods, chi_squared=None)) == markdown(report)


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        ("non_raters_less_satisfied", "read as less satisfied"),
        ("non_raters_more_satisfied", "read as more satisfied"),
        ("no_clear_difference", "read neither clearly better nor worse"),
    ],
)
def test_a_models_verdict_says_only_what_the_chats_read_like(report, verdict, words):
    assert f"The unrated chats {words}" in headline(with_bias(report, verdict=verdict))


@pytest.mark.parametrize(
    ("drawn_share", "words"), [(1.0, "did not rate were less"), (0.3, "chats read as less")]
)
def test_only_answers_that_speak_for_most_say_how_customers_felt(followed_up, drawn_share, words):
    report = followed_up(drawn_share)
    assert report.analysis.bias.basis == "followup"
    assert words in headline(report)
    assert f"{report.analysis.bias.followup.answered} follow-up answers" in headline(report)


def test_synthetic_data_and_an_unhealthy_model_come_first(report):
    health = Health(False, True, ("It drifted.",), 80, 0.88, None, None, None, None, None)
    flagged = replace(report, synthetic=True, champion=replace(report.champion, health=health))
    synthetic, warning, *rest = headline(flagged).splitlines()
    assert "synthetic" in synthetic
    assert "(Linear, version 3) is unhealthy" in warning
    assert warning.endswith("It drifted.")
    assert rest == headline(report).splitlines()


def test_users_text_stays_text_in_markdown(report):
    notes = [
        "<img src=x onerror=alert(1)> **bold** _it_ `code` ~~gone~~ &amp;",
        "[link](https://example.com) ![image](x) <https://example.com> a|b \\",
        "# heading",
        "- item",
        "12. item",
        "> quote",
    ]
    segments = report.analysis.segments.with_columns(
        value=pl.lit("x\n\n# *y*"), versus_rest=pl.lit("higher")
    )
    hostile = replace(report, notes=notes, analysis=replace(report.analysis, segments=segments))
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown(hostile))
    inline = [token for block in blocks for token in block.children or []]
    assert {token.type for token in inline} == {"text"}
    assert {*notes} <= {token.content for token in inline}
    assert any("team “x # *y*”" in token.content for token in inline)


def test_markdown_names_no_session(report):
    assert report.review.height == 20
    assert not [it for it in report.review["session_id"] if it in markdown(report)]


def test_many_short_chats_do_not_unsay_how_the_others_read(help_desk, make_report):
    short = (pl.col("status") == "unanswered") & (pl.int_range(pl.len()) % 2 == 0)
    status = pl.when(short).then(pl.lit("too_short")).otherwise(pl.col("status").cast(pl.String))
    report = make_report(help_desk[0].with_columns(status=status))
    assert report.analysis.bias.verdict != report.analysis.scored.verdict
    assert "Among the longer chats, the unrated ones point to less" in headline(report)
