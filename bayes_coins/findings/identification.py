"""Whether data of this shape, however much of it, could tell the parameters apart."""

import numpy as np

from bayes_coins.findings.base import Case
from em_baseline.checks import counted
from em_baseline.data.names import UNKNOWN
from em_baseline.model.problem import Problem

_CONSEQUENCE = (
    "Many estimates fit equally well, and the priors shape the posterior however much data there "
    "is."
)


def not_identified(case: Case) -> str | None:
    problem, words = case.fit.problem, case.words
    space, coins = problem.space, problem.coins
    if space.free_weights and any(not coins.free_theta[members[0]] for members in coins.alike):
        return (
            f"The weights cannot be identified: some {words.coin}s are fixed at the same "
            f"{words.theta}."
        )
    if space.spread != "none" and problem.patterns.kinds.tosses.max() < 2:
        return f"The spread cannot be identified: single tosses cannot show it. {_CONSEQUENCE}"
    needed, longest = _tosses_needed(problem)
    if longest >= needed:
        return None
    return (
        f"The {words.coin}s cannot be identified: that needs an unlabelled {words.unit} of at "
        "least "
        f"{counted(needed, 'toss')}, and the longest has {longest}. {_CONSEQUENCE}"
    )


def _tosses_needed(problem: Problem) -> tuple[int, int]:
    """A unit of n tosses shows n moments of the coins, and each unknown needs one."""
    space, coins, patterns = problem.space, problem.coins, problem.patterns.tossed
    unseen = ~np.isin(np.arange(len(coins)), patterns.label)
    unknowns = int((coins.free_theta & unseen).sum())
    if space.spread_column is not None:
        ties = space.tie[:, space.spread_column]
        unknowns += len(set(ties[unseen & (ties >= 0)]) - set(ties[~unseen]))
    if space.free_weights:
        n_open = len(coins) if problem.chosen_labels else int((~coins.labelled).sum())
        unknowns += max(0, n_open - 1)
    longest = int(patterns.tosses[patterns.label == UNKNOWN].max(initial=0))
    hidden = int(problem.floor.heads(np.array(longest))) if problem.floor and unknowns else 0
    return unknowns + hidden, longest
