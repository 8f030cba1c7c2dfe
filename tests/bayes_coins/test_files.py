"""Writing files never replaces an input, and a failure loses nothing."""

import errno
import os
from pathlib import Path

import pytest

import bayes_coins as bc
from tests.conftest import run_command


@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(
    rich_result, tmp_path, monkeypatch, mishap
):
    def fail(_):
        raise mishap

    (folder := tmp_path / "out").mkdir()
    (folder / "r.nc").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(mishap)):
        rich_result.save(folder / "r.nc")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"r.nc": "old"}


def test_saving_never_replaces_the_input(rich_result, tmp_path):
    with pytest.raises(ValueError, match="it is an input"):
        rich_result.save(tmp_path / "table.csv")


def test_an_input_is_protected_under_its_other_names(cli):
    Path("link.csv").symlink_to("two.csv")
    assert "it is an input" in cli("em", "two.csv", "--out", "link.csv", status=2).err
    with Path("two.csv").open() as file:
        run_command("em", "-", "--out", "two.csv", stdin=file, status=2)


@pytest.mark.parametrize("words", [["loop.csv"], ["two.csv", "--out", "loop.csv"]])
def test_a_link_that_leads_to_itself(cli, tmp_path, words):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    assert "loop.csv" in cli("em", *words, status=2).err


def test_a_markdown_report_and_its_figures_change_together(cli, monkeypatch, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    cli("em", "two.csv", "--out", "r.md")
    before, fsync = contents(), os.fsync

    def full_for_the_text(descriptor):
        if Path(f"/proc/self/fd/{descriptor}").resolve().parent == tmp_path.resolve():
            raise OSError(errno.ENOSPC, "No space left")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", full_for_the_text)
    cli("em", "two.csv", "--coins", 3, "--out", "r.md", status=2)
    assert contents() == before


@pytest.mark.parametrize("words", [["report", "fit.nc"], ["classify", "fit.nc", "two.csv"]])
def test_a_saved_fit_never_replaces_its_own_input(cli, table, words):
    text = "name,heads,tosses\nAda,5,10\nBo,9,10\n"
    data = table(text, "data.csv")
    cli("em", "data.csv", "--out", "fit.nc")
    assert "Will not write data.csv" in cli(*words, "--out", "data.csv", status=2).err
    with pytest.raises(bc.InputError, match="Will not write"):
        bc.load("fit.nc").save(data)
    assert data.read_text() == text
