"""Whether data of this shape, however much of it, could tell the parameters apart."""

from dataclasses import replace

import numpy as np

from bayes_coins.findings.base import Case
from em_baseline.arrays import Bools, Floats, ranges
from em_baseline.checks import counted, listing
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import unit_log_likelihoods, unit_scores
from em_baseline.model.generating import simulated_units
from em_baseline.model.part import Shortcut
from em_baseline.model.parts.spread import Spread
from em_baseline.model.problem import Problem
from em_baseline.model.shapes import distinct_shapes
from em_baseline.model.space import Space
from em_baseline.model.transforms import IMPOSSIBLE

_FEWEST_UNITS, _UNITS_FOR_A_PARAMETER = 1000, 4
_OUTCOMES_TRIED = (4, 32, 256)  # for each unit, as fewer units are concerned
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
    if space.part(Spread) and problem.patterns.kinds.tosses.max() < 2:
        return f"The spread cannot be identified: single tosses cannot show it. {_CONSEQUENCE}"
    if not space.allows(Shortcut.ALIKE_UNITS):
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
    moved = _moved(space, flat)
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
    space, rng = problem.space, np.random.default_rng(0)
    flat = np.eye(space.n_free)
    if not len(problem.patterns.tossed) or not space.n_free:
        return flat
    shapes = _distinct_shapes(problem.patterns.tossed)
    point = rng.normal(size=space.shape)
    point[:, ~space.mask(space.theta)] *= 0.5
    point = space.conformed(point)
    gram = np.zeros((space.n_free, space.n_free))
    room = _FEWEST_UNITS + _UNITS_FOR_A_PARAMETER * space.n_free

    # Any outcomes can show a direction to be settled, and a few of them settle most. A direction
    # stays flat only if every outcome of the units that it concerns leaves it so.
    n_outcomes = _OUTCOMES_TRIED[0]
    while flat.size:
        concerned = shapes[_concerned(problem, shapes, flat)]
        affordable = max(room // 8, 4 * room // n_outcomes)
        concerned = concerned[rng.permutation(len(concerned))[:affordable]]
        units = _outcomes(problem, concerned, point, max(n_outcomes, room // len(concerned)), rng)
        for part in units:
            for _, scores in unit_scores(replace(problem, patterns=part), point):
                gram += scores @ scores.T
        scale = np.sqrt(np.diag(gram) + 1e-12 * room)
        values, directions = np.linalg.eigh(gram / scale / scale[:, None])
        n_before, flat = flat.shape[1], directions[:, values <= _FLAT]
        if n_outcomes == _OUTCOMES_TRIED[-1] and flat.shape[1] == n_before:
            break
        n_outcomes = next((n for n in _OUTCOMES_TRIED if n > n_outcomes), n_outcomes)
    return flat


def _distinct_shapes(patterns: Patterns) -> Patterns:
    """Return one unit for each set of items, covariates, tosses and label, whatever its heads."""
    shapes, _ = distinct_shapes(patterns, patterns.label, by_cells=True)
    return replace(shapes, counts=np.ones(len(shapes), dtype=np.int64))


def _concerned(problem: Problem, shapes: Patterns, flat: Floats) -> Bools:
    """Say which units have an item or a covariate whose parameters some flat direction moves."""
    space, cells = problem.space, shapes.kinds
    moved = _moved(space, flat).any(axis=0)
    loadings = space.rate_loadings(cells.item, shapes.covariates[cells.setting])
    found = shapes.summed(loadings[moved[space.rate_columns]].any(axis=0))
    moved[space.weights.columns] = False  # every unit has the weights
    loadings = space.weight_loadings(shapes.weight_covariates)
    found |= loadings[moved[space.weight_columns]].any(axis=0)[shapes.stratum]
    return found if found.any() else ~found


def _moved(space: Space, flat: Floats) -> Bools:
    """Return the values (coin, column) that some flat direction moves."""
    return np.append((flat**2).sum(axis=1) > 1e-6, False)[space.coordinate]


def _outcomes(
    problem: Problem, shapes: Patterns, point: Floats, most: int, rng: np.random.Generator
) -> list[Patterns]:
    """Return units with every outcome of each shape or, where it has too many, so many drawn."""
    few = shapes.summed(np.log(shapes.kinds.tosses + 1.0)) < np.log(most + 0.5)
    found = []
    if few.any():
        found.append(_every_outcome(problem, shapes[few], point))
    if not few.all():
        found.append(simulated_units(problem, shapes[~few], point, most * (~few).sum(), rng))
    return [units for units in found if len(units)]


def _every_outcome(problem: Problem, shapes: Patterns, point: Floats) -> Patterns:
    """Number each shape's outcomes, and read a number's digits as the heads in its cells."""
    n_outcomes = np.exp(shapes.summed(np.log(shapes.kinds.tosses + 1.0))).round().astype(np.int64)
    units = shapes[np.repeat(np.arange(len(shapes)), n_outcomes)]
    left, tosses = ranges(np.zeros_like(n_outcomes), n_outcomes), units.cells.tosses
    heads = np.zeros_like(tosses)
    for place in range(units.lengths.max()):
        longer = units.lengths > place
        cell = units.starts[:-1][longer] + place
        left[longer], heads[cell] = np.divmod(left[longer], tosses[cell] + 1)
    units = units.with_heads(heads)
    possible = unit_log_likelihoods(replace(problem, patterns=units), point[None])[0] > IMPOSSIBLE
    if problem.floor:
        possible &= units.summed(heads >= problem.floor.heads(tosses))
    return units[possible]


def _tosses_needed(problem: Problem) -> tuple[int, int]:
    """A unit of n tosses shows n moments of the coins, and each unknown needs one."""
    space, coins, patterns = problem.space, problem.coins, problem.patterns.tossed
    unseen = ~np.isin(np.arange(len(coins)), patterns.label)
    unknowns = int((coins.free_theta & unseen).sum())
    for block in space.further_blocks:
        ties = space.tie[:, block.columns.start]
        unknowns += len(set(ties[unseen & (ties >= 0)]) - set(ties[~unseen]))
    if space.free_weights:
        n_open = len(coins) if problem.chosen_labels else int((~coins.labelled).sum())
        unknowns += max(0, n_open - 1)
    longest = int(patterns.tosses[patterns.label == UNKNOWN].max(initial=0))
    hidden = int(problem.floor.heads(np.array(longest))) if problem.floor and unknowns else 0
    return unknowns + hidden, longest
