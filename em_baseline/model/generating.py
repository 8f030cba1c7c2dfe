"""The model run forwards: from coins to labels and heads.

Under a floor a unit is drawn given that it is recorded. Drawing it again until it is would take
for ever where that is rare, so such units come from a rejection sampler that makes it common:

1. Pick a coin and a cell, in proportion to the coin's weight times a bound on the chance that the
   cell reaches the floor m. For any j up to m, Markov's inequality gives the bound
   E[C(heads, j)] / C(m, j), and the best j is used.
2. Make j of that cell's tosses heads, and toss all the others.
3. Accept with the chance C(m, j) / C(heads, j) if the cell reached m, divided by the number of
   cells that did (Karp and Luby, 1983).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats, Ints, evenly_spaced, ranges, starts_of
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns, log_choose
from em_baseline.model.priors import log_gamma_draws
from em_baseline.model.problem import Problem
from em_baseline.model.rising import LOG_SPREAD_RANGE, log_rising
from em_baseline.model.transforms import LOG_ZERO, log_sigmoid

_CELLS_IN_A_TRY = 2000  # few units get several tries at once, since each call has its cost


@dataclass(frozen=True, eq=False)
class Chances:
    """All that decides some units' coins and heads. Their cells are laid end to end."""

    weights: Floats  # (coin, unit), summing to 1
    log_odds: Floats  # (coin, cell)
    log_spread: Floats | None  # (coin, cell)
    owner: Ints  # (cell,), rising: the unit
    tosses: Ints
    floor: Ints | None  # the fewest heads at which each cell records its unit


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """Draw a coin for each unit from probabilities (…, coin, unit)."""
    level = rng.random((*probabilities.shape[:-2], 1, probabilities.shape[-1]))
    return np.asarray((level >= probabilities[..., :-1, :].cumsum(axis=-2)).sum(axis=-2))


def toss(
    log_odds: Floats,
    log_spread: Floats | None,
    tosses: np.ndarray,
    rng: np.random.Generator,
    known_heads: Ints | None = None,
) -> Ints:
    """Return heads, after drawing each cell's own rate where there is a spread.

    `known_heads` of the tosses are taken to have landed heads already.
    """
    known = np.zeros(log_odds.shape, dtype=np.int64) if known_heads is None else known_heads
    if log_spread is not None:
        varies = log_spread > LOG_ZERO / 2
        size = np.exp(-np.clip(log_spread[varies], -50, 50))
        alpha = size * expit(log_odds[varies]) + known[varies] + 1e-100
        beta = size * expit(-log_odds[varies]) + 1e-100
        log_odds = log_odds.copy()
        log_odds[varies] = log_gamma_draws(alpha, rng) - log_gamma_draws(beta, rng)
    return np.asarray(known + rng.binomial(tosses - known, expit(log_odds)))


