import json
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from unheard import InputError, estimate_bias
from unheard.backtest import RULES, Rule
from unheard.estimation import Interval, analyse
from unheard.estimation.answers import MIN_ANSWERS, estimate_followup
from unheard.estimation.results import UNKNOWN, ModelRange
from unheard.estimation.silence import stand_ins
from unheard.followup.planner import Planner
from unheard.followup.priorities import priorities
from unheard.followup.sampling import draw
from unheard.workspace.followup_settings import FollowupSettings

ANYONE, HAPPY = RULES[:2]
# In this world, whose scores are calibrated, the two pulls all but cancel.
HIDDEN = Rule("hidden", "The happy answer, and the curt", dissatisfied=-1.2, score=1.2)


class World:
    """Sessions with known outcomes, of which a rule has let 16% be rated."""

    def __init__(self, rule, seed=0, size=6000, separation=1.9):
        self.rng = rng = np.random.default_rng(seed)
        self.unhappy = rng.random(size) < 0.3
        evidence = rng.normal(size=size) + separation * (self.unhappy - 0.5)
        self.score = expit(separation * evidence - 0.85)
        full = pl.DataFrame({"score": self.score, "dissatisfied": self.unhappy})
        self.unrated = rng.random(size) >= rule.chances(full)
        self.table = full.with_columns(pl.when(pl.Series(~self.unrated)).then("dissatisfied"))
        self.truth = self.unhappy[self.unrated].mean()

    def followed_up(self, budget, replies=(1, 1), among=True):
        """The three documented columns. `replies` are the chances of the happy and the unhappy."""
        rows = np.flatnonzero(self.unrated & among)
        weights = priorities(self.score[rows], np.zeros(len(rows)))
        chance, invited = np.full(len(self.score), np.nan), np.zeros(len(self.score), bool)
        chance[rows], invited[rows] = draw(weights, np.arange(len(rows)), budget, self.rng)
        answered = invited & (self.rng.random(len(chance)) < np.take(replies, self.unhappy * 1))
        return self.table.with_columns(
            followup_probability=pl.Series(chance, nan_to_null=True),
            followup_invited=invited,
            followup_dissatisfied=pl.when(pl.Series(answered)).then(pl.Series(self.unhappy)),
        )

    def called(self, table, calls, replies, among=True):
        """The table after a second wave at an even draw of the silent."""
        silent = table["followup_invited"] & table["followup_dissatisfied"].is_null()
        silent = silent.to_numpy() & among
        called = np.zeros(len(silent), bool)
        called[self.rng.permutation(np.flatnonzero(silent))[:calls]] = True
        answered = called & (self.rng.random(len(called)) < np.take(replies, self.unhappy * 1))
        return table.with_columns(
            pl.col("followup_dissatisfied").fill_null(
                pl.when(pl.Series(answered)).then(pl.Series(self.unhappy))
            ),
            followup_call_probability=silent * called.sum() / silent.sum(),
            followup_called=called,
        )

    def without_a_model(self, table):
        non_raters = table.with_columns(p=self.score).filter(self.unrated)
        return estimate_followup(non_raters, lambda _: ModelRange(UNKNOWN))

    def ranges(self, draws, budget, p):
        """Many draws that all answer, without the cost of a model-based range."""
        tables = (self.followed_up(budget).with_columns(p=p) for _ in range(draws))
        return [
            estimate_followup(table.filter(self.unrated), lambda _: ModelRange(UNKNOWN)).non_raters
            for table in tables
        ]


def coverage(ranges, truth):
    return np.mean([it.covers(truth) for it in ranges])


def width(ranges):
    return np.mean([it.width for it in ranges])


def test_answers_settle_what_cancelling_causes_hid():
    world = World(HIDDEN)
    before = estimate_bias(world.table)

    after = estimate_bias(world.followed_up(1200))

    assert (before.basis, before.non_raters.covers(world.truth)) == ("model", False)
    assert (after.basis, after.non_raters.covers(world.truth)) == ("followup", True)
    assert (after.followup.invited, after.followup.answered) == (1200, 1200)
    assert after.followup.borne_out is False
    assert astuple(after.raters) == pytest.approx(astuple(before.raters))
    assert after.rated == before.rated
    json.dumps(after.to_dict(), allow_nan=False)


