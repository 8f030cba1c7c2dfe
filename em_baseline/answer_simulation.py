"""Answers drawn from known dice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import MAX_ANSWERS, MAX_ITEMS, InputError, listing, number, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import name_mixture
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.model.tossing import draw_categories
from em_baseline.simulation import MAX_SIMULATED_ROUNDS, chosen_seed

_MAY_MISS_ONE_BY = 0.0151  # admits 0.33, 0.33, 0.33


@dataclass(frozen=True, eq=False)
class AnswerSimulation:
    """Simulated answers, and the truth behind them.

    Attributes
    ----------
    answers : dict of arrays
        For each item, each unit's answer; None where it gave none.
    true_labels : array
        For each unit, an index into `coins`.
    coins : tuple of str
    seed : int
    """

    answers: dict[str, np.ndarray]
    true_labels: Ints
    coins: tuple[str, ...]
    seed: int

    @property
    def rounds(self) -> Rounds:
        """The data, which does not know the labels."""
        return Rounds.from_answers(self.answers)


def simulate_answers(
    chances: Mapping[str, Mapping[str, Sequence[float]]],
    weights: str | PerCoin[float] = "equal",
    *,
    rounds: int = 100,
    missing: float = 0,
    seed: int | None = None,
) -> AnswerSimulation:
    """Draw each unit's coin, and then its answer to each item.

    Parameters
    ----------
    chances : dict
        By item and then by answer, each coin's chance of it, as a fit's JSON has them.
    weights : "equal", list or dict
        Each coin's share of the units.
    rounds : int
        How many units are drawn.
    missing : float
        The chance that an item is not answered.
    seed : int, optional
        Drawn and recorded if it is not given.

    Returns
    -------
    AnswerSimulation

    Examples
    --------
    >>> chances = {"mood": {"glad": [1, 0], "so-so": [0, 0], "sad": [0, 1]}}
    >>> drawn = simulate_answers(chances, rounds=50, seed=1)
    >>> set(drawn.answers["mood"][drawn.true_labels == 0])
    {'glad'}
    """
    whole_number("The number of items", len(chances), 1, MAX_ITEMS)
    tables = {item: _table(item, by_answer) for item, by_answer in chances.items()}
    sizes = {table.shape[1] for table in tables.values()}
    if len(sizes) > 1:
        raise InputError(f"The items have chances for {listing(map(str, sorted(sizes)))} coins.")
    coins = name_mixture(Mixture(sizes.pop(), weights))
    if coins.fixed_weights is None:
        raise InputError("A simulation needs its weights: equal, or a number for each coin.")
    whole_number("rounds", rounds, 1, MAX_SIMULATED_ROUNDS // len(tables))
    number("missing", missing, 0, 0.99)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)

    labels = draw_categories(np.repeat(coins.fixed_weights[:, None], rounds, axis=1), rng)
    answers = {}
    for item, table in tables.items():
        names = np.array([str(answer) for answer in chances[item]], dtype=object)
        answers[item] = names[draw_categories(table[:, labels], rng)]
        answers[item][rng.random(rounds) < missing] = None
    return AnswerSimulation(answers, labels, coins.names, seed)


def _table(item: str, by_answer: Mapping[str, Sequence[float]]) -> Floats:
    """Check one item's chances, and return them as (answer, coin)."""
    whole_number(f"The number of answers to {item}", len(by_answer), 2, MAX_ANSWERS)
    rows = [
        [
            number(f"A chance of {item}={answer}", value, 0, 1)
            for value in np.ravel(by_coin).tolist()
        ]
        for answer, by_coin in by_answer.items()
    ]
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"Each answer to {item} needs a chance for each coin.")
    totals = np.sum(rows, axis=0)
    if np.abs(totals - 1).max() > _MAY_MISS_ONE_BY:
        raise InputError(
            f"A coin's chances of the answers to {item} must sum to 1; they sum to "
            f"{listing(f'{total:g}' for total in totals)}."
        )
    return np.asarray(rows / totals)
