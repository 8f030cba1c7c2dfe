"""Drawing units given that one of their cells reaches a floor.

Drawing a unit again until it does would take for ever where that is rare. This rejection sampler
makes it common:

1. Pick a coin and a cell, in proportion to the coin's weight times a bound on the chance that the
   cell reaches its floor m. For any j up to m, Markov's inequality gives the bound
   E[C(heads, j)] / C(m, j), and the best j is used.
2. Make j of that cell's tosses heads, and toss all the others.
3. Accept with the chance C(m, j) / C(heads, j) if the cell reached m, divided by the number of
   cells that did (Karp and Luby, 1983).
"""

import numpy as np

from em_baseline.arrays import Floats, Ints, ranges, starts_of
from em_baseline.data.patterns import log_choose
from em_baseline.model.tossing import Chances
from em_baseline.model.transforms import log_sigmoid

_CELLS_IN_A_TRY = 2000  # few units get several tries at once, since each call has its cost
_LEAST_LOG_RATE = -250.0  # a rate of 0 is taken as its limit


def redraw_missed(chances: Chances, coin: Ints, heads: Ints, rng: np.random.Generator) -> None:
    """Overwrite the coins and heads of the units below the floor with those of recorded ones."""
    floor, owner = chances.floor, chances.owner
    assert floor is not None
    n_reached = np.bincount(owner, heads >= floor, coin.size)
    n_reachable = np.bincount(owner, chances.tosses >= floor, coin.size)
    missed = np.flatnonzero((n_reached == 0) & (n_reachable > 0))
    if not missed.size:
        return
    n_cells = np.bincount(owner, minlength=coin.size)
    first_cell = starts_of(n_cells)[:-1]
    best_j, log_bound = _best_bounds(chances, floor)
    with np.errstate(divide="ignore"):
        log_bound += np.log(chances.weights)[:, owner]

    while missed.size:
        unit = np.tile(missed, max(1, _CELLS_IN_A_TRY // int(n_cells[missed].sum())))
        lengths = n_cells[unit]
        cell = ranges(first_cell[unit], lengths)
        firsts = starts_of(lengths)[:-1]

        new_coin, picked = _pick(log_bound[:, cell], firsts, lengths, rng)
        j = best_j[new_coin, cell[picked]]
        known_heads = np.zeros(cell.size, dtype=np.int64)
        known_heads[picked] = j
        new_heads = chances.toss(np.repeat(new_coin, lengths), cell, rng, known_heads)

        reached = new_heads >= floor[cell]
        log_chance = log_choose(floor[cell[picked]], j) - log_choose(new_heads[picked], j)
        level = rng.random(unit.size) * np.add.reduceat(reached.astype(np.int64), firsts)
        accepted = np.flatnonzero(reached[picked] & (level < np.exp(np.minimum(log_chance, 0))))

        done, earliest = np.unique(unit[accepted], return_index=True)
        kept = ranges(firsts[accepted[earliest]], n_cells[done])
        coin[done] = new_coin[accepted[earliest]]
        heads[cell[kept]] = new_heads[kept]
        missed = np.setdiff1d(missed, done, assume_unique=True)


def _pick(
    log_odds: Floats, firsts: Ints, lengths: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Draw a coin and one of each unit's cells from log odds (coin, cell), by Gumbel's trick."""
    keys = log_odds + rng.gumbel(size=log_odds.shape)
    best_in_cell = keys.max(axis=0)
    best_in_unit = np.repeat(np.maximum.reduceat(best_in_cell, firsts), lengths)
    index = np.where(best_in_cell == best_in_unit, np.arange(best_in_cell.size), 0)
    cell = np.maximum.reduceat(index, firsts)
    return keys[:, cell].argmax(axis=0), cell


def _best_bounds(chances: Chances, floor: Ints) -> tuple[Ints, Floats]:
    """Return the best j for each coin and cell, and the log of its bound."""
    tosses, m = chances.tosses, np.minimum(floor, chances.tosses)
    shape = len(chances.weights), tosses.size
    log_rate = np.broadcast_to(np.maximum(log_sigmoid(chances.log_odds), _LEAST_LOG_RATE), shape)

    def log_bound(j: Ints) -> Floats:
        log_moment = chances.law.log_moment(log_rate, chances.dispersion, j.astype(np.float64))
        return log_choose(tosses, j) - log_choose(m, j) + log_moment

    # The bound first falls with j and then rises, so bisect.
    low = np.zeros(shape, dtype=np.int64)
    high = np.broadcast_to(m, shape)
    while (low < high).any():
        middle = (low + high) // 2
        falls = log_bound(np.minimum(middle + 1, m)) < log_bound(middle)
        low = np.where(falls, middle + 1, low)
        high = np.where(falls, high, middle)
    return low, np.where(floor <= tosses, log_bound(low), -np.inf)
