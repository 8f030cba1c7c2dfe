"""An option that is declared once, in a group, reaches the command parsed."""

from dataclasses import dataclass, fields
from typing import Annotated

import typer
from typer.testing import CliRunner

import bayes_coins as bc
from bayes_coins.cli.declaring import ParsedBy, option, parsed, with_option_groups
from bayes_coins.cli.options import MixtureOptions


@dataclass(frozen=True)
class Inner:
    names: Annotated[str, option("Some names.", "Test"), ParsedBy(str.split)] = "a"


@dataclass(frozen=True)
class Outer:
    inner: Inner
    size: Annotated[int, option("A size.", "Test")] = 1


def invoke(*words, without=()):
    app = typer.Typer()

    @app.command()
    @with_option_groups(without=without)
    def command(outer: Outer):
        typer.echo(f"{parsed(outer.inner)} {outer.size}")

    return CliRunner().invoke(app, words)


def test_options_come_back_in_their_groups():
    assert invoke("--names", "b c", "--size", "2").output == "{'names': ['b', 'c']} 2\n"


def test_a_group_that_is_left_out_keeps_its_defaults_and_is_not_offered():
    assert invoke("--size", "2", without=[Inner]).output == "{'names': ['a']} 2\n"
    assert invoke("--names", "b", without=[Inner]).exit_code == 2


def test_the_command_line_has_every_setting_of_a_mixture_with_its_default():
    defaults = {field.name: field.default for field in fields(bc.Mixture)}
    assert parsed(MixtureOptions()) == defaults
