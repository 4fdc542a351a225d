"""The word lists of `lexicon.yaml`."""

from functools import cache
from importlib.resources import files

import yaml

COURTESIES = ("greetings", "farewells", "assent")
NO_SUBJECT = (*COURTESIES, "moods", "function_words")

_LISTS: dict[str, dict[str, str]] = yaml.load(
    files(__package__).joinpath("lexicon.yaml").read_bytes(), yaml.CSafeLoader
)


@cache
def listed(*kinds: str, language: str | None = None) -> list[str]:
    """The words of these lists, in one language or in all."""
    lists = (_LISTS[kind].items() for kind in kinds)
    return " ".join(words for it in lists for of, words in it if language in (None, of)).split()
