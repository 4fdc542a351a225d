"""Ids: stable numbers that stand for them, and those that stand for nobody."""

import re
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

PLACEHOLDER_SESSIONS, PLACEHOLDER_SHARE = 100, 0.05
_CONCEALED = re.compile("hashed:[0-9a-f]{16}")


def digests(ids: pl.Series) -> NDArray[np.int64]:
    """A 64-bit hash of each id that is the same on every machine and in every release."""
    packed = b"".join(blake2b(one, digest_size=8).digest() for one in ids.cast(pl.Binary).to_list())
    return np.frombuffer(packed, "<i8")


def digest(one_id: str) -> int:
    """The same hash, of a single id."""
    packed = blake2b(one_id.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(packed, "little", signed=True)


def concealed(one_id: str) -> str:
    """An id's digest as text, for places that keep a record. Concealing twice changes nothing."""
    if _CONCEALED.fullmatch(one_id):
        return one_id
    return f"hashed:{digest(one_id.strip()).to_bytes(8, 'little', signed=True).hex()}"


def revealed_digest(text: str) -> int:
    return int(np.frombuffer(bytes.fromhex(text.removeprefix("hashed:")), "<i8")[0])


def is_placeholder(customer_ids: pl.Series) -> pl.Series:
    """Whether each id stands on too many sessions to be one person's, as `anonymous` does."""
    least = max(PLACEHOLDER_SESSIONS, int(PLACEHOLDER_SHARE * len(customer_ids)) + 1)
    # Among the sorted hashes, so long a run must hold one of these evenly spaced ones.
    hashes = customer_ids.hash().to_numpy()
    ordered = np.sort(hashes[customer_ids.is_not_null().to_numpy()])
    probes = ordered[::least]
    runs = np.searchsorted(ordered, probes, "right") - np.searchsorted(ordered, probes, "left")
    return pl.Series(np.isin(hashes, probes[runs >= least]))


def placeholder_note(sessions: int) -> str:
    return (
        f"{sessions:,} chats carry a customer id that stands on over {PLACEHOLDER_SHARE:.0%} of "
        "all chats. It is taken for a placeholder, so each of them counts as a customer of its own."
    )
