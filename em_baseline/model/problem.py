"""Rounds and a mixture put together, with everything that was left to "auto" decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from em_baseline.arrays import Floats, Ints, distinct_rows, evenly_spaced
from em_baseline.checks import MAX_PARAMETERS, InputError, and_others, counted, listing
from em_baseline.data.covariates import Term, check_independent, coded, terms_of
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import FLAT, Coins, beta_prior, name_mixture
from em_baseline.model.mixture import AUTO, Mixture, Pair
from em_baseline.model.space import Space

RARE = 0.1  # a highest share of heads, or of tails, under which the default prior takes its scale
_SETTINGS_MATCHED = 64


class Floor(NamedTuple):
    """What one of a unit's cells must reach for the unit to be recorded."""

    min_heads: int
    min_share: float

    def heads(self, tosses: np.ndarray) -> Ints:
        # The allowance keeps 7 heads in 100 at a share of 0.07, whose product rounds upwards.
        by_share = np.ceil(self.min_share * tosses * (1 - 1e-12)).astype(np.int64)
        return np.asarray(np.maximum(by_share, max(1, self.min_heads)))

    def __str__(self) -> str:
        parts = [counted(self.min_heads, "head")] * (self.min_heads > 0)
        return " and ".join(parts + [f"a share of {self.min_share:g}"] * (self.min_share > 0))


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a fit depends on. The patterns' labels index the coins."""

    patterns: Patterns
    space: Space
    mixture: Mixture  # as fitted: nothing in it is "auto"
    rounds: Rounds  # merged as the patterns are, though those may be only some of theirs

    @property
    def coins(self) -> Coins:
        return self.space.coins

    @property
    def floor(self) -> Floor | None:
        floor = Floor(self.mixture.min_heads, self.mixture.min_share)
        return floor if any(floor) else None

    @property
    def chosen_labels(self) -> bool:
        """Whether there are labelled units, and they say nothing about the weights."""
        return self.mixture.labelled == "chosen" and bool((self.patterns.label != UNKNOWN).any())

    @property
    def conjugate(self) -> bool:
        """Whether the coins are plain, so that known labels would leave only counting to do."""
        return self.floor is None and len(self.space.blocks) == 2

    def conditions(self) -> tuple[Ints, Floats]:
        """Return items and covariates that span the data: where coins' rates are compared."""
        covariates = self.patterns.covariates
        settings = covariates[evenly_spaced(len(covariates), _SETTINGS_MATCHED)]
        n_items = self.space.theta_columns.stop
        return np.tile(np.arange(n_items), len(settings)), np.repeat(settings, n_items, axis=0)

    def strata(self) -> Floats:
        """Return rows of the weight covariates that span the data."""
        rows = self.patterns.weight_covariates
        return rows[evenly_spaced(len(rows), _SETTINGS_MATCHED)]

    def changed(self, **settings: Any) -> "Problem":
        """Return the problem under another spread, floor or rule for labels."""
        mixture = replace(self.mixture, **settings)
        changed = replace(self, space=replace(self.space, spread=mixture.spread), mixture=mixture)
        merged_alike = changed._rounds_for_the_floor(self.rounds) is self.rounds
        return changed if merged_alike else changed.on(self.rounds)

    def with_coins(self, kept: Sequence[int], n_new: int = 0) -> "Problem":
        """Keep some coins, the labelled ones included, and add free ones. Weights are estimated."""
        old, n_coins = self.coins, len(kept) + n_new
        source = np.array([*kept, *[kept[-1]] * n_new])
        is_old = np.arange(n_coins) < len(kept)
        unused = (letter for letter in ascii_uppercase if letter not in old.names)
        coins = Coins(
            (*(old.names[coin] for coin in kept), *islice(unused, n_new)),
            np.where(is_old, old.fixed_theta[source], np.nan),
            None if n_coins > 1 else np.ones(1),
            old.prior[source],
            old.weight_prior[source],
            old.labelled[source] & is_old,
        )
        recode = np.full(len(old) + 1, UNKNOWN)
        recode[list(kept)] = np.arange(len(kept))
        patterns = replace(self.patterns, label=recode[self.patterns.label])
        return replace(self, patterns=patterns, space=replace(self.space, coins=coins))

    def on(self, rounds: Rounds) -> "Problem":
        """Return the same model, references and all, for other rounds."""
        _check_type(rounds)
        rounds = self._rounds_for_the_floor(rounds)
        problem = replace(self, patterns=_coded_patterns(rounds, self.space), rounds=rounds)
        _check_floor(problem, rounds)
        return problem

    def without_labels(self) -> "Problem":
        """Return the sample as its counts alone show it: a draw from the mixture.

        Controls are left out. Other labelled units stay, unlabelled, since they may have been
        picked by their counts, and the rest would then be no fair sample.
        """
        patterns = self.patterns
        if self.chosen_labels:
            return replace(self, patterns=patterns[patterns.label == UNKNOWN])
        return replace(self, patterns=replace(patterns, label=np.full(len(patterns), UNKNOWN)))

    def as_simulated(self) -> "Problem":
        """Return the units as a check of fit draws them again: only controls keep their labels."""
        return self if self.chosen_labels else self.without_labels()

    def merged(self, *, apart: bool) -> "Problem":
        """Return the model with a unit's repeated rounds apart or summed, whatever its floor."""
        rounds = self.rounds.merged(apart=apart)
        return replace(self, patterns=_coded_patterns(rounds, self.space), rounds=rounds)

    def _rounds_for_the_floor(self, rounds: Rounds) -> Rounds:
        """A floor on each round needs them apart; but a sum has a head if any round has one."""
        floor = self.floor
        apart = floor not in (None, Floor(1, 0)) and self.mixture.floor_on == "round"
        if apart and rounds.has_repeats and self.space.spread != "none":
            raise InputError(
                "The rounds that share a coin share one rate under a spread, and then a floor on "
                "each of them cannot be worked out. Use --spread none; or name what tells them "
                "apart with --item; or, if their sum had to reach the floor, use --floor-on sum."
            )
        return rounds.merged(apart=apart)


