"""What a panel of raters shows: how often each is right, and what a plain vote would give."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayes_coins.results.quantities import Quantity, quantities
from em_baseline.arrays import Floats, Ints
from em_baseline.model import raters
from em_baseline.model.problem import Problem
from em_baseline.model.shares import sample_weights

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison


def rater_accuracy(comparison: Comparison) -> dict[str, Quantity]:
    """Return Σ weight[k] · chance[k, rater, k]: the share of units that a rater gets right."""
    problem = comparison.problem
    space = problem.space
    dice = space.dice
    assert dice is not None
    coin = np.arange(len(space.coins))
    true_answer = raters.answer_of_coin(dice, space.coins.fitted_names)

    def accuracy(points: Floats) -> Floats:
        is_right = dice.by_item(space.theta.values(points))[:, coin, :, true_answer]
        return np.asarray(np.einsum("pk,kpr->pr", sample_weights(problem, points), is_right))

    cost = len(coin) * (len(dice.pairs) + len(problem.patterns.weight_covariates))
    return dict(zip(dice.items, quantities(comparison, accuracy, cost=cost), strict=True))


def ratings_by_rater(problem: Problem) -> Ints:
    dice = problem.space.dice
    assert dice is not None
    owner, rater, throws = dice.throws(problem.patterns)
    ratings = np.bincount(rater, throws * problem.patterns.counts[owner], len(dice.items))
    return ratings.astype(np.int64)


def votes_by_coin(problem: Problem) -> Floats:
    """Return the ratings (pattern, coin) that name each coin."""
    dice = problem.space.dice
    assert dice is not None
    true_answer = raters.answer_of_coin(dice, problem.coins.fitted_names)
    return raters.votes(dice, problem.patterns)[:, true_answer]


def majority_vote(problem: Problem) -> list[str]:
    """Return each pattern's commonest answer. A tie is written "1 or 2"."""
    names = np.array(problem.coins.names)
    winners, of_pattern = np.unique(
        raters.majority(votes_by_coin(problem)) > 0, axis=0, return_inverse=True
    )
    written = [" or ".join(names[is_winner]) for is_winner in winners]
    return [written[index] for index in of_pattern]
