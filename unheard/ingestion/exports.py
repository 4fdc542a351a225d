"""Reading a set of export files as one stream, with a tally of what was left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from unheard.errors import EmptyFileError, InputError
from unheard.ingestion.masking import masked
from unheard.schema import FACTS, MESSAGES
from unheard.sources.batch import Batch
from unheard.sources.reading import read_chats, read_ratings
from unheard.workspace.source_settings import SourceSettings

# One stray row in a tiny file is no sign of a broken export.
_ALWAYS_TOLERATED = 1

NUMBERED_MESSAGES = pl.Schema({**MESSAGES, "file": pl.Int32()})
SET_ASIDE = pl.Schema(
    {
        "file": pl.String(),
        "row": pl.Int64(),
        "session_id": pl.String(),
        "rows": pl.Int64(),
        "reason": pl.String(),
        "expected": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class Export:
    """A file to read. The ids of a named source get its name in front."""

    path: Path
    settings: SourceSettings
    source: str | None = None
    holds_ratings: bool = False
    may_be_empty: bool = False

    def batches(self) -> Iterator[Batch]:
        try:
            yield from (read_ratings if self.holds_ratings else read_chats)(
                self.path, self.settings
            )
        except EmptyFileError:
            if not self.may_be_empty:
                raise
            yield Batch(notes=(f"{self.path} has no rows.",))


@dataclass
class Reading:
    """Iterate over `messages()` once; the other fields are then complete."""

    exports: Sequence[Export]
    notes: list[str] = field(default_factory=list)
    rows_taken: dict[str, int] = field(default_factory=dict)
    _facts: list[pl.DataFrame] = field(default_factory=list)
    _set_aside: list[pl.DataFrame] = field(default_factory=list)

    def messages(self) -> Iterator[pl.DataFrame]:
        """Batches of masked messages, each with the number of its `file`, from 1."""
        for number, export in enumerate(self.exports, 1):
            name, source = str(export.path), pl.lit(export.source, pl.String)
            self.rows_taken.setdefault(name, 0)
            for batch in export.batches():
                self.rows_taken[name] += batch.messages.height or batch.facts.height
                self.notes.extend(note for note in batch.notes if note not in self.notes)
                facts = _prefixed(batch.facts, export.source, "session_id", "customer_id")
                self._facts.append(facts.with_columns(source=source))
                left_out = _prefixed(batch.set_aside, export.source, "session_id")
                self.leave_out(left_out.with_columns(file=pl.lit(name), rows=1))
                if batch.messages.height:
                    messages = _prefixed(batch.messages, export.source, "session_id")
                    if export.source:
                        self._facts.append(
                            messages.select(pl.col("session_id").unique(), source=source)
                        )
                    yield messages.with_columns(
                        text=masked(pl.col("text").fill_null("")), file=pl.lit(number, pl.Int32)
                    )

    def all_messages(self) -> pl.DataFrame:
        return pl.concat([NUMBERED_MESSAGES.to_frame(), *self.messages()])

    def leave_out(self, rows: pl.DataFrame) -> None:
        self._set_aside.append(
            rows.match_to_schema(SET_ASIDE, missing_columns="insert", integer_cast="upcast")
        )

    def leave_out_conflicts(self, conflicts: pl.DataFrame) -> None:
        names = pl.Series([str(export.path) for export in self.exports], dtype=pl.String)
        self.leave_out(
            conflicts.with_columns(
                file=pl.lit(names).gather(pl.col("file") - 1),
                reason=pl.lit("has no times, and differs from the copy read before"),
                expected=False,
            )
        )

    @property
    def facts(self) -> pl.DataFrame:
        return pl.concat([FACTS.to_frame(), *self._facts], how="diagonal")

    @property
    def set_aside(self) -> pl.DataFrame:
        return pl.concat([SET_ASIDE.to_frame(), *self._set_aside]).sort("file", "row", "session_id")

    def describe_set_aside(self) -> list[str]:
        tally = self.set_aside.group_by("file", "reason", maintain_order=True).agg(
            pl.col("rows").sum(), pl.col("row").min()
        )
        return [
            f"{file}: left out {rows:,} {'row' if rows == 1 else 'rows'}"
            f"{f', from row {first}' if first else ''}: {reason}"
            for file, reason, rows, first in tally.iter_rows()
        ]

    def refuse_if_faulty(self, most: float) -> None:
        """Stops at a file in which more than this share of the rows cannot be used."""
        faults = self.set_aside.filter(~pl.col("expected"))
        for (file,), rows in faults.partition_by("file", as_dict=True).items():
            faulty, read = int(rows["rows"].sum()), self.rows_taken[file] + rows["row"].count()
            if faulty > max(most * read, _ALWAYS_TOLERATED):
                reason, row = rows.select("reason", "row").row(0)
                example = f"row {row}: {reason}" if row else f"a session that {reason}"
                raise InputError(
                    f"{file}: {faulty:,} of {read:,} rows cannot be used, such as {example}. "
                    "Nothing was stored. Mend the file, or raise ingest.max_set_aside to go on "
                    "without those rows."
                )


def _prefixed(rows: pl.DataFrame, source: str | None, *columns: str) -> pl.DataFrame:
    if source is None:
        return rows
    return rows.with_columns((f"{source}:" + pl.col(column)).alias(column) for column in columns)
