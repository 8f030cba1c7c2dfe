"""What a part of the model must supply. The parts themselves are in `parts`.

A part must have `name` and `of`, and if it has a block, the loadings or the law for that block's
role. Every other hook has a default that changes nothing, but `shortcuts` is empty by default. So a
new part is slow until it is tuned, or is refused in a sentence, and is never silently ignored.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.covariates import Term
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block
from em_baseline.model.coins import Coins
from em_baseline.model.dice import Dice
from em_baseline.model.laws import CellLaw, UnitLaw
from em_baseline.model.mixture import Mixture

if TYPE_CHECKING:
    from em_baseline.model.space import Space


class Shortcut(Flag):
    """Things that are true of plain coins. Code relies on one only if every part allows it."""

    NONE = 0
    COUNTED_THETAS = auto()  # given the labels, a theta's likelihood is a Beta's
    COUNTED_WEIGHTS = auto()  # given the labels, the weights' likelihood is a Dirichlet's
    SORTING = auto()  # one theta says where a coin lies, so sorting can name the coins
    ALIKE_UNITS = auto()  # every unit has one cell, and the same rates and weights
    BINNING = auto()  # units of nearly the same heads and tosses may be merged, for a rough fit
    CONJUGATE = COUNTED_THETAS | COUNTED_WEIGHTS
    ALL = CONJUGATE | SORTING | ALIKE_UNITS | BINNING


@dataclass(frozen=True)
class Columns:
    """What the data has, besides heads and tosses, that a part may be made for."""

    items: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    weight_terms: tuple[Term, ...] = ()
    dice: Dice | None = None  # if the items have answers


class Totals(NamedTuple):
    """How much data there is, by which starts and boundaries take their scale."""

    heads: float
    tails: float
    units: float
    cells: float

    @property
    def tosses(self) -> float:
        return self.heads + self.tails

    @property
    def typical_tosses(self) -> float:
        """The tosses in a typical cell."""
        return (1 + self.tosses) / (1 + self.cells)


class Part:
    """One piece of the model. In the hooks, `values` are its own block's, on the link scale."""

    name: ClassVar[str]  # as in "plain coins, without a spread"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        """Return the part as this mixture and data ask for it, or None if they do not."""
        raise NotImplementedError

    # What it adds, and what it rules out

    def block(self, coins: Coins) -> Block | None:
        """Describe its parameters and their prior, if it has any."""
        return None

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.NONE

    def needs_rounds_apart(self) -> bool:
        """Say whether a unit's rounds with the same item and covariates must not be summed."""
        return False

    def check(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        """Raise InputError for rounds that break its rules, or a part that it cannot go with."""

    def check_possible(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        """Raise InputError if it cannot be fitted to these rounds; new ones need not pass."""

    # Its terms of the density, from which heads are simulated too

    def log_odds(self, values: Floats, item: np.ndarray, covariates: Floats) -> Floats:
        """For a block of the role RATE, return what it adds in each cell: (…, coin, cell)."""
        return values @ self.rate_loadings(item, covariates)

    def rate_loadings(self, item: np.ndarray, covariates: Floats) -> Floats:
        """For a block of the role RATE, return what each value multiplies: (column, cell)."""
        raise NotImplementedError

    def weight_loadings(self, weight_covariates: Floats) -> Floats:
        """For a block of the role WEIGHT, return what each value multiplies: (column, unit)."""
        raise NotImplementedError

    def cell_law(self) -> CellLaw | None:
        """Return the distribution of a cell's heads, if it replaces that of the parts before."""
        return None

    def unit_law(self, space: Space, units: Patterns) -> UnitLaw | None:
        """Return the probability of each unit's heads, if it replaces that of the parts before."""
        return None

    def deviation_sd(self, values: Floats) -> Floats | None:
        """Return the sd (…, coin, 1) of a normal deviation that a unit's log odds share, if any."""
        return None

    # Its starts, for the search

    def usual_start(self, totals: Totals) -> float:
        """Return where its values begin when the user gives only the thetas."""
        return 0.0

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats | None:
        """Return values for new coins; or None if they should keep those that they have."""
        return None

    def variations(self) -> Floats | None:
        """Return steps (variation, column) by which a new coin may differ from the others."""
        return None

    def just_inside(self, totals: Totals) -> tuple[float, float]:
        """Return how near its values may come to a boundary before a climb cannot leave it."""
        return -np.inf, np.inf

    @property
    def can_explain_anything(self) -> bool:
        """Whether a large value of it excuses any thetas, giving the posterior another mode."""
        return False

    # Its words

    def note(self) -> str | None:
        """Return what a report says under its table, with {coin}, {round} and {unit} to fill in."""
        return None
