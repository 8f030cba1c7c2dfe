"""Picking a coin, and tossing it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats, Ints
from em_baseline.model.laws import CellLaw


@dataclass(frozen=True, eq=False, kw_only=True)
class Chances:
    """All that decides some units' coins and heads. Their cells are laid end to end."""

    law: CellLaw
    weights: Floats  # (coin, unit), summing to 1
    log_odds: Floats  # to broadcast to (coin, cell)
    dispersion: Floats  # likewise
    owner: Ints  # (cell,), rising: the unit
    tosses: Ints
    floor: Ints | None = None  # the fewest heads at which each cell records its unit
    unit_sd: Floats | None = None  # to broadcast to (coin, unit)

    def draw_deviations(self, coin: Ints, unit: Ints, rng: np.random.Generator) -> Floats:
        """Draw what these units add to the log odds of all their cells, under these coins."""
        if self.unit_sd is None:
            return np.zeros(coin.shape)
        sd = np.broadcast_to(self.unit_sd, self.weights.shape)[coin, unit]
        return np.asarray(sd * rng.standard_normal(coin.shape))

    def toss(
        self,
        coin: Ints,
        cell: Ints,
        rng: np.random.Generator,
        known_heads: Ints | None = None,
        deviation: Floats | float = 0,
    ) -> Ints:
        """Draw the heads in these cells under these coins. Some tosses may be known to be heads.

        `deviation` is added to the log odds.
        """
        shape = len(self.weights), self.tosses.size
        log_odds = np.broadcast_to(self.log_odds, shape)[coin, cell] + deviation
        dispersion = np.broadcast_to(self.dispersion, shape)[coin, cell]
        known = np.zeros_like(cell) if known_heads is None else known_heads
        rate = expit(self.law.draw_log_odds(log_odds, dispersion, known, rng))
        return np.asarray(known + rng.binomial(self.tosses[cell] - known, rate))


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """Draw a coin for each unit from probabilities (…, coin, unit)."""
    level = rng.random((*probabilities.shape[:-2], 1, probabilities.shape[-1]))
    return np.asarray((level >= probabilities[..., :-1, :].cumsum(axis=-2)).sum(axis=-2))
