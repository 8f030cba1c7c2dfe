"""The reading options, which stand once and reach both Python and the command line."""

import inspect
import pickle
import pydoc

import pytest
import typer.main

import bayes_coins as bc
from bayes_coins.cli.app import app
from bayes_coins.tables.options import declared_options, flag

OPTIONS = list(declared_options())
KEYWORDS = [option for option in OPTIONS if option.name != "by"]


def test_the_signature_has_every_keyword_with_its_default():
    source, *keywords = inspect.signature(bc.read_rounds).parameters.values()
    assert source.name == "source"
    assert [keyword.name for keyword in keywords] == [option.name for option in KEYWORDS]
    assert [keyword.default for keyword in keywords] == [option.default for option in KEYWORDS]
    assert all(keyword.kind is inspect.Parameter.KEYWORD_ONLY for keyword in keywords)


def test_help_gives_the_meaning_of_every_keyword():
    shown = " ".join(pydoc.render_doc(bc.read_rounds).split())
    for option in KEYWORDS:
        assert f" {option.name} : " in shown
        assert option.help.meaning in shown
    assert 'totals : "skip" or "keep", optional' in shown


@pytest.mark.parametrize("keyword", ["head", "by", "options"])
def test_an_unknown_keyword_is_a_type_error(keyword):
    with pytest.raises(TypeError, match=f"read_rounds.*unexpected keyword argument '{keyword}'"):
        bc.read_rounds(bc.two_coins_path(), **{keyword: "x"})


def test_read_rounds_is_a_plain_function_in_other_ways():
    assert bc.read_rounds(source=bc.two_coins_path()).n_rounds == 5
    assert pickle.loads(pickle.dumps(bc.read_rounds)) is bc.read_rounds


@pytest.mark.parametrize("command", ["compare", "em", "sample", "choose", "classify"])
def test_every_command_that_reads_a_table_has_every_option(command):
    parameters = typer.main.get_command(app).commands[command].params
    help_of_flag = {parameter.opts[0]: parameter.help for parameter in parameters}
    for option in OPTIONS:
        assert help_of_flag[flag(option.name)] == option.help.brief


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--totals", "drop"], "expected skip or keep"),
        (["--heads", "heads", "--percent", "heads"], "give only one"),
    ],
)
def test_options_that_suit_no_table(cli, words, message):
    assert message in cli("em", "two.csv", *words, status=2).err
