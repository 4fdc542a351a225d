"""Finding topics in a sample: spherical k-means with too many clusters, which are then merged."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from unheard.features.wording import Codes
from unheard.profiles.sample import Sample, membership
from unheard.profiles.terms import Flags, Floats, unit_rows
from unheard.profiles.topics import best_topics
from unheard.store.schemas import TOPIC_CUSTOMERS

_MOST_CLUSTERS = 50
_CHATS_A_CLUSTER = 15
LEAST_SHARE = 0.015
_MERGE_COSINE = 0.22
_NOISE = 2.0  # standard deviations
_LEAST_OPENING = 0.5  # as a share of the typical topic's
_MOST_TERMS = 100
_ROUNDS = 3
TP = 0.5
PREC = 1.0
SEED = 0


def find_topics(sample: Sample) -> Floats:
    """Weights of topics by terms, the largest topic first."""
    usable = sample.shared & ~sample.names
    columns = np.flatnonzero(usable)
    emphasis, used = sample.terms.emphasis[:, columns], sample.used[:, columns]
    idf = np.log(len(sample) / used.sum(axis=0))
    rng = np.random.default_rng(SEED)

    # What looks like a greeting sits out the first round, and returns if it goes with a topic.
    importance = idf * ~sample.like_greetings[columns]
    for _ in range(_ROUNDS):
        vectors = unit_rows(emphasis @ sparse.diags_array(importance))
        cluster = _cluster(
            vectors,
            used @ sparse.diags_array(np.sign(importance)),
            sample.opening_share[columns],
            rng,
        )
        importance = idf * _topicality(used, cluster) ** TP

    usable[columns] = importance > 0
    for _ in range(2):
        cluster = _renumbered(cluster, _least_size(len(sample)))
        weights = describe(sample, cluster, usable)
        cluster = best_topics(sample.terms.emphasis, weights)
    return weights


def describe(sample: Sample, cluster: Codes, usable: Flags) -> Floats:
    """Weights of unit length: how much a cluster uses a term, times how far it alone does."""
    members = membership(cluster, cluster.max() + 1)
    sizes, chats = members.sum(axis=1), np.maximum(sample.used.sum(axis=0), 1)
    excess = _excess((members @ sample.used).toarray(), sizes, chats / len(sample))
    weights = (members @ sample.terms.emphasis).toarray() * (excess / chats) ** PREC * usable
    rank = np.argsort(np.argsort(-weights, axis=1, kind="stable"), axis=1)
    return _unit(weights * (rank < _MOST_TERMS))


def _cluster(
    vectors: sparse.csr_array, used: sparse.csr_array, opening: Floats, rng: np.random.Generator
) -> Codes:
    """Each chat's cluster; -1 for a chat without terms."""
    chats = vectors.shape[0]
    cluster = _lloyd(
        vectors, _seeds(vectors, min(_MOST_CLUSTERS, chats // _CHATS_A_CLUSTER), rng), 10
    )
    for _ in range(2):
        cluster = _lloyd(vectors, _centres(vectors, _opening_ones(vectors, cluster, opening)), 1)
        cluster = _renumbered(_merged(used, cluster), _least_size(chats))
        cluster = _lloyd(vectors, _centres(vectors, cluster), 3)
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


def _lloyd(vectors: sparse.csr_array, centres: Floats, steps: int) -> Codes:
    for _ in range(steps):
        cluster = _renumbered(best_topics(vectors, centres, least_fit=0), 1)
        centres = _centres(vectors, cluster)
    return cluster


def _centres(vectors: sparse.csr_array, cluster: Codes) -> Floats:
    return _unit((membership(cluster, cluster.max() + 1) @ vectors).toarray())


def _opening_ones(vectors: sparse.csr_array, cluster: Codes, opening: Floats) -> Codes:
    """Without the clusters whose terms seldom open a chat, which are moods and farewells."""
    if cluster.max() < 0:
        return cluster
    shares = _centres(vectors, cluster) ** 2 @ opening
    typical = np.quantile(shares[cluster[cluster >= 0]], 0.75)
    return _renumbered(np.where(shares[cluster] >= _LEAST_OPENING * typical, cluster, -1), 1)


def _merged(used: sparse.csr_array, cluster: Codes) -> Codes:
    """Joins the two most alike clusters until none are alike.

    Likeness is the Bhattacharyya coefficient of the terms that each uses beyond chance. Its root
    lets the many words that follow an opening count, so that two ways to raise one subject join.
    """
    members = membership(cluster, cluster.max() + 1)
    counts, sizes = (members @ used).toarray(), members.sum(axis=1)
    shares = used.sum(axis=0) / used.shape[0]
    for _ in range(len(sizes) - 1):
        roots = _unit(np.sqrt(_excess(counts, sizes, shares)))
        likeness = np.triu(roots @ roots.T, 1)
        kept, gone = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[kept, gone] < _MERGE_COSINE:
            break
        for table in (counts, sizes):
            table[kept] += table[gone]
            table[gone] = 0
        cluster = np.where(cluster == gone, kept, cluster)
    return cluster


def _excess(counts: Floats, sizes: Floats, shares: Floats) -> Floats:
    """Clusters by terms: how many more chats have the term than chance can explain."""
    expected = np.outer(sizes, shares)
    return np.maximum(counts - expected - _NOISE * np.sqrt(expected * (1 - shares)), 0)


def _topicality(used: sparse.csr_array, cluster: Codes) -> Floats:
    """KL divergence of each term's spread over the clusters from the chats', less its bias."""
    members = membership(cluster, cluster.max() + 1)
    counts, sizes = (members @ used).toarray(), members.sum(axis=1)
    chats = np.maximum(counts.sum(axis=0), 1)
    spread = counts / chats
    divergence = xlogy(spread, spread * sizes.sum() / sizes[:, None]).sum(axis=0)
    return np.asarray(np.maximum(divergence - (len(sizes) - 1) / chats, 0))


def _least_size(chats: int) -> float:
    return max(TOPIC_CUSTOMERS, LEAST_SHARE * chats)


def _renumbered(cluster: Codes, least: float) -> Codes:
    """Numbered from the largest. The members of one that is too small get -1."""
    sizes = np.bincount(cluster[cluster >= 0])
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes >= least, rank, -1), -1)[cluster]


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))
