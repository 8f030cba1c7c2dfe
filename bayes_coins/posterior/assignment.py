"""Which coin made each round, given the draws."""

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import off_the_edges
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.likelihood import explain, label_probabilities, log_terms
from em_baseline.model.mixture import Coins, Problem

MOST_DRAWS_AVERAGED, FEWEST_DRAWS_AVERAGED = 4000, 200
_CELLS_AVERAGED = 2e8  # with very many patterns the posterior is tight, and few draws suffice
_PATTERNS_IN_A_PART = 50_000


def draws_to_average(problem: Problem) -> int:
    affordable = _CELLS_AVERAGED / (len(problem.patterns) * len(problem.coins))
    return int(np.clip(affordable, FEWEST_DRAWS_AVERAGED, MOST_DRAWS_AVERAGED))


def thinned(theta: Floats, weights: Floats, coins: Coins, most: int) -> tuple[Floats, Floats]:
    """Return up to `most` of the draws as (draw, coin), spread over all chains."""
    theta, weights = theta.reshape(-1, len(coins)), weights.reshape(-1, len(coins))
    kept = evenly_spaced(len(theta), most)
    return off_the_edges(theta[kept], coins), weights[kept]


def mean_probabilities(
    patterns: Patterns, fitted: Problem, theta: Floats, weights: Floats
) -> Floats:
    """Return label probabilities (pattern, coin) averaged over the draws of a fitted problem."""
    theta, weights = thinned(theta, weights, fitted.coins, draws_to_average(fitted))
    parts = []
    for first in range(0, len(patterns), _PATTERNS_IN_A_PART):
        progress.say("Averaging label probabilities", first / len(patterns))
        part = patterns[first : first + _PATTERNS_IN_A_PART]
        parts.append(label_probabilities(part, theta, weights))
    return np.concatenate(parts)


def sample_labels(
    rounds: Rounds, problem: Problem, theta: Floats, weights: Floats, rng: np.random.Generator
) -> np.ndarray:
    """Draw a label (chain, draw, round) for each draw. Rounds of one unit get the same label."""
    n_coins = len(problem.coins)
    unit, pattern = rounds.written_out()
    terms = log_terms(off_the_edges(theta, problem.coins), weights).reshape(-1, n_coins, 3)
    labels = np.zeros((len(terms), pattern.size), dtype=np.int8)
    step = max(1, (1 << 18) // max(pattern.size, len(problem.patterns)))
    for first in range(0, len(terms), step):
        part = labels[first : first + step]
        probabilities, _ = explain(problem.patterns, terms[first : first + step])
        level = rng.random(part.shape)
        for coin in range(n_coins - 1):
            level -= probabilities[:, coin].take(pattern, axis=1)
            part += level >= 0
    by_round = labels if rounds.same_coin is None else labels[:, unit]
    return by_round.reshape(*theta.shape[:2], -1)
