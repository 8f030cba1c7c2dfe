"""The error for bad input, the stated limits, and checks of single values."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

# The limits that the manual states. Past one of them, the work is refused before it starts.
MAX_COINS = 20
MAX_TOSSES = 10**9  # in one round, so that they fit in 32 bits
MAX_ROUNDS = 10**12  # counts included
MAX_TOTAL_TOSSES = 10**13  # here rounding moves a log likelihood by about 0.01
MAX_PATTERNS = 2_000_000  # distinct units, which set the cost of a fit
MAX_CELLS = 50_000_000  # over all patterns
MAX_ITEMS = 1000  # samples, tests or raters
MAX_ANSWERS = 50  # of one item
MAX_TERMS = 100  # slopes, on theta or on the weights
MAX_PARAMETERS = 4200  # coins times the values that each has
MAX_ROWS = 100_000_000  # of a table
MAX_STEPS = 100_000  # of plain EM
PRIOR_RANGE = (1e-3, 1e13)  # for each of a prior's parameters

_QUOTED = r"""(?<!\w)'[^']*'|"[^"]*\""""
_VALUE = r"'[^']*'|(?!--)[\w*+-]+(?:[,=][\w*.+-]*[\w*+-])*"
_QUOTED_OR_OPTION = re.compile(
    rf"{_QUOTED}|(?<![\w-])--(?P<option>[a-z][a-z-]*)(?: (?P<value>{_VALUE}))?"
)
_ARGUMENTS = {"fix": "fixed"}  # where the name differs by more than its hyphens
_SWITCHES = ("no_header", "skip_missing", "keep_columns", "raters", "blank_is_no")
_WORDS_AFTER_AN_OPTION = {
    "and",
    "for",
    "gives",
    "has",
    "if",
    "is",
    "need",
    "needs",
    "or",
    "takes",
    "to",
    "too",
    "was",
    "with",
}


class InputError(ValueError):
    """The data or the options cannot be used; the message says why.

    A message is written once, with options as the command line spells them, and is kept so as
    `message`. As text it names Python's arguments.
    """

    @property
    def message(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return _QUOTED_OR_OPTION.sub(_as_argument, self.message)


def _as_argument(match: re.Match[str]) -> str:
    """Turn "--floor-on sum" into 'floor_on="sum"'. What is quoted is the user's text, and stays."""
    if match["option"] is None:
        return match[0]
    name = _ARGUMENTS.get(match["option"], match["option"].replace("-", "_"))
    value = match["value"]
    if name in _SWITCHES:
        return f"{name}=True" + (f" {value}" if value else "")
    if value is None:
        return f"{name}="
    if value in _WORDS_AFTER_AN_OPTION:
        return f"{name}= {value}"
    if value.isdigit() or value[0] in "'\"":
        return f"{name}={value}"
    return f'{name}="{value}"'


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    """Return an argument as a plain integer, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} is {value!r}; expected a whole number.")
    if not lowest <= int(value) <= highest:
        raise InputError(f"{name} is {int(value):,}; the limits are {lowest:,} and {highest:,}.")
    return int(value)


def number(name: str, value: object, lowest: float, highest: float) -> float:
    """Return an argument as a plain float, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} is {value!r}; expected a number.")
    if not lowest <= float(value) <= highest:
        raise InputError(f"{name} is {float(value):g}; expected {lowest:g} to {highest:g}.")
    return float(value)


def one_of(name: str, value: object, choices: Sequence[str]) -> None:
    """Refuse an argument that is none of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}; expected one of {listing(choices)}.")


def interval_level(level: object) -> float:
    """Return the probability that an interval is to hold, once it is checked."""
    return number("level", level, 0.01, 0.9999)


def listing(names: Iterable[object], most: int = 20) -> str:
    """Join names with commas for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) <= most:
        return shown
    return f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return "1 round" or "2,000 rounds"."""
    if count == 1:
        return f"{count:,} {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def and_others(n_others: int, noun: str = "row") -> str:
    """Return the tail of a message about the first of several bad rows or cells."""
    if not n_others:
        return ""
    others = counted(n_others, f"more bad {noun}")
    return f" (and {others})"
