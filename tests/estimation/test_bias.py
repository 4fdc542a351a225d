import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from benchmarks.scored_sessions import CIRCUMSTANCES, HAPPY_ANSWER, hidden_share, hide, sessions
from unheard import InputError, estimate_bias

DISSATISFIED = pl.col("dissatisfied")


@pytest.fixture(scope="module")
def table():
    return hide(sessions(), HAPPY_ANSWER)


@pytest.fixture(scope="module")
def result(table):
    return estimate_bias(table, CIRCUMSTANCES)


def test_finds_that_the_happy_answer(table, result):
    assert result.verdict == "non_raters_less_satisfied"
    assert result.basis == "model"
    assert result.non_raters.covers(hidden_share(table))
    assert result.overall.covers(table["truth"].mean())
    assert result.raters.estimate == table["dissatisfied"].mean()
    assert result.gap.estimate == pytest.approx(result.non_raters.estimate - result.raters.estimate)
    assert result.answer_odds == pytest.approx(np.exp(-1.5), rel=0.3)


def test_finds_that_the_unhappy_answer():
    result = estimate_bias(hide(sessions(), -2 + DISSATISFIED.cast(pl.Int8)), CIRCUMSTANCES)
    assert result.verdict == "non_raters_more_satisfied"
    assert result.overturn_odds < 1


def test_the_range_spans_the_assumptions_that_stand(result):
    assert (result.spanned, result.refuted) == (("transcript", "selection", "joint"), ())
    transcript, selection, joint = map(result.methods.get, result.spanned)
    assert result.non_raters.low == transcript.low
    assert result.non_raters.high == max(selection.high, joint.high)
    assert transcript.estimate < result.non_raters.estimate < selection.estimate


def test_the_bounds_need_no_assumption(table, result):
    assert result.bounds.low == pytest.approx(table["dissatisfied"].fill_null(False).mean())
    assert result.bounds.high == pytest.approx(table["dissatisfied"].fill_null(True).mean())


def test_selection_as_strong_as_the_overturn_odds_closes_the_gap():
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-1, 1.5, 200_000))
    table = hide(
        pl.DataFrame({"score": p, "dissatisfied": rng.random(len(p)) < p, "rating": None}),
        -1 - 2 * pl.col("score"),
    )
    result = estimate_bias(table)
    silent = table.filter(DISSATISFIED.is_null())["score"].to_numpy()
    share = expit(logit(silent) - np.log(result.overturn_odds)).mean()
    assert result.overturn_odds > 1.5
    assert share == pytest.approx(result.raters.estimate, abs=0.008)


def test_the_count_sees_a_difference_where_there_is_none():
    result = estimate_bias(hide(sessions(separation=1.0)), CIRCUMSTANCES)
    assert result.chi_squared.p_value < 0.001
    assert result.verdict == "no_clear_difference"
    assert result.overturn_odds is None


def test_scores_need_not_be_calibrated(table, result):
    squashed = estimate_bias(table.with_columns(pl.col("score") ** 4), CIRCUMSTANCES)
    assert squashed.non_raters.estimate == pytest.approx(result.non_raters.estimate, abs=0.01)


def test_the_order_of_rows_changes_no_digit(table):
    table = table.with_columns(customer_id=pl.int_range(pl.len()) % 3000)

    def estimate(rows):
        rows = rows.with_columns(pl.col("team").cast(pl.Categorical))
        return estimate_bias(rows, [*CIRCUMSTANCES, "team"])

    assert estimate(table) == estimate(table.sample(fraction=1, shuffle=True, seed=1))


def test_a_table_of_text_gives_the_same_figures(table):
    clean = table.select("score", "dissatisfied", "rating")
    text = clean.cast(pl.String).fill_null(" ").with_columns(DISSATISFIED.str.to_uppercase())
    floats = clean.cast(pl.Float64).fill_null(float("nan"))
    assert estimate_bias(text) == estimate_bias(floats) == estimate_bias(clean)


