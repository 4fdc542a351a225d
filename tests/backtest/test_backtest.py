import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.scored_sessions import CIRCUMSTANCES, sessions
from unheard import InputError
from unheard.backtest import ALL_RULES, OPPOSING, RULES, TABLE_RULES, backtest
from unheard.backtest.traits import with_traits
from unheard.features.transcripts import Transcripts
from unheard.schema import MESSAGES

TABLE = sessions(5000)
HAPPY = RULES[1]


def run(table=TABLE, **options):
    return backtest(table, lambda known: table["score"].to_numpy(), CIRCUMSTANCES, **options)


@pytest.mark.parametrize("rule", TABLE_RULES, ids=lambda rule: rule.name)
def test_every_rule_keeps_the_response_rate(rule):
    assert rule.chances(TABLE, 0.16).mean() == pytest.approx(0.16)


def test_a_rule_moves_the_log_odds_as_it_says():
    chances = HAPPY.chances(TABLE)
    assert np.ptp(np.log(chances / (1 - chances))) == pytest.approx(1.5)
    assert chances[TABLE["dissatisfied"]].max() == chances.min()


def test_errors_coverage_and_verdicts():
    result = run(draws=10, rules=[*RULES, OPPOSING])
    assert result.height == 9 * 7
    assert set(result["response"]) == {0.16}
    happy = {row["method"]: row for row in result.filter(rule="happy").to_dicts()}
    assert happy["survey"]["bias"] < -0.15
    assert happy["selection"]["error"] < happy["headline"]["error"] < happy["transcript"]["error"]
    assert happy["headline"]["non_raters_less_satisfied"] == 1
    assert happy["survey"]["non_raters_less_satisfied"] is None
    coverage = result.filter(method="headline")["coverage"]
    assert coverage.head(len(RULES)).mean() >= 0.93
    opposing = result.row(-1, named=True)
    assert min(opposing["coverage"], opposing["wording_found"]) >= 0.8
    assert (opposing["wrong_way"], happy["headline"]["wording_found"]) == (0, 0)


def test_a_verdict_against_the_truth_counts_as_the_wrong_way():
    def refit(known):  # the hidden read far better than they went
        return np.where(known, TABLE["score"], TABLE["score"] / 20)

    row = backtest(TABLE, refit, draws=2, rules=[HAPPY]).row(-1, named=True)
    assert row["wrong_way"] == row["non_raters_more_satisfied"] > 0


def test_each_draw_refits_on_its_own_ratings():
    seen = []

    def refit(known):
        seen.append(known)
        return TABLE["score"].to_numpy()

    backtest(TABLE.drop("score"), refit, draws=2, rules=[HAPPY])
    assert [known.mean() for known in seen] == pytest.approx([1, 0.16, 0.16], abs=0.02)
    assert (seen[1] != seen[2]).any()


def test_draws_depend_on_the_seed_alone():
    alone = run(draws=2, rules=[HAPPY])
    assert_frame_equal(alone, run(TABLE.reverse(), draws=2, rules=RULES[:2]).filter(rule="happy"))
    assert not alone.equals(run(draws=2, rules=[HAPPY], seed=1))


def test_too_few_ratings_are_not_refitted_or_counted_as_covered():
    def refit(known):
        raise AssertionError

    row = backtest(TABLE, refit, draws=3, response=0.016, rules=[HAPPY]).row(-1, named=True)
    assert (row["not_enough_signal"], row["estimated"], row["coverage"]) == (1, 0, None)
    assert row["note"].startswith("Keeping 2% leaves under 50 ratings of one class. It takes about")


def test_with_few_ratings_more_of_them_are_kept():
    result = run(TABLE.head(389), draws=5, rules=RULES[:3]).filter(method="headline")
    assert result["estimated"].to_list() == [5, 5, 5]
    anyone, happy, unhappy = result["response"]
    assert 0.16 < unhappy <= anyone < happy <= 0.8


def test_the_ratings_that_a_note_asks_for_are_enough():
    note = run(TABLE.head(200), draws=3, rules=[HAPPY])["note"][-1]
    needed = int(note.split("about ")[1].split()[0])
    assert run(TABLE.head(needed), draws=3, rules=[HAPPY])["estimated"][-1] == 3


def chats(customer_lines):
    rows = [
        {"session_id": str(number), "speaker": speaker, "text": text}
        for number, lines in enumerate(customer_lines)
        for speaker, text in [("agent", "thanks useless"), *(("customer", it) for it in lines)]
    ]
    return Transcripts.from_messages(pl.DataFrame(rows, MESSAGES))


def test_the_rules_about_words_read_the_customers_first_and_last_messages():
    table = TABLE.head(600)
    unhappy, topics = table["dissatisfied"].to_numpy(), np.arange(600) % 2
    ends = np.where(unhappy, "useless slow rude bad awful", "thanks great kind good lovely")
    lines = [
        [("refund", "parcel")[topic], "hi", "thanks useless", "so", "so", end]
        for topic, end in zip(topics, ends, strict=True)
    ]
    table = with_traits(table, chats(lines))
    assert (table["_gripe"] == unhappy).all()
    assert (table["_thanks"] != unhappy).all()
    assert table["_topic"].to_list() == [table["_topic"][0], table["_topic"][1]] * 300
    assert table["_topic"].n_unique() == 2
    assert run(table, draws=1)["rule"].n_unique() == len(ALL_RULES)


def test_chats_in_which_no_customer_writes_have_no_traits():
    table = with_traits(TABLE.head(20), chats([[]] * 20))
    assert table.select("_thanks", "_gripe", "_topic").unique().rows() == [(False, False, 0)]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.with_columns(dissatisfied=None), {}, "rated sessions"),
        (TABLE.drop("rating"), {"draws": 1}, "'extremes' needs `rating`"),
        (TABLE, {"response": 16}, "between 0 and 1"),
        (TABLE, {"draws": 0}, "one draw"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        run(table, **options)
