"""Covariates on the weights, as in multinomial logistic regression (Dayton and Macready, 1988).

    P(coin k made unit u) ∝ weights[k] · exp(z[u] · weight_slopes[k])

Only differences between coins matter. The prior is that any two differ by Normal(0, 2.5).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.covariates import Term, check_independent
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block, Normal, Role
from em_baseline.model.coins import Coins
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part, Shortcut, Totals
from em_baseline.model.parts.slopes import SLOPE_SD, random_slopes
from em_baseline.model.space import Space
from em_baseline.model.transforms import Scaled


@dataclass(frozen=True)
class WeightSlopes(Part):
    terms: tuple[Term, ...]

    name = "weight slopes"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        return cls(columns.weight_terms) if columns.weight_terms else None

    def block(self, coins: Coins) -> Block:
        return Block(
            name="weight_slopes",
            noun="weight slope",
            role=Role.WEIGHT,
            transform=Scaled(np.array([term.scale for term in self.terms]), relative=True),
            prior=Normal(SLOPE_SD),
            fixed=np.full((len(coins), len(self.terms)), np.nan if len(coins) > 1 else 0.0),
            dim="weight_term",
            labels=tuple(term.name for term in self.terms),
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.COUNTED_THETAS | Shortcut.SORTING

    def check_possible(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        rows = patterns.weight_covariates[np.unique(patterns.stratum[patterns.counts > 0])]
        check_independent(self.terms, rows, np.zeros(len(rows), dtype=np.int64))

    def weight_loadings(self, weight_covariates: Floats) -> Floats:
        return weight_covariates.T

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats:
        return random_slopes(shape, rng)
