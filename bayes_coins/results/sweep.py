"""The textbook engine's first sweep, row by row."""

from typing import NamedTuple

import numpy as np

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import label_probabilities


class Sweep(NamedTuple):
    """One sweep of the Gibbs sampler: from parameters to drawn labels, and on to new parameters."""

    start: Parameters
    probabilities: Floats  # (row, coin): the responsibilities at the start
    units: Ints  # (row, coin): how many of the row's rounds each coin was given
    counts: Ints  # (row, coin, 2): the heads and tails that came with them
    end: Parameters


def first_sweep(comparison: Comparison) -> Sweep | None:
    """Return the first sweep, or None if the textbook engine did not make the draws.

    Each round must be a unit of its own.
    """
    tree = comparison.tree
    if tree is None or "first_sweep_units" not in tree["labels"]:
        return None
    problem = comparison.problem
    rounds = comparison.rounds
    start, end = np.asarray(tree["labels/first_sweep_points"])
    units = _dealt_to_rows(np.asarray(tree["labels/first_sweep_units"]), rounds)
    heads_and_tails = np.column_stack([rounds.heads, rounds.tosses - rounds.heads])
    return Sweep(
        start=problem.space.constrain(start),
        probabilities=label_probabilities(problem, start)[rounds.pattern_of_row],
        units=units,
        counts=units[..., None] * heads_and_tails[:, None],
        end=problem.space.constrain(end),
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
