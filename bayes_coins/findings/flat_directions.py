"""The directions in which the parameters can move without changing the chance of any outcome.

A model is locally identified where its information has full rank (Rothenberg, 1971). That is the
rank of

    Σ score(outcome) · score(outcome)ᵀ, over the outcomes that the data's units could have had,

where a score is the gradient of an outcome's log probability. The flat directions are this matrix's
null space. Their number is the same at almost every point, so a random point is used and not the
estimate, which may lie on a boundary.

A unit's shape is all that it has besides its heads: its items, covariates, tosses and label.
"""

from dataclasses import replace

import numpy as np

from em_baseline.arrays import Bools, Floats, ranges
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import unit_log_likelihoods, unit_scores
from em_baseline.model.generating import simulated_units
from em_baseline.model.problem import Problem
from em_baseline.model.shapes import distinct_shapes
from em_baseline.model.space import NOT_FREE, Space
from em_baseline.model.transforms import IMPOSSIBLE

_FEWEST_OUTCOMES = 1000  # in a pass, since so few cost next to nothing
_OUTCOMES_FOR_A_PARAMETER = 4  # in a pass, besides those; a full rank needs at least one
_FEW_OUTCOMES_OF_A_SHAPE = 4  # in the first pass, which may concern every shape
_MANY_OUTCOMES_OF_A_SHAPE = 256  # in the last passes, which concern few
_GROWTH = 8  # of that number, from one pass to the next
_FLAT = 1e-12  # an eigenvalue of the scores' correlations that is only rounding
_MOVED = 1e-6  # a parameter's squared share in the flat directions that is more than rounding


