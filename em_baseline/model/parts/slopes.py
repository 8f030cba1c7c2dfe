"""Covariates on theta, as in logistic regression.

    logit p[cell] = logit theta[coin, item] + x[cell] · slopes[coin]        slopes ~ Normal(0, 2.5)

Each x is a term's distance from its reference, in the step that the prior speaks of.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.arrays import Floats, distinct_rows
from em_baseline.data.covariates import Term, check_independent
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block, Normal, Role
from em_baseline.model.coins import Coins
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part, Shortcut, Totals
from em_baseline.model.space import Space
from em_baseline.model.transforms import Scaled

SLOPE_SD = 2.5  # in log odds, for one step of a term
_TILTS = (-3.0, -1.0, 1.0, 3.0)  # by which a new coin may cross the others
_MOST_TERMS_TILTED = 3


def random_slopes(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Heavy tails let some starts be nearly vertical curves, which can fit a few rows best."""
    return 2 * rng.standard_t(3, shape)


@dataclass(frozen=True)
class Slopes(Part):
    terms: tuple[Term, ...]
    shared: bool

    name = "slopes"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        return cls(columns.terms, mixture.slopes == "shared") if columns.terms else None

    def block(self, coins: Coins) -> Block:
        return Block(
            name="slopes",
            noun="slope",
            role=Role.RATE,
            transform=Scaled(np.array([term.scale for term in self.terms])),
            prior=Normal(SLOPE_SD),
            fixed=coins.zero_where_certain(len(self.terms)),
            shared=self.shared,
            dim="term",
            labels=tuple(term.name for term in self.terms),
        )

    @property
    def shortcuts(self) -> Shortcut:
        if self.shared:  # parallel curves never cross
            return Shortcut.COUNTED_WEIGHTS | Shortcut.SORTING
        return Shortcut.COUNTED_WEIGHTS

    def check_possible(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        cells = patterns.kinds.take((patterns.kind_counts > 0) & (patterns.kinds.tosses > 0))
        cells = cells.take(distinct_rows(cells.item, cells.setting)[0])
        check_independent(self.terms, patterns.covariates[cells.setting], cells.item)

    def rate_loadings(self, item: np.ndarray, covariates: Floats) -> Floats:
        return covariates.T

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats | None:
        return None if self.shared else random_slopes(shape, rng)

    def variations(self) -> Floats | None:
        if self.shared:
            return None
        each_term = np.eye(len(self.terms))[:_MOST_TERMS_TILTED]
        return np.concatenate([tilt * each_term for tilt in _TILTS])
