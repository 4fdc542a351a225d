"""The README's commands and the manual's Python, as they are printed."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import QUICK_SEARCH, eventually, free_port

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """A folder in which the README's `unheard` lines were typed, and what each printed."""
    folder = tmp_path_factory.mktemp("readme")
    (folder / "quick.yaml").write_text(yaml.safe_dump(QUICK_SEARCH))
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("UNHEARD")
    }
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "UNHEARD_TRAIN__SEARCH": "quick.yaml",
        "UNHEARD_SERVERS__PREFECT_PORT": str(free_port()),
        "UNHEARD_SERVERS__MLFLOW_PORT": str(free_port()),
        "UNHEARD_SERVERS__REPORT_PORT": str(free_port()),
    }
    printed = {}
    for line in re.findall(r"(?m)^unheard .*", "".join(blocks("README.md", "sh"))):
        command = shlex.split(line, comments=True)
        log = folder / f"{command[1]}.log"
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=output)
        if command[1] == "serve":
            eventually(lambda: "MLflow: " in log.read_text() or process.poll() is not None)  # noqa: B023
            process.terminate()
        assert process.wait(600) == 0, line
        printed[command[1]] = log.read_text()
    return folder, printed


def test_the_readmes_commands_lead_to_a_report_and_invitations(followed):
    folder, printed = followed
    summary = json.loads((folder / "workspace/reports/latest/summary.json").read_text())
    assert len(printed["inspect"].splitlines()) == 1 + summary["funnel"]["all"]
    assert summary["verdict"] == "non_raters_less_satisfied"
    assert len(Path(printed["followup"].strip()).read_text().splitlines()) == 1 + 100
    assert "Prefect: http://127.0.0.1" in printed["serve"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("methods", "non_raters_less_satisfied"),
        ("models", "p_dissatisfied"),
        ("follow-up", "cell"),
        ("simulator", "55"),
    ],
)
def test_a_pages_python_runs_in_that_folder(followed, page, expected):
    script = "\n".join(blocks(f"docs/{page}.md", "python"))
    assert expected in subprocess.check_output(
        [sys.executable, "-c", script], cwd=followed[0], text=True
    )


def test_every_link_and_path_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text()
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            file = page.parent / target if target else page
            assert file.exists(), (page, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
                assert anchor in [
                    re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
                ]
        for path in re.findall(
            r"`((?:unheard|flows|tasks|tests|conf|lightning_modules)/[\w./-]*)`", text
        ):
            assert (ROOT / path).exists(), (page, path)
