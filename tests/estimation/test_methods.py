"""The contract that every method keeps, and that one file is all a new one takes."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from unheard.estimation import analyse
from unheard.estimation.methods import METHODS
from unheard.estimation.methods.transcript import Transcript
from unheard.estimation.stats.intervals import Ranges


@pytest.fixture(scope="module")
def table():
    """Anyone answers, so every method's assumption holds."""
    rng, size = np.random.default_rng(0), 30_000
    feeling = rng.normal(size=size)
    rating = pl.Series(np.digitize(feeling, [-1.1, -0.6, 0, 0.6]) + 1)
    known = rating.clone().set(pl.Series(rng.random(size) > 0.2), None)
    start = datetime(2026, 1, 5, tzinfo=UTC)
    return pl.DataFrame(
        {
            "score": expit(rng.normal(size=size) - 2 * feeling),
            "truth": rating,
            "rating": known,
            "dissatisfied": known <= 2,
            "team": rng.choice(["a", "b"], size),
            "started_at": [start + timedelta(days=int(day)) for day in rng.integers(0, 21, size)],
        }
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_method_alone_covers_the_truth_where_its_assumption_holds(table, name, monkeypatch):
    for other, method in METHODS.items():
        monkeypatch.setattr(method, "in_range", other == name)
    result, unrated = analyse(table, segments=["team"]), table.filter(pl.col("rating").is_null())
    assert result.bias.spanned == (name,)
    assert result.bias.non_raters.covers((unrated["truth"] <= 2).mean())
    assert result.bias.non_raters.width < (0.2 if name == "sensitivity" else 0.1)
    assert result.csat.non_raters.covers((unrated["truth"] >= 4).mean())
    for row in result.segments.to_dicts():
        truth = (unrated.filter(team=row["value"])["truth"] <= 2).mean()
        assert row["non_raters_low"] < truth < row["non_raters_high"]


class Gloomy(Transcript):
    """Allows for up to 20 points more."""

    def pooled(self, weights):
        estimate = super().pooled(weights)
        return replace(estimate, share=self._raised(estimate.share), gap=self._raised(estimate.gap))

    def by_group(self, partition):
        estimates = super().by_group(partition)
        return replace(estimates, share=self._raised(estimates.share))

    @staticmethod
    def _raised(figure):
        return Ranges(figure.estimate, figure.low, figure.high + 0.2)


def test_a_new_method_reaches_the_headline_csat_periods_and_segments(table, monkeypatch):
    before = analyse(table, segments=["team"])
    monkeypatch.setitem(METHODS, "gloomy", Gloomy)
    after = analyse(table, segments=["team"])
    assert after.bias.non_raters.high == after.bias.methods["gloomy"].high
    assert after.bias.non_raters.high > before.bias.non_raters.high + 0.15
    assert after.csat.non_raters.low < before.csat.non_raters.low - 0.05
    for part in ("trend", "segments"):
        was, now = (getattr(it, part)["overall_high"] for it in (before, after))
        assert (now > was + 0.03).all()