def test_answers_narrow_and_bear_out_a_sound_range():
    world = World(HAPPY)

    result = estimate_bias(world.followed_up(600))

    assert result.followup.borne_out is True
    assert result.non_raters.width < result.followup.model_range.width / 2


def test_a_good_model_saves_answers_and_a_bad_one_costs_few():
    world = World(HAPPY)
    size = world.unrated.sum()
    plain = 2 * 1.96 * np.sqrt(world.truth * (1 - world.truth) * (1 / 300 - 1 / size))

    good = world.ranges(300, 300, world.score)
    world.score = np.full(6000, 0.3)  # as the plan's calibration leaves a useless score
    bad = world.ranges(300, 300, world.rng.beta(0.2, 0.2, 6000))

    assert 0.92 < coverage(good, world.truth) < 0.98
    assert 0.92 < coverage(bad, world.truth) < 0.98
    assert (plain / width(good)) ** 2 > 1.8
    assert width(bad) < 1.05 * plain


def test_the_range_holds_with_the_fewest_answers():
    world = World(ANYONE, size=2000, separation=2.6)

    ranges = world.ranges(400, 50, world.score)

    assert coverage([it for it in ranges if it != UNKNOWN], world.truth) > 0.93
    assert ranges.count(UNKNOWN) < 40


def test_too_few_answers_leave_the_model_basis():
    world = World(HAPPY)

    result = estimate_bias(world.followed_up(20))

    assert result.basis == "model"
    assert astuple(result.non_raters) == pytest.approx(
        astuple(estimate_bias(world.table).non_raters)
    )
    assert result.followup.answers_needed >= MIN_ANSWERS - 20


def test_answers_without_a_surprise_do_not_give_certainty():
    table = World(ANYONE).followed_up(60)

    share = estimate_bias(table.with_columns(pl.col("followup_dissatisfied").replace(True, False)))

    assert share.non_raters.estimate < 0.02
    assert share.non_raters.high > 0.04


@pytest.mark.parametrize("replies", [(0.47, 0.24), (0.12, 0.05)])
def test_the_silent_keep_a_range_that_is_no_wider_than_before(replies):
    worlds = [World(rule, seed) for rule in RULES[:3] for seed in range(12)]

    results = [estimate_bias(world.followed_up(600, replies)).followup for world in worlds]

    assert all(it.usable and it.silent == 600 - it.answered for it in results)
    assert (
        np.mean([it.non_raters.covers(w.truth) for it, w in zip(results, worlds, strict=True)])
        > 0.9
    )
    assert width(it.non_raters for it in results) < width(it.model_range for it in results)


def test_one_stand_in_stays_right_among_those_who_select_themselves_by_feeling():
    world = World(ANYONE, size=50_000)

    by_wording, by_feeling = stand_ins(world.score, 0.3)

    assert [by_wording.mean(), by_feeling.mean()] == pytest.approx([0.3, 0.3], abs=1e-3)
    by_class = [by_feeling[world.unhappy].mean(), by_feeling[~world.unhappy].mean()]
    assert by_class == pytest.approx([1, 0], abs=0.02)


def test_answers_that_refute_every_assumption_speak_for_the_silent_too():
    world = World(HIDDEN, size=20_000)

    result = estimate_bias(world.followed_up(3000, (0.3, 0.3)))

    assert result.followup.model_range.high < world.truth - 0.03
    assert result.non_raters.covers(world.truth)


def test_sessions_that_could_not_be_drawn_stay_on_the_model_basis():
    world = World(HAPPY)
    model = estimate_bias(world.table).non_raters

    result = estimate_bias(world.followed_up(300, among=np.arange(6000) < 1200))

    assert result.followup.reach == pytest.approx(0.2, abs=0.01)
    assert 0.75 * model.width < result.non_raters.width < model.width
    assert result.followup.drawn_range.width < model.width / 2


