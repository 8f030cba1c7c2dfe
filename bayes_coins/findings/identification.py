"""Whether data of this shape, however much of it, could tell the parameters apart.

Where all units are alike, this is a matter of counting. A unit of n tosses shows n moments of the
coins, and each unknown needs one, so K free coins need 2K - 1 tosses (Teicher, 1963). With items or
covariates, `flat_directions` finds the rank of the information instead.
"""

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.findings.flat_directions import flat_directions, moved_values
from em_baseline.checks import counted, listing
from em_baseline.data.names import UNKNOWN
from em_baseline.model.part import Shortcut
from em_baseline.model.problem import Problem
from em_baseline.model.space import NOT_FREE

_CONSEQUENCE = (
    "Many estimates fit equally well, and the priors shape the posterior however much data there "
    "is."
)


def not_identified(case: Case) -> str | None:
    """Report the first reason why many estimates must fit equally well, if there is one."""
    for reason in (_coins_fixed_alike, _dispersion_without_repeats):
        message = reason(case)
        if message is not None:
            return message
    if case.fit.problem.space.allows(Shortcut.ALIKE_UNITS):
        return _too_few_tosses(case)
    return _too_few_directions(case)


def _coins_fixed_alike(case: Case) -> str | None:
    """Report coins that no data can tell apart, so that only their total weight is known."""
    space = case.fit.problem.space
    coins = space.coins
    some_fixed_alike = any(not coins.free_theta[members[0]] for members in coins.alike)
    if not (space.free_weights and some_fixed_alike):
        return None
    return (
        "The weights cannot be identified: "
        f"some {case.words.coin}s are fixed at the same {case.words.theta}."
    )


def _dispersion_without_repeats(case: Case) -> str | None:
    """Report a parameter of the cell law, such as the spread, where no cell has two tosses."""
    problem = case.fit.problem
    space = problem.space
    for block in space.blocks:
        if block.columns == space.dispersion_columns and problem.patterns.kinds.tosses.max() < 2:
            return (
                f"The {block.noun} cannot be identified: single tosses cannot show it. "
                f"{_CONSEQUENCE}"
            )
    return None


def _too_few_tosses(case: Case) -> str | None:
    """Report that the longest unlabelled unit shows fewer moments than there are unknowns."""
    problem = case.fit.problem
    patterns = problem.patterns.tossed
    longest = int(patterns.tosses[patterns.label == UNKNOWN].max(initial=0))
    n_needed = _count_unknowns(problem)
    if problem.floor and n_needed > 0:  # each outcome that the floor hides costs a moment
        n_needed += int(problem.floor.heads(np.array(longest)))
    if longest >= n_needed:
        return None
    needed = f"an unlabelled {case.words.unit} of at least {counted(n_needed, 'toss')}"
    return (
        f"The {case.words.coin}s cannot be identified: "
        f"that needs {needed}, and the longest has {longest}. {_CONSEQUENCE}"
    )


def _count_unknowns(problem: Problem) -> int:
    """Count the parameters that only the unlabelled units can settle."""
    space = problem.space
    coins = problem.coins
    has_labelled_tosses = np.isin(np.arange(len(coins)), problem.patterns.tossed.label)
    n_unknowns = np.count_nonzero(coins.free_theta & ~has_labelled_tosses)
    for block in space.further_blocks:
        # Coins that share a value have the same number here, so labels on one settle it for all.
        value_of_coin = space.tie[:, block.columns.start]
        settled = set(value_of_coin[has_labelled_tosses])
        n_unknowns += len(set(value_of_coin) - settled - {NOT_FREE})
    if space.free_weights:
        # Labelled units settle their coins' weights, unless they are controls.
        n_open = len(coins) if problem.chosen_labels else np.count_nonzero(~coins.labelled)
        n_unknowns += max(0, n_open - 1)
    return int(n_unknowns)


def _too_few_directions(case: Case) -> str | None:
    """Report that the parameters can move in some direction without changing any chance."""
    space = case.fit.problem.space
    flat = flat_directions(case.fit.problem)
    n_flat = flat.shape[1]
    if n_flat == 0:
        return None
    coin = case.words.coin
    sentences = [
        f"The {coin}s cannot be identified: "
        f"data of this shape can settle only {space.n_free - n_flat} of the {space.n_free} "
        "parameters."
    ]
    moved = moved_values(space, flat)
    unsettled = [entry for entry in space.entries if moved[entry.coin, entry.column]]
    if len(unsettled) <= space.n_free / 2:  # a list of most of them would tell nothing
        names = [case.words.name(space, entry) for entry in unsettled]
        sentences.append(f"The others concern {listing(names, 6)}.")
    sentences.append(_CONSEQUENCE)
    sentences.append(
        f"Fewer {coin}s, more items or some labels would help, as would populations that differ in "
        "their weights (--weight-covariates)."
    )
    return " ".join(sentences)
