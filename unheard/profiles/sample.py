"""Some chats in which topics are sought, and what their terms' habits say about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from unheard.features.wording import Codes
from unheard.profiles.lexicon import COURTESIES, NO_SUBJECT
from unheard.profiles.terms import Flags, Floats, Terms, per_word, places_within, stems_of
from unheard.store.schemas import TOPIC_CUSTOMERS

# The opening ends with the message in which the customer reaches this many words, greetings aside.
_OPENING_WORDS = 4
_GREETING_WORDS = 3
# The lexicon knows a chat's language if it lists this share of the words.
_KNOWN_SHARE = 0.2


@dataclass(frozen=True)
class Sample:
    terms: Terms
    customer: Codes  # of each chat

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def used(self) -> sparse.csr_array:
        """Chats by terms: 1 where the chat has the term."""
        return self.terms.emphasis.sign()

    def customers_using(self, uses: sparse.csr_array, chats: Codes) -> Codes:
        """The number of customers in each column of `uses`, whose rows belong to these chats."""
        by_customer = membership(self.customer[chats], len(self)) @ uses
        return np.bincount(by_customer.indices, minlength=uses.shape[1])

    def is_common(self, chats: Flags) -> bool:
        return len(np.unique(self.customer[chats])) >= TOPIC_CUSTOMERS

    @cached_property
    def shared(self) -> Flags:
        """The terms that many customers use."""
        return self.customers >= TOPIC_CUSTOMERS

    @cached_property
    def customers(self) -> Codes:
        """How many use each term."""
        return self.customers_using(self.used, np.arange(len(self)))

    @cached_property
    def in_opening(self) -> Flags:
        """For each message, whether the customer has said next to nothing before it."""
        terms, message = self.terms, self.terms.wording.message
        greets = terms.is_listed(*COURTESIES) | np.append(self.like_greetings, False)[terms.term]
        words, telling = (
            np.bincount(message[flags & ~greets], minlength=len(terms.text))
            for flags in (terms.is_word, terms.term >= 0)
        )
        words *= telling > 0
        before = words.cumsum() - words
        first_message = np.arange(len(words)) - places_within(self.terms.chat_of_message)
        return np.asarray(before - before[first_message] < _OPENING_WORDS)

    @cached_property
    def opening_share(self) -> Floats:
        """For each term, the share of its chats that have it in their opening."""
        terms = self.terms
        early = (terms.term >= 0) & self.in_opening[terms.wording.message]
        cells = np.ones(early.sum(), bool), (terms.chat_of_word[early], terms.term[early])
        chats = sparse.csr_array(cells, shape=self.used.shape).sum(axis=0)
        return np.asarray(np.minimum(chats / np.maximum(self.used.sum(axis=0), 1), 1))

    @cached_property
    def like_greetings(self) -> Flags:
        """Terms of an unlisted language that begin chats, often in a short clause of their own."""
        terms, is_word = self.terms, self.terms.is_word
        begins = np.zeros(len(is_word), bool)
        begins[is_word] = places_within(terms.chat_of_word[is_word]) < _GREETING_WORDS
        clause = np.cumsum(~is_word)
        is_short = np.bincount(clause, is_word)[clause] <= _GREETING_WORDS
        unlisted = self._chat_share(terms.is_listed(*NO_SUBJECT)) < _KNOWN_SHARE
        return (self._term_share(begins & unlisted) > 0.6) & (
            self._term_share(begins & is_short) > 0.3
        )

    @cached_property
    def names(self) -> Flags:
        """Terms that may name a person, and with them most places and brands."""
        terms, vocabulary = self.terms, self.terms.wording.vocabulary

        def after(flags: Flags, words: int = 1) -> Flags:
            return np.roll(flags, words)

        addressed = after(terms.is_listed("greetings", "farewells")) & after(
            ~self.terms.is_word, -1
        )
        introduced = after(per_word(vocabulary == "name", terms.wording), 2)
        titled = terms.is_listed("name_cues")
        cued = (
            addressed | introduced | after(titled) | (after(titled, 2) & after(~self.terms.is_word))
        )
        # German gives every noun a capital.
        is_german = (
            self._chat_share(terms.is_listed("function_words", language="de")) > _KNOWN_SHARE / 2
        )
        return (self._term_share(cued) > 0.4) | (
            self._capitalised() & (self._term_share(is_german) < 0.5)
        )

    @cached_property
    def nouns(self) -> Flags:
        """Terms that often follow "my" or "the"."""
        return self._term_share(np.roll(self.terms.is_listed("determiners"), 1)) > 0.2

    def _capitalised(self) -> Flags:
        """Terms that mostly have a capital within a sentence. A button's Title Case is none."""
        text = self.terms.text
        prose = text.filter(text.str.contains(r"\b\p{Ll}"))
        within = prose.str.replace_all(r"(^|[.!?:\n])\W*\w+", " ").str.extract_all(r"\w+")
        counts = within.explode().drop_nulls().rename("word").value_counts()
        has_capital = pl.col("word").str.contains(r"^\p{Lu}[\p{Ll}\d]+$")
        shares = counts.group_by(stem=stems_of(counts["word"].str.to_lowercase())).agg(
            share=pl.col("count").filter(has_capital).sum() / pl.col("count").sum()
        )
        capitalised = shares.filter(pl.col("share") > 0.5)["stem"]
        return self.terms.vocabulary.is_in(capitalised.implode()).to_numpy()

    def _chat_share(self, flags: Flags) -> Floats:
        """For each word, the share of its chat's words that are flagged."""
        chat = self.terms.chat_of_word
        return np.asarray(
            (np.bincount(chat, flags) / np.maximum(np.bincount(chat, self.terms.is_word), 1))[chat]
        )

    def _term_share(self, flags: Flags) -> Floats:
        """For each term, the share of its uses that are flagged."""
        term, size = self.terms.term + 1, len(self.terms.vocabulary) + 1
        return (np.bincount(term, flags, size) / np.maximum(np.bincount(term, minlength=size), 1))[
            1:
        ]


def membership(group: Codes, groups: int) -> sparse.csr_array:
    """Groups by members. A member whose group is -1 is in none."""
    members = np.flatnonzero(group >= 0)
    return sparse.csr_array(
        (np.ones(len(members)), (group[members], members)), (groups, len(group))
    )