def test_without_a_model_the_silent_could_be_anything():
    world = World(ANYONE, size=400)

    share = estimate_bias(world.followed_up(1000, (0.8, 0.8))).followup

    assert share.non_raters.width == pytest.approx(share.silent / share.invited)
    assert share.non_raters.covers(world.truth)
    assert share.borne_out is None


def test_asking_everyone_leaves_no_doubt():
    world = World(HAPPY)

    share = estimate_bias(world.followed_up(6000)).non_raters

    assert share == Interval(*[pytest.approx(world.truth)] * 3)


def test_an_answer_that_nobody_asked_for_stays_out():
    table = World(HAPPY).followed_up(300)
    uninvited = pl.when(~pl.col("followup_invited")).then(True)

    padded = estimate_bias(table.with_columns(pl.coalesce("followup_dissatisfied", uninvited)))

    assert astuple(padded.non_raters) == pytest.approx(astuple(estimate_bias(table).non_raters))
    assert padded.followup.ignored == padded.unrated - 300


def test_scores_that_have_since_learnt_the_answers_do_not_narrow_the_range():
    table = World(HAPPY).followed_up(300).with_columns(followup_score="score")
    learnt = pl.coalesce(pl.col("followup_dissatisfied") * 0.98 + 0.01, "score")

    after = estimate_bias(table.with_columns(score=learnt)).non_raters

    assert after.width == pytest.approx(estimate_bias(table).non_raters.width)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.exclude("followup_invited"), "`followup_invited` is missing"),
        ({"followup_probability": pl.lit(12.0)}, "not a probability"),
        ({"followup_dissatisfied": pl.lit(4)}, "not true or false"),
        ({"followup_invited": pl.lit("maybe")}, "not true or false"),
        ({"followup_probability": pl.when("followup_invited").then(0.05)}, "invited or not"),
    ],
)
def test_columns_that_would_mislead_are_refused(change, message):
    table = World(ANYONE).followed_up(300)

    with pytest.raises(InputError, match=message):
        estimate_bias(
            table.with_columns(**change) if isinstance(change, dict) else table.select(change)
        )


FEW, MOST = (0.25, 0.11), (0.94, 0.84)  # who replies, of the happy and the unhappy


def test_calls_that_are_all_answered_give_an_unbiased_range_of_the_right_width():
    world = World(HAPPY, size=3000)

    tables = (world.called(world.followed_up(400, FEW), 120, (1, 1)) for _ in range(300))
    ranges = [world.without_a_model(table).non_raters for table in tables]

    estimates = np.array([it.estimate for it in ranges])
    assert estimates.mean() == pytest.approx(world.truth, abs=0.005)
    assert width(ranges) == pytest.approx(2 * 1.96 * estimates.std(), rel=0.12)
    assert coverage(ranges, world.truth) > 0.92


def test_a_second_wave_settles_what_few_replies_leave_open():
    world = World(HAPPY)
    invited = world.followed_up(400, FEW)

    first, second = map(estimate_bias, (invited, world.called(invited, 200, MOST)))

    assert second.non_raters.width < 0.7 * first.non_raters.width
    assert second.non_raters.covers(world.truth)
    assert second.followup.reply_rate == first.followup.reply_rate
    assert second.followup.silent_share == pytest.approx(0.08, abs=0.04)
    assert astuple(second.followup.second_wave)[:3] == (True, first.followup.silent, 200)
    json.dumps(second.to_dict(), allow_nan=False)


def test_a_second_wave_reaches_csat_and_groups():
    world = World(HAPPY)
    rating = pl.Series(np.where(world.unhappy, 1, world.rng.choice([3, 5], 6000)))
    invited = world.followed_up(800, FEW).with_columns(team=pl.int_range(6000) % 2)

    first, second = (
        analyse(
            table.with_columns(
                rating=pl.when(pl.col("dissatisfied").is_not_null()).then(rating),
                followup_rating=pl.when(pl.col("followup_dissatisfied").is_not_null()).then(rating),
            ),
            segments=["team"],
        )
        for table in (invited, world.called(invited, 500, MOST))
    )

    assert second.csat.overall.covers((rating == 5).mean())
    assert second.csat.overall.width < 0.85 * first.csat.overall.width
    widths = [it.segments["overall_high"] - it.segments["overall_low"] for it in (first, second)]
    assert (widths[1] < 0.6 * widths[0]).all()


