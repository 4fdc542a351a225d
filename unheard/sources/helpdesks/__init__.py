"""One reader a help desk. Each is a module with a `Reader`, named in `HelpDeskName`."""

from importlib import import_module
from typing import get_args

from unheard.sources.documents import Json
from unheard.sources.helpdesks.base import HelpDesk
from unheard.workspace.source_settings import Format, HelpDeskName


def reader_for(documents: list[Json], wanted: Format) -> type[HelpDesk] | None:
    """The reader that finds one of its records in the opening documents of a file."""
    for name in get_args(HelpDeskName) if wanted == "auto" else [wanted]:
        reader: type[HelpDesk] = import_module(f"{__name__}.{name}").Reader
        records = (record for document in documents for record in reader.records(document))
        if any(wanted == name or reader.recognises(record) for record in records):
            return reader
    return None
