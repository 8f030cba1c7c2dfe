"""A posterior as the plain arrays that compiled code can take.

The words are those of `em_baseline.model`, which explains them. Whatever a model lacks is empty.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_coins.kernel.layout import Layout
from em_baseline.arrays import Bools, Codes, Floats, Ints

BATCH = 512  # units that are evaluated together
_MOST_GRID_NODES = 320  # with more, a unit's own nodes are quicker
MOST_NODES = 1024  # of one unit's integral; a unit_sd of 30 needs some 700

# What a stage of the density is asked for, besides its value. LABELS draws them, and leaves each
# coin's heads and tails in the scratch `totals`, and its units in the `gradient`'s weight column.
VALUE = 0
GRADIENT = 1
LABELS = 2

# What a move returns in place of its log Hastings ratio, if it has no point to propose.
REFUSED = -1e300


class Places(NamedTuple):
    """Where the blocks lie in a coin's row. The thetas come first, and the slopes follow them."""

    n_items: int
    spread: int  # -1 if there is none
    unit_sd: int  # likewise
    weight: int  # the weight slopes follow it


class Conditions(NamedTuple):
    """The distinct items and rows of the covariates."""

    item: Ints
    covariates: Floats  # (term, condition)


class Members(NamedTuple):
    """Some distinct units: how they come by their coins, and what their cells are."""

    counts: Floats
    loadings: Floats  # (weight column, unit)
    label: Ints  # empty if no unit has one
    starts: Ints  # of each unit's cells
    cells: Codes


class CellFeatures(NamedTuple):
    """The cells' log probabilities as sums of terms, as in `em_baseline.model.laws.Features`."""

    conditions: Conditions
    side_starts: Ints  # where each side's features start
    run: Floats  # (feature,)
    of_cell: Codes  # (term of a cell, kind of cell)
    amount: Floats  # likewise
    by_unit: Floats  # (feature, unit), in place of those two where that is quicker


class CellKinds(NamedTuple):
    """The distinct cells, for a unit effect."""

    heads: Floats
    tails: Floats
    condition: Codes
    log_odds: Floats  # of its own tosses, with half a head and half a tail added
    precision: Floats  # of those log odds
    most_tosses: float  # of any unit


class Shortfalls(NamedTuple):
    """The distinct conditions and sizes of the cells that may stay below a floor."""

    conditions: Conditions
    condition_starts: Ints  # where each condition's sizes start
    tosses: Floats
    floor: Floats
    log_choose: Floats  # of the floor
    least_seen: float


class PriorTables(NamedTuple):
    """As in `em_baseline.model.priors.LogPrior`."""

    heads: Floats
    tails: Floats
    units: Floats  # and the power of a standard deviation, since both multiply the link
    precision: Floats
    sd_precision: Floats
    zero_sum: Bools
    all_units: float  # real and imagined ones whose weights are normalised together


class Scratch(NamedTuple):
    """One thread's arrays to work in. All but the last three start with (coin,)."""

    point: Floats  # at which the density is evaluated, and which a move changes
    gradient: Floats
    log_sides: Floats  # log p for each condition, then log(1 - p) for each, and last a 0
    terms: Floats  # (coin, 2, feature): each term, and its derivative
    totals: Floats  # (coin, feature): how many times each term counts
    cells: Floats  # (coin, 2, kind of cell): its log probability, and its units
    missed: Floats  # (coin, 4, shortfall): see `parts.floor`
    batch: Floats  # (coin, 2, unit in a batch): its joint, and its odds of being missed
    unit_scores: Floats  # (coin, 2, unit); this and the next three are for a unit effect
    cell_scores: Floats  # (coin, cell of a unit)
    nodes: Floats  # (row, node)
    grid: Floats  # (3, condition, node): log p, log(1 - p) and p; u comes after the conditions
    spare: Floats  # (4, the longest of those)

    @classmethod
    def of(
        cls,
        layout: Layout,
        features: CellFeatures,
        shortfalls: Shortfalls,
        integrated: Members,
        *,
        with_grid: bool,
    ) -> Scratch:
        """`integrated` are the units under a unit effect, or else none."""
        grid_shape = (features.conditions.item.size + 1, _MOST_GRID_NODES) if with_grid else (1, 0)
        most_cells = np.diff(integrated.starts).max(initial=0)
        n_coins = len(layout.blank)
        n_features = features.run.size
        n_shortfalls = shortfalls.tosses.size
        n_sides = 2 * max(features.conditions.item.size, shortfalls.conditions.item.size) + 1
        return cls(
            point=layout.blank.copy(),
            gradient=np.zeros_like(layout.blank),
            log_sides=np.zeros((n_coins, n_sides)),
            terms=np.zeros((n_coins, 2, n_features)),
            totals=np.zeros((n_coins, n_features)),
            cells=np.zeros((n_coins, 2, features.of_cell.shape[1])),
            missed=np.zeros((n_coins, 4, n_shortfalls)),
            batch=np.zeros((n_coins, 2, BATCH)),
            unit_scores=np.zeros((n_coins, 2, integrated.counts.size)),
            cell_scores=np.zeros((n_coins, integrated.cells.size)),
            nodes=np.zeros((5 + most_cells, MOST_NODES)),
            grid=np.zeros((3, *grid_shape)),
            spare=np.zeros((4, max(BATCH, n_features, n_shortfalls, n_sides, layout.blank.size))),
        )


class Model(NamedTuple):
    """All that a routine may read or write."""

    layout: Layout
    places: Places
    units: Members
    features: CellFeatures
    kinds: CellKinds
    shapes: Members  # of the normaliser
    shortfalls: Shortfalls
    prior: PriorTables
    scratch: Scratch
    stages: Ints  # the addresses of the routines whose values add up to the log density

    def with_own_scratch(self) -> Model:
        """Return a copy for another thread."""
        return self._replace(scratch=Scratch(*(array.copy() for array in self.scratch)))


type ModelPointer = Sequence[Model]  # the model is at [0]
