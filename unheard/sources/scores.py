"""A file of another model's scores, as the table that the estimate takes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from unheard.errors import InputError
from unheard.schema import CIRCUMSTANCES, Status
from unheard.sources.headers import recognise
from unheard.sources.ratings import parse_ratings
from unheard.sources.tables import read_table
from unheard.sources.values import parse_booleans, parse_ids, parse_numbers
from unheard.workspace.source_settings import SourceSettings

_PARSERS = {
    "dissatisfied": parse_booleans,
    "offered": parse_booleans,
    "followup_probability": parse_numbers,
    "followup_invited": parse_booleans,
    "followup_dissatisfied": parse_booleans,
    "followup_call_probability": parse_numbers,
    "followup_called": parse_booleans,
}


def read_scores(
    path: Path, circumstances: Sequence[str], settings: SourceSettings, dissatisfied_up_to: int
) -> tuple[pl.DataFrame, list[str]]:
    """The table, and its circumstances: those named, else any that have the product's own names."""
    table = read_table(path, settings)
    score = next((name for name in ("p_dissatisfied", "score") if name in table), None)
    found = recognise([name for name in table.columns if name != score], settings)
    if score is None or not ("dissatisfied" in table or "rating" in found) or table.is_empty():
        raise InputError(
            f"{path} needs a row for each session, with `score` (the probability of "
            "dissatisfaction) and either `rating` or `dissatisfied`, left empty for non-raters."
        )
    columns = {"score": parse_numbers(table, score, file=path)}
    columns |= {
        n: parse_ids(table, found[n], file=path)
        for n in ("session_id", "customer_id")
        if n in found
    }
    if "rating" in found:
        columns["rating"] = parse_ratings(table, found["rating"], settings, file=path)["rating"]
        columns["dissatisfied"] = columns["rating"] <= dissatisfied_up_to
    columns |= {
        name: parse(table, name, file=path) for name, parse in _PARSERS.items() if name in table
    }

    names = [n.strip().lower().replace(" ", "_") for n in circumstances] or [
        n for n in CIRCUMSTANCES if n in table
    ]
    for name in names:
        if name not in table:
            raise InputError(f"{path} has no column `{name}`. Check --circumstance.")
        if name not in columns:
            columns[name] = table[name]
            with suppress(InputError):  # what is not a number is a category
                columns[name] = parse_numbers(table, name, file=path)
    scores = pl.DataFrame(columns)
    if score == "p_dissatisfied" and "status" in table:  # our own sessions.parquet
        status = table["status"]
        scores = scores.with_columns(status, offered=status != Status.NEVER_ASKED)
        scores = scores.filter(status != Status.PENDING)
    return scores, names
