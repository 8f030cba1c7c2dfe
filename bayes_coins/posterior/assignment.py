"""Which coin made each round, given the posterior's draws.

    P(label = k | data) ≈ the mean, over the draws, of the responsibility of coin k

Averaging the responsibilities has less Monte Carlo error than counting drawn labels. This is the
Rao-Blackwellised estimate of Gelfand and Smith (1990).
"""

import numpy as np

from bayes_coins import progress
from em_baseline.arrays import Floats, blocks, evenly_spaced
from em_baseline.model.density import chunks_of, label_probabilities
from em_baseline.model.deviation import USUAL_NODES
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.problem import Problem
from em_baseline.model.tossing import draw_categories

_MOST_DRAWS_AVERAGED = 4000  # as many as a usual run has
DRAWS_FOR_STRAYS = 50  # a stray is far out in every one
_FEWEST_DRAWS_AVERAGED = 100  # with very many patterns the posterior is tight, and these suffice
_WORK_AVERAGED = 1e8  # the budget, in evaluations of a binomial cell under one coin


def thinned(
    problem: Problem, points: Floats, most: int = _MOST_DRAWS_AVERAGED, thrift: int = 1
) -> Floats:
    """Return as many of the draws (draw, coin, column) as are worth averaging, from all chains.

    The budget of work is divided by `thrift`, for callers that do more with each draw.
    """
    space = problem.space
    points = points.reshape(-1, *space.shape)
    n_cells = max(1, problem.patterns.members.size)
    work_for_a_cell = int(space.cell_law.nanoseconds_a_term / BINOMIAL.nanoseconds_a_term)
    if space.block("unit_sd"):
        work_for_a_cell *= USUAL_NODES
    work_for_a_draw = len(space.coins) * n_cells * work_for_a_cell
    affordable = max(_FEWEST_DRAWS_AVERAGED, int(_WORK_AVERAGED / work_for_a_draw / thrift))
    return points[evenly_spaced(len(points), min(most, affordable))]


def mean_probabilities(problem: Problem, fitted: Problem, points: Floats) -> Floats:
    """Return the label probabilities (pattern, coin) of `problem`, averaged over the draws.

    The draws are thinned as suits `fitted`, the problem that they came from, so that new rounds
    are judged by the same draws as the old ones.
    """
    progress.say("Averaging label probabilities")
    return label_probabilities(problem, thinned(fitted, points))


def sample_labels(problem: Problem, points: Floats, rng: np.random.Generator) -> np.ndarray:
    """Draw a label (chain, draw, row) for each draw. Rows of one unit get the same label."""
    n_chains, n_draws = points.shape[:2]
    points = points.reshape(-1, *problem.space.shape)
    unit_of_row, pattern_of_unit = problem.rounds.written_out()
    chunks = [chunk for _, chunk in chunks_of(problem, problem.patterns)]
    largest_chunk = max(chunk.size for chunk in chunks)

    labels = np.zeros((len(points), pattern_of_unit.size), dtype=np.int8)
    for batch in blocks(len(points), max(pattern_of_unit.size, largest_chunk)):
        by_chunk = [chunk.by_unit(points[batch])[0] for chunk in chunks]
        responsibilities = np.concatenate(by_chunk, axis=-1)  # (point, coin, pattern)
        labels[batch] = draw_categories(responsibilities.take(pattern_of_unit, axis=-1), rng)
    if problem.rounds.same_coin is not None:
        labels = labels[:, unit_of_row]
    return labels.reshape(n_chains, n_draws, -1)
