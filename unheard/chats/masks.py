"""What a reader may be shown of a workspace whose migration is still to come."""

import polars as pl

from unheard.ingestion.masking import masked, masked_facts
from unheard.ingestion.names import names_in_attributes, without_names
from unheard.schema import PROFILE, attributes
from unheard.sources.attributes import COMMON, is_personal
from unheard.workspace.layout import Workspace
from unheard.workspace.source_settings import DEFAULTS


def is_masked(workspace: Workspace) -> bool:
    """Format 1 masked no name or attribute, and fewer numbers. Ask before reading, not after."""
    return workspace.format >= 2


def with_masked_attributes(sessions: pl.DataFrame) -> pl.DataFrame:
    """Format 1 derived nothing, so a column with such a name is a user's, and may name people."""
    sessions = sessions.drop(*PROFILE, strict=False)
    unusual = (name for name in attributes(sessions) if name not in COMMON)
    personal = [name for name in unusual if is_personal(name, sessions[name])]
    return masked_facts(sessions.drop(personal), DEFAULTS)


def with_masked_text(messages: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """The sessions' attributes, as yet unmasked, give the participants' names."""
    return without_names(
        messages.with_columns(masked(messages["text"])), names_in_attributes(sessions)
    )
