"""All that one fit says about some rows: their labels, rates, predictions and flags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from bayes_coins import progress
from bayes_coins.posterior.assignment import DRAWS_FOR_STRAYS, thinned
from bayes_coins.results.betas import Betas, heads_quantiles, rate_quantiles
from bayes_coins.results.flags import Flags, flagged
from bayes_coins.results.ranks import MOST_RANKED, ranks
from bayes_coins.results.rates import DistinctRows, betas_of
from em_baseline.arrays import Bools, Floats, Ints, blocks, distinct_rows
from em_baseline.checks import MAX_TOSSES, InputError
from em_baseline.data.counts import whole_numbers
from em_baseline.data.rounds import Rounds
from em_baseline.model.problem import Problem
from em_baseline.model.strays import are_strays

_BATCH_OVER_CACHE = 8  # a batch of rows may outgrow the cache by this, since each has a set-up cost


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """One fit's answers for some rounds. The mappings go by method: "em", and then "posterior"."""

    rounds: Rounds
    problem: Problem  # the fitted model, on these rounds
    # The model behind each method's rates, with points (point, coin, column): EM's one, or some of
    # the draws. Each has the patterns of `problem`.
    fits: Mapping[str, tuple[Problem, Floats]]
    probabilities: Mapping[str, Floats]  # (pattern, coin); NaN where no coin is possible
    level: float  # of the intervals
    flag: str | None  # the coin whose units are flagged, if any
    fdr: float  # the false discovery rate of those flags
    refined_rates: bool  # whether strays have their own rates, and draws are cut into strata
    are_fitted: bool  # whether these are the rounds that were fitted
    n_fitted: int  # how many units those have
    # Where the posterior's rates allow for a spread that the coins lack, this gives that model.
    with_a_spread: Callable[[], tuple[Problem, Floats]] | None
    note: str | None  # on how the fit came about
    further_tosses: int | None = None  # for which each row's heads are predicted

    @cached_property
    def distinct(self) -> DistinctRows:
        """The rows that differ, for which the rates are worked out."""
        return DistinctRows.of(self.rounds)

    @property
    def method(self) -> str:
        """The method that flags and predictions follow: the posterior if there is one, or EM."""
        return list(self.fits)[-1]

    @cached_property
    def flags(self) -> Flags | None:
        """The flagged units; None if no flags were asked for."""
        if self.flag is None:
            return None
        coin = self.problem.coins.index(self.flag, "flag")
        probability = self.probabilities[self.method][:, coin]
        patterns = self.problem.patterns
        return flagged(patterns, probability, self.flag, self.fdr, only_likely=self.refined_rates)

    @cached_property
    def strays(self) -> Bools:
        """Which patterns fit no coin."""
        problem, points = self.fits[self.method]
        if not self.refined_rates or problem.space.dice:
            return np.zeros(len(problem.patterns), dtype=bool)
        return are_strays(problem, thinned(problem, points, DRAWS_FOR_STRAYS), self.n_fitted)

    def betas(self, method: str, which: Ints | slice = slice(None)) -> Betas:
        """Return the distribution, by a `method`, of the rates of the distinct rows `which`."""
        problem, points = self.fits[method]
        if method == "posterior" and self.with_a_spread:
            problem, points = self.with_a_spread()
        betas = betas_of(problem, points, self.distinct, which, stratified=self.refined_rates)
        is_stray = self.strays[self.distinct.pattern[which]]
        cells = problem.patterns.kinds.take(self.distinct.kind[which][is_stray])
        return betas.with_own_counts(is_stray, cells.heads, cells.tosses)

    def rates(self, which: Ints | slice) -> dict[str, Floats]:
        """Return the columns of rates (distinct row, slot) for the distinct rows `which`."""
        betas = {method: self.betas(method, which) for method in self.fits}
        columns = {f"{method}_rate": mixtures.overall for method, mixtures in betas.items()}
        if "posterior" in betas:
            lower, upper = rate_quantiles(betas["posterior"], self.level)
            columns["rate_lower"] = lower
            columns["rate_upper"] = upper
        return columns

    def rate_columns(self) -> dict[str, Floats]:
        """Return the columns of rates for all distinct rows; in a wide table, for each item."""
        if self.problem.space.dice:
            return {}
        n_rows, n_slots = self.distinct.kind.shape
        batches = []
        for which in blocks(n_rows, n_slots / _BATCH_OVER_CACHE):
            progress.say("Working out each row's rate", which.start / n_rows)
            batches.append(self.rates(which))
        columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return self._by_item(columns)

    @property
    def has_one_rate(self) -> bool:
        """Whether each unit has just one rate, and that can differ from another unit's."""
        space = self.problem.space
        if space.items or self.problem.patterns.lengths.max() != 1:
            return False
        sampled = self.fits[self.method][0].space  # a user's own model may have more blocks
        return len(space.coins) > 1 or bool(sampled.further_blocks)

    def rank_columns(self) -> dict[str, Floats]:
        """Return each distinct row's rank among these units, by its rate in the posterior."""
        patterns = self.problem.patterns
        if self.method != "posterior" or not self.has_one_rate:
            return {}
        if patterns.n_units > MOST_RANKED:
            return {}
        present, example = np.unique(self.distinct.pattern, return_index=True)
        betas = self.betas("posterior", example).flattened()
        table = ranks(betas, patterns.counts[present], self.level)
        by_row = table[:, np.searchsorted(present, self.distinct.pattern)]
        return dict(zip(("rank", "rank_lower", "rank_upper"), by_row, strict=True))

    def prediction_columns(self) -> dict[str, Floats]:
        """Return each distinct row's heads in the further tosses that were asked for, if any."""
        if self.further_tosses is None:
            return {}
        _, example = np.unique(self.distinct.of_row, return_index=True)
        return {
            f"predicted_{name}".replace("predicted_mean", "predicted", 1): values[example]
            for name, values in self.predicted(self.further_tosses).items()
        }

    def predicted(self, tosses: ArrayLike) -> dict[str, Floats]:
        """Return the mean and interval of each row's heads in further `tosses` of its own coin."""
        if self.problem.space.dice:
            raise InputError("Predictions are of heads; answers have only their coins' chances.")
        n_rows = len(self.rounds)
        tosses_of_row = whole_numbers("tosses", tosses, MAX_TOSSES, self.rounds.place)[0]
        if tosses_of_row.shape not in ((), (n_rows,)):
            raise InputError(f"tosses must be one number, or one for each of the {n_rows:,} rows.")

        # Rows that are alike, and get as many further tosses, share one prediction.
        example, prediction_of_row = distinct_rows(self.distinct.of_row, tosses_of_row)
        betas = self.betas(self.method, self.distinct.of_row[example].astype(np.int64))
        mean_rate = betas.overall  # (prediction, slot)
        tosses_of_example = np.broadcast_to(tosses_of_row, n_rows)[example]
        tosses_of_cell = np.broadcast_to(tosses_of_example[:, None], mean_rate.shape)
        lower, upper = heads_quantiles(betas.flattened(), tosses_of_cell.ravel(), self.level)
        columns = {
            "mean": mean_rate * tosses_of_cell,
            "lower": lower.reshape(mean_rate.shape),
            "upper": upper.reshape(mean_rate.shape),
        }
        return self._by_item({name: values[prediction_of_row] for name, values in columns.items()})

    def tally(self, method: str) -> dict[str, Any]:
        """Return each coin's expected and assigned units by a `method`, and how clear labels are.

        The entropy is scaled as in latent class analysis: 1 if every label is certain, 0 if none
        says anything.
        """
        probabilities = np.nan_to_num(self.probabilities[method])
        counts = self.problem.patterns.counts
        n_coins = len(self.problem.coins)
        possible_counts = np.where(probabilities.any(axis=1), counts, 0)
        assigned = np.bincount(probabilities.argmax(axis=1), possible_counts, n_coins)
        scaled_entropy = 1.0
        if n_coins > 1:
            mean_entropy = counts @ entr(probabilities).sum(axis=1) / counts.sum()
            scaled_entropy = 1 - mean_entropy / np.log(n_coins)
        return {
            "expected_units": counts @ probabilities,
            "assigned_units": assigned.astype(np.int64),
            "entropy": scaled_entropy,
        }

    def _by_item(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        """Split tables (row, slot) into columns. In a wide table, their names end in the item's."""
        if not self.rounds.wide:
            return {name: values[:, 0] for name, values in columns.items()}
        return {
            f"{name}_{item}": values[:, slot]
            for slot, item in enumerate(self.rounds.item_names)
            for name, values in columns.items()
        }
