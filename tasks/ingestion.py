"""Storing exports, follow-up answers and readers' labels, all in one transaction."""

from collections.abc import Sequence
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path

from unheard.files import write_text
from unheard.followup.records import store_answers, store_labels
from unheard.ingestion.arrivals import dropped_exports, find_exports
from unheard.ingestion.exports import Reading
from unheard.ingestion.ingest import Tally, ingest
from unheard.spreadsheet import to_csv
from unheard.store.forgetting import is_forgotten
from unheard.store.schemas import TOMBSTONES
from unheard.store.tables import Store, transaction
from unheard.tasks.steps import log, step
from unheard.workspace.layout import Workspace


@step
def store_files(
    workspace: Workspace,
    chats: Sequence[Path] = (),
    ratings: Sequence[Path] = (),
    followups: Sequence[Path] = (),
    labels: Sequence[Path] = (),
    source: str | None = None,
) -> dict[str, int]:
    """Without any file, the drop folder's new ones are read."""
    settings, drop_folder = workspace.settings, workspace.settings.ingest.drop_folder
    with transaction(workspace.store) as store:
        if drop_folder and not (chats or ratings or followups or labels):
            exports = dropped_exports(drop_folder, settings, store.manifest.files)
        else:
            exports = find_exports(chats, ratings, source, workspace, store.manifest.files)
        tally = _store_exports(workspace, store, Reading(exports)) if exports else Tally()
        scale = settings.pick_source(source)[1]
        for file in followups:
            log.info(" ".join(store_answers(store, file, scale)))
        for file in labels:
            log.info(" ".join(store_labels(store, file, scale, settings.dissatisfied_up_to)))
    if exports:
        log.info(_describe(len(exports), tally))
    elif not (followups or labels):
        log.info("No new files to read.")
    return {"files": len(exports), **asdict(tally)}


def _store_exports(workspace: Workspace, store: Store, reading: Reading) -> Tally:
    tally = ingest(store, reading)
    for line in [*reading.notes, *reading.describe_set_aside()]:
        log.info(line)
    rows = reading.set_aside
    rows = rows.filter(~is_forgotten(store.read("forgotten", TOMBSTONES), rows["session_id"]))
    if rows.height:
        text = to_csv(rows)
        file = workspace.set_aside / f"{blake2b(text.encode(), digest_size=4).hexdigest()}.csv"
        write_text(file, text)
        log.info(f"The rows that were left out are listed in {file}.")
    reading.refuse_if_faulty(workspace.settings.ingest.max_set_aside)
    return tally


def _describe(files: int, tally: Tally) -> str:
    return (
        f"Read {files} {'file' if files == 1 else 'files'}: {tally.messages_new:,} new messages, "
        f"{tally.messages_merged:,} known already; {tally.sessions_new:,} new sessions, "
        f"{tally.sessions_changed:,} changed; {tally.ratings_changed:,} ratings new or changed."
    )
