"""The textbook engine's first sweep, row by row."""

from typing import NamedTuple

import numpy as np

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import label_probabilities


class Sweep(NamedTuple):
    start: Parameters
    probabilities: Floats  # (row, coin)
    units: Ints  # (row, coin): how many of the row's rounds each coin was given
    counts: Ints  # (row, coin, 2): the heads and tails that came with them
    end: Parameters


def first_sweep(comparison: Comparison) -> Sweep | None:
    """For rounds that are units of their own; None if another engine made the draws."""
    tree, rounds, problem = comparison.tree, comparison.rounds, comparison.problem
    if tree is None or "first_sweep_units" not in tree["labels"]:
        return None
    left, (start, end) = (
        np.array(tree["labels/first_sweep_units"]),
        np.asarray(tree["labels/first_sweep_points"]),
    )
    units = np.zeros((len(rounds), len(problem.coins)), dtype=np.int64)
    for row, pattern in enumerate(rounds.pattern_of_row):  # identical rows share what was drawn
        units[row] = np.diff(np.minimum(left[pattern].cumsum(), rounds.counts[row]), prepend=0)
        left[pattern] -= units[row]
    sides = np.column_stack([rounds.heads, rounds.tosses - rounds.heads])
    probabilities = label_probabilities(problem, start)[rounds.pattern_of_row]
    constrain = problem.space.constrain
    return Sweep(
        constrain(start), probabilities, units, units[..., None] * sides[:, None], constrain(end)
    )
