"""What a choice states, and how the error in one model's evidence could change that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats

_SETTLED = 0.95  # the probability with which "at least" and "at most" so many coins each hold
_MOST_ERROR = 5.0  # in log evidence; an unknown error is infinite, and would make any model matter
_STANDARD_ERRORS = 2  # by which an evidence may be wrong


class Statement(NamedTuple):
    """Which model wins, and between which numbers of coins the data leaves the choice."""

    winner: int  # its place among the models
    at_least: int
    at_most: int

    @classmethod
    def of(cls, coins: Sequence[int], odds: Floats) -> Statement:
        """Make it from each model's number of coins, and odds in proportion to its probability."""
        up_to = np.cumsum(np.bincount(coins, odds)) / odds.sum()
        return cls(
            winner=int(odds.argmax()),
            at_least=int(np.argmax(up_to > 1 - _SETTLED)),
            at_most=int(np.argmax(up_to >= _SETTLED)),
        )


def margin_of(error: float | None) -> float:
    """Return how far a log evidence with this standard error may be from the truth."""
    if error is not None and error < _MOST_ERROR:
        return _STANDARD_ERRORS * error
    return _STANDARD_ERRORS * _MOST_ERROR


def within_error(
    coins: Sequence[int], odds: Floats, model: int, error: float | None
) -> list[Statement]:
    """Return the statements with the log evidence of the model so placed at either extreme."""
    statements = []
    for shift in (-margin_of(error), margin_of(error)):
        shifted = odds.copy()
        shifted[model] *= np.exp(shift)
        statements.append(Statement.of(coins, shifted))
    return statements
