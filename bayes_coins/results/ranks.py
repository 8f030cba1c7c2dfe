"""Each unit's rank by its own rate, with an interval (Laird and Louis, 1989)."""

import numpy as np

from bayes_coins.posterior.marginals import median_and_ends
from bayes_coins.results.betas import Betas
from em_baseline.arrays import Floats, Ints
from em_baseline.model.tossing import draw_categories

MOST_RANKED = 5000  # units; every one is drawn many times
_DRAWS = 1000
_SEED = 0  # a result gives the same ranks whenever it is opened


def ranks(betas: Betas, n_units: Ints, level: float) -> Floats:
    """Return the median rank and its interval's ends (3, mixture), where 1 is the highest rate.

    Each mixture is that of so many identical units. All are drawn and ranked, again and again.
    """
    rng = np.random.default_rng(_SEED)
    is_possible = ~np.isnan(betas.overall) & (n_units > 0)
    mixture = np.flatnonzero(is_possible).repeat(n_units[is_possible])
    a, b = betas.shape_parameters()
    shares = betas.share[mixture].T

    drawn = np.empty((_DRAWS, mixture.size), dtype=np.int64)
    for draw in drawn:
        component = draw_categories(shares, rng)
        rates = rng.beta(a[mixture, component], b[mixture, component])
        draw[np.lexsort((rng.random(rates.size), -rates))] = np.arange(1, rates.size + 1)

    table = np.full((3, len(n_units)), np.nan)
    present, first_unit = np.unique(mixture, return_index=True)
    quantiles = median_and_ends(level)
    table[:, present] = np.quantile(drawn[:, first_unit], quantiles, axis=0, method="inverted_cdf")
    return table
