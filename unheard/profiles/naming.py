"""Naming a topic by phrases with which many of its customers open their chats."""

from itertools import pairwise

import numpy as np
import polars as pl

from unheard.features.wording import Wording, as_written, common_phrases
from unheard.profiles.lexicon import COURTESIES, listed
from unheard.profiles.sample import Sample, membership
from unheard.profiles.terms import Flags, Floats, per_word, stems_of
from unheard.store.schemas import TOPIC_CUSTOMERS

SEPARATOR = " / "
_MOST_PHRASES = 3
_LONGEST_PHRASE = 32  # characters
_ENOUGH_COVERAGE = 0.7
_LEAST_PRECISION = 0.5
_LEAST_GAIN = 0.08  # the share of a topic's chats that a further phrase must add
_FULLER_FORM = 0.45  # the share of a phrase's chats that a longer form of it must keep


class Namer:
    def __init__(self, sample: Sample) -> None:
        terms, wording = sample.terms, sample.terms.wording
        self._sample = sample
        unfit = (
            terms.is_listed(*COURTESIES, "moods", "name_cues")
            | np.append(sample.names, False)[terms.term]
            | per_word(~wording.vocabulary.str.contains(r"^\p{L}"), wording)
            | ~sample.in_opening[wording.message]
        )
        fit = Wording(wording.vocabulary, np.where(unfit, -1, wording.codes), wording.message)
        phrases = common_phrases(fit, len(terms.text), TOPIC_CUSTOMERS)
        self._words, self._messages = phrases.words, phrases.uses
        self._chats = (
            (membership(terms.chat_of_message, len(sample)) @ phrases.uses.T).sign().tocsr()
        )
        self._stem = dict(zip(wording.vocabulary, stems_of(wording.vocabulary), strict=True))

    def name(self, members: Flags, weights: Floats, taken: set[str]) -> str | None:
        """None if no phrase is common enough, and particular enough to these chats."""
        rows = np.flatnonzero(members)
        chats = self._chats[rows]
        sizes = chats.sum(axis=0)
        precision = sizes / np.maximum(self._chats.sum(axis=0), 1)
        own = set(self._sample.terms.vocabulary.filter(weights > 0.05 * weights.max()))
        is_common = self._sample.customers_using(chats, rows) >= TOPIC_CUSTOMERS
        told = {phrase.lower() for name in taken for phrase in name.split(SEPARATOR)}
        left = [
            int(phrase)
            for phrase in np.flatnonzero(is_common & (precision >= _LEAST_PRECISION))
            if self._reads_well(self._words[phrase], own)
            and told.isdisjoint(joint.join(self._words[phrase]) for joint in (" ", ""))
        ]
        chosen: list[str] = []
        untold = np.ones(len(rows))
        while left and len(chosen) < _MOST_PHRASES and 1 - untold.mean() < _ENOUGH_COVERAGE:
            gains = untold @ chats
            best = max(left, key=lambda it: gains[it] * precision[it] ** 2)
            if chosen and gains[best] < _LEAST_GAIN * len(rows):
                break
            forms = [it for it in left if set(self._words[best]) <= set(self._words[it])]
            fullest = max(
                (it for it in forms if sizes[it] >= _FULLER_FORM * sizes[best]),
                key=lambda it: (len(self._words[it]), sizes[it]),
            )
            chosen.append(self._written(fullest))
            untold *= 1 - chats[:, [best]].toarray().ravel()
            said = self._terms_of(self._words[fullest]) & own
            left = [it for it in left if said.isdisjoint(self._terms_of(self._words[it]))]
        name = SEPARATOR.join(chosen)
        return name if name and name not in taken else None

    def _reads_well(self, words: tuple[str, ...], own: set[str]) -> bool:
        """Whether it has the topic's own terms at both ends, but for a "not" or an "in"."""
        start = int(words[0] in listed("negations"))
        core = words[start : len(words) - (words[-1] in listed("particles"))]
        return (
            len(" ".join(words)) <= _LONGEST_PHRASE
            and bool(core)
            and (self._stem[core[0]] in own or "".join(core[:2]) in own)
            and (self._stem[core[-1]] in own or "".join(core[-2:]) in own)
        )

    def _terms_of(self, words: tuple[str, ...]) -> set[str]:
        return {self._stem[word] for word in words} | set(map("".join, pairwise(words)))

    def _written(self, phrase: int) -> str:
        texts: pl.Series = self._sample.terms.text.gather(self._messages[[phrase]].indices)
        return as_written(list(self._words[phrase]), texts)
