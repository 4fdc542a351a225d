"""Reading the store without its lock, and so without waiting for a writer."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from unheard.errors import DamagedFileError
from unheard.store.manifest import Manifest
from unheard.store.tables import Store

Result = TypeVar("Result")


def read_snapshot(folder: Path, read: Callable[[Store], Result]) -> Result:
    """What `read` gives for one commit's tables. It must not write, and may be called again.

    A commit deletes the files that it replaces, but only after it has written the manifest. So a
    missing file is damage only if the manifest is still the one that the read began with.
    """
    while True:
        store = Store(folder)
        try:
            return read(store)
        except DamagedFileError:
            if Manifest.read(folder) == store.manifest:
                raise