def prepare(
    rounds: Rounds, mixture: Mixture | None = None, start: object = None, names: Sequence[str] = ()
) -> Problem:
    """Name the coins, spell out their settings, and check that they can explain the rounds."""
    _check_type(rounds)
    if not isinstance(mixture, Mixture | None):
        raise InputError(f"mixture is {mixture!r}; expected a Mixture, as in Mixture(coins=3).")
    mixture, patterns = mixture or Mixture(), rounds.merged(apart=False).patterns
    known = (patterns.label != UNKNOWN) & (patterns.counts > 0)
    labelled = [rounds.label_names[label] for label in set(patterns.label[known].tolist())]
    scaled = scaled_prior(patterns)
    coins = name_mixture(mixture, names or rounds.label_names, labelled, start, scaled)
    chosen = {
        "spread": "none",
        "labelled": "random" if 2 * (patterns.counts @ known) > patterns.n_units else "chosen",
        "spread_prior": tuple(sorted(scaled)) if mixture.prior == AUTO else FLAT,
        "prior": scaled,
    }
    mixture = replace(
        mixture,
        coins=len(coins),
        **{name: value for name, value in chosen.items() if getattr(mixture, name) == AUTO},  # type: ignore[arg-type]
    )
    if scaled != FLAT and "prior" in mixture.per_coin_settings():  # some coins may have had none
        mixture = replace(mixture, prior=dict(zip(coins.names, coins.prior.tolist(), strict=True)))
    space = Space(
        coins,
        rounds.item_names,
        *_terms(rounds, patterns, mixture.reference or {}),
        mixture.spread,
        mixture.slopes,
        beta_prior(mixture.spread_prior),
    )
    if (size := space.shape[0] * space.shape[1]) > MAX_PARAMETERS:
        raise InputError(
            f"{len(coins)} coins with {space.shape[1]:,} values each make {size:,} parameters; "
            f"the limit is {MAX_PARAMETERS:,}."
        )
    problem = Problem(patterns, space, mixture, rounds).on(rounds)
    _check_terms(problem)
    _check_possible(problem, problem.rounds)
    return problem


def _terms(
    rounds: Rounds, patterns: Patterns, references: Mapping[str, str | float]
) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    """Return the terms of theta and those of the weights."""
    terms = weight_terms = tuple[Term, ...]()
    if rounds.covariates:
        cells = np.bincount(patterns.kinds.setting, patterns.kind_counts)
        terms = terms_of(rounds.covariates, cells, references)
    if rounds.weight_covariates:
        units = np.bincount(patterns.stratum, patterns.counts)
        weight_terms = terms_of(rounds.weight_covariates, units, references)
    columns = {term.column for term in terms + weight_terms}
    if unknown := [name for name in references if name not in columns]:
        raise InputError(f"A reference is given for {unknown[0]!r}, which is not a covariate.")
    return terms, weight_terms


