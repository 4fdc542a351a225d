"""Tokenised sessions in files, so that a training need not hold the store's lock."""

from hashlib import blake2b
from pathlib import Path

import polars as pl

from unheard.features.transcripts import Transcripts
from unheard.files import replacing
from unheard.store.transcripts import Partition
from unheard.workspace.layout import FORMAT


def cached_tokens(partition: Partition, folder: Path, *, with_valence: bool) -> Path:
    """The file of these sessions' tokens. It is written unless they are unchanged."""
    content = partition.sessions.select("session_id", "revision").write_csv()
    key = blake2b(f"{FORMAT} {with_valence} {content}".encode(), digest_size=8).hexdigest()
    file = folder / f"{partition.shard}-{key}.parquet"
    if not _is_whole(file):
        transcripts = Transcripts.from_messages(partition.messages(), with_valence=with_valence)
        with replacing(file) as draft:
            transcripts.messages.write_parquet(draft, compression="lz4")
    return file


def _is_whole(file: Path) -> bool:
    try:
        return bool(pl.scan_parquet(file, glob=False).collect_schema())
    except (OSError, pl.exceptions.PolarsError):
        return False
