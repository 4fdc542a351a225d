"""Which attributes become circumstances. All the data is synthetic."""

import numpy as np
import polars as pl
import pytest

from benchmarks.scored_sessions import CIRCUMSTANCES, HAPPY_ANSWER, hidden_share, hide, sessions
from unheard import estimate_bias, schema

ROW, RATED = pl.int_range(pl.len()), pl.col("dissatisfied").is_not_null()


def noise(seed, values, size=8000):
    return "v" + pl.Series(np.random.default_rng(seed).integers(0, values, size)).cast(pl.String)


def text(condition, yes, no=None):
    return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))


@pytest.fixture(scope="module")
def table():
    return hide(sessions(), HAPPY_ANSWER)


def chosen(table):
    return set(schema.circumstances(table.drop("truth"))) - set(schema.CIRCUMSTANCES)


def test_attributes_topics_and_who_replied_join_and_signs_do_not(table):
    table = table.with_columns(
        **dict.fromkeys(schema.SIGNS, ROW % 2 == 0),
        found_topic=noise(0, 8),
        replied_by=noise(1, 3),
        contact_reason=text(pl.col("truth") & (ROW % 3 == 0) | (ROW % 7 == 0), "late", "other"),
        plan=text(ROW % 3 == 0, "gold"),
        amount=(ROW * 1.5).cast(pl.String),
        order="A" + ROW.cast(pl.String),
        brand=pl.lit("ours"),
    )
    assert chosen(table) == {
        "team",
        "found_topic",
        "replied_by",
        "contact_reason",
        "plan",
        "amount",
    }


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("qa_result", noise(0, 2)),
        ("team", pl.when(RATED).then("team")),
        ("channel", pl.when(RATED | (ROW % 4 == 0)).then(noise(0, 2))),
        ("reason", text(pl.col("dissatisfied"), "slow")),
        ("reason", text(pl.col("dissatisfied") & (ROW % 5 == 0), "slow", "none given")),
        ("state", text(RATED, "answered", "sent")),
        ("outcome", text(pl.col("truth") ^ (ROW % 12 == 0), "fail", "pass")),
        ("audit", pl.when(ROW % 9 == 0).then(text(pl.col("truth"), "fail", "pass"))),
        ("grade", (pl.col("truth") * 30 + ROW % 4001 / 100).cast(pl.String)),
    ],
)
def test_the_outcome_in_disguise_and_what_only_raters_have_stay_out(table, name, values):
    assert name not in chosen(table.with_columns(**{name: values}))


def test_a_group_that_is_never_rated_is_no_leak(table):
    assert "queue" in chosen(
        table.with_columns(queue=text(~RATED & (ROW % 9 == 0), "night", "day"))
    )


def test_chats_that_no_team_took_are_no_leak(table):
    missed, short = (~RATED & (percent > ROW % 100) for percent in (3, 30))
    assert "team" in chosen(table.with_columns(pl.when(~missed).then("team")))
    status = text(short, "too_short", "unanswered").cast(schema.SESSIONS["status"])
    assert "team" in chosen(table.with_columns(pl.when(~short).then("team"), status=status))


def test_a_name_like_a_pattern_is_only_a_name(table):
    assert "^t.*$" in chosen(table.with_columns(**{"^t.*$": "team"}))


@pytest.mark.parametrize("rows", [0, 1, 30])
def test_a_tiny_table_is_no_error(table, rows):
    assert chosen(table.head(rows)) <= {"team"}


def test_many_idle_attributes_hardly_move_the_range(table):
    idle = {f"tag_{seed}": noise(seed, 20) for seed in range(12)}
    plain = estimate_bias(table, CIRCUMSTANCES)
    result = estimate_bias(table.with_columns(**idle), [*CIRCUMSTANCES, *idle])
    assert len(result.circumstances) <= 4
    assert result.non_raters.covers(hidden_share(table))
    assert result.non_raters.width == pytest.approx(plain.non_raters.width, rel=0.15)


@pytest.mark.parametrize("as_amount", [False, True], ids=["a topic", "an amount, as text"])
def test_the_one_that_matters_is_found_among_them_though_its_pull_cancels(as_amount):
    easy, hard = sessions(6000, share=0.1), sessions(6000, seed=1, share=0.6)
    hard = hard.with_columns(pl.col("score").sqrt())  # they read worse, however they went
    full = pl.concat([easy, hard]).drop("session_id").with_columns(is_hard=ROW >= 6000)
    kind = pl.col("is_hard") * 1000 + ROW % 997 if as_amount else pl.col("is_hard")
    idle = {f"tag_{seed}": noise(seed, 20, full.height) for seed in range(10)}
    table = hide(full, HAPPY_ANSWER + 0.9 * pl.col("is_hard"))
    table = table.with_columns(**idle, kind=kind.cast(pl.String))
    result = estimate_bias(table, [*CIRCUMSTANCES, *idle, "kind"])
    assert "kind" in result.circumstances
    assert result.methods["selection"].covers(hidden_share(table))
    assert not estimate_bias(table, CIRCUMSTANCES).methods["selection"].covers(hidden_share(table))