def scaled_prior(patterns: Patterns) -> Pair:
    """Under a flat prior, an empty coin would outweigh a real one whose heads are rare."""
    cells = patterns.kinds.take((patterns.kind_counts > 0) & (patterns.kinds.tosses > 0))
    most_heads = float((cells.heads / cells.tosses).max(initial=0))
    most_tails = float(((cells.tosses - cells.heads) / cells.tosses).max(initial=0))
    if 0 < most_heads < RARE:
        return 1, 1 / most_heads
    return (1 / most_tails, 1) if 0 < most_tails < RARE else FLAT


def _check_type(rounds: object) -> None:
    if not isinstance(rounds, Rounds):
        raise InputError(
            f"rounds is a {type(rounds).__name__}; build it with Rounds or read_rounds."
        )


def _coded_patterns(rounds: Rounds, space: Space) -> Patterns:
    patterns = rounds.patterns
    coin = np.array([*(space.coins.index(name, "A label") for name in rounds.label_names), UNKNOWN])
    if bool(rounds.item_names) != bool(space.items):
        has, fit = ("have", "has none") if rounds.item_names else ("have no", "has")
        raise InputError(f"These rounds {has} items, but the fit {fit} {listing(space.items)}.")
    if unknown := [name for name in rounds.item_names if name not in space.items]:
        raise InputError(
            f"The fit has no item {unknown[0]!r}; its items are {listing(map(repr, space.items))}."
        )
    item = np.array([space.items.index(name) for name in rounds.item_names] or [0])
    return replace(
        patterns,
        kinds=patterns.kinds._replace(item=item[patterns.kinds.item]),
        label=coin[patterns.label],
        covariates=coded(space.terms, rounds.covariates, rounds.place),
        weight_covariates=coded(space.weight_terms, rounds.weight_covariates, rounds.place),
    )


def _check_terms(problem: Problem) -> None:
    patterns, space = problem.patterns, problem.space
    if space.terms:
        cells = patterns.kinds.take((patterns.kind_counts > 0) & (patterns.kinds.tosses > 0))
        cells = cells.take(distinct_rows(cells.item, cells.setting)[0])
        check_independent(space.terms, patterns.covariates[cells.setting], cells.item)
    if space.weight_terms:
        rows = patterns.weight_covariates[np.unique(patterns.stratum[patterns.counts > 0])]
        check_independent(space.weight_terms, rows, np.zeros(len(rows), dtype=np.int64))


def _check_floor(problem: Problem, rounds: Rounds) -> None:
    if not (floor := problem.floor):
        return
    patterns, cells = problem.patterns, problem.patterns.kinds
    reached = patterns.summed(cells.heads >= floor.heads(cells.tosses))
    if (short := ~reached & (patterns.counts > 0)).any():
        row, n_others = rounds.first_row(short)
        pattern = rounds.pattern_of_row[row]
        what = "none of the unit's rounds reaches"
        if patterns.lengths[pattern] == 1:
            what = f"{patterns.heads[pattern]} heads in {patterns.tosses[pattern]} tosses is below"
        way_out = " If their sum had to reach it, use --floor-on sum." if rounds.apart else ""
        raise InputError(
            f"In {rounds.place(row)}, {what} the floor of {floor}, so under that rule it could "
            f"not have been recorded{and_others(n_others)}.{way_out}"
        )


def _check_possible(problem: Problem, rounds: Rounds) -> None:
    patterns, theta = problem.patterns, problem.coins.fixed_theta
    if not ((theta == 0) | (theta == 1)).any():
        return
    possible = patterns.counts == 0
    has_heads, has_tails = patterns.heads > 0, patterns.heads < patterns.tosses
    for coin, value in enumerate(theta):
        ruled_out = ((value == 0) & has_heads) | ((value == 1) & has_tails)
        possible |= ~ruled_out & ((patterns.label == UNKNOWN) | (patterns.label == coin))
    if not possible.all():
        row, n_others = rounds.first_row(~possible)
        pattern = rounds.pattern_of_row[row]
        raise InputError(
            f"In {rounds.place(row)}, {patterns.heads[pattern]} heads in "
            f"{patterns.tosses[pattern]} tosses is impossible under the fixed thetas"
            f"{and_others(n_others)}."
        )