def test_invitees_who_could_not_be_called_stay_unknown():
    world = World(HAPPY)
    barred = world.unhappy & (np.arange(6000) % 2 == 0)

    result = world.without_a_model(world.called(world.followed_up(800, FEW), 300, (1, 1), ~barred))

    assert result.silent_share == pytest.approx(0.89 * barred[world.unrated].mean(), abs=0.03)
    assert result.non_raters.covers(world.truth)


def test_a_late_answer_from_one_passed_over_for_a_call_stays_out():
    world = World(HAPPY)
    table = world.called(world.followed_up(400, FEW), 200, MOST)
    passed_over = (pl.col("followup_call_probability") > 0) & ~pl.col("followup_called")

    late = table.with_columns(
        pl.coalesce("followup_dissatisfied", pl.when(passed_over).then(False))
    )

    before, after = world.without_a_model(table), world.without_a_model(late)
    assert after.non_raters == before.non_raters
    assert after.ignored == table.filter(passed_over).height


def test_a_handful_of_calls_speak_for_nobody_else():
    world = World(HAPPY)
    invited = world.followed_up(400, FEW)

    before, after = map(estimate_bias, (invited, world.called(invited, 12, MOST)))

    assert (after.basis, after.followup.second_wave.usable) == ("followup", False)
    assert after.non_raters.width == pytest.approx(before.non_raters.width, rel=0.1)


def odds_apart(rate):
    """About this reply rate, with the unhappy 1 lower in log-odds."""
    return expit(logit(rate) + np.array([0.35, -0.65]))


def achieved(world, plan, draws=8):
    tables = [
        world.followed_up(plan.invitations, odds_apart(plan.reply_rate)) for _ in range(draws)
    ]
    if plan.calls:
        tables = [world.called(it, plan.calls, odds_apart(plan.call_reply_rate)) for it in tables]
    return width(estimate_bias(table).non_raters for table in tables) / 2


def test_a_budget_buys_what_the_planner_says_at_each_reply_rate():
    world = World(HAPPY)

    plans = Planner(analyse(world.table), FollowupSettings()).by_reply_rate(600, 5000, 150)

    for plan in plans[::3]:
        assert achieved(world, plan, 4) == pytest.approx(plan.margin, rel=0.15)


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.95])
def test_the_planner_names_a_plan_that_helps_at_any_reply_rate(rate):
    world = World(HAPPY)

    outlook = Planner(analyse(world.table), FollowupSettings(reply_rate=rate)).outlook()

    assert achieved(world, outlook.cheapest) < 0.9 * outlook.now
    assert all(it.invitations or it.with_more_replies for it in outlook.targets)


def test_calls_are_planned_only_where_they_are_worth_their_cost():
    analysis = analyse(World(HAPPY).table)

    def calls(**settings):
        return Planner(analysis, FollowupSettings(**settings)).outlook().cheapest.calls

    assert calls(reply_rate=0.1) > calls(reply_rate=0.9) == 0
    assert calls(call_cost=1) > calls(call_cost=100)


def test_the_planner_counts_the_answers_so_far_and_their_reply_rate():
    world = World(HAPPY, size=12_000)
    earlier = np.arange(12_000) < 6000
    first = world.followed_up(250, among=earlier)

    outlook = Planner(analyse(first), FollowupSettings(reply_rate=0.1)).outlook()
    three = outlook.targets[1]
    second = world.followed_up(three.invitations, among=~earlier)

    assert (outlook.reply_rate, three.calls) == (1, 0)
    assert three.sessions == (world.unrated & ~earlier).sum()
    both = pl.concat([first.head(6000), second.tail(6000)])
    assert estimate_bias(both).non_raters.width / 2 == pytest.approx(0.03, rel=0.1)
