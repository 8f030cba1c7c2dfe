"""Raters (Dawid and Skene, 1979): all items share their answers, and each coin is one of them.

Each rater's prior is the panel's own habit, worth three ratings:

    chances[k, rater] ~ Dirichlet(3 · pooled[k])
    pooled[k] ∝ 1 + the count of each answer among the units whose majority is k

A flat prior would pull a rater of few units towards guessing, and a fixed one that favours
agreement would hide a rater who does guess.
"""

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.data.patterns import Patterns
from em_baseline.model.dice import Dice

_WORTH_OF_THE_HABIT = 3.0  # ratings


def votes(dice: Dice, units: Patterns) -> Floats:
    """Return how often each unit got each answer, from all its raters: (unit, answer)."""
    owner, answer, count = dice.as_answers(units)
    n_answers = int(dice.sizes[0])
    place = owner * n_answers + answer % n_answers
    return np.bincount(place, count, len(units) * n_answers).reshape(-1, n_answers).astype(float)


def majority(votes: Floats) -> Floats:
    """Return 1 for each unit's commonest answer. Tied answers share it."""
    is_commonest = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    return np.asarray(is_commonest / np.maximum(is_commonest.sum(axis=1, keepdims=True), 1))


def panels_habit(dice: Dice, units: Patterns) -> Floats:
    """Return the prior's concentrations (true answer, answer)."""
    by_unit = votes(dice, units)
    pooled = 1 + (majority(by_unit) * units.counts[:, None]).T @ by_unit
    return np.asarray(_WORTH_OF_THE_HABIT * pooled / pooled.sum(axis=1, keepdims=True))


def answer_of_coin(dice: Dice, names: tuple[str, ...]) -> Ints:
    """Return the place of each coin's name among the answers."""
    return np.array([dice.answers[0].index(name) for name in names])


def agreement(dice: Dice, units: Patterns, chances: Floats, weights: Floats) -> Floats:
    """Return the ratings (answer, coin) that would be right if a coin were named for an answer."""
    owner, rater, throws = dice.throws(units)
    n_ratings = np.bincount(rater, throws * units.counts[owner], len(dice.items))
    return np.asarray(np.einsum("r,k,kra->ak", n_ratings, weights, dice.by_item(chances)))
