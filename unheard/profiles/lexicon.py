"""The word lists of `lexicon.yaml`."""

from functools import cache
from importlib.resources import files

import yaml

COURTESIES = ("greetings", "farewells", "assent")
NO_SUBJECT = (*COURTESIES, "moods", "function_words")


@cache
def _lexicon() -> dict[str, dict[str, str]]:
    text = files(__package__).joinpath("lexicon.yaml").read_text(encoding="utf-8")
    lists: dict[str, dict[str, str]] = yaml.load(text, yaml.CSafeLoader)
    return lists


def listed(*kinds: str, language: str | None = None) -> list[str]:
    lists = (
        words for kind in kinds for of, words in _lexicon()[kind].items() if language in (None, of)
    )
    return " ".join(lists).split()
