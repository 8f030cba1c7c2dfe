"""From a coin's row to its rate in each condition, and from there back to the gradient.

logit p[condition] = logit theta[item] + covariates[condition] · slopes
"""

import numpy as np

from bayes_coins.kernel.arrays import Conditions
from bayes_coins.kernel.compiling import inlined
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.vectors import add_scaled, dot
from em_baseline.arrays import Floats


@inlined
def fill_log_sides(row: Floats, n_items: int, conditions: Conditions, log_sides: Floats) -> None:
    """Write log p for each condition, then log(1 - p) for each, and last a 0."""
    n_conditions = np.uint64(conditions.item.size)
    log_p = log_sides[:n_conditions]
    log_q = log_sides[n_conditions:]
    for j in range(n_conditions):
        log_p[j] = row[conditions.item[j]]
    for term in range(len(conditions.covariates)):
        add_scaled(row[n_items + term], conditions.covariates[term], log_p)
    for j in range(n_conditions):
        log_odds = log_p[j]
        shrink = log1p(exp(-abs(log_odds)))
        log_p[j] = min(log_odds, 0.0) - shrink
        log_q[j] = min(-log_odds, 0.0) - shrink
    log_q[n_conditions] = 0.0


@inlined
def add_rate_gradient(
    by_log_odds: Floats, n_items: int, conditions: Conditions, gradient: Floats
) -> None:
    """Pass each condition's derivative on to its theta and to the slopes."""
    for j in range(conditions.item.size):
        gradient[conditions.item[j]] += by_log_odds[j]
    for term in range(len(conditions.covariates)):
        gradient[n_items + term] += dot(conditions.covariates[term], by_log_odds)


@inlined
def add_gradient_of_counts(
    counts: Floats, log_sides: Floats, n_items: int, conditions: Conditions, gradient: Floats
) -> None:
    """From each side's count, which is written over, add heads · (1 - p) - tails · p."""
    n = np.uint64(conditions.item.size)
    for j in range(n):
        counts[j] = counts[j] * exp(log_sides[n + j]) - counts[n + j] * exp(log_sides[j])
    add_rate_gradient(counts, n_items, conditions, gradient)
