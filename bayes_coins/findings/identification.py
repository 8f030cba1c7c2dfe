"""Whether data of this shape, however much of it, could tell the parameters apart."""

from dataclasses import replace

import numpy as np

from bayes_coins.findings.base import Case
from em_baseline.arrays import Floats
from em_baseline.checks import counted, listing
from em_baseline.data.names import UNKNOWN
from em_baseline.model.generating import simulated_units
from em_baseline.model.objective import unit_scores
from em_baseline.model.problem import Problem

_FEWEST_UNITS, _UNITS_FOR_A_PARAMETER = 1000, 4
_FLAT = 1e-12  # an eigenvalue of the scores' correlations that is only rounding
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
    if space.items or space.terms or space.weight_terms:
        return _too_few_directions(case)
    needed, longest = _tosses_needed(problem)
    if longest >= needed:
        return None
    return (
        f"The {words.coin}s cannot be identified: that needs an unlabelled {words.unit} of at "
        "least "
        f"{counted(needed, 'toss')}, and the longest has {longest}. {_CONSEQUENCE}"
    )


def _too_few_directions(case: Case) -> str | None:
    space, words = case.fit.problem.space, case.words
    if not (flat := _flat_directions(case.fit.problem)).size:
        return None
    moved = np.append((flat**2).sum(axis=1) > 1e-6, False)[space.coordinate]
    names = [words.name(space, e) for e in space.entries if moved[e.coin, e.column]]
    which = f" The others concern {listing(names, 6)}." * (2 * len(names) <= space.n_free)
    return (
        f"The {words.coin}s cannot be identified: data of this shape can settle only "
        f"{space.n_free - flat.shape[1]} of the {space.n_free} parameters.{which} {_CONSEQUENCE} "
        f"Fewer {words.coin}s, more items or some labels would help, as would populations that "
        "differ in their weights (--weight-covariates)."
    )


def _flat_directions(problem: Problem) -> Floats:
    """Return the moves (free, direction) that change the chance of no possible outcome.

    Their number is the same at almost every point, so a random one is used and not the estimate,
    which may lie on a boundary.
    """
    space, patterns, rng = problem.space, problem.patterns.tossed, np.random.default_rng(0)
    if not len(patterns) or not space.n_free:
        return np.eye(space.n_free)
    point = rng.normal(size=space.shape)
    point[:, space.theta_columns.stop :] *= 0.5
    point, gram = space.conformed(point), np.zeros((space.n_free, space.n_free))
    each_once = replace(patterns, counts=np.ones_like(patterns.counts))
    n_units = _FEWEST_UNITS + _UNITS_FOR_A_PARAMETER * space.n_free
    # A sample of the patterns usually settles it, but could miss a rare item or level.
    for size in (n_units, len(patterns))[: 1 + (len(patterns) > n_units)]:
        units = simulated_units(problem, each_once, point, size, rng)
        for _, scores in unit_scores(replace(problem, patterns=units), point):
            gram += scores @ scores.T
        scale = np.sqrt(np.diag(gram) + 1e-12 * size)
        values, directions = np.linalg.eigh(gram / scale / scale[:, None])
        if values[0] > _FLAT:
            break
    return directions[:, values <= _FLAT]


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
