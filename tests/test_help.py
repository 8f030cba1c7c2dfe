"""`help()` is enough to use the API: every public name says what it is, and names its arguments."""

import inspect
import re

import pytest

import bayes_coins as bc
import em_baseline as em
from tests.conftest import ROOT


def public_things():
    for package in (em, bc):
        for name in package.__all__:
            if inspect.ismodule(thing := getattr(package, name)):
                continue
            yield pytest.param(thing, id=f"{package.__name__}.{name}")
            if inspect.isclass(thing):
                for member, value in vars(thing).items():
                    if not member.startswith("_") and is_documented_as_public(member, value):
                        yield pytest.param(getattr(thing, member), id=f"{name}.{member}")


def is_documented_as_public(name, value):
    return inspect.isroutine(value) and re.search(rf"[`.]{name}\b", MANUAL)


MANUAL = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
# Users get these from functions, and never make them.
RESULTS = {"Choice", "Comparison", "Fit", "Groups", "Simulation", "Step", "Study"}


@pytest.mark.parametrize("thing", list(public_things()))
def test_a_public_name_has_a_docstring_with_its_parameters(thing):
    text = inspect.getdoc(thing)
    assert text
    if not callable(thing) or thing.__name__ in RESULTS:
        return
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return
    parameters = set(inspect.signature(thing).parameters) - {"self"}
    assert not {name for name in parameters if not re.search(rf"\b{name}\b", text)}