def draw_units(chances: Chances, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw each unit's coin and its cells' heads, given that the unit is recorded."""
    coin = draw_categories(chances.weights, rng)
    cell = np.arange(chances.owner.size)
    heads = _tossed(chances, coin[chances.owner], cell, rng)
    if chances.floor is not None:
        n_reached = np.bincount(chances.owner, heads >= chances.floor, coin.size)
        _redraw(chances, np.flatnonzero(n_reached == 0), coin, heads, rng)
    return coin, heads


def _tossed(
    chances: Chances, coin: Ints, cell: Ints, rng: np.random.Generator, known: Ints | None = None
) -> Ints:
    log_spread = None if chances.log_spread is None else chances.log_spread[coin, cell]
    return toss(chances.log_odds[coin, cell], log_spread, chances.tosses[cell], rng, known)


def _redraw(
    chances: Chances, missed: Ints, coin: Ints, heads: Ints, rng: np.random.Generator
) -> None:
    """Overwrite the coins and heads of the missed units with those of recorded ones."""
    assert chances.floor is not None
    all_lengths = np.bincount(chances.owner, minlength=coin.size)
    first_cell = starts_of(all_lengths)[:-1]
    can_be_recorded = np.bincount(chances.owner, chances.floor <= chances.tosses, coin.size) > 0
    missed = missed[can_be_recorded[missed]]
    if not missed.size:
        return
    forced, log_bound = _best_bounds(chances)
    with np.errstate(divide="ignore"):
        log_bound += np.log(chances.weights)[:, chances.owner]

    while missed.size:
        unit = np.tile(missed, max(1, _CELLS_IN_A_TRY // int(all_lengths[missed].sum())))
        lengths = all_lengths[unit]
        cell, firsts = ranges(first_cell[unit], lengths), starts_of(lengths)[:-1]

        # The highest of the log bounds plus Gumbel noise is a draw in proportion to the bounds.
        keys = log_bound[:, cell] + rng.gumbel(size=(len(log_bound), cell.size))
        best_key = keys.max(axis=0)
        is_best = best_key == np.repeat(np.maximum.reduceat(best_key, firsts), lengths)
        picked = np.maximum.reduceat(is_best * np.arange(cell.size), firsts)
        new_coin = keys[:, picked].argmax(axis=0)

        known = np.zeros(cell.size, dtype=np.int64)
        known[picked] = forced[new_coin, cell[picked]]
        new_heads = _tossed(chances, np.repeat(new_coin, lengths), cell, rng, known)

        floor, j = chances.floor[cell], known[picked]
        reached = new_heads >= floor
        log_chance = log_choose(floor[picked], j) - log_choose(new_heads[picked], j)
        level = rng.random(unit.size) * np.add.reduceat(reached.astype(np.int64), firsts)
        accepted = np.flatnonzero(reached[picked] & (level < np.exp(np.minimum(log_chance, 0))))

        done, earliest = np.unique(unit[accepted], return_index=True)
        kept = ranges(firsts[accepted[earliest]], all_lengths[done])
        coin[done] = new_coin[accepted[earliest]]
        heads[cell[kept]] = new_heads[kept]
        missed = np.setdiff1d(missed, done, assume_unique=True)


def _best_bounds(chances: Chances) -> tuple[Ints, Floats]:
    """Return the best j for each coin and cell, and the log of its bound."""
    assert chances.floor is not None
    tosses, floor = chances.tosses, np.minimum(chances.floor, chances.tosses)
    log_rate = np.maximum(log_sigmoid(chances.log_odds), -250)
    log_spread = np.full(log_rate.shape, -300.0)
    if chances.log_spread is not None:
        log_spread = np.where(
            chances.log_spread > LOG_ZERO / 2, np.clip(chances.log_spread, *LOG_SPREAD_RANGE), -300
        )
    rate, odds = np.exp(log_rate), np.exp(log_spread)

    # The bound falls with j for as long as the next head is this unlikely, so bisect.
    j, too_many = np.zeros(rate.shape, dtype=np.int64), np.broadcast_to(floor, rate.shape)
    while (j < too_many).any():
        middle = (j + too_many) // 2
        falls = (tosses - middle) * (rate + middle * odds) < (floor - middle) * (1 + middle * odds)
        j, too_many = np.where(falls, middle + 1, j), np.where(falls, too_many, middle)

    steps = j.astype(np.float64)
    log_moment = steps * log_rate
    if chances.log_spread is not None:
        log_moment += log_rising(log_rate - log_spread, steps, 0)[0]
        log_moment -= log_rising(-log_spread, steps, 0)[0]
    log_bound = log_choose(tosses, j) - log_choose(floor, j) + log_moment
    return j, np.where(chances.floor <= tosses, log_bound, -np.inf)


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
    log_odds = space.log_odds(point, cells.item, units.covariates[cells.setting])
    log_spread = None
    if space.spread_column is not None:
        log_spread = np.broadcast_to(point[:, space.spread_column, None], log_odds.shape)
    chances = Chances(
        weights=np.where(units.label == UNKNOWN, weights, known),
        log_odds=log_odds,
        log_spread=log_spread,
        owner=units.owner,
        tosses=cells.tosses,
        floor=problem.floor.heads(cells.tosses) if problem.floor else None,
    )
    return draw_units(chances, rng)


def simulated_units(
    problem: Problem, patterns: Patterns, point: Floats, n_units: int, rng: np.random.Generator
) -> Patterns:
    """Return simulated units, each a pattern of its own, shaped like an even sample of these."""
    repeated = replace(patterns, counts=patterns.counts * (n_units // patterns.n_units + 1))
    units = some_units(repeated, n_units)
    return units.with_heads(replicate(problem, units, point, rng)[1])
