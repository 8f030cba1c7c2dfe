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
    weights = np.exp(space.log_weights(point, units.weight_covariates))[:, units.stratum]
    known = units.label == np.arange(len(point))[:, None]
    chances = Chances(
        law=space.cell_law,
        weights=np.where(units.label == UNKNOWN, weights, known),
        log_odds=problem.log_odds(point, cells),
        dispersion=space.dispersion(point),
        owner=units.owner,
        tosses=cells.tosses,
        floor=problem.floor.heads(cells.tosses) if problem.floor else None,
        unit_sd=space.unit_sd(point),
    )
    return draw_units(chances, rng)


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
    _, heads = replicate(problem, units, point, rng)
    return units.with_heads(heads)
