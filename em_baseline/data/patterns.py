"""Units with the same cells, label and covariates, merged so that cost never follows the rounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from em_baseline.arrays import Codes, Floats, Ints, blocks, ranges, starts_of


class Cells(NamedTuple):
    """A cell is the sum of a unit's rounds that have the same item and covariates."""

    heads: Ints
    tosses: Ints
    item: Ints
    setting: Ints  # which distinct row of the covariates

    def take(self, which: np.ndarray) -> "Cells":
        return Cells(*(column[which] for column in self))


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

    def __getitem__(self, which: slice | np.ndarray) -> "Patterns":
        lengths = self.lengths[which]
        return replace(
            self,
            members=self.members[ranges(self.starts[:-1][which], lengths)],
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
        return self.summed(self.kinds.heads)

    @cached_property
    def tosses(self) -> Ints:
        return self.summed(self.kinds.tosses)

    @cached_property
    def kind_counts(self) -> Floats:
        """How many units have each kind of cell."""
        counts = np.zeros(self.kinds.heads.size)
        for block in self._blocks():
            members = self.members[self.starts[block.start] : self.starts[block.stop]]
            np.add.at(counts, members, np.repeat(self.counts[block] * 1.0, self.lengths[block]))
        return counts

    @cached_property
    def tossed(self) -> "Patterns":
        """The patterns that count in BIC, LOO and checks of fit."""
        kept = (self.tosses > 0) & (self.counts > 0)
        return self if kept.all() else self[kept]

    @property
    def n_units(self) -> int:
        return int(self.counts.sum())

    def with_heads(self, heads: Ints) -> "Patterns":
        """Return units of the same shapes, with other heads in `cells`."""
        cells = self.cells._replace(heads=heads)
        return replace(self, kinds=cells, members=np.arange(heads.size, dtype=np.int32))

    def summed(self, by_kind: np.ndarray) -> np.ndarray:
        """Add up a value for each kind of cell over each pattern's cells."""
        sums = np.zeros(len(self), dtype=by_kind.dtype)
        for block in self._blocks():
            first, filled = self.starts[block.start], self.lengths[block] > 0
            values = by_kind[self.members[first : self.starts[block.stop]]]
            sums[block][filled] = np.add.reduceat(values, self.starts[block][filled] - first)
        return sums

    def _blocks(self) -> list[slice]:
        width = self.members.size / max(1, len(self)) / 16
        return [slice(*block.indices(len(self))[:2]) for block in blocks(len(self), width)]


def log_choose(tosses: np.ndarray, heads: np.ndarray) -> Floats:
    return np.asarray(gammaln(tosses + 1) - gammaln(heads + 1) - gammaln(tosses - heads + 1))
