"""Which columns of the session table divide it into segments."""

import polars as pl

from unheard.errors import InputError
from unheard.schema import IN_SCOPE, attributes
from unheard.workspace.settings import Settings

_STAFF = {"agent", "assignee", "operator"}
_DERIVED = ("found_topic", "replied_by")
_MOST_NUMBERED_GROUPS = 20


def segment_names(sessions: pl.DataFrame, settings: Settings) -> list[str]:
    known = attributes(sessions) + (["source"] if sessions["source"].count() else [])
    derived = [name for name in _DERIVED if name in sessions]
    names = settings.report.segments
    if names is None:
        names = tuple(name for name in known if _makes_groups(sessions[name]))
    elif unknown := [name for name in names if name not in known + derived]:
        raise InputError(
            f"report.segments names {', '.join(unknown)}, which the ratings do not have. "
            f"Their attributes are: {', '.join(known) or 'none'}."
        )
    agent = ["agent_id"] if settings.report.by_agent and "agent_id" in known else []
    varied = [it for it in derived if sessions.select(_is_varied(it)).item()]
    return [*names, *varied, *agent]


def _is_varied(name: str) -> pl.Expr:
    values = pl.col(name).filter(IN_SCOPE)
    return (values != values.drop_nulls().first()).any()


def _makes_groups(attribute: pl.Series) -> bool:
    """Not the agent, not how the chat ended, and not a quantity such as an age or an amount."""
    if attribute.name == "disconnected_by" or _STAFF & set(attribute.name.split("_")):
        return False
    values = attribute.drop_nulls().unique()
    is_numeric = not values.cast(pl.Float64, strict=False).has_nulls()
    return attribute.name == "team" or not (is_numeric and len(values) > _MOST_NUMBERED_GROUPS)
