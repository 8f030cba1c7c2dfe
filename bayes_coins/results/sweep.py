"""The textbook sampler's first sweeps, row by row."""

from typing import NamedTuple

import numpy as np

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import label_probabilities
from em_baseline.model.plain import PlainRounds


class Sweep(NamedTuple):
    """One sweep of the Gibbs sampler: from parameters to drawn labels, and on to new parameters."""

    start: Parameters
    probabilities: Floats  # (row, coin): the responsibilities at the start
    units: Ints  # (row, coin): how many of the row's rounds each coin was given
    counts: Ints  # (row, coin, 2): the heads and tails that came with them
    end: Parameters


def first_sweeps(comparison: Comparison, n_sweeps: int) -> list[Sweep]:
    """Return the textbook sampler's first sweeps, or none if the result has no place for them.

    If the textbook engine made the draws, the first is its own. Otherwise they are run here, from
    the start that EM was given. Each round must be a unit of its own.
    """
    tree = comparison.tree
    fit = comparison.em
    problem = comparison.problem
    if tree is None or not problem.conjugate:
        return []

    sweeps = []
    if "first_sweep_units" in tree["labels"]:
        points = np.asarray(tree["labels/first_sweep_points"])
        start, end = (problem.space.constrain(point) for point in points)
        labels = np.asarray(tree["labels/first_sweep_units"])
        sweeps.append(_sweep_by_row(comparison, start, labels, end))
        start = end
    elif fit is not None and fit.from_start:
        start = problem.space.constrain(fit.trace[0].point)
    else:
        return []

    plain = PlainRounds.of(problem)
    rng = np.random.default_rng(comparison.seed)
    while len(sweeps) < n_sweeps:
        labels, end = plain.gibbs_sweep(start, plain.prior(), rng)
        sweeps.append(_sweep_by_row(comparison, start, labels, end))
        start = end
    return sweeps


def _sweep_by_row(
    comparison: Comparison, start: Parameters, labels: Ints, end: Parameters
) -> Sweep:
    """Lay out by row a sweep whose labels were drawn by pattern."""
    problem = comparison.problem
    rounds = comparison.rounds
    units = _dealt_to_rows(labels, rounds)
    heads_and_tails = np.column_stack([rounds.heads, rounds.tosses - rounds.heads])
    probabilities = label_probabilities(problem, problem.space.unconstrain(start))
    return Sweep(
        start=start,
        probabilities=probabilities[rounds.pattern_of_row],
        units=units,
        counts=units[..., None] * heads_and_tails[:, None],
        end=end,
    )


def _dealt_to_rows(by_pattern: Ints, rounds: Rounds) -> Ints:
    """Deal each pattern's drawn labels (pattern, coin) out to its rows, the first coin's first."""
    left = by_pattern.copy()
    by_row = np.zeros((len(rounds), left.shape[1]), dtype=np.int64)
    for row, pattern in enumerate(rounds.pattern_of_row):
        taken_up_to_coin = np.minimum(left[pattern].cumsum(), rounds.counts[row])
        by_row[row] = np.diff(taken_up_to_coin, prepend=0)
        left[pattern] -= by_row[row]
    return by_row
