"""What plain coins need to know of the data: heads by item, tails by item, and units."""

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space


def pattern_counts(problem: Problem) -> Floats:
    """Return what one unit of each pattern adds to its coin: (pattern, 2 item + 1)."""
    patterns, n_items = problem.patterns, problem.space.theta_columns.stop
    cells, owner = patterns.cells, patterns.owner
    counts = np.zeros((len(patterns), 2 * n_items + 1))
    counts[owner, cells.item], counts[owner, n_items + cells.item] = (
        cells.heads,
        cells.tosses - cells.heads,
    )
    counts[:, -1] = (patterns.label == UNKNOWN) | (not problem.chosen_labels)
    return counts


def prior_counts(space: Space) -> Floats:
    """Return the priors in the same form (coin, 2 item + 1); 0 for what is fixed."""
    prior = LogPrior.of(space)
    return np.hstack([prior.heads[:, :-1], prior.tails[:, :-1], prior.units[:, -1:]])
