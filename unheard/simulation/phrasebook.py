"""The simulator's lines, spelt out in every variant so that a batch can pick them by index."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

import numpy as np
import polars as pl
import yaml
from numpy.typing import NDArray

MOODS = ("warm", "plain", "cold")
SLOTS = ("", "product", "app", "order", "case", "code", "amount", "email", "phone")


@dataclass(frozen=True)
class Phrasebook:
    """Lines are grouped in pools, one for each act, topic and mood. A line has variants."""

    acts: dict[str, int]
    pools: NDArray[np.int64]  # [act, topic, mood] -> first line, number of lines
    lines: NDArray[np.int64]  # [line] -> first variant, number of variants
    variants: pl.DataFrame  # the text `before` a `slot`, and `after` it

    def pick(
        self,
        act: NDArray[np.int64],
        topic: NDArray[np.int64],
        mood: NDArray[np.int64],
        line: NDArray[np.int64],
        rng: np.random.Generator,
    ) -> pl.DataFrame:
        """A random variant of each pool's `line`, which wraps around at the pool's end."""
        first_line, lines = self.pools[act, topic, mood].T
        first_variant, variants = self.lines[first_line + line % lines].T
        rows: NDArray[np.int64] = first_variant + rng.integers(variants)
        return self.variants[rows]


@cache
def topics() -> dict[str, Any]:
    return _read("topics.yaml")


@cache
def common_lines() -> dict[str, Any]:
    return _read("lines.yaml")


@cache
def phrasebook() -> Phrasebook:
    scripts = [_script(topic) for topic in topics().values()]
    acts = {act: index for index, act in enumerate(scripts[0])}
    pools = np.zeros((len(acts), len(scripts), len(MOODS), 2), np.int64)
    placed: dict[tuple[str, ...], int] = {}
    lines: list[tuple[int, int]] = []
    variants: list[tuple[str, int, str]] = []
    for act, topic, mood in product(acts, range(len(scripts)), range(len(MOODS))):
        by_mood = scripts[topic][act]
        pool = tuple(by_mood[MOODS[mood]] if isinstance(by_mood, dict) else by_mood)
        if pool not in placed:
            placed[pool] = len(lines)
            for line in pool:
                spelt = list(_variants(line))
                lines.append((len(variants), len(spelt)))
                variants += spelt
        pools[acts[act], topic, mood] = placed[pool], len(pool)
    table = pl.DataFrame(variants, ["before", "slot", "after"], orient="row")
    return Phrasebook(acts, pools, np.array(lines), table)


def _read(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load(files(__package__).joinpath(name).read_text("utf-8")))


def _script(topic: dict[str, Any]) -> dict[str, Any]:
    """Every act's lines in a chat on this topic. An act's name says who speaks."""
    common = common_lines()
    script = {
        f"{speaker} {act}": lines
        for speaker in ("agent", "customer")
        for act, lines in common[speaker].items()
    }
    for act, pairs in (("identify", common["identify"]), ("ask", topic["ask"])):
        script[f"agent {act}"], script[f"customer {act}"] = zip(*pairs, strict=True)
    script |= {f"agent {act}": topic[act] for act in ("step", "explain", "fix")}
    script["customer problem"] = topic["problem"]
    script["customer incident"] = topic["incident"]["problem"]
    script["customer rumour"] = topic["incident"]["rumour"]
    # Each side borrows the other's line where it has none of its own.
    agent = {act.removeprefix("agent "): v for act, v in script.items() if act.startswith("agent ")}
    script |= {f"agent {act}": lines for act, lines in (common["bot"] | agent).items()}
    return script | {f"bot {act}": lines for act, lines in (agent | common["bot"]).items()}


def _variants(line: str) -> Iterator[tuple[str, int, str]]:
    for parts in product(*(part.split("|") for part in re.split("[{}]", line))):
        before, slot, after = (*re.split("[<>]", "".join(parts)), "", "")[:3]
        yield before, SLOTS.index(slot), after
