"""Units with the same cells, label and covariates, merged so that cost never follows the rounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from em_baseline.arrays import Codes, Floats, Ints, blocks, ranges, starts_of

_CACHES_IN_A_BLOCK = 16  # a sum makes one pass, so long blocks cost less than many calls


class Cells(NamedTuple):
    """A cell is the sum of a unit's rounds that have the same item and covariates."""

    heads: Ints
    tosses: Ints
    item: Ints
    setting: Ints  # which distinct row of the covariates

    def take(self, which: np.ndarray) -> Cells:
        """Return the cells that an index or a mask picks."""
        return Cells._make(column[which] for column in self)


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct units, in an order that does not depend on the order of the rows.

    A unit is a round, or the rounds that share one coin. With no items or covariates it has one
    cell.
    """

    kinds: Cells  # the distinct cells
    members: Codes  # each pattern's kinds of cell, laid end to end
    starts: Ints  # where each pattern's members start, and then the end
    counts: Ints  # units with this pattern
    label: Ints  # index of the known coin, or UNKNOWN
    stratum: Ints  # which distinct row of the weight covariates
    log_coefficient: Floats  # log of a unit's binomial coefficients, averaged over the pattern
    # As the slopes see them, once a model has coded them; until then they have no columns.
    covariates: Floats  # (setting, term)
    weight_covariates: Floats  # (stratum, term)

    def __len__(self) -> int:
        return self.counts.size

    def __getitem__(self, which: slice | np.ndarray) -> Patterns:
        lengths = self.lengths[which]
        first_members = self.starts[:-1][which]
        return replace(
            self,
            members=self.members[ranges(first_members, lengths)],
            starts=starts_of(lengths),
            counts=self.counts[which],
            label=self.label[which],
            stratum=self.stratum[which],
            log_coefficient=self.log_coefficient[which],
        )

    @cached_property
    def lengths(self) -> Ints:
        """How many cells each pattern has."""
        return np.diff(self.starts)

    @property
    def cells(self) -> Cells:
        """Each pattern's cells, laid end to end."""
        return self.kinds.take(self.members)

    @property
    def owner(self) -> Ints:
        """The pattern that each of `cells` belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def heads(self) -> Ints:
        """The heads of one unit of each pattern, over all its cells."""
        return self.summed(self.kinds.heads)

    @cached_property
    def tosses(self) -> Ints:
        """The tosses of one unit of each pattern, over all its cells."""
        return self.summed(self.kinds.tosses)

    @cached_property
    def kind_counts(self) -> Floats:
        """How many units have each kind of cell."""
        kind_counts = np.zeros(self.kinds.heads.size)
        for block in self._blocks():
            units_with_cell = np.repeat(self.counts[block].astype(float), self.lengths[block])
            np.add.at(kind_counts, self._members_of(block), units_with_cell)
        return kind_counts

    @cached_property
    def tossed(self) -> Patterns:
        """The patterns that occur and have tosses, which alone count in BIC, LOO and checks."""
        kept = (self.tosses > 0) & (self.counts > 0)
        return self if kept.all() else self[kept]

    @property
    def n_units(self) -> int:
        """How many units the patterns stand for."""
        return int(self.counts.sum())

    def with_heads(self, heads: Ints) -> Patterns:
        """Return units of the same shapes, with other heads in `cells`."""
        cells = self.cells._replace(heads=heads)
        return replace(self, kinds=cells, members=np.arange(heads.size, dtype=np.int32))

    def summed(self, by_kind: np.ndarray) -> np.ndarray:
        """Add up a value for each kind of cell over each pattern's cells."""
        sums = np.zeros(len(self), dtype=by_kind.dtype)
        for block in self._blocks():
            values = by_kind[self._members_of(block)]
            # `reduceat` cannot sum an empty run, so patterns without cells keep their 0.
            has_cells = self.lengths[block] > 0
            starts_in_block = self.starts[block][has_cells] - self.starts[block.start]
            sums[block][has_cells] = np.add.reduceat(values, starts_in_block)
        return sums

    def _blocks(self) -> list[slice]:
        """Cut the patterns into blocks, so that no array as long as `members` is ever made."""
        n_patterns = len(self)
        mean_length = self.members.size / max(1, n_patterns)
        return [
            slice(block.start, min(block.stop, n_patterns))
            for block in blocks(n_patterns, mean_length / _CACHES_IN_A_BLOCK)
        ]

    def _members_of(self, block: slice) -> Codes:
        return self.members[self.starts[block.start] : self.starts[block.stop]]


def log_choose(tosses: np.ndarray, heads: np.ndarray) -> Floats:
    """Return the log of the binomial coefficient, tosses! / (heads! tails!)."""
    return np.asarray(gammaln(tosses + 1) - gammaln(heads + 1) - gammaln(tosses - heads + 1))
