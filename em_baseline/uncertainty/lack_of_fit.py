"""How much better two richer models fit. Each gain comes with its degrees of freedom."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from em_baseline.arrays import blocks
from em_baseline.checks import MAX_COINS
from em_baseline.data.names import UNKNOWN
from em_baseline.model.beta_binomial import BetaBinomial
from em_baseline.model.likelihood import LOG_ZERO, Objective, log_terms, normalise, other_coins
from em_baseline.model.mixture import Mixture, Problem, name_mixture
from em_baseline.search.best_fit import Optimum
from em_baseline.search.optima import ROUGH_FIT, find_optima

_EXTRA_VARIANCE = np.geomspace(0.01, 100, 9)  # as a multiple of a typical round's own


def gain_from_varying_thetas(problem: Problem, best: Optimum) -> tuple[float, int]:
    """Make each coin a beta-binomial, all with one correlation, and change nothing else."""
    patterns, n_coins = problem.patterns, len(problem.coins)
    typical = np.average(patterns.tosses, weights=patterns.counts)
    points = np.broadcast_arrays(logit(best.theta), np.log(_EXTRA_VARIANCE / typical)[:, None])
    log_weights = log_terms(best.theta, best.weights)[:, 2:]
    values = np.zeros(_EXTRA_VARIANCE.size)
    for block in blocks(len(patterns), 1):
        part = patterns[block]
        by_coin = BetaBinomial(part).by_pattern(np.stack(points, axis=-1).reshape(-1, 2))
        joint = by_coin.reshape(values.size, n_coins, -1) + log_weights
        values += normalise(joint + LOG_ZERO * other_coins(part, n_coins)) @ part.counts
    return float(values.max()) - _value_at(problem, best), 1


def gain_from_more_coins(problem: Problem, best: Optimum) -> tuple[float, int]:
    """Fit the unlabelled units afresh, with one more coin and nothing fixed."""
    coins, patterns = problem.coins, problem.patterns
    unlabelled = replace(problem, patterns=patterns[patterns.label == UNKNOWN])
    if not len(unlabelled.patterns):
        return 0.0, 1
    richer = replace(unlabelled, coins=name_mixture(Mixture(min(len(coins) + 1, MAX_COINS))))
    gain = find_optima(Objective.of(richer), richer.coins, ROUGH_FIT)[0].value - _value_at(
        unlabelled, best
    )
    # Labels pull the estimate away from these units' own best, so then no freedom counts as used.
    used = 0 if coins.labelled.any() else coins.n_free
    return gain, max(2, richer.coins.n_free - used)


def _value_at(problem: Problem, best: Optimum) -> float:
    return float(Objective.of(problem).value(best.theta[None], best.weights[None])[0])
