import re

import polars as pl
import pytest

from reading import unscored, words
from unheard.report.page import render
from unheard.report.response_curve import response_curve
from unheard.report.seen import what_is_seen


def test_as_many_raters_read_unhappy_as_were_and_more_of_the_others(report):
    seen = what_is_seen(report.now)
    assert seen.raters.share.estimate == pytest.approx(
        report.analysis.scored.raters.estimate, abs=0.003
    )
    assert seen.non_raters.share.low > seen.raters.share.high
    assert seen.returns is None


@pytest.mark.parametrize(
    ("if_unhappy", "said"), [(4, "come back more often than"), (2, "do not clearly come back")]
)
def test_returns_are_held_against_how_the_unrated_read(help_desk, make_report, if_unhappy, said):
    chance = pl.when(pl.col("_truth") <= 2).then(if_unhappy).otherwise(2)
    sessions = help_desk[0].with_columns(returned_in_7_days=pl.int_range(pl.len()) % 10 < chance)
    assert said in words(render(make_report(sessions)), "seen")


def test_the_curve_gives_the_true_figure_at_the_true_ratio_of_answering(help_desk, report):
    unhappy, rated = pl.col("_truth") <= 2, pl.col("rating").is_not_null()
    truth, ratio = (
        help_desk[0]
        .select(unhappy.mean(), rated.filter(~unhappy).mean() / rated.filter(unhappy).mean())
        .row(0)
    )
    [band] = response_curve(report.analysis).bands
    overall = report.analysis.bias.overall
    assert f"{overall.low:.0%}"[:-1] + f"\N{EN DASH}{overall.high:.0%}" in band.says
    least, most = map(float, re.search(r"answer ([\d.]+) to ([\d.]+) times", band.says).groups())
    assert overall.covers(truth)
    assert least < ratio < most


def test_follow_up_is_marked_and_no_model_leaves_the_line_alone(
    followed_up, help_desk, make_report
):
    assert [band.kind for band in response_curve(followed_up(1.0).analysis).bands] == [
        "whole",
        "answers",
    ]
    curve = response_curve(make_report(unscored(help_desk[0])).analysis)
    assert (curve.bands, [mark.kind for mark in curve.marks]) == ([], ["survey"])
