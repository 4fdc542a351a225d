"""Getting a process ready to run flows."""

import gc
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unheard.workspace.layout import Workspace


@contextmanager
def preparing(
    root: Path, config: Path | None, *, create: bool = False, inputs: Sequence[Path] = ()
) -> Iterator["Workspace"]:
    """Import the flow inside this block: Prefect's server starts on another core meanwhile."""
    from unheard.servers.connect import connect, enter_workspace
    from unheard.sources.files import list_files
    from unheard.workspace.layout import Workspace

    list_files(inputs)  # a mistyped path should not cost a start-up, or leave a workspace
    workspace = Workspace.at(root, config)
    workspace = (workspace if create else workspace.require()).create()
    enter_workspace(workspace, config)
    # Our own lines tell the story here. Prefect's, with their tracebacks, go to its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    connect(workspace)
    gc.disable()  # imports make millions of lasting objects, and collecting finds nothing
    yield workspace
    gc.freeze()
    gc.enable()
    logging.getLogger("unheard").addHandler(_Terminal())


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from unheard.tasks.steps import console

        console.print(
            record.getMessage(), markup=False, emoji=False, highlight=False, soft_wrap=True
        )
