"""Which files to read: every file that is named, and only the new ones in a folder."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from unheard.ingestion.exports import Export
from unheard.sources.files import list_files
from unheard.workspace.layout import Workspace
from unheard.workspace.settings import Settings

Ledger = dict[str, tuple[int, int, str]]


def find_exports(
    chats: Sequence[Path],
    ratings: Sequence[Path],
    source: str | None,
    workspace: Workspace,
    ledger: Ledger | None = None,
) -> list[Export]:
    """With a ledger, a folder's files that it knows are skipped, and the rest are entered in it."""
    name, source_settings = workspace.settings.pick_source(source)
    named_ratings = {path.resolve() for path in ratings}

    def wanted(file: Path, given: Path, holds_ratings: bool) -> bool:
        """A folder of exports may also hold the ratings file, or the workspace itself."""
        own = file.resolve().is_relative_to(workspace.root)
        if own and not given.resolve().is_relative_to(workspace.root):
            return False
        return holds_ratings or file == given or file.resolve() not in named_ratings

    return [
        Export(file, source_settings, name, holds_ratings)
        for paths, holds_ratings in [(chats, False), (ratings, True)]
        for path in paths
        for file in _files(path, name, ledger)
        if wanted(file, path, holds_ratings)
    ]


def dropped_exports(folder: Path, settings: Settings, ledger: Ledger) -> list[Export]:
    """The drop folder's new files, oldest first. A subfolder named after a source is read as it."""
    exports = []
    for file in sorted(
        _files(folder, None, ledger, may_be_empty=True), key=lambda f: f.stat().st_mtime_ns
    ):
        top = file.relative_to(folder).parts[0]
        name, source_settings = settings.pick_source(top if top in settings.sources else None)
        exports.append(Export(file, source_settings, name, may_be_empty=True))
    return exports


def _files(
    path: Path, source: str | None, ledger: Ledger | None, *, may_be_empty: bool = False
) -> Iterator[Path]:
    for file in list_files([path], may_be_empty=may_be_empty):
        key = f"{source or ''}:{path.resolve().name}/{file.relative_to(path)}"
        if ledger is None or not path.is_dir() or _enter(ledger, key, file):
            yield file


def _enter(ledger: Ledger, key: str, file: Path) -> bool:
    """Whether the file's content is new. Size and time spare us hashing the whole folder."""
    status = file.stat()
    *stamp, known_content = ledger.get(key, (0, 0, ""))
    if stamp == [status.st_size, status.st_mtime_ns]:
        return False
    with file.open("rb") as stream:
        content = hashlib.file_digest(stream, "sha256").hexdigest()
    ledger[key] = (status.st_size, status.st_mtime_ns, content)
    return content != known_content
