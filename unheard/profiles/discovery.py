"""Changing the set of topics: fitting it to all chats, and adding a subject that is new."""

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from unheard.features.wording import Codes
from unheard.profiles.clustering import LEAST_SHARE, describe, find_topics
from unheard.profiles.naming import Namer
from unheard.profiles.sample import Sample, membership
from unheard.profiles.terms import Flags
from unheard.profiles.topics import as_rows, assign, best_topics, weights_of
from unheard.store.schemas import TOPIC_CUSTOMERS, TOPICS

_SAME_TOPIC = 0.5  # the Jaccard index of its chats before and after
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

    was, now = membership(before, len(old_names)), membership(after, len(weights))
    both = (now @ was.T).toarray()
    either = now.sum(axis=1)[:, None] + was.sum(axis=1) - both
    names = {int(new): old_names[int(it)] for new, it in np.argwhere(both > _SAME_TOPIC * either)}
    namer, topics = Namer(sample), [TOPICS.to_frame()]
    for topic, row in enumerate(weights):
        taken = {*old_names, *names.values()}
        if name := names.get(topic) or namer.name(after == topic, row, taken):
            names[topic] = name
            topics.append(as_rows(name, row, terms, emerged=False))
    # A subject that came and went is too rare in a sample of all time to be found again.
    topics.append(old.filter("emerged", ~pl.col("found_topic").is_in([*names.values()])))
    new = pl.concat(topics)
    unmoved = assign(new, terms).eq_missing(assign(old, terms)).sum()
    return old if new.is_empty() or (old.height and unmoved >= _SAME_SET * len(sample)) else new


def with_new_subjects(topics: pl.DataFrame, sample: Sample, age: Codes) -> pl.DataFrame:
    """Adds a topic for each subject that has burst out, or that many raise and no topic covers.

    `age` ranks the sample's chats, from 0 for the latest.
    """
    terms = sample.terms
    names, weights = weights_of(topics, terms)
    has_topic = best_topics(terms.emphasis, weights) >= 0
    novel = (_bursting(sample, age) | _uncovered(sample, has_topic)) & (weights < _KEY_WEIGHT).all(
        axis=0
    )
    if not novel.any():
        return topics
    novel &= sample.shared & (sample.opening_share >= _LEAST_OPENING)
    novel &= ~sample.names & ~sample.like_greetings

    for subject in _subjects(sample, novel):
        names, weights = weights_of(topics, terms)
        seeds = np.where(sample.used @ subject > 0, 0, -1)
        usable = sample.shared & ~sample.names & ~sample.like_greetings
        [row] = describe(sample, seeds, usable & (weights < _KEY_WEIGHT).all(axis=0))
        members = best_topics(terms.emphasis, np.vstack([weights, row])) == len(names)
        if len(names) >= MOST_TOPICS or not sample.is_common(members):
            continue
        old_fit = (terms.emphasis[members] @ weights.T).max(axis=1, initial=0)
        if (terms.emphasis[members] @ row).sum() < _LEAST_GAIN * old_fit.sum():
            continue
        if name := Namer(sample).name(members, row, set(names)):
            topics = pl.concat([topics, as_rows(name, row, terms, emerged=True)])
    return topics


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
