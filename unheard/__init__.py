"""Infer the ratings that support chats never got, and measure the survey's bias."""

from importlib import import_module
from typing import TYPE_CHECKING

from unheard.errors import InputError

if TYPE_CHECKING:
    from unheard.estimation import estimate_bias
    from unheard.followup.targeting.matcher import CellMatcher

# Loaded on first use, so that the command line's help does not wait for Polars and SciPy.
_HOMES = {"estimate_bias": "estimation", "CellMatcher": "followup.targeting.matcher"}
__all__ = ["CellMatcher", "InputError", "estimate_bias"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
