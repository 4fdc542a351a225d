"""The contract that every registered model keeps."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from unheard.features.transcripts import Transcripts
from unheard.identity import digests
from unheard.lightning_modules.data import Sequences
from unheard.models.attribution import message_effects, score_without
from unheard.models.base import FitData, Labels, Recipe
from unheard.models.committee import Committee, Part, Provenance
from unheard.models.crossfit import FOLDS, fit_member, folds_of, out_of_fold, oversampled
from unheard.models.evaluation import calibrate
from unheard.models.families import FAMILIES, family_named
from unheard.models.valence import Valence, ValenceOptions
from unheard.schema import MESSAGES, TIME

SMALL = {
    "embedding_size": 8,
    "hidden_size": 8,
    "max_epochs": 12,
    "learning_rate": 0.03,
    "min_count": 2,
}
OPTIONS = {
    "turn_network": SMALL,
    "token_network": SMALL,
    "ngram": {"l1": 1.0, "ngrams": 100},
    "valence": {"trees": 20},
}
FILLER = ["the", "order", "is", "on", "its", "way", "please", "check", "my", "account"]


def chats(count, seed=0):
    """The customer's last word gives the feeling away nine times in ten."""
    rng = np.random.default_rng(seed)
    dissatisfied = rng.random(count) < 0.35
    rows = []
    for number, unhappy in enumerate(dissatisfied):
        clock, name = 0, f"s{number:04}"
        texts = [" ".join(rng.choice(FILLER, 3)) for _ in range(2 * rng.integers(1, 4) + 1)]
        texts.append("hate awful" if unhappy != (rng.random() < 0.1) else "love great")
        for turn, text in enumerate(texts):
            clock += int(rng.integers(1, 60)) * 10**6
            rows.append((name, None, clock, ["agent", "customer"][turn % 2], text))
    messages = pl.DataFrame(rows, {**MESSAGES, "sent_at": pl.Int64}, orient="row").cast(
        {"sent_at": TIME}
    )
    sessions = messages.select(pl.col("session_id").unique(maintain_order=True)).with_columns(
        customer_id=pl.lit(None, pl.String),
        dissatisfied=dissatisfied,
        rating=np.where(dissatisfied, 1, 5),
    )
    return messages, sessions


@pytest.fixture(scope="module")
def data():
    messages, sessions = chats(400)
    return messages, sessions, Transcripts.from_messages(messages, with_valence=True)


@pytest.fixture(scope="module", params=FAMILIES)
def fitted(request, data):
    _, sessions, transcripts = data
    if request.param == "token_network":
        pytest.importorskip("gensim")
    family = family_named(request.param)
    recipe = Recipe(request.param, family, family.options_type(**OPTIONS.get(request.param, {})))
    encoded, labels, folds = family.encode(transcripts), Labels.of(sessions), folds_of(sessions)
    members = [fit_member(recipe, encoded, labels, folds, fold) for fold in range(FOLDS)]
    calibration = calibrate(labels.dissatisfied, out_of_fold(members))
    order = np.argsort(digests(sessions["session_id"]))
    provenance = Provenance(
        id="x",
        data_version="x",
        dissatisfied_up_to=2,
        trained_through=None,
        metrics={},
        leaderboard=[],
    )
    part = Part(recipe, [member.model for member in members], calibration)
    return Committee(
        [part], calibration, digests(sessions["session_id"])[order], folds[order], provenance
    ), members


def score(committee, messages, sessions):
    transcripts = Transcripts.from_messages(messages, with_valence=True)
    return committee.score(transcripts, committee.folds(sessions)[0])


def test_it_learns(fitted):
    messages, sessions = chats(300, seed=1)
    assert roc_auc_score(sessions["dissatisfied"], score(fitted[0], messages, sessions)) > 0.8


def test_a_training_session_is_scored_by_the_member_that_never_saw_it(fitted, data):
    committee, members = fitted
    messages, sessions, _ = data
    late_customers = sessions.with_columns(customer_id=pl.lit("one customer"))
    expected = committee.blend(out_of_fold(members))
    assert score(committee, messages, late_customers) == pytest.approx(expected, abs=1e-5)


def test_a_held_out_label_cannot_reach_its_own_score(fitted, data):
    committee, members = fitted
    _, sessions, transcripts = data
    recipe, folds = committee.parts[0].recipe, folds_of(sessions)
    flipped = sessions.with_columns(dissatisfied=pl.col("dissatisfied") ^ pl.Series(folds == 0))
    again = fit_member(recipe, recipe.family.encode(transcripts), Labels.of(flipped), folds, 0)
    assert np.array_equal(again.logits, members[0].logits)


def test_padding_and_neighbours_do_not_change_a_score(fitted, data):
    messages, sessions, _ = data
    together = score(fitted[0], messages, sessions)
    for row in range(4):
        alone = score(
            fitted[0], messages.filter(session_id=sessions["session_id"][row]), sessions[row]
        )
        assert alone[0] == pytest.approx(together[row], abs=1e-5)


def test_it_scores_a_chat_without_words_or_times(fitted, data):
    blank = pl.DataFrame([("s0000", None, None, "customer", "")], MESSAGES, orient="row")
    assert 0 < score(fitted[0], blank, data[1][0])[0] < 1


