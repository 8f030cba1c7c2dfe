"""The parameters of all parts together, and the three forms that they take.

- Users see `Parameters`: an array for each block, such as chances from 0 to 1.
- The density and the search see a point: a table (coin, column) on the link scale.
- Samplers see a free vector: each number that is estimated, once.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_
from typing import Any

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.data.covariates import Term
from em_baseline.data.patterns import Patterns
from em_baseline.model.blocks import Block, Entry, Parameters, Role
from em_baseline.model.coins import Coins
from em_baseline.model.dice import Dice
from em_baseline.model.laws import CellLaw, UnitLaw
from em_baseline.model.part import Columns, Part, Shortcut
from em_baseline.model.transforms import log_total

NOT_FREE = -1
_FURTHEST_DRAW = (-690.0, 36.0)  # on the link scale: past these a chance rounds to 0 or 1


@dataclass(frozen=True, eq=False)
class Space:
    """The first two parts are always those of theta and of the weights."""

    coins: Coins
    columns: Columns
    parts: tuple[Part, ...]

    # What the data has

    @property
    def items(self) -> tuple[str, ...]:
        return self.columns.items

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.columns.terms

    @property
    def weight_terms(self) -> tuple[Term, ...]:
        return self.columns.weight_terms

    @property
    def dice(self) -> Dice | None:
        return self.columns.dice

    # What the parts allow

    def part[Kind: Part](self, kind: type[Kind]) -> Kind | None:
        return next((part for part in self.parts if isinstance(part, kind)), None)

    def allows(self, shortcut: Shortcut) -> bool:
        return shortcut in self._shortcuts

    def obstacles(self, shortcut: Shortcut) -> list[str]:
        """Name the parts that do not allow a shortcut."""
        return [part.name for part in self.parts if shortcut not in part.shortcuts]

    @cached_property
    def _shortcuts(self) -> Shortcut:
        return reduce(and_, (part.shortcuts for part in self.parts))

    @property
    def sorted_by_theta(self) -> bool:
        """Whether sorting names the coins; if not, they are matched to a reference."""
        return self.allows(Shortcut.SORTING)

    # The blocks, and where they lie

    @cached_property
    def owners(self) -> dict[Block, Part]:
        """Each block with the part that it belongs to, in the order of the parts."""
        described = [(block, part) for part in self.parts if (block := part.block(self.coins))]
        first_column: dict[Block, int] = {}
        n_columns = 0
        for block, _ in sorted(described, key=lambda pair: pair[0].role):
            first_column[block] = n_columns
            n_columns += block.width
        return {
            replace(
                block, columns=slice(first_column[block], first_column[block] + block.width)
            ): part
            for block, part in described
        }

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(self.owners)

    @property
    def theta(self) -> Block:
        return self.blocks[0]

    @property
    def weights(self) -> Block:
        return self.blocks[1]

    @property
    def further_blocks(self) -> tuple[Block, ...]:
        """Those besides theta and the weights."""
        return self.blocks[2:]

    def block(self, name: str) -> Block | None:
        return next((block for block in self.blocks if block.name == name), None)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.coins), sum(block.width for block in self.blocks)

    @cached_property
    def rate_columns(self) -> slice:
        return slice(0, sum(block.width for block in self._blocks_for(Role.RATE)))

    @cached_property
    def dispersion_columns(self) -> slice:
        """The cell law's own parameter: one column, or none."""
        for block, part in self.owners.items():
            if part.cell_law() is self.cell_law and block.role == Role.DISPERSION:
                return block.columns
        return slice(0, 0)

    @cached_property
    def weight_columns(self) -> slice:
        return slice(self.weights.columns.start, self.shape[1])

    def log_weight(self, points: Floats) -> Floats:
        """Return a view of the coins' log weights (…, coin) at the reference."""
        return points[..., self.weights.columns.start]

    def _blocks_for(self, role: Role) -> Iterator[Block]:
        return (block for block in self.blocks if block.role == role)

    # The model that the parts make

    def log_odds(self, points: Floats, item: np.ndarray, covariates: Floats) -> Floats:
        """Return each coin's log odds of heads (…, coin, cell) in cells with these covariates."""
        first, *others = (
            self.owners[block].log_odds(block.of(points), item, covariates)
            for block in self._blocks_for(Role.RATE)
        )
        return sum(others, first)

    def rates(self, points: Floats, item: np.ndarray, covariates: Floats) -> Floats:
        """Return each coin's chance of heads (…, coin, cell) in cells with these covariates."""
        return np.asarray(expit(self.log_odds(points, item, covariates)))

    def rate_loadings(self, item: np.ndarray, covariates: Floats) -> Floats:
        """Return the derivative of each cell's log odds by the rate columns: (column, cell)."""
        owners = (self.owners[block] for block in self._blocks_for(Role.RATE))
        return np.concatenate([part.rate_loadings(item, covariates) for part in owners])

    def log_weights(self, points: Floats, weight_covariates: Floats) -> Floats:
        """Return each coin's log weight (…, coin, unit) in units with these covariates."""
        logs = points[..., self.weight_columns] @ self.weight_loadings(weight_covariates)
        return logs - log_total(logs, axis=-2)

    def weight_loadings(self, weight_covariates: Floats) -> Floats:
        """Return what the weight columns multiply in each unit: (column, unit)."""
        owners = (self.owners[block] for block in self._blocks_for(Role.WEIGHT))
        return np.concatenate([part.weight_loadings(weight_covariates) for part in owners])

    @cached_property
    def cell_law(self) -> CellLaw:
        return next(law for part in reversed(self.parts) if (law := part.cell_law()))

    def dispersion(self, points: Floats) -> Floats:
        """Return the cell law's own parameter (…, coin, 1), or 0 if it has none."""
        values = points[..., self.dispersion_columns]
        return values if values.size else np.zeros((*points.shape[:-1], 1))

    def unit_sd(self, points: Floats) -> Floats | None:
        """Return the sd (…, coin, 1) of the deviation that a unit's cells share, if they do."""
        for block in self.further_blocks:
            part = self.owners[block]
            if (sd := part.deviation_sd(block.of(points))) is not None:
                return sd
        return None

    def unit_law(self, units: Patterns) -> UnitLaw:
        return next(law for part in reversed(self.parts) if (law := part.unit_law(self, units)))

    # The numbers that users see

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Every number, block by block and coin by coin. A shared one comes once."""
        entries = []
        for block in self.blocks:
            coins = list(range(len(self.coins)))
            if block.shared:
                coins = [int(block.estimated[:, 0].argmax())]
            entries += [
                Entry(block, coin, place) for coin in coins for place in range(block.n_values)
            ]
        return tuple(entries)

    def varies(self, entry: Entry) -> bool:
        """Say whether a number is estimated. Slopes against the last coin are 0 in that coin."""
        block = entry.block
        if block.transform.relative and block.is_slope and entry.coin == len(self.coins) - 1:
            return False
        return bool(self.estimated[entry.coin, entry.column])

    @cached_property
    def distinct_entries(self) -> tuple[Entry, ...]:
        """Those that vary, less a second coin's weight if that is just one minus the first's."""

        def is_mirror(entry: Entry) -> bool:
            return len(self.coins) == 2 and entry.block.transform.relative and entry.coin == 1

        return tuple(entry for entry in self.entries if self.varies(entry) and not is_mirror(entry))

    def constrain(self, points: Floats) -> Parameters:
        parameters = {}
        for block in self.blocks:
            values = block.values(points)
            if not block.estimated.all():  # give what is fixed as it was typed, free of rounding
                values = np.where(block.estimated, values, block.fixed)
            parameters[block.name] = values if block.dim else values[..., 0]
        return parameters

    def unconstrain(self, parameters: Mapping[str, Floats]) -> Floats:
        points = np.empty((*parameters["weights"].shape, self.shape[1]))
        for block in self.blocks:
            values = parameters[block.name]
            block.of(points)[...] = block.transform.link(values if block.dim else values[..., None])
        return points

    def unconstrain_draws(self, draws: Mapping[str, Floats]) -> Floats:
        """Do the same for draws, whose chances are never exactly 0 or 1 but can round to that."""
        points = self.unconstrain(draws)
        return np.where(self.estimated, np.clip(points, *_FURTHEST_DRAW), points)

    def as_record(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Arrange values by coin, of any kind, as JSON has them: slopes go by their term's name."""
        record: dict[str, Any] = {}
        for block in self.blocks:
            by_coin = parameters[block.name]
            if isinstance(block.transform, Dice):
                record[block.name] = {item: {} for item in self.items}
                for place, (item, answer) in enumerate(block.transform.pairs):
                    record[block.name][item][answer] = [values[place] for values in by_coin]
            elif block.dim and block.is_slope:
                record[block.name] = {
                    label: [values[place] for values in by_coin]
                    for place, label in enumerate(block.labels)
                }
            else:
                record[block.name] = by_coin
        return record

    # What is free to move

    @cached_property
    def fixed(self) -> Floats:
        """The point (coin, column) as far as it is fixed; NaN elsewhere."""
        point = np.full(self.shape, np.nan)
        for block in self.blocks:
            if not block.estimated.all():
                block.of(point)[...] = block.transform.link(block.fixed)
        return point

    @cached_property
    def estimated(self) -> Bools:
        return np.isnan(self.fixed)

    @property
    def free_weights(self) -> bool:
        return self.coins.fixed_weights is None

    @cached_property
    def tie(self) -> Ints:
        """A number for each estimated value (coin, column), the same wherever it is repeated."""
        tie = np.arange(self.estimated.size).reshape(self.shape)
        for block in self.blocks:
            if block.shared:
                tie[:, block.columns] = tie[0, block.columns]
        return np.where(self.estimated, tie, NOT_FREE)

    @cached_property
    def projection(self) -> Floats | None:
        """The matrix (entry, entry) that keeps a move to what is free; None if all moves are."""
        tie = self.tie.ravel()
        if np.array_equal(tie, np.arange(tie.size)):
            return None
        together = (tie[:, None] == tie) & (tie != NOT_FREE)
        return np.asarray(together / np.maximum(together.sum(axis=1, keepdims=True), 1))

    def mask(self, *blocks: Block) -> Bools:
        """Return which columns belong to these blocks."""
        mask = np.zeros(self.shape[1], dtype=bool)
        for block in blocks:
            mask[block.columns] = True
        return mask

    @cached_property
    def counted(self) -> Bools:
        """The columns that EM's M-step moves: theta and the weight."""
        return self.mask(self.theta, self.weights)

    @cached_property
    def relative(self) -> Bools:
        """The estimated columns in which only the differences between coins matter."""
        relative = self.mask(*(block for block in self.blocks if block.transform.relative))
        return np.asarray(relative & self.estimated[0])

    def conformed(self, points: Floats) -> Floats:
        """Put in what is fixed, make shared values alike, and make the weights sum to 1."""
        points = np.where(self.estimated, points, self.fixed)
        for block in self.blocks:
            if block.shared:
                coins = np.flatnonzero(block.estimated[:, 0])
                points[..., coins, block.columns] = points[..., coins[:1], block.columns]
        log_weight = self.log_weight(points)
        log_weight -= log_total(log_weight)
        return points

    def summed_where_shared(self, gradient: Floats) -> Floats:
        """Return a gradient (…, coin, column) in which a shared value has all coins' parts."""
        gradient = gradient * self.estimated
        for block in self.blocks:
            if block.shared:
                block.of(gradient)[...] = block.of(gradient).sum(axis=-2, keepdims=True)
        return gradient

    # The free vector

    @cached_property
    def coordinate(self) -> Ints:
        """Each value's place in the free vector, where relative columns are 0 in the last coin."""
        tie = self.tie.copy()
        tie[-1, self.relative] = NOT_FREE
        by_block = np.concatenate([tie[:, block.columns].ravel() for block in self.blocks])
        in_order = list(dict.fromkeys(by_block[by_block != NOT_FREE].tolist()))
        place = np.full(tie.size + 1, NOT_FREE)  # the last is for NOT_FREE itself
        place[in_order] = np.arange(len(in_order))
        return np.asarray(place[tie])

    @cached_property
    def n_free(self) -> int:
        return int(self.coordinate.max()) + 1

    def pack(self, points: Floats) -> Floats:
        """Return the free vector of each point."""
        against_last = points - points[..., -1:, :] * self.relative
        flat = against_last.reshape(*points.shape[:-2], self.tie.size)
        places, first = np.unique(self.coordinate, return_index=True)
        return np.asarray(np.take(flat, first[places != NOT_FREE], axis=-1))

    def unpack(self, free: Floats) -> Floats:
        """Return the point of each free vector."""
        padded = np.concatenate([free, np.zeros((*free.shape[:-1], 1))], axis=-1)
        return self.conformed(np.take(padded, self.coordinate, axis=-1))


def permute(points: Floats, order: Ints) -> Floats:
    """Rearrange the coins of each point."""
    return np.take_along_axis(points, order[..., None], axis=-2)
