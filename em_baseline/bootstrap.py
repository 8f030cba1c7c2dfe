"""The bootstrap likelihood-ratio test of one more coin (McLachlan, 1987).

    statistic = 2 · (highest log likelihood with K coins - highest with K - 1)
    p = (1 + replicates whose statistic is at least the observed) / (1 + replicates)

The replicates are drawn from the fit with K - 1 coins. The observed statistic comes from the same
search as theirs: a better search for it alone would make every p too small.
"""

from dataclasses import replace

import numpy as np

from em_baseline.alternatives import refit
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.merging import merged_again
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.fitting import Fit
from em_baseline.model.generating import redrawn, some_units
from em_baseline.model.problem import Problem
from em_baseline.search.together import Tables, best_of_each

MAX_REPLICATES = 100_000  # more is a slip of the keyboard
MAX_UNITS = 1_000_000  # since each replicate draws them one by one
_VALUES_IN_A_BATCH = 20_000  # patterns times items, over the replicates that climb together
_TIED = 1e-3  # statistics as close as this differ only by where their climbs stopped


def check_size(problem: Problem) -> None:
    """Raise InputError if there are too many units to draw."""
    n_units = problem.patterns.tossed.n_units
    if n_units > MAX_UNITS:
        raise InputError(f"The bootstrap takes up to {MAX_UNITS:,} units; there are {n_units:,}.")


def p_value(smaller: Fit, larger: Problem, n_replicates: int, rng: np.random.Generator) -> float:
    """Return how often the smaller fit's own data would gain as much from one more coin."""
    problem = smaller.problem
    observed = problem.patterns.tossed
    units = some_units(observed, observed.n_units)
    batch_size = 1 + _VALUES_IN_A_BATCH // (len(observed) * problem.space.theta.width)

    statistics = [ratio_statistics(smaller, larger, [observed], rng)]
    for first in range(0, n_replicates, batch_size):
        replicates = []
        for _ in range(min(batch_size, n_replicates - first)):
            _, drawn = redrawn(problem, units, smaller.point, rng)
            replicates.append(merged_again(drawn))
        statistics.append(ratio_statistics(smaller, larger, replicates, rng))
    observed_first = np.concatenate(statistics)
    return float(np.mean(observed_first >= observed_first[0] - _TIED))


def ratio_statistics(
    smaller: Fit, larger: Problem, samples: list[Patterns], rng: np.random.Generator
) -> Floats:
    """Return twice what each sample's log likelihood gains from the larger model."""
    if _is_free_and_plain(larger):
        gains = _gains_together(smaller, samples, rng)
    else:
        gains = np.array([_gain_alone(smaller, larger, sample) for sample in samples])
    return np.asarray(2 * np.maximum(gains, 0))


def _is_free_and_plain(problem: Problem) -> bool:
    space = problem.space
    is_unlabelled = (problem.patterns.label == UNKNOWN).all()
    is_free = space.free_weights and space.theta.estimated.all()
    return bool(problem.conjugate and is_unlabelled and is_free)


def _gains_together(smaller: Fit, samples: list[Patterns], rng: np.random.Generator) -> Floats:
    tables = Tables.of(samples, smaller.problem.space.theta.width)
    n_coins = len(smaller.coins)
    fewer, fewer_height = best_of_each(tables, n_coins, rng)
    _, more_height = best_of_each(tables, n_coins + 1, rng, with_one_fewer=fewer)
    return more_height - fewer_height


def _gain_alone(smaller: Fit, larger: Problem, sample: Patterns) -> float:
    fewer = refit(replace(smaller.problem, patterns=sample), smaller.point[None])
    more = refit(replace(larger, patterns=sample))
    return more.log_likelihood - fewer.log_likelihood
