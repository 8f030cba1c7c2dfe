"""All that one fit says about some rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from bayes_coins import progress
from bayes_coins.results.flags import Flags, flagged
from bayes_coins.results.rates import Betas, DistinctRows, betas_of, heads_quantiles, rate_quantiles
from em_baseline.arrays import Floats, Ints, blocks, distinct_rows
from em_baseline.checks import MAX_TOSSES, InputError
from em_baseline.data.counts import whole_numbers
from em_baseline.data.rounds import Rounds
from em_baseline.model.problem import Problem

_ROWS_OVER_CACHE = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """Mappings go by method, "em" and then "posterior". The last one has the last word."""

    rounds: Rounds
    problem: Problem  # the fitted model, on these rounds
    points: Mapping[str, Floats]  # (point, coin, column)
    probabilities: Mapping[str, Floats]  # (pattern, coin); NaN where no coin is possible
    level: float
    flag: str | None
    fdr: float
    refined_rates: bool

    @cached_property
    def distinct(self) -> DistinctRows:
        return DistinctRows.of(self.rounds)

    @property
    def method(self) -> str:
        return list(self.points)[-1]

    @cached_property
    def flags(self) -> Flags | None:
        if self.flag is None:
            return None
        chance = self.probabilities[self.method][:, self.problem.coins.index(self.flag, "flag")]
        return flagged(self.problem.patterns, chance, self.flag, self.fdr)

    def betas(self, method: str, which: Ints | slice = slice(None)) -> Betas:
        points = self.points[method]
        return betas_of(self.problem, points, self.distinct, which, stratified=self.refined_rates)

    def rates(self, which: Ints | slice) -> dict[str, Floats]:
        """Return the columns of rates (distinct row, slot) for some distinct rows."""
        betas = {method: self.betas(method, which) for method in self.points}
        rates = {f"{method}_rate": mixture.overall for method, mixture in betas.items()}
        if "posterior" in betas:
            rates["rate_lower"], rates["rate_upper"] = rate_quantiles(
                betas["posterior"], self.level
            )
        return rates

    def rate_columns(self) -> dict[str, Floats]:
        """Return them for all distinct rows; from a wide table, once for each item."""
        (n_rows, n_slots), parts = self.distinct.kind.shape, []
        for block in blocks(n_rows, n_slots / _ROWS_OVER_CACHE):
            progress.say("Working out each row's rate", block.start / n_rows)
            parts.append(self.rates(block))
        return self._by_item(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        )

    def predicted(self, tosses: ArrayLike) -> dict[str, Floats]:
        """Return the mean and interval of each row's heads in further tosses of its own coin."""
        sizes = whole_numbers("tosses", tosses, MAX_TOSSES, self.rounds.place)[0]
        if sizes.shape not in ((), (len(self.rounds),)):
            raise InputError(
                f"tosses must be one number, or one for each of the {len(self.rounds):,} rows."
            )
        example, case = distinct_rows(self.distinct.of_row, sizes)
        betas = self.betas(self.method, self.distinct.of_row[example].astype(np.int64))
        shape = betas.share.shape[:2]
        sizes = np.broadcast_to(np.broadcast_to(sizes, case.shape)[example, None], shape)
        cells = Betas(*(part.reshape(sizes.size, -1) for part in betas))
        lower, upper = heads_quantiles(cells, sizes.ravel(), self.level).reshape(2, *shape)
        columns = {"mean": betas.overall * sizes, "lower": lower, "upper": upper}
        return self._by_item({name: values[case] for name, values in columns.items()})

    def tally(self, method: str) -> dict[str, Any]:
        """Return each coin's expected and assigned units, and how clear the labels are.

        The entropy is scaled as in latent class analysis: 1 if every label is certain, 0 if none
        says anything.
        """
        chances, counts = np.nan_to_num(self.probabilities[method]), self.problem.patterns.counts
        n_coins, possible = chances.shape[1], counts * chances.any(axis=1)
        doubt = counts @ entr(chances).sum(axis=1) / counts.sum()
        return {
            "expected_units": counts @ chances,
            "assigned_units": np.bincount(chances.argmax(axis=1), possible, n_coins).astype(
                np.int64
            ),
            "entropy": 1 - doubt / np.log(n_coins) if n_coins > 1 else 1.0,
        }

    def _by_item(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        suffixes = [f"_{item}" for item in self.rounds.item_names] if self.rounds.wide else [""]
        return {
            name + suffix: values[:, slot]
            for slot, suffix in enumerate(suffixes)
            for name, values in columns.items()
        }
