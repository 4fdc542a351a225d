"""Topics and signs, ranked by the unhappy chats that go with them. None is shown to be a cause."""

import numpy as np
import polars as pl

from unheard.estimation.comparisons.differences import MIN_CHATS, Difference
from unheard.estimation.comparisons.groups import MAX_VALUES, against_the_rest, versus_rest
from unheard.estimation.comparisons.readings import Readings
from unheard.schema import SIGNS

REASONS = ("topic", "found_topic", "replied_by", *SIGNS)
_LABELS = pl.Schema(
    {"attribute": pl.String(), "value": pl.String(), "chats": pl.Int64(), "share": pl.Float64()}
)


def rank_reasons(readings: Readings) -> pl.DataFrame:
    """`extra_unhappy` is how many fewer would be unhappy, had these chats gone like the others.

    Clear rises come first. One chat can count under several reasons.
    """
    labels, differences = [], list[Difference]()
    for name in (
        name for name in REASONS if name in readings.table and readings.is_ground_for_advice(name)
    ):
        grouping = readings.grouping(name)
        values, codes = grouping.values[:MAX_VALUES], np.minimum(grouping.codes, MAX_VALUES)
        sizes = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        compared = against_the_rest(readings, codes, len(values) + 1)
        for value, chats, difference in zip(values, sizes, compared, strict=False):
            if MIN_CHATS <= chats < sizes.sum() and (name not in SIGNS or value == "true"):
                labels.append((name, value, int(chats), float(chats / sizes.sum())))
                differences.append(difference)
    table = pl.DataFrame(labels, _LABELS, orient="row").hstack(versus_rest(differences))
    return table.with_columns(
        (pl.col(f"difference{end}") * pl.col("chats")).alias(f"extra_unhappy{end}")
        for end in ("", "_low", "_high")
    ).sort(
        pl.col("versus_rest") == "higher",
        pl.coalesce("extra_unhappy", "extra_unhappy_low"),
        descending=True,
        maintain_order=True,
    )
