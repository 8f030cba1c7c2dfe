"""Where a further coin would explain the units better.

Lindsay (1983): giving a little weight to a new coin raises the log likelihood at the rate

    Σ (P(unit | new coin) / P(unit | mixture) - 1)

so a coin is missing wherever that gradient peaks above 0.
"""

import numpy as np
from scipy.special import logit

from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.objective import Objective
from em_baseline.search.placing import mean_covariates, own_rates, placed

_GAPS_TRIED = 3
_UNITS_TRIED = 24  # spanning the data, and as many again from the units that fit worst
_NEW_COIN_WEIGHT = 0.02
_SAME_GAP = 0.5  # cosine between two coins' shares of the units
_VAST = 30.0  # log ratio


def new_coins(objective: Objective, point: Floats) -> list[Floats]:
    """Return rows for the few new coins that would gain most, no two of them for the same units."""
    space, counts = objective.space, objective.patterns.counts.astype(float)
    fitted = objective.by_unit(point[None])[1][0]
    candidates = _candidates(objective, point, fitted)
    log_ratio = objective.under_lone_coins(candidates) - fitted
    # Vast ratios are compressed, which keeps their order and cannot overflow.
    ratio = np.exp(np.minimum(log_ratio, _VAST)) * np.maximum(log_ratio / _VAST, 1)
    gradient = (ratio - 1) @ counts
    best_weight = gradient / ((ratio - 1) ** 2 @ counts + 1e-300)  # by one step of Newton's
    shares = ratio * np.sqrt(counts)
    shares /= np.linalg.norm(shares, axis=1, keepdims=True) + 1e-300

    rows = []
    left = np.argsort(-gradient, kind="stable")
    for _ in range(_GAPS_TRIED):
        if not left.size:
            break
        best, left = left[0], left[1:]
        left = left[shares[left] @ shares[best] < _SAME_GAP]
        weights = [_NEW_COIN_WEIGHT]
        # A coin that deserves only a sliver of weight slides away from its peak if given more.
        if 1e-12 < best_weight[best] < _NEW_COIN_WEIGHT / 4:
            weights.append(best_weight[best])
        for weight in weights:
            row = candidates[best].copy()
            space.weights.of(row)[...] = np.log(weight)
            rows.append(row)
    return rows


def _candidates(objective: Objective, point: Floats, fitted: Floats) -> Floats:
    """Return the heaviest coin and its variations, placed at one unit after another."""
    space, patterns = objective.space, objective.patterns
    by_rate = np.argsort(patterns.heads / np.maximum(patterns.tosses, 1), kind="stable")
    spanning = by_rate[evenly_spaced(by_rate.size, _UNITS_TRIED)]
    worst = np.argsort(fitted, kind="stable")[:_UNITS_TRIED]
    units = patterns[np.union1d(spanning, worst)]

    heaviest = point[space.log_weight(point).argmax()]
    kinds = [heaviest[None]]
    for block in space.further_blocks:
        if (steps := space.owners[block].variations()) is not None:
            kinds.append(np.tile(heaviest, (len(steps), 1)))
            block.of(kinds[-1])[...] += steps
    rows = np.concatenate(kinds).repeat(len(units), axis=0)
    unit = np.resize(np.arange(len(units)), len(rows))
    return placed(space, rows, logit(own_rates(space, units))[unit], mean_covariates(units)[unit])
