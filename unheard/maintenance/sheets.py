"""Taking rows out of files that people edit. All else stays as it was typed, faults included."""

from pathlib import Path

from unheard.errors import InputError
from unheard.files import write_text
from unheard.maintenance.gone import Gone
from unheard.sources.delimited import raw_rows
from unheard.sources.files import text_blocks
from unheard.sources.headers import recognise, snake_case
from unheard.sources.layout import ROWS_SEARCHED
from unheard.sources.tables import every_column, is_binary_table
from unheard.workspace.source_settings import DEFAULTS


def clean_sheet(file: Path, gone: Gone) -> bool:
    """Whether the file was rewritten. Raises `InputError` if it may still hold an id."""
    if is_binary_table(file):
        if any(_is_named_in(column, gone) for column in every_column(file)):
            raise InputError("it holds an id, and only text files are rewritten")
        return False
    text = b"".join(text_blocks(file, None, [])).decode()
    if "\0" in text or text.startswith("%PDF"):
        raise InputError("it is not a text file, so it cannot be searched")

    kept, sessions, customers, width = [], list[int](), list[int](), 0
    for cells, raw in raw_rows(text):
        if not (sessions or customers):
            sessions, customers, width = *_id_columns(cells), len(cells)
        if sessions or customers:
            # Each stray separator may have pushed the ids one cell to the right.
            shifts = range(max(len(cells) - width, 0) + 1)
            is_gone = any(
                has(spelling)
                for columns, has in [(sessions, gone.has_session), (customers, gone.has_customer)]
                for at in {column + shift for column in columns for shift in shifts}
                if at < len(cells)
                for spelling in gone.spellings(cells[at])
            )
        else:
            is_gone = any(gone.is_named_by(cell.strip()) for cell in cells)
        if not is_gone:
            kept.append(gone.scrub(raw))
    if (cleaned := "".join(kept)) != text:
        write_text(file, cleaned)
    return cleaned != text


def _id_columns(cells: list[str]) -> tuple[list[int], list[int]]:
    """If the row is a header: the places of its session ids, and of its customer ids."""
    headers = [snake_case(cell[:200]) for cell in cells]
    found = recognise(headers, DEFAULTS)
    sessions = {found.get("session_id"), "session"}
    customers = {found.get("customer_id"), "customer"}
    if found.get("session_id") == "id":  # of either, as on a do-not-contact list
        customers.add("id")
    return (
        [at for at, header in enumerate(headers) if header in sessions],
        [at for at, header in enumerate(headers) if header in customers],
    )


def _is_named_in(column: list[str], gone: Gone) -> bool:
    sessions, customers = _id_columns(column[:ROWS_SEARCHED])
    ids = [it for cell in column if sessions or customers for it in gone.spellings(cell)]
    return (
        bool(sessions and any(map(gone.has_session, ids)))
        or bool(customers and any(map(gone.has_customer, ids)))
        or any(gone.is_named_by(cell.strip()) or gone.scrub(cell) != cell for cell in column)
    )
