import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from unheard import telemetry

telemetry.switch_off()

# Prefect reads this on import, and would otherwise write to the developer's home.
_PREFECT_HOME = TemporaryDirectory()
os.environ["PREFECT_HOME"] = _PREFECT_HOME.name
os.environ["PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW"] = "ignore"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real rated corpora, which are not part of the repository."""
    folder = os.environ.get("UNHEARD_CORPORA")
    if not folder:
        pytest.skip("UNHEARD_CORPORA does not name a folder of real corpora")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    """Closed after each module: while Playwright's loop runs, Prefect takes all code for async."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=executable,
            args=[
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-quic",
            ],
        )
        yield chromium
        chromium.close()