def test_awkward_circumstances_do_no_harm(table, result):
    row = pl.int_range(pl.len())
    awkward = {
        "constant": pl.lit(7),
        "empty": pl.lit(None, pl.String),
        "copy": 2 * pl.col("log_messages"),
        "holes": pl.when(row % 3 > 0).then(pl.col("log_messages")),
        "infinite": pl.when(row % 50 > 0).then(row % 7).otherwise(float("inf")),
        "outlier": pl.when(row == 5).then(1e30).otherwise(row % 11),
        "^ticket$": row.cast(pl.String),
        "agent": (row % 200).cast(pl.String),
        "maybe": pl.when(row % 4 > 0).then(row % 2 == 0),
        "day": pl.col("started_at").dt.date(),
    }
    with_all = estimate_bias(table.with_columns(**awkward), [*CIRCUMSTANCES, *awkward])
    assert with_all.non_raters.estimate == pytest.approx(result.non_raters.estimate, abs=0.015)
    assert with_all.non_raters.covers(hidden_share(table))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.clear(), "too_few_ratings"),
        (lambda t: t.with_columns(dissatisfied=None), "too_few_ratings"),
        (lambda t: t.drop_nulls("dissatisfied"), "no_non_raters"),
        (lambda t: t.with_columns(score=None), "no_scores"),
        (lambda t: t.with_columns(pl.when(DISSATISFIED.is_null()).then("score")), "no_scores"),
        (lambda t: t.with_columns(score=0.5), "weak_model"),
    ],
)
def test_little_data_is_no_error(table, change, cause):
    table = change(table)
    result = estimate_bias(table, CIRCUMSTANCES)
    assert (result.verdict, result.reason.cause) == ("not_enough_signal", cause)
    assert result.raters.estimate == table["dissatisfied"].cast(pl.Boolean).mean()
    assert (result.non_raters.low, result.non_raters.high) == (0, 1)


def test_without_non_raters_the_whole_picture_is_the_survey():
    result = estimate_bias(sessions(500))
    assert result.overall.low == result.overall.high == result.raters.estimate


@pytest.mark.parametrize(
    ("change", "circumstances", "message"),
    [
        (lambda t: t.to_dicts(), [], "Polars DataFrame"),
        (lambda t: t.drop("score"), [], "no column `score`"),
        (lambda t: t, ["lenght"], "no column `lenght`.*log_messages"),
        (lambda t: t, ["rating"], "cannot be a circumstance"),
        (lambda t: t.with_columns(pl.col("score") * 100), [], "`score` must be a probability"),
        (lambda t: t.with_columns(score=pl.lit("high")), [], "`score` must be.*row 1"),
        (lambda t: t.with_columns(dissatisfied="rating"), [], "`dissatisfied` must be true or"),
        (lambda t: t.with_columns(pl.col("rating") * 2), [], "`rating` must be a whole number"),
        (lambda t: t.with_columns(tags=[1, 2]), ["tags"], "numbers, booleans or text"),
        (lambda t: pl.concat([t, t[3]]), [], "'3' has more than one row"),
    ],
)
def test_mistakes_are_named(table, change, circumstances, message):
    with pytest.raises(InputError, match=message):
        estimate_bias(change(table), circumstances)


@pytest.mark.filterwarnings("error")
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from([None, 0.0, 0.2, 0.21, 0.7, 1.0]),
            st.sampled_from([None, None, True, False]),
            st.sampled_from([None, "a", "b"]),
            st.sampled_from([None, True, True, False]),
        ),
        min_size=12,
        max_size=40,
    ),
    copies=st.sampled_from([1, 30]),
)
def test_any_table_gives_ordered_ranges_and_strict_json(rows, copies):
    schema = {"score": float, "dissatisfied": bool, "customer_id": str, "offered": bool}
    table = pl.DataFrame(rows * copies, schema, orient="row")
    result = estimate_bias(table, ["customer_id"], min_ratings=1)
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert summary["sessions"] == table.height
    for figure in (result.raters, result.non_raters, result.overall, *result.methods.values()):
        assert 0 <= figure.low <= figure.high <= 1
        assert figure.estimate is None or figure.covers(figure.estimate)


def test_imports_nothing_heavy():
    code = "import sys, unheard; unheard.estimate_bias; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "prefect", "mlflow", "sklearn", "pandas"} & set(loaded.stdout.split())
