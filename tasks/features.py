"""Tokenising the labelled sessions into the files that training reads."""

from pathlib import Path

from unheard.features.cache import cached_tokens
from unheard.models.training_set import TrainingSet
from unheard.store.sessions import labelled, missing_ratings, oddities, session_table
from unheard.store.tables import transaction
from unheard.store.transcripts import Partition, partitions
from unheard.tasks.steps import log, map_tasks, step
from unheard.workspace.layout import Workspace


def build_training_set(workspace: Workspace, with_valence: bool) -> TrainingSet | None:
    """None while there are too few ratings. A shard whose sessions are unchanged is not redone."""
    settings = workspace.settings
    with transaction(workspace.store) as store:
        everyone = session_table(store, settings)
        for note in oddities(everyone):
            log.info(note)
        sessions = labelled(everyone, settings)
        if missing := missing_ratings(sessions, settings.ratings_to_train):
            log.info(f"Too few ratings to train on: {missing}.")
            return None
        jobs = [
            {"partition": partition, "folder": workspace.features, "with_valence": with_valence}
            for partition in partitions(store.shard_files(), sessions)
        ]
        files = list(map_tasks(_tokenise, jobs, settings, "Building features"))
    for outdated in set(workspace.features.iterdir()) - set(files):
        outdated.unlink()
    training_set = TrainingSet.pin(files, sessions, settings.dissatisfied_up_to)
    log.info(
        f"Features of {sessions.height:,} rated sessions, data version {training_set.version}."
    )
    if not training_set.has_times:
        log.info("The chats have no times, so the time features are off.")
    return training_set


@step
def _tokenise(partition: Partition, folder: Path, with_valence: bool) -> Path:
    return cached_tokens(partition, folder, with_valence=with_valence)
