"""Finding topics in a sample: spherical k-means with too many clusters, which are then merged."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from unheard.features.wording import Codes
from unheard.profiles.sample import Sample, membership
from unheard.profiles.terms import Flags, Floats, unit_rows
from unheard.profiles.topics import best_topics
from unheard.store.schemas import TOPIC_CUSTOMERS

LEAST_SHARE = 0.015  # of the chats, for a topic
_LEAST_CUSTOMERS = 5  # for a term to help in clustering; more must use one that is stored
_MOST_CLUSTERS, _CHATS_A_CLUSTER = 50, 15
_ROUNDS = 3
_LEAST_OPENING = 0.3  # how often a cluster's terms open a chat, against the upper quartile's
_MERGE_LIKENESS = 0.2
# A cluster's own term has higher odds there than in all chats, and a multiple of its share in the
# clusters where it is scarce (a quantile), both with a margin for noise.
_ODDS_RATIO, _LIFT, _SCARCE, _STANDARD_DEVIATIONS = 1.5, 4, 0.4, 2
_MOST_TERMS = 100


def find_topics(sample: Sample, seed: int = 0) -> Floats:
    """Weights of topics by terms, the largest topic first."""
    columns = np.flatnonzero((sample.customers >= _LEAST_CUSTOMERS) & ~sample.names)
    emphasis, used = sample.terms.emphasis[:, columns], sample.used[:, columns]
    idf = np.log(len(sample) / used.sum(axis=0))
    rng = np.random.default_rng(seed)

    # What looks like a greeting sits out the first round, and returns if it goes with a topic.
    importance = idf * ~sample.like_greetings[columns]
    for _ in range(_ROUNDS):
        vectors = unit_rows(emphasis @ sparse.diags_array(importance))
        cluster = _cluster(vectors, sample.opening_share[columns], rng)
        importance = idf * np.sqrt(_topicality(used, cluster))

    usable = np.zeros_like(sample.shared)
    usable[columns] = sample.shared[columns] & (importance > 0)
    return describe(sample, cluster, usable)


def describe(sample: Sample, cluster: Codes, usable: Flags) -> Floats:
    """Weights of unit length: how much a cluster uses a term, times how far it alone does."""
    members, used = _members(cluster), sample.used[:, usable]
    excess = _excess((members @ used).toarray(), members.sum(axis=1), *_usual_shares(used, cluster))
    emphasis = (members @ sample.terms.emphasis[:, usable]).toarray()
    weights = np.zeros((len(excess), len(usable)))
    weights[:, usable] = np.sqrt(emphasis) * excess / used.sum(axis=0)
    rank = np.argsort(np.argsort(-weights, axis=1, kind="stable"), axis=1)
    return _unit(weights * (rank < _MOST_TERMS))


def _cluster(vectors: sparse.csr_array, opening: Floats, rng: np.random.Generator) -> Codes:
    """Each chat's cluster; -1 for a chat that shares no term with any."""
    chats = vectors.shape[0]
    seeds = _seeds(vectors, min(_MOST_CLUSTERS, chats // _CHATS_A_CLUSTER), rng)
    cluster = _lloyd(vectors, best_topics(vectors, seeds, least_fit=0), steps=10)
    for _ in range(2):
        cluster = _lloyd(vectors, _without_asides(vectors, cluster, opening), steps=1)
        cluster = _merged(vectors.sign(), cluster)
        large = _renumbered(cluster, least=max(TOPIC_CUSTOMERS, LEAST_SHARE * chats))
        cluster = _lloyd(vectors, large, steps=3)
    return cluster


def _seeds(vectors: sparse.csr_array, count: int, rng: np.random.Generator) -> Floats:
    """k-means++ (Arthur and Vassilvitskii 2007)."""
    chance = np.sign(vectors.sum(axis=1))
    seeds = np.zeros((0, vectors.shape[1]))
    while len(seeds) < count and chance.sum() > 1e-6:
        seed = vectors[[rng.choice(len(chance), p=chance / chance.sum())]].toarray()
        seeds = np.vstack([seeds, seed])
        chance = np.minimum(chance, (1 - vectors @ seed[0]) ** 2)
    return seeds


def _lloyd(vectors: sparse.csr_array, cluster: Codes, steps: int) -> Codes:
    for _ in range(steps):
        cluster = best_topics(vectors, _centres(vectors, cluster), least_fit=0)
    return _renumbered(cluster)


def _centres(vectors: sparse.csr_array, cluster: Codes) -> Floats:
    return _unit((_members(cluster) @ vectors).toarray())


def _without_asides(vectors: sparse.csr_array, cluster: Codes, opening: Floats) -> Codes:
    """Dissolves the clusters whose terms seldom open a chat, as moods and farewells do not."""
    if cluster.max() < 0:
        return cluster
    shares = (_centres(vectors, cluster) ** 2 @ opening)[cluster]
    typical = np.quantile(shares[cluster >= 0], 0.75)
    return np.where(shares >= _LEAST_OPENING * typical, cluster, -1)


def _merged(used: sparse.csr_array, cluster: Codes) -> Codes:
    """Joins the two most alike clusters until none are alike.

    Likeness is the Bhattacharyya coefficient of their own terms. Its root lets the many words that
    follow an opening count, so that two ways of raising one subject join.
    """
    members = _members(cluster)
    counts, sizes = (members @ used).toarray(), members.sum(axis=1)
    usual = _usual_shares(used, cluster)
    for _ in range(len(sizes) - 1):
        roots = _unit(np.sqrt(_excess(counts, sizes, *usual)))
        likeness = np.triu(roots @ roots.T, 1)
        kept, gone = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[kept, gone] < _MERGE_LIKENESS:
            break
        for table in (counts, sizes):
            table[kept] += table[gone]
            table[gone] = 0
        cluster = np.where(cluster == gone, kept, cluster)
    return cluster


def _usual_shares(used: sparse.csr_array, cluster: Codes) -> tuple[Floats, Floats]:
    """For each term, the share of all chats that have it, and the share above which it is a
    cluster's own. The latter is out of reach for a word that is at home in most clusters."""
    members = _members(_renumbered(cluster + 1))
    sizes = members.sum(axis=1)
    shares = (members @ used).toarray() / sizes[:, None]
    scarce = np.quantile(shares, _SCARCE, axis=0, weights=sizes, method="inverted_cdf")
    overall = used.sum(axis=0) / len(cluster)
    raised = _ODDS_RATIO * overall / (1 + (_ODDS_RATIO - 1) * overall)
    return overall, np.maximum(raised, _LIFT * scarce)


def _excess(counts: Floats, sizes: Floats, overall: Floats, own: Floats) -> Floats:
    """Clusters by terms: the chats with the term, beyond what marks it as the cluster's own."""
    noise = _STANDARD_DEVIATIONS * np.sqrt(np.outer(sizes, overall * (1 - overall)))
    return np.asarray(np.maximum(counts - np.outer(sizes, own) - noise, 0))


def _topicality(used: sparse.csr_array, cluster: Codes) -> Floats:
    """KL divergence of each term's spread over the clusters from the chats', less its bias."""
    members = _members(cluster)
    counts, sizes = (members @ used).toarray(), members.sum(axis=1)
    chats = np.maximum(counts.sum(axis=0), 1)
    spread = counts / chats
    divergence = xlogy(spread, spread * sizes.sum() / sizes[:, None]).sum(axis=0)
    return np.asarray(np.maximum(divergence - max(len(sizes) - 1, 0) / chats, 0))


def _members(cluster: Codes) -> sparse.csr_array:
    return membership(cluster, cluster.max() + 1)


def _renumbered(cluster: Codes, least: float = 1) -> Codes:
    """Numbered from the largest. The members of one that is too small get -1."""
    sizes = np.bincount(cluster[cluster >= 0])
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes >= least, rank, -1), -1)[cluster]


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))
