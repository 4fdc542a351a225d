"""Changing the set of topics: fitting it to all chats, and adding a subject that is new."""

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from unheard.features.wording import Codes
from unheard.profiles.clustering import LEAST_SHARE, describe, find_topics
from unheard.profiles.naming import Namer
from unheard.profiles.sample import Sample
from unheard.profiles.terms import Flags, Floats
from unheard.profiles.topics import as_rows, assign, best_topics, weights_of
from unheard.store.schemas import TOPIC_CUSTOMERS

# A topic takes over a name if it has this share of the old chats, and they this share of it.
_KEEPS, _MAKES_UP = 0.5, 0.25
_SAME_SET = 0.9  # the share of chats that keep their topic

MOST_TOPICS = 100
_BURST_RATIO = 4
_BURST_P_VALUE = 1e-6
_KEY_WEIGHT = 0.2
_LEAST_OPENING = 0.4
_LINKED = 0.25  # the share of the rarer term's chats that have the other too
_LEAST_GAIN = 1.5  # of a new topic's fit to its chats, over their old fit


def refitted(old: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """Topics found afresh, under their old names if they have any. `old`, if few chats move."""
    terms = sample.terms
    old_names, old_weights = weights_of(old, terms)
    before = best_topics(terms.emphasis, old_weights)
    weights = find_topics(sample)
    after = best_topics(terms.emphasis, weights)

    names = {heir: old_names[it] for it, heir in _heirs(before, after).items()}
    # A subject that came and went may be too rare in a sample of all time to be found again.
    topics = [old.filter("emerged", ~pl.col("found_topic").is_in([*names.values()]))]
    namer = Namer(sample)
    for topic, row in enumerate(weights):
        taken = {*topics[0]["found_topic"], *names.values()}
        members = after == topic
        if sample.is_common(members) and (
            name := names.get(topic) or namer.name(members, row, taken)
        ):
            names[topic] = name
            topics.append(as_rows(name, row, terms, emerged=False))
    new = pl.concat(topics)
    unmoved = assign(new, terms).eq_missing(assign(old, terms)).sum()
    return old if new.is_empty() or (old.height and unmoved >= _SAME_SET * len(sample)) else new


def _heirs(before: Codes, after: Codes) -> dict[int, int]:
    """The new topic that continues each old one. Of several that merge, the largest lives on."""
    heirs: dict[int, int] = {}
    for new in np.unique(after[after >= 0]):
        shared = np.bincount(before[(after == new) & (before >= 0)], minlength=1)
        old = int(shared.argmax())
        if shared[old] > max(_KEEPS * (before == old).sum(), _MAKES_UP * (after == new).sum()):
            heirs[old] = int(new)
    return heirs


def with_new_subjects(topics: pl.DataFrame, sample: Sample, age: Codes) -> pl.DataFrame:
    """Adds a topic for each subject that has burst out, or that many raise and no topic covers.

    `age` ranks the sample's chats, from 0 for the latest.
    """
    _, weights = weights_of(topics, sample.terms)
    has_topic = best_topics(sample.terms.emphasis, weights) >= 0
    bursting = _bursting(sample, age)
    novel = (bursting | _uncovered(sample, has_topic)) & _unclaimed(weights)
    if not novel.any():  # as on most nights
        return topics
    usable = sample.shared & ~sample.names & ~sample.like_greetings
    for subject in _subjects(sample, novel & usable & (sample.opening_share >= _LEAST_OPENING)):
        topics = pl.concat([topics, _new_topic(topics, sample, subject, usable, bursting)])
    return topics


def _new_topic(
    topics: pl.DataFrame, sample: Sample, subject: Flags, usable: Flags, bursting: Flags
) -> pl.DataFrame:
    """The rows of a topic for the chats with these terms. None, if the topics so far will do."""
    terms = sample.terms
    names, weights = weights_of(topics, terms)
    seeds = np.where(sample.used @ subject > 0, 0, -1)
    [row] = describe(sample, seeds, usable & _unclaimed(weights))
    members = best_topics(terms.emphasis, np.vstack([weights, row])) == len(names)
    if len(names) >= MOST_TOPICS or not sample.is_common(members):
        return topics.clear()

    theirs = terms.emphasis[members]
    fits_better = (theirs @ row).sum() >= _LEAST_GAIN * (theirs @ weights.T).max(1, initial=0).sum()
    # The rarer words of one outage reach enough customers a night or two after its commonest.
    is_ongoing = names.is_in(topics.filter("emerged")["found_topic"].implode()).to_numpy()
    is_ongoing = is_ongoing & (weights**2 @ bursting > 0.5)
    is_offshoot = (best_topics(theirs, weights[is_ongoing]) >= 0).mean() >= _LINKED
    if fits_better and not is_offshoot and (name := Namer(sample).name(members, row, set(names))):
        return as_rows(name, row, terms, emerged=bool((subject & bursting).any()))
    return topics.clear()


def _unclaimed(weights: Floats) -> Flags:
    """The terms that are key to no topic. Made of these, a new topic takes few old chats."""
    return np.asarray((weights < _KEY_WEIGHT).all(axis=0))


def _bursting(sample: Sample, age: Codes) -> Flags:
    """The terms that are far commoner in the latest chats than before, for any of several cuts."""
    chats = sample.used.sum(axis=0)
    bursting = np.zeros(len(chats), bool)
    latest = len(sample) * 2 // 3
    while latest >= TOPIC_CUSTOMERS:
        lately, share = (age < latest) @ sample.used, latest / len(sample)
        risen = (lately >= TOPIC_CUSTOMERS) & (
            lately / share >= _BURST_RATIO * (chats - lately) / (1 - share)
        )
        bursting[risen] |= (
            bdtrc(lately[risen] - 1, chats[risen].astype(int), share) < _BURST_P_VALUE
        )
        latest //= 2
    return bursting


def _uncovered(sample: Sample, has_topic: Flags) -> Flags:
    without = ~has_topic @ sample.used
    least = max(TOPIC_CUSTOMERS, 2 * LEAST_SHARE * len(sample))
    return np.asarray((without >= least) & (without >= 0.7 * sample.used.sum(axis=0)))


def _subjects(sample: Sample, novel: Flags) -> list[Flags]:
    """The novel terms in groups that are used together, the most used first."""
    used = sample.used[:, novel]
    together = (used.T @ used).toarray()
    chats = together.diagonal()
    count, group = connected_components(together >= _LINKED * np.minimum.outer(chats, chats))
    groups = np.full(len(novel), -1)
    groups[novel] = group
    return [groups == it for it in np.argsort(-np.bincount(group, chats, count), kind="stable")]