def flat_directions(problem: Problem) -> Floats:
    """Return the moves (free, direction) that change the chance of no possible outcome.

    Any outcomes can show a direction to be settled, and a few of them settle most. So each pass
    adds more outcomes, of just the shapes that the remaining directions concern.
    """
    space = problem.space
    flat = np.eye(space.n_free)
    if len(problem.patterns.tossed) == 0 or space.n_free == 0:
        return flat
    rng = np.random.default_rng(0)
    point = _random_point(space, rng)
    units = problem.patterns.tossed
    if space.dice:  # a die that shows its last answer has been through every step
        owner, item, throws = space.dice.throws(units)
        units = space.dice.as_steps(units, owner, space.dice.starts[item + 1] - 1, throws)
    shapes = _distinct_shapes(units)
    budget = _FEWEST_OUTCOMES + _OUTCOMES_FOR_A_PARAMETER * space.n_free
    information = np.zeros((space.n_free, space.n_free))

    n_outcomes = _FEW_OUTCOMES_OF_A_SHAPE
    while flat.size:
        concerned = shapes[_concerned(problem, shapes, flat)]
        most_shapes = max(budget // 8, 4 * budget // n_outcomes)
        chosen = concerned[rng.permutation(len(concerned))[:most_shapes]]
        most_outcomes = max(n_outcomes, budget // len(chosen))
        for units in _outcomes(problem, chosen, point, most_outcomes, rng):
            for _, scores in unit_scores(replace(problem, patterns=units), point):
                information += scores @ scores.T

        n_flat_before = flat.shape[1]
        flat = _null_space(information, budget)
        if n_outcomes == _MANY_OUTCOMES_OF_A_SHAPE and flat.shape[1] == n_flat_before:
            break
        n_outcomes = min(_GROWTH * n_outcomes, _MANY_OUTCOMES_OF_A_SHAPE)
    return flat


def moved_values(space: Space, flat: Floats) -> Bools:
    """Say for each value (coin, column) whether some flat direction moves it."""
    moved_in_free_vector = (flat**2).sum(axis=1) > _MOVED
    return np.asarray((space.coordinate != NOT_FREE) & moved_in_free_vector[space.coordinate])


def _random_point(space: Space, rng: np.random.Generator) -> Floats:
    """Draw a point. All but theta stay nearer 0, so that their sum makes no chance extreme."""
    point = rng.normal(size=space.shape)
    point[:, ~space.mask(space.theta)] *= 0.5
    if space.dice:  # all answers about as likely, so that even the last is drawn
        chances = rng.uniform(0.3, 1, (len(space.coins), space.theta.n_values))
        space.theta.of(point)[...] = space.dice.link(chances)
    return space.conformed(point)


def _null_space(information: Floats, n_outcomes: int) -> Floats:
    """Return the directions with no information, judged on the scale of correlations."""
    scale = np.sqrt(np.diag(information) + 1e-12 * n_outcomes)
    eigenvalues, eigenvectors = np.linalg.eigh(information / scale / scale[:, None])
    return np.asarray(eigenvectors[:, eigenvalues <= _FLAT])


def _distinct_shapes(patterns: Patterns) -> Patterns:
    """Return one unit of each shape."""
    shapes, _ = distinct_shapes(patterns, patterns.label, by_cells=True)
    return replace(shapes, counts=np.ones(len(shapes), dtype=np.int64))


def _concerned(problem: Problem, shapes: Patterns, flat: Floats) -> Bools:
    """Say which shapes have an item or a covariate whose parameters some flat direction moves.

    If none has, any of them might settle those directions, so all are concerned.
    """
    space = problem.space
    moved_columns = moved_values(space, flat).any(axis=0)
    moved_columns[space.weights.columns] = False  # every unit has the weights

    cells = shapes.kinds
    rate_loadings = space.rate_loadings(cells.item, shapes.covariates[cells.setting])
    cell_is_concerned = rate_loadings[moved_columns[space.rate_columns]].any(axis=0)
    weight_loadings = space.weight_loadings(shapes.weight_covariates)
    stratum_is_concerned = weight_loadings[moved_columns[space.weight_columns]].any(axis=0)

    concerned: Bools = shapes.summed(cell_is_concerned) | stratum_is_concerned[shapes.stratum]
    if not concerned.any():
        return np.ones(len(shapes), dtype=bool)
    return concerned


def _outcomes(
    problem: Problem, shapes: Patterns, point: Floats, most: int, rng: np.random.Generator
) -> list[Patterns]:
    """Return units with every outcome of each shape or, where it has over `most`, so many drawn."""
    has_few = _log_n_outcomes(shapes) < np.log(most + 0.5)
    if problem.space.dice:  # which steps a die takes depends on its outcome
        has_few[:] = False
    batches = []
    if has_few.any():
        batches.append(_every_outcome(problem, shapes[has_few], point))
    if not has_few.all():
        with_many = shapes[~has_few]
        batches.append(simulated_units(problem, with_many, point, most * len(with_many), rng))
    return [units for units in batches if len(units) > 0]


def _log_n_outcomes(shapes: Patterns) -> Floats:
    """Return the log of each shape's number of outcomes, which itself could overflow."""
    return shapes.summed(np.log(shapes.kinds.tosses + 1.0))


def _every_outcome(problem: Problem, shapes: Patterns, point: Floats) -> Patterns:
    """Return a unit for each outcome of each shape that is possible, and would be recorded."""
    n_outcomes = np.exp(_log_n_outcomes(shapes)).round().astype(np.int64)
    units = shapes[np.repeat(np.arange(len(shapes)), n_outcomes)]

    # Number each shape's outcomes, and read a number's digits as the heads in its cells.
    number = ranges(np.zeros_like(n_outcomes), n_outcomes)
    tosses = units.cells.tosses
    heads = np.zeros_like(tosses)
    for place in range(units.lengths.max()):
        has_place = units.lengths > place
        cell = units.starts[:-1][has_place] + place
        number[has_place], heads[cell] = np.divmod(number[has_place], tosses[cell] + 1)
    units = units.with_heads(heads)

    log_likelihoods = unit_log_likelihoods(replace(problem, patterns=units), point[None])[0]
    possible = log_likelihoods > IMPOSSIBLE
    if problem.floor:
        possible &= problem.floor.is_reached(units)
    return units[possible]
