"""Naming a topic by phrases with which many of its customers open their chats."""

from itertools import pairwise

import numpy as np

from unheard.features.wording import Wording, as_written, common_phrases
from unheard.profiles.lexicon import COURTESIES, listed
from unheard.profiles.sample import Sample, membership
from unheard.profiles.terms import Flags, Floats, per_word, stems_of
from unheard.store.schemas import TOPIC_CUSTOMERS

SEPARATOR = " / "
_MOST_PHRASES, _MOST_CHARACTERS = 3, 32
_LEAST_PRECISION = 0.5  # the share of a phrase's chats that are the topic's
# As shares of a topic's chats: what its phrases should cover, and what a further one must add.
_ENOUGH_COVERAGE, _LEAST_GAIN = 0.7, 0.08
# The share of a phrase's chats that a longer form must keep. Only a noun stands well alone.
_FULLER_NOUN, _FULLER_OTHER = 0.6, 0.3

Words = tuple[str, ...]


class Namer:
    def __init__(self, sample: Sample) -> None:
        terms, wording = sample.terms, sample.terms.wording
        unfit = (
            terms.is_listed(*COURTESIES, "moods", "name_cues")
            | np.append(sample.names, False)[terms.term]
            | per_word(~wording.vocabulary.str.contains(r"^\p{L}"), wording)
            | ~sample.in_opening[wording.message]
        )
        fit = Wording(wording.vocabulary, np.where(unfit, -1, wording.codes), wording.message)
        phrases = common_phrases(fit, len(terms.text), TOPIC_CUSTOMERS)
        self._sample, self._words, self._messages = sample, phrases.words, phrases.uses
        self._chats = (membership(terms.chat_of_message, len(sample)) @ phrases.uses.T).sign()
        self._stem = dict(zip(wording.vocabulary, stems_of(wording.vocabulary), strict=True))
        self._nouns = set(terms.vocabulary.filter(sample.nouns & sample.shared))

    def name(self, members: Flags, weights: Floats, taken: set[str]) -> str | None:
        """None if no phrase is common enough, and particular enough to these chats."""
        rows = np.flatnonzero(members)
        chats = self._chats[rows]
        sizes = chats.sum(axis=0)
        precision = sizes / np.maximum(self._chats.sum(axis=0), 1)
        is_common = self._sample.customers_using(chats, rows) >= TOPIC_CUSTOMERS
        own = set(self._sample.terms.vocabulary.filter(weights > 0.05 * weights.max()))
        told = {_squashed(phrase) for name in taken for phrase in name.split(SEPARATOR)}
        merit = {
            int(phrase): precision[phrase] ** 2 * self._clarity(words)
            for phrase in np.flatnonzero(is_common & (precision >= _LEAST_PRECISION))
            if self._reads_well(words := self._words[phrase], own)
            and _squashed("".join(words)) not in told
        }

        chosen: list[str] = []
        uncovered = np.ones(len(rows))
        while len(chosen) < _MOST_PHRASES and uncovered.sum() > (1 - _ENOUGH_COVERAGE) * len(rows):
            gains = uncovered @ chats
            left = [it for it in merit if not chosen or gains[it] >= _LEAST_GAIN * len(rows)]
            if not left:
                break
            best = self._fullest(max(left, key=lambda it: gains[it] * merit[it]), left, sizes)
            texts = self._sample.terms.text.gather(self._messages[[best]].indices)
            chosen.append(as_written(list(self._words[best]), texts))
            uncovered *= 1 - chats[:, [best]].toarray().ravel()
            said = self._terms_of(self._words[best]) & own
            merit = {it: merit[it] for it in merit if not said & self._terms_of(self._words[it])}
        name = SEPARATOR.join(chosen)
        return name if name and name not in taken else None

    def _fullest(self, phrase: int, among: list[int], sizes: Floats) -> int:
        """The longest form that keeps enough of the phrase's chats: "debit card" for "debit"."""
        words = self._words[phrase]
        stands_alone = self._has_noun(words) or not self._nouns  # in a language without clues
        least = sizes[phrase] * (_FULLER_NOUN if stands_alone else _FULLER_OTHER)
        forms = [it for it in among if sizes[it] >= least and {*words} <= {*self._words[it]}]
        return max(forms, key=lambda it: (len(self._words[it]), sizes[it]))

    def _reads_well(self, words: Words, own: set[str]) -> bool:
        """Whether the topic's own terms stand at both ends, a negation and a particle aside."""
        core = words[words[0] in listed("negations") :]
        if (
            len(core) > 1
            and core[-1] in listed("particles")
            and core[-2] in listed("phrasal_verbs")
        ):
            core = core[:-1]
        return (
            len(" ".join(words)) <= _MOST_CHARACTERS
            and bool(core)
            and (self._stem[core[0]] in own or "".join(core[:2]) in own)
            and (self._stem[core[-1]] in own or "".join(core[-2:]) in own)
        )

    def _clarity(self, words: Words) -> float:
        """A noun names a subject best. In any language, a short word is seldom one."""
        return 1 if self._has_noun(words) else 0.3 * min(len("".join(words).encode()) / 6, 1)

    def _has_noun(self, words: Words) -> bool:
        return bool(self._nouns & self._terms_of(words))

    def _terms_of(self, words: Words) -> set[str]:
        return {self._stem[word] for word in words} | set(map("".join, pairwise(words)))


def _squashed(phrase: str) -> str:
    return "".join(filter(str.isalnum, phrase.lower()))
