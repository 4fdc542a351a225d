"""Turns and the gaps between them, for messages that are in conversation order."""

import polars as pl

FROM_CUSTOMER = pl.col("speaker") == "customer"
OPENS_SESSION = pl.col("session_id").ne_missing(pl.col("session_id").shift())
OPENS_TURN = OPENS_SESSION | FROM_CUSTOMER.ne_missing(FROM_CUSTOMER.shift())

# Seconds that a speaker took to reply; null within a turn and without times.
GAP = pl.when(OPENS_TURN & ~OPENS_SESSION).then(
    pl.col("sent_at").diff().dt.total_seconds(fractional=True).clip(lower_bound=0)
)
