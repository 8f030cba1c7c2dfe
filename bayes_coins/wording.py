"""Numbers, lists and names as a reader wants them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.checks import listing
from em_baseline.data.covariates import Term
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block, Entry
from em_baseline.model.space import Space

DASH = "\N{EN DASH}"  # stands for a number that there is not
_MOST_PLACES = 14  # a float near 1 has hardly any more
_USUAL_COLUMNS = ("heads", "successes")  # these names say nothing about what was counted
_LONGEST_COLUMN_NAME = 30  # characters, so that it fits in a sentence
_ORDINARY_SCALES = (0.1, 100)  # of a covariate for which a step of 1 means something
_NEVER_CERTAIN = 1e-9  # any gap from 0 and 1 will do that is written as <0.001


@dataclass(frozen=True)
class Vocabulary:
    """What to call things: coins and rounds or, where the columns have names, groups and rows."""

    coin: str = "coin"
    theta: str = "theta"
    round: str = "round"
    unit: str = "round"  # what has one hidden coin
    heads: str | None = None  # the column's own name
    tosses: str | None = None  # likewise

    @classmethod
    def of(cls, rounds: Rounds) -> Vocabulary:
        """Choose the words by the columns that the rounds were read from."""
        if rounds.answers is not None:
            unit = "row" if rounds.same_coin is None else "unit"
            return cls(coin="group", theta="chance", round="row", unit=unit, heads="answers")
        columns: dict[str, Any] = getattr(rounds.source, "columns", {})
        heads_column = columns.get("percent") or columns.get("heads")
        if not heads_column or heads_column.casefold() in _USUAL_COLUMNS or "sequence" in columns:
            return cls(unit=rounds.unit_word)

        if rounds.wide or "percent" in columns:
            heads = "successes"
        else:
            heads = shortened(heads_column, _LONGEST_COLUMN_NAME)
        tosses_column = columns.get("tosses")
        tosses = None
        if isinstance(tosses_column, str) and not rounds.wide:
            tosses = shortened(tosses_column, _LONGEST_COLUMN_NAME)
        return cls(
            coin="group",
            theta="rate",
            round="row",
            unit="row" if rounds.same_coin is None else "unit",
            heads=heads,
            tosses=tosses,
        )

    @property
    def heads_noun(self) -> str:
        """The name of the column of heads, or else "heads"."""
        return self.heads or "heads"

    @property
    def tosses_noun(self) -> str:
        """The name of the column of tosses, or else "trials" or "tosses"."""
        if self.tosses:
            return self.tosses
        return "trials" if self.heads else "tosses"

    def noun(self, space: Space, block: Block) -> str:
        """Return what one of a block's values is called, such as "rate" or "weight"."""
        return self.theta if block is space.theta else block.noun

    def name(self, space: Space, entry: Entry, most: int = 28) -> str:
        """Return a parameter's name: "theta A", "theta A, relapse", "spread" or "slope dose"."""
        return f"{self.noun(space, entry.block)} {subscript(space, entry, most)}".strip()


def subscript(space: Space, entry: Entry, most: int = 28) -> str:
    """Return what tells a parameter from the others in its block: "A", "A, relapse" or "dose"."""
    names = []
    if not entry.block.shared:
        names.append(space.coins.names[entry.coin])
    if entry.block is space.theta and entry.label in space.coins.names:
        names.append(f"item {entry.label}")  # or it would pass for a second coin
    elif entry.label is not None:
        names.append(entry.label)
    return ", ".join(shortened(name, most) for name in names)


def natural_step(term: Term) -> float:
    """Return the step for which an odds ratio is given: 1, or a power of 10 that the data has."""
    if _ORDINARY_SCALES[0] <= term.scale <= _ORDINARY_SCALES[1]:
        return 1.0
    return 10.0 ** round(math.log10(term.scale))


# Numbers


def decimals(sd: float) -> int:
    """Return enough decimals to show two digits of a standard deviation."""
    if not 0 < sd < math.inf:
        return 3
    exponent = math.floor(math.log10(sd * 1.05))  # 0.096 is as good as 0.10
    return min(_MOST_PLACES, max(2, 1 - exponent))


def decimals_for_interval(width: float) -> int:
    """Return enough decimals for an interval, which is about four standard deviations wide."""
    return decimals(width / 4)


def fixed(value: float | None, places: int) -> str:
    """Write a number with so many decimals, or a dash if there is none."""
    if value is None or math.isnan(value):
        return DASH
    if math.isinf(value):
        return "-∞" if value < 0 else "∞"
    return f"{value:z,.{places}f}"


def span(ends: Sequence[float], places: int) -> str:
    """Write an interval, as in "0.41 to 0.87"."""
    return f"{fixed(ends[0], places)} to {fixed(ends[1], places)}"


def chance(value: float | None, places: int = 3) -> str:
    """Write a chance, with more decimals if it would otherwise look like 0 or 1."""
    if value is not None:
        gap = min(value, 1 - value)
        if 10.0**-_MOST_PLACES < gap < 10.0**-places:
            places = decimals(gap)
    return fixed(value, places)


def block_value(block: Block, value: float | None, places: int) -> str:
    """Write one of a block's values, as a chance if it is one."""
    return chance(value, places) if block.is_chance else fixed(value, places)


def resolved(chances: np.ndarray, rounds: Rounds) -> np.ndarray:
    """Round chances to 0 or 1 that are far nearer to it than one toss can show.

    A climb towards a boundary stops just short of it.
    """
    n_digits = len(str(rounds.total_tosses))
    rounded = chances.round(n_digits + 2)
    return np.where((rounded == 0) | (rounded == 1), rounded, chances)


def significant(value: float) -> str:
    """Write a chance with up to three digits that tell it from 0 and from 1."""
    gap = 1 - value if value > 0.99 else value
    places = decimals(gap) + 1 if gap > 10.0**-_MOST_PLACES else 1
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def chances(values: np.ndarray) -> str:
    """List each coin's chance or, in brackets, its chances in the items."""
    if values.ndim == 1:
        return series(map(significant, values.tolist()))
    by_coin = [listing(map(significant, by_item), 6) for by_item in values.tolist()]
    return series(f"({listed})" for listed in by_coin)


def probability(value: float) -> str:
    """Write a probability with three decimals, but never round it to 0 or 1."""
    if math.isnan(value):
        return DASH
    if 0 < value < 0.0005:
        return "<0.001"
    if 0.9995 <= value < 1:
        return ">0.999"
    return f"{value:.3f}"


def uncertain_probability(value: float) -> str:
    """Write a probability that cannot be 0 or 1, even if it was computed as that."""
    return probability(min(max(value, _NEVER_CERTAIN), 1 - _NEVER_CERTAIN))


def percent(level: float) -> str:
    """Write a share, as in "95%" or "99.9%"."""
    return f"{100 * level:.4g}%"


# Text


def series(items: Iterable[str]) -> str:
    """Return "A", "A and B" or "A, B and C"."""
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def sentences(*texts: str | None) -> str:
    """Join sentences into a paragraph, leaving out those that are empty or None."""
    return " ".join(text for text in texts if text)


def capitalised(text: str) -> str:
    """Raise the first letter. Unlike `str.capitalize`, this leaves names in the text alone."""
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int = 60) -> str:
    """Cut out the middle of a long name, since such names often differ only at their ends."""
    if len(text) <= most:
        return text
    keep = (most - 1) // 2
    return f"{text[:keep]}…{text[-keep:]}"
