"""Run what the README, the docs and the notebooks show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bayes_coins as bc
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Blocks marked `sh` set up or test the project itself, which CI does in its own steps.
RUNNABLE = [
    page for page in PAGES if re.search("^```(bash|python)", page.read_text(), re.MULTILINE)
]


def blocks(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_commands_and_snippets_run(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for program in (
        ["bash", "-euo", "pipefail", "-c", blocks(page, "bash")],
        [sys.executable, "-c", blocks(page, "python")],
    ):
        ended = subprocess.run(program, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        printed += ended.stdout

    def shape(text):  # digits may differ from one machine to another
        return re.sub(r"[\d\s─]+", " ", text).strip()

    assert shape(blocks(page, "output")) in shape(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_and_option_is_documented():
    import typer

    from bayes_coins.cli.app import app

    api, command_line = (
        (ROOT / "docs" / name).read_text() for name in ("python.md", "command-line.md")
    )
    assert [name for name in bc.__all__ if not getattr(bc, name) or name not in api] == []
    commands = typer.main.get_command(app).commands.values()
    options = {
        flag for command in commands for p in command.params for flag in p.opts if "--" in flag
    }
    assert [flag for flag in options if flag not in command_line] == []
