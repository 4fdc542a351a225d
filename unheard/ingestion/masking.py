"""Taking contact and card details out of text before anything stores or reads it."""

import polars as pl

_EMAIL = r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+"
_SPACER = r"[ .\-\x{a0}\x{2010}-\x{2015}]"
# Thirteen digits or more, in one run or in groups.
_CARD = rf"\d(?:{_SPACER}?\d){{12,}}"
# Seven digits or more. A long order number or date is taken too, which costs a model nothing.
_PHONE = rf"[+(]{{0,2}}\d(?:(?:{_SPACER}|/|[()]){{0,3}}\d){{6,}}"


def masked(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace_all(_EMAIL, "[email]")
        .str.replace_all(_CARD, "[card]")
        .str.replace_all(_PHONE, "[phone]")
    )
