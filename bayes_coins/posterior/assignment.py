"""Which coin made each round, given the draws."""

import numpy as np

from bayes_coins import progress
from em_baseline.arrays import Floats, blocks, evenly_spaced
from em_baseline.model.density import chunks_of, label_probabilities
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.problem import Problem
from em_baseline.model.tossing import draw_categories

MOST_DRAWS_AVERAGED, FEWEST_DRAWS_AVERAGED = 4000, 100
_WORK_AVERAGED = 1e8  # with very many patterns the posterior is tight, and few draws suffice


def thinned(
    problem: Problem, points: Floats, most: int = MOST_DRAWS_AVERAGED, thrift: int = 1
) -> Floats:
    """Return as many of the draws (draw, coin, column) as are worth averaging, from all chains."""
    space, points = problem.space, points.reshape(-1, *problem.space.shape)
    work = len(space.coins) * max(1, problem.patterns.members.size)
    work *= int(space.cell_law.nanoseconds_a_term / BINOMIAL.nanoseconds_a_term)
    affordable = max(FEWEST_DRAWS_AVERAGED, int(_WORK_AVERAGED / work / thrift))
    return points[evenly_spaced(len(points), min(most, affordable))]


def mean_probabilities(problem: Problem, fitted: Problem, points: Floats) -> Floats:
    """Return label probabilities (pattern, coin) averaged over the draws of a fitted problem."""
    progress.say("Averaging label probabilities")
    return label_probabilities(problem, thinned(fitted, points))


def sample_labels(problem: Problem, points: Floats, rng: np.random.Generator) -> np.ndarray:
    """Draw a label (chain, draw, row) for each draw. Rows of one unit get the same label."""
    rounds = problem.rounds
    unit, pattern = rounds.written_out()
    flat = points.reshape(-1, *problem.space.shape)
    parts = [part for _, part in chunks_of(problem, problem.patterns)]
    labels = np.zeros((len(flat), pattern.size), dtype=np.int8)
    for some in blocks(len(flat), max(pattern.size, *(part.size for part in parts))):
        shares = np.concatenate([part.by_unit(flat[some])[0] for part in parts], axis=-1)
        labels[some] = draw_categories(shares.take(pattern, axis=-1), rng)
    by_row = labels if rounds.same_coin is None else labels[:, unit]
    return by_row.reshape(*points.shape[:2], -1)
