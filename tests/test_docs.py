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
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_commands_and_snippets_run(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for program in (
        ["bash", "-euo", "pipefail", "-c", "\n".join(blocks(page, "bash"))],
        [sys.executable, "-c", "\n".join(blocks(page, "python"))],
    ):
        ended = subprocess.run(program, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        printed += ended.stdout

    for shown in blocks(page, "output"):
        assert squeezed(shown) in squeezed(printed)
    for shown in blocks(page, "sampled"):
        assert matches_within_error(shown, printed)


def squeezed(text):
    return re.sub(r"[\s─]+", " ", text).strip()


def matches_within_error(shown, printed):
    """Counts and a table's EM columns must be exact, and the rest within Monte Carlo error."""
    number = r"(\d+\.\d+|\d+(?=%))"
    pieces = re.split(number, squeezed(shown))
    found = re.search(number.join(map(re.escape, pieces[::2])), squeezed(printed))
    by_em = re.findall(r"^(?:theta|weight|rate) \S+ +\S+ +\S+ to \S+", shown, re.MULTILINE)
    # An end of a 95% interval, from an ESS of 800 and an sd of 0.13, has an error of 0.012.
    return (
        found is not None
        and all(squeezed(row) in squeezed(printed) for row in by_em)
        and all(
            float(ours) == pytest.approx(float(theirs), abs=0.05 if "." in ours else 7)
            for ours, theirs in zip(pieces[1::2], found.groups(), strict=True)
        )
    )


def test_a_wrong_number_is_noticed():
    printed = "Of 5 rounds\ntheta A  0.797  0.542 to 0.961  0.769  60%"
    assert matches_within_error(printed.replace("0.769", "0.771"), printed)
    for right, wrong in (("5 r", "6 r"), ("0.797", "0.798"), ("0.769", "0.669"), ("60", "40")):
        assert not matches_within_error(printed.replace(right, wrong), printed)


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
