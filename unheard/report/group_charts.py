"""The segments and the reasons, cut down to what a page can show."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from unheard.estimation import Analysis
from unheard.estimation.headline import UNINFORMATIVE_WIDTH
from unheard.report.formats import axis_end, counted, percent, point_span, span
from unheard.report.naming import attribute_name, group_name, reason_name, value_name

Row = dict[str, Any]

FIRST_ATTRIBUTES = ["team", "topic", "replied_by", "channel", "found_topic"]
LARGEST_SEGMENTS, MOST_REASONS = 10, 10

# Where nothing is known of a group's other chats, its raters are compared, and labelled so.
_OF_RATERS = (
    (pl.col("rests_on") == "survey")
    & (pl.col("versus_rest") == "cannot_tell")
    & pl.col("difference").is_null()
)
_SHOWN = {
    "of_raters": _OF_RATERS,
    **{
        name: pl.when(_OF_RATERS).then(f"survey_{column}").otherwise(column)
        for name, column in [
            ("side", "versus_rest"),
            ("estimate", "difference"),
            ("low", "difference_low"),
            ("high", "difference_high"),
        ]
    },
}
_STANDS_OUT = pl.col("side") != "cannot_tell"


@dataclass(frozen=True)
class Chart:
    """The values of an attribute. The axis runs from minus `axis_end` to plus."""

    name: str
    rows: list[Row]
    axis_end: float
    left_out: int
    is_ground_for_advice: bool


def segment_charts(analysis: Analysis) -> list[Chart]:
    """For each attribute, its largest values and any that stand out, all on one axis."""
    segments = _in_reading_order(analysis)
    shown = segments.filter(
        (pl.int_range(pl.len()).over("attribute") < LARGEST_SEGMENTS)
        | _STANDS_OUT
        | (pl.col("pooled") > 0)
    )
    # A wide band may run off the axis, so that it does not squeeze all the others.
    sized = shown.drop_nulls("estimate")
    end = axis_end(*(sized["estimate"].abs() + (sized["high"] - sized["low"]) / 8).clip(0.1))
    values = dict(segments["attribute"].value_counts().rows())
    return [
        Chart(
            attribute_name(name),
            [*map(_segment, rows.to_dicts())],
            end,
            values[name] - rows.height,
            analysis.readings.is_ground_for_advice(name),
        )
        for (name,), rows in shown.group_by("attribute", maintain_order=True)
        if values[name] > 1
    ]


def worse_segments(analysis: Analysis) -> list[str]:
    """Such as topic “billing”: the values that are clearly worse, the worst first."""
    worse = _in_reading_order(analysis).filter(side="higher", pooled=0).drop_nulls("value")
    sound = [name for name in analysis.attributes if analysis.readings.is_ground_for_advice(name)]
    worse = worse.filter(pl.col("attribute").is_in(sound))
    found_last = pl.col("attribute") == "found_topic"
    return [
        group_name(row["attribute"], row["value"]) + (" (among raters)" if row["of_raters"] else "")
        for row in worse.sort(found_last, -pl.col("low"), maintain_order=True).to_dicts()
    ]


def reasons(analysis: Analysis) -> list[Row]:
    """The topics and signs that clearly go with unhappy chats, each with a `name`."""
    clear = analysis.reasons.with_columns(**_SHOWN).filter(side="higher")
    # These chats are the hand-overs, which are listed as such.
    clear = clear.remove(attribute="replied_by", value="both")
    return [
        row | {"name": reason_name(row["attribute"], row["value"])}
        for row in clear.head(MOST_REASONS).to_dicts()
    ]


def described_review(review: pl.DataFrame | None, analysis: Analysis, limit: int) -> list[Row]:
    """Each listed chat with its `_segments`. Any other attribute's value could be personal."""
    segments = _in_reading_order(analysis).drop_nulls("value")
    named = segments.filter(pl.col("attribute") != "replied_by")["attribute", "value"].rows()
    return [
        row
        | {"_segments": [(attribute_name(name), it) for name, it in named if row.get(name) == it]}
        for row in ([] if review is None else review.head(limit).to_dicts())
    ]


def _segment(row: Row) -> Row:
    if row["pooled"]:
        name = counted(row["pooled"], "smaller group")
    else:
        name = "Not given" if row["value"] is None else value_name(row["attribute"], row["value"])
    if row["value"] is None and not row["rated"]:
        name = "Not given: unrated chats"
    counts = counted(row["sessions"] + row["pending"], "chat")
    low, high = row["overall_low"], row["overall_high"]
    if row["overall"] is not None and high - low <= UNINFORMATIVE_WIDTH:
        counts += f", {span(low, high)} dissatisfied"
    survey = counted(row["rated"], "rating")
    if row["raters"] is not None:
        survey = f"{percent(row['raters'])} of {row['rated']:,} raters"
    is_drawn = row["estimate"] is not None or row["side"] != "cannot_tell"
    figure = (
        point_span(row["low"], row["high"]).removesuffix(" points") if is_drawn else "\N{EN DASH}"
    )
    return row | {
        "name": name,
        "counts": counts,
        "is_drawn": is_drawn,
        "figure": figure,
        "survey": survey,
        "tag": _tag(row),
    }


def _tag(row: Row) -> tuple[str, str] | None:
    if row["side"] == "cannot_tell":
        return ("plain", "Only the wording differs") if row["only_wording"] else None
    kind = "worse" if row["side"] == "higher" else "better"
    if row["of_raters"]:
        return kind, f"{kind.capitalize()} among raters"
    return kind, f"Rated {kind}" if row["rests_on"] == "survey" else f"Reads {kind}"


def _in_reading_order(analysis: Analysis) -> pl.DataFrame:
    name = pl.col("attribute")
    place = name.replace_strict(FIRST_ATTRIBUTES, range(len(FIRST_ATTRIBUTES)), default=None)
    return analysis.segments.sort(place, nulls_last=True, maintain_order=True).with_columns(
        **_SHOWN
    )
