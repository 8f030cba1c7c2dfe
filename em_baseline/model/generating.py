"""The model run forwards: from coins to labels and heads.

`simulate`, PyMC's predictions and the checks of fit all draw from here.
"""

from dataclasses import replace

import numpy as np

from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.problem import Problem
from em_baseline.model.tossing import Chances, draw_categories
from em_baseline.model.truncated import redraw_missed


def draw_units(chances: Chances, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw each unit's coin and its cells' heads, given that the unit is recorded."""
    coin = draw_categories(chances.weights, rng)
    deviation = chances.draw_deviations(coin, np.arange(coin.size), rng)
    owner = chances.owner
    heads = chances.toss(coin[owner], np.arange(owner.size), rng, deviation=deviation[owner])
    if chances.floor is not None:
        redraw_missed(chances, coin, heads, rng)
    return coin, heads


def replicate(
    problem: Problem, units: Patterns, point: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Draw coins for the units and heads for their cells, keeping sizes, covariates and labels."""
    space, cells = problem.space, units.cells
    assert space.dice is None, "a die's cells depend on its answers; see `redrawn`"
    chances = Chances(
        law=space.cell_law,
        weights=_weights_by_unit(problem, units, point),
        log_odds=problem.log_odds(point, cells),
        dispersion=space.dispersion(point),
        owner=units.owner,
        tosses=cells.tosses,
        floor=problem.floor.heads(cells.tosses) if problem.floor else None,
        unit_sd=space.unit_sd(point),
    )
    return draw_units(chances, rng)


def _weights_by_unit(problem: Problem, units: Patterns, point: Floats) -> Floats:
    weights = np.exp(problem.space.log_weights(point, units.weight_covariates))[:, units.stratum]
    known = units.label == np.arange(len(point))[:, None]
    return np.where(units.label == UNKNOWN, weights, known)


def throw_dice(chances: Floats, throws: Ints, rng: np.random.Generator) -> Ints:
    """Draw the count of each answer (…, answer), from its chances and the number of throws."""
    # NumPy gives what rounding leaves over to the last, which must not be an item's padding.
    backwards = chances[..., ::-1] / chances.sum(axis=-1, keepdims=True)
    return rng.multinomial(throws, backwards * (1 - 1e-12))[..., ::-1]


def redrawn(
    problem: Problem, units: Patterns, point: Floats, rng: np.random.Generator
) -> tuple[Ints, Patterns]:
    """Draw coins for the units, and return them with units of the same shapes that they made."""
    space, dice = problem.space, problem.space.dice
    if dice is None:
        coin, heads = replicate(problem, units, point, rng)
        return coin, units.with_heads(heads)
    coin = draw_categories(_weights_by_unit(problem, units, point), rng)
    owner, item, throws = dice.throws(units)
    counts = throw_dice(dice.by_item(space.theta.values(point))[coin[owner], item], throws, rng)
    die, face = np.nonzero(counts)
    return coin, dice.as_steps(units, owner[die], dice.starts[item[die]] + face, counts[die, face])


def some_units(patterns: Patterns, most: int) -> Patterns:
    """Return each unit as a pattern of its own or, if they are too many, an even sample of them."""
    ends = np.cumsum(patterns.counts)
    chosen = np.searchsorted(ends, evenly_spaced(int(ends[-1]), most), side="right")
    return replace(patterns[chosen], counts=np.ones_like(chosen))


def simulated_units(
    problem: Problem, patterns: Patterns, point: Floats, n_units: int, rng: np.random.Generator
) -> Patterns:
    """Return simulated units, each a pattern of its own, shaped like an even sample of these."""
    repeated = replace(patterns, counts=patterns.counts * (n_units // patterns.n_units + 1))
    units = some_units(repeated, n_units)
    return redrawn(problem, units, point, rng)[1]
