"""Plain coins: each has a chance of heads, theta, for each item.

heads ~ Binomial(tosses, theta[coin, item])        theta ~ Beta
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.arrays import Codes, Floats, Ints
from em_baseline.checks import InputError, and_others, listing
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Beta, Block, Role
from em_baseline.model.coins import Coins
from em_baseline.model.design import IndependentCells
from em_baseline.model.laws import CellLaw, Features, Order, Terms, UnitLaw
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part, Shortcut
from em_baseline.model.space import Space
from em_baseline.model.transforms import LogOdds, log_chances


class BinomialLaw:
    """A cell's two terms are heads · log p and tails · log(1 - p)."""

    nanoseconds_a_term = 25.0

    def features(self, heads: Ints, tosses: Ints, condition: Codes, n_conditions: int) -> Features:
        return Features(
            of_cell=np.array([condition, condition + n_conditions], dtype=np.int32),
            amount=np.array([heads, tosses - heads], dtype=float),
            side=np.arange(2 * n_conditions),
            run=np.ones(2 * n_conditions),
        )

    def terms(
        self, features: Features, log_odds: Floats, dispersion: Floats, order: Order
    ) -> Terms:
        value = np.concatenate(log_chances(log_odds), axis=-1)
        if order == Order.VALUE:
            return Terms(value)
        chances = np.exp(value)
        p, q = chances[..., : log_odds.shape[-1]], chances[..., log_odds.shape[-1] :]
        by_rate = np.concatenate([q, -p], axis=-1)
        if order == Order.GRADIENT:
            return Terms(value, by_rate)
        return Terms(value, by_rate, by_rate_twice=np.concatenate([-p * q] * 2, axis=-1))

    def cancellation(self, tosses: float, units: float) -> float:
        return 0.0

    def draw_log_odds(
        self, log_odds: Floats, dispersion: Floats, known_heads: Ints, rng: np.random.Generator
    ) -> Floats:
        return log_odds

    def log_moment(self, log_rate: Floats, dispersion: Floats, power: Floats) -> Floats:
        return power * log_rate

    def own_rate(
        self, rate: Floats, dispersion: Floats, heads: Ints, tosses: Ints
    ) -> tuple[Floats, Floats]:
        return rate, rate * rate

    def overdispersion(self, dispersion: Floats, tosses: Ints) -> Floats:
        return np.ones_like(dispersion)


BINOMIAL = BinomialLaw()


@dataclass(frozen=True)
class Binomial(Part):
    items: tuple[str, ...]

    name = "items"  # without them it stands in the way of no shortcut

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        return None if columns.dice else cls(columns.items)

    @property
    def n_items(self) -> int:
        return max(1, len(self.items))

    def block(self, coins: Coins) -> Block:
        def in_each_item(by_coin: Floats) -> Floats:
            return np.repeat(by_coin[:, None], self.n_items, axis=1)

        heads, tails = in_each_item(coins.prior[:, 0]), in_each_item(coins.prior[:, 1])
        fixed = in_each_item(coins.fixed_theta)
        for (coin, item), pair in coins.item_priors.items():
            heads[coin, self._place(item)], tails[coin, self._place(item)] = pair
        for (coin, item), theta in coins.item_thetas.items():
            fixed[coin, self._place(item)] = theta
        return Block(
            name="theta",
            noun="theta",
            role=Role.RATE,
            transform=LogOdds(),
            prior=Beta(heads, tails),
            fixed=fixed,
            dim="item" if self.items else None,
            labels=self.items,
        )

    def _place(self, item: str) -> int:
        if item not in self.items:
            known = (
                f"the items are {listing(map(repr, self.items))}"
                if self.items
                else "there are none"
            )
            raise InputError(
                f"A prior or a fixed theta is given for the item {item!r}, but {known}."
            )
        return self.items.index(item)

    @property
    def shortcuts(self) -> Shortcut:
        if not self.items:
            return Shortcut.ALL
        if len(self.items) == 1:
            return Shortcut.CONJUGATE | Shortcut.SORTING
        return Shortcut.CONJUGATE

    def check_possible(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        """Refuse a unit that no coin could have made, since thetas are fixed at 0 or 1."""
        theta = space.theta.fixed
        if not np.isin(theta, [0, 1]).any():
            return
        cells = patterns.kinds
        possible = patterns.counts == 0
        for coin, value in enumerate(theta[:, cells.item]):
            cannot_be = ((value == 0) & (cells.heads > 0)) | (
                (value == 1) & (cells.heads < cells.tosses)
            )
            ruled_out = patterns.summed(cannot_be.astype(int)) > 0
            possible |= ~ruled_out & np.isin(patterns.label, [UNKNOWN, coin])
        if not possible.all():
            row, n_others = rounds.first_row(~possible)
            pattern = rounds.pattern_of_row[row]
            raise InputError(
                f"In {rounds.place(row)}, {patterns.heads[pattern]} heads in "
                f"{patterns.tosses[pattern]} tosses is impossible under the fixed thetas"
                f"{and_others(n_others)}."
            )

    def log_odds(self, values: Floats, item: np.ndarray, covariates: Floats) -> Floats:
        return np.take(values, item, axis=-1)

    def rate_loadings(self, item: np.ndarray, covariates: Floats) -> Floats:
        return np.asarray(item == np.arange(self.n_items)[:, None], dtype=float)

    def cell_law(self) -> CellLaw:
        return BINOMIAL

    def unit_law(self, space: Space, units: Patterns) -> UnitLaw:
        return IndependentCells.of(space, units.cells, units.owner, len(units), units.covariates)