def test_it_scores_the_same_after_saving(fitted, data, tmp_path):
    messages, sessions, _ = data
    fitted[0].save(tmp_path)
    loaded = Committee.load(tmp_path, family_named)
    assert np.array_equal(score(loaded, messages, sessions), score(fitted[0], messages, sessions))


def test_a_word_that_was_used_once_leaves_no_trace_and_a_common_one_does(fitted, data):
    messages, sessions, _ = data
    recipe, folds = fitted[0].parts[0].recipe, folds_of(sessions)
    first = pl.int_range(pl.len()) == 0

    def state(text):
        transcripts = Transcripts.from_messages(messages.with_columns(text=text), with_valence=True)
        encoded, fold = recipe.family.encode(transcripts), (folds[0] + 1) % FOLDS
        arrays = fit_member(recipe, encoded, Labels.of(sessions), folds, fold).model.state
        return {name: array.tobytes() for name, array in arrays.items()}

    zebra, yak = (pl.when(first).then(pl.lit(word)).otherwise("text") for word in ("zebra", "yak"))
    assert state(zebra) == state(yak) != state(yak.str.replace("awful", "bad"))


@pytest.mark.parametrize("fitted", ["turn_network"], indirect=True)
def test_attention_points_at_the_turn_that_gives_the_feeling_away(fitted, data):
    transcripts = data[2]
    assert (
        np.mean(fitted[0].key_messages(transcripts) == np.diff(transcripts.session_offsets)) > 0.6
    )


def test_the_message_that_gives_the_feeling_away_is_marked_with_its_true_effect(fitted, data):
    """A model may have learnt just one of the two endings, and take no words for the other."""
    committee, (messages, sessions, _) = fitted[0], data
    for session in sessions.head(3).iter_slices(1):
        chat = messages.join(session, "session_id", "semi", maintain_order="left")
        last, effects = chat.height - 1, []
        hate, love, blank = (
            chat.with_columns(chat["text"].clone().scatter(last, ending))
            for ending in ("hate awful", "love great", "")
        )
        for said in (hate, love):
            effects.append(message_effects(committee, said, folds_of(session)[0]).get(last, 0))
            if effects[-1]:
                without = score_without(score(committee, said, session)[0], effects[-1])
                assert without == pytest.approx(score(committee, blank, session)[0], abs=1e-4)
        assert effects[0] > effects[1]


@pytest.mark.parametrize("fitted", ["ngram"], indirect=True)
@pytest.mark.parametrize(("length", "telling"), [(1, 0), (61, 60), (700, 333), (20_000, 19_876)])
def test_one_telling_message_is_found_in_a_chat_of_any_length(fitted, length, telling):
    texts = ["zzz " * 100_000 if place == 5 else "zzz" for place in range(length)]
    texts[telling] = "hate awful"
    chat = pl.DataFrame([("s", None, None, "customer", it) for it in texts], MESSAGES, orient="row")
    [(place, effect)] = message_effects(fitted[0], chat, 0).items()
    assert (place, effect > 0) == (telling, True)


def test_the_stored_forest_equals_scikit_learns(data):
    quarters, labels = Valence.encode(data[2]), Labels.of(data[1])
    model = Valence(ValenceOptions(trees=10))
    model.fit(FitData(quarters, labels))
    forest = RandomForestClassifier(10, min_samples_leaf=5, random_state=0)
    expected = forest.fit(quarters, labels.dissatisfied, labels.repeats).predict_proba(quarters)[
        :, 1
    ]
    assert 1 / (1 + np.exp(-model.logits(quarters))) == pytest.approx(expected.clip(0.001, 0.999))


def test_oversampling_levels_the_classes(data):
    labels = oversampled(Labels.of(data[1]), np.random.default_rng(0))
    assert labels.repeats[labels.dissatisfied].sum() == labels.repeats[~labels.dissatisfied].sum()


def test_a_customers_sessions_share_a_fold():
    sessions = pl.DataFrame({"session_id": list("abcdef"), "customer_id": ["x"] * 6})
    assert len(set(folds_of(sessions))) == 1


def test_a_long_session_does_not_pad_a_whole_batch():
    lengths = np.r_[np.full(100, 20), 900, 1000, 40_000]
    batches = Sequences(lengths, dict).by_length(np.arange(len(lengths)), 64)
    assert [len(batch) for batch in batches] == [64, 36, 2, 1]
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))


def test_the_score_of_the_customers_own_words_ignores_what_agents_write(fitted):
    committee = fitted[0]
    messages, sessions = chats(300, seed=1)
    by_agent, first = pl.col("speaker") == "agent", pl.col("session_id") == "s0000"
    reworded = messages.with_columns(text=pl.when(by_agent).then(pl.lit("awful")).otherwise("text"))
    folds = committee.folds(sessions)[0]
    (whole, own), (_, after) = (
        committee.both_scores(committee.read(it.filter(by_agent | ~first)), folds)
        for it in (messages, reworded)
    )
    assert whole[1:] == pytest.approx(score(committee, messages, sessions)[1:], abs=1e-6)
    assert np.isnan(own[0])
    assert own[1:] == pytest.approx(after[1:], abs=1e-6)
    assert roc_auc_score(sessions["dissatisfied"][1:], own[1:]) > 0.75
