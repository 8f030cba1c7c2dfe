"""The model run forwards: from coins to labels and heads."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.priors import log_gamma_draws
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import LOG_ZERO

_MOST_REDRAWS = 200


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """Draw a coin for each unit from probabilities (…, coin, unit)."""
    level = rng.random((*probabilities.shape[:-2], 1, probabilities.shape[-1]))
    return np.asarray((level >= probabilities[..., :-1, :].cumsum(axis=-2)).sum(axis=-2))


def toss(
    log_odds: Floats, log_spread: Floats | None, tosses: np.ndarray, rng: np.random.Generator
) -> Ints:
    """Return heads, after drawing each cell's own rate where there is a spread."""
    if log_spread is not None:
        varies, log_odds = log_spread > LOG_ZERO / 2, log_odds.copy()
        size = np.exp(-np.clip(log_spread[varies], -50, 50))
        heads, tails = (size * expit(side * log_odds[varies]) + 1e-100 for side in (1, -1))
        log_odds[varies] = log_gamma_draws(heads, rng) - log_gamma_draws(tails, rng)
    return rng.binomial(tosses, expit(log_odds))


def draw_recorded(
    log_odds: Floats,
    log_spread: Floats | None,
    weights: Floats,
    cells: tuple[Ints, Ints, Ints | None],
    rng: np.random.Generator,
) -> tuple[Ints, Ints]:
    """Draw each unit's coin and its cells' heads, again and again until the unit is recorded.

    `weights` is (coin, unit), and the other tables (coin, cell). `cells` holds each one's unit,
    tosses and floor. A unit that hardly ever could be recorded is put at the floor.
    """
    (owner, tosses, least), n_units = cells, weights.shape[1]
    heads, coin = np.zeros(owner.size, dtype=np.int64), np.zeros(n_units, dtype=np.int64)
    left = np.ones(n_units, dtype=bool)
    for _ in range(_MOST_REDRAWS):
        coin[left], cell = draw_categories(weights[:, left], rng), np.flatnonzero(left[owner])
        own = coin[owner[cell]], cell
        spread = None if log_spread is None else np.broadcast_to(log_spread, log_odds.shape)[own]
        heads[cell] = toss(log_odds[own], spread, tosses[cell], rng)
        if least is None or not (left := np.bincount(owner, heads >= least, n_units) == 0).any():
            return coin, heads
    assert least is not None
    return coin, np.where(left[owner], np.minimum(least, tosses), heads)


def some_units(patterns: Patterns, most: int) -> Patterns:
    """Return each unit as a pattern of its own or, if they are too many, an even sample of them."""
    ends = np.cumsum(patterns.counts)
    chosen = np.searchsorted(ends, evenly_spaced(int(ends[-1]), most), side="right")
    return replace(patterns[chosen], counts=np.ones_like(chosen))


def replicate(
    problem: Problem, units: Patterns, point: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Draw coins for the units and heads for their cells, keeping sizes, covariates and labels."""
    space, cells = problem.space, units.cells
    weights = np.exp(space.log_weights(point, units.weight_covariates))[:, units.stratum]
    known = units.label == np.arange(len(point))[:, None]
    return draw_recorded(
        space.log_odds(point, cells.item, units.covariates[cells.setting]),
        None if space.spread_column is None else point[:, space.spread_column, None],
        np.where(units.label == UNKNOWN, weights, known),
        (units.owner, cells.tosses, problem.floor.heads(cells.tosses) if problem.floor else None),
        rng,
    )


def simulated_units(
    problem: Problem, patterns: Patterns, point: Floats, n_units: int, rng: np.random.Generator
) -> Patterns:
    """Return simulated units, each a pattern of its own, shaped like an even sample of these."""
    repeated = replace(patterns, counts=patterns.counts * (n_units // patterns.n_units + 1))
    units = some_units(repeated, n_units)
    cells = units.cells._replace(heads=replicate(problem, units, point, rng)[1])
    return replace(units, kinds=cells, members=np.arange(cells.heads.size, dtype=np.int32))
