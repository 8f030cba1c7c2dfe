"""From rounds of answers and a mixture to the dice, and to the coins that throw them."""

from dataclasses import replace
from typing import Any

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_COINS, PRIOR_RANGE, InputError, listing, number
from em_baseline.data.answers import in_order
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model import raters
from em_baseline.model.coins import Coins, by_coin, name_mixture
from em_baseline.model.dice import Dice
from em_baseline.model.mixture import AUTO, Mixture, is_list


def dice_of(rounds: Rounds, mixture: Mixture) -> Dice | None:
    """Return the dice of these rounds, or None if they are of heads and tails."""
    if rounds.answers is None:
        if mixture.raters:
            raise InputError("For --raters, read the ratings with --answers, and without --yes.")
        return None
    if "fixed" in mixture.per_coin_settings():
        raise InputError("Answers have no theta to fix; for yes-or-no items, add --yes.")
    answers = tuple(rounds.answers.names[item] for item in rounds.item_names)
    if mixture.raters:
        shared = in_order([*rounds.label_names, *set().union(*rounds.answers.names.values())])
        if len(shared) > MAX_COINS:
            raise InputError(
                f"The raters give {len(shared)} answers in all ({listing(map(repr, shared), 5)}), "
                f"and each needs a coin; the limit is {MAX_COINS}."
            )
        answers = (shared,) * len(answers)
    elif mixture.prior not in (AUTO, (1, 1), [1, 1]):
        raise InputError("Answers have a flat prior. For priors on yes-or-no items, add --yes.")
    for item, of_item in zip(rounds.item_names, answers, strict=True):
        if len(of_item) < 2:
            raise InputError(
                f"Every answer to {item!r} is {of_item[0]!r}, so it tells nothing; leave it out."
            )
    return Dice(rounds.item_names, answers)


def coded_answers(rounds: Rounds, dice: Dice) -> Patterns:
    """Return the rounds' patterns as steps of the dice, which may be those of an earlier fit."""
    if rounds.answers is None:
        raise InputError("The fit is of answers, but these rounds are of heads and tosses.")
    number_of = {pair: index for index, pair in enumerate(dice.pairs)}
    pairs = [(item, answer) for item in rounds.item_names for answer in rounds.answers.names[item]]
    answer = np.array([number_of.get(pair, -1) for pair in pairs])
    patterns = rounds.patterns
    cells = patterns.cells
    is_new = (answer[cells.item] < 0) & (cells.heads > 0)
    if is_new.any():
        item, new = pairs[cells.item[is_new][0]]
        row, _ = rounds.first_row(np.arange(len(patterns)) == patterns.owner[is_new][0])
        known = listing(map(repr, dice.answers[dice.items.index(item)]))
        raise InputError(
            f"In {rounds.place(row)}, {item!r} is {new!r}, an answer that the fit never saw; "
            f"it knows {known}."
        )
    return dice.as_steps(patterns, patterns.owner, answer[cells.item], cells.heads)


def coins_of_raters(rounds: Rounds, mixture: Mixture, dice: Dice, labelled: list[str]) -> Coins:
    """Return a coin for each answer. Its `prior` has a concentration for each answer."""
    answers = dice.answers[0]
    if mixture.coins not in (None, len(answers)):
        raise InputError(
            f"With --raters there is a coin for each answer, which makes {len(answers)}; "
            "leave out the number of coins."
        )
    coins = name_mixture(replace(mixture, coins=len(answers), prior=AUTO), answers, labelled)
    if mixture.prior != AUTO:
        return replace(coins, prior=_given_concentrations(mixture.prior, coins.names))
    habit = raters.panels_habit(dice, coded_answers(rounds, dice))
    return replace(coins, prior=habit[raters.answer_of_coin(dice, coins.names)])


def _given_concentrations(prior: Any, names: tuple[str, ...]) -> Floats:
    is_for_all = is_list(prior) and not any(map(is_list, prior))
    rows = [prior] * len(names) if is_for_all else by_coin("prior", prior, names)
    if any(not is_list(row) or len(row) != len(names) for row in rows):
        raise InputError(f"With --raters, each coin's prior needs {len(names)} concentrations.")
    return np.array([[number("A prior's parameter", c, *PRIOR_RANGE) for c in row] for row in rows])
