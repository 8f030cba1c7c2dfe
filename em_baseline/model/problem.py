"""Rounds and a mixture put together, with everything that was left to "auto" decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from string import ascii_uppercase
from typing import Any

import numpy as np

from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.checks import MAX_PARAMETERS, InputError, listing
from em_baseline.data.covariates import Term, coded, terms_of
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.answer_settings import coded_answers, coins_of_raters, dice_of
from em_baseline.model.coins import FLAT, Coins, name_mixture
from em_baseline.model.mixture import AUTO, Mixture, Pair
from em_baseline.model.part import Columns, Shortcut
from em_baseline.model.parts import space_of
from em_baseline.model.parts.floor import Floor
from em_baseline.model.rare import priors_of_labelled, scale_of
from em_baseline.model.space import Space

_MOST_ROWS_SPANNED = 64  # of the covariates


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
        return self.space.part(Floor)

    @property
    def chosen_labels(self) -> bool:
        """Whether there are labelled units, and they say nothing about the weights."""
        return self.mixture.labelled == "chosen" and bool((self.patterns.label != UNKNOWN).any())

    @property
    def conjugate(self) -> bool:
        """Whether the coins are plain, so that known labels would leave only counting to do."""
        return self.space.allows(Shortcut.CONJUGATE)

    def log_odds(self, points: Floats, cells: Cells) -> Floats:
        """Return each coin's log odds of heads (…, coin, cell) in some of the data's cells."""
        return self.space.log_odds(points, cells.item, self.patterns.covariates[cells.setting])

    def conditions(self) -> tuple[Ints, Floats]:
        """Return items and covariates that span the data: where coins' rates are compared."""
        covariates = self.patterns.covariates
        settings = covariates[evenly_spaced(len(covariates), _MOST_ROWS_SPANNED)]
        n_items = self.space.theta.width
        return np.tile(np.arange(n_items), len(settings)), np.repeat(settings, n_items, axis=0)

    def profiles(self, points: Floats) -> Floats:
        """Return the chances (…, coin, many) by which one coin is told from another."""
        if self.space.dice:
            return self.space.theta.values(points)
        return self.space.rates(points, *self.conditions())

    def strata(self) -> Floats:
        """Return rows of the weight covariates that span the data."""
        rows = self.patterns.weight_covariates
        return rows[evenly_spaced(len(rows), _MOST_ROWS_SPANNED)]

    # The same rounds under another model

    def changed(self, **settings: Any) -> Problem:
        """Return the problem under other settings that leave the coins' names as they are."""
        mixture = replace(self.mixture, **settings)
        space = space_of(self.coins, mixture, self.space.columns)
        return replace(self, space=space, mixture=mixture).on(self.rounds)

    def asking_first(self, answer: int) -> Problem:
        """Return the same model with each die's steps beginning at another answer."""
        assert self.space.dice
        columns = replace(self.space.columns, dice=replace(self.space.dice, first=answer))
        return replace(self, space=space_of(self.coins, self.mixture, columns)).on(self.rounds)

    def renamed(self, names: Mapping[str, str]) -> Problem:
        """Return the same model with other names for some coins."""
        return replace(self, space=replace(self.space, coins=self.coins.renamed(names)))

    def with_coins(self, kept: Sequence[int], n_new: int = 0) -> Problem:
        """Keep some coins, the labelled ones included, and add free ones. Weights are estimated."""
        old, n_coins = self.coins, len(kept) + n_new
        source = np.append(kept, np.full(n_new, kept[-1]))  # a new coin has the last one's priors
        is_old = np.arange(n_coins) < len(kept)
        unused = (letter for letter in ascii_uppercase if letter not in old.names)
        place = {coin: new for new, coin in enumerate(kept)}
        coins = Coins(
            names=(*(old.names[coin] for coin in kept), *islice(unused, n_new)),
            fixed_theta=np.where(is_old, old.fixed_theta[source], np.nan),
            fixed_weights=None if n_coins > 1 else np.ones(1),
            prior=old.prior[source],
            weight_prior=old.weight_prior[source],
            labelled=old.labelled[source] & is_old,
            item_priors={(place[k], i): v for (k, i), v in old.item_priors.items() if k in place},
            item_thetas={(place[k], i): v for (k, i), v in old.item_thetas.items() if k in place},
        )
        new_index = np.full(len(old) + 1, UNKNOWN)  # the last is for UNKNOWN itself
        new_index[list(kept)] = np.arange(len(kept))
        patterns = replace(self.patterns, label=new_index[self.patterns.label])
        return replace(self, patterns=patterns, space=replace(self.space, coins=coins))

    # The same model on other units

    def on(self, rounds: Rounds) -> Problem:
        """Return the same model, references and all, for other rounds."""
        _check_type(rounds)
        apart = any(part.needs_rounds_apart() for part in self.space.parts)
        problem = replace(self, rounds=rounds).merged(apart=apart)
        for part in self.space.parts:
            part.check(self.space, problem.patterns, problem.rounds)
        return problem

    def merged(self, *, apart: bool) -> Problem:
        """Return the model with a unit's repeated rounds apart or summed, whatever its parts."""
        rounds = self.rounds.merged(apart=apart)
        return replace(self, patterns=_coded_patterns(rounds, self.space), rounds=rounds)

    def without_labels(self) -> Problem:
        """Return the sample as its counts alone show it: a draw from the mixture.

        Controls are left out. Other labelled units stay, unlabelled, since they may have been
        picked by their counts, and the rest would then be no fair sample.
        """
        patterns = self.patterns
        if self.chosen_labels:
            return replace(self, patterns=patterns[patterns.label == UNKNOWN])
        return replace(self, patterns=replace(patterns, label=np.full(len(patterns), UNKNOWN)))

    def as_simulated(self) -> Problem:
        """Return the units as a check of fit draws them again: only controls keep their labels."""
        return self if self.chosen_labels else self.without_labels()


def prepare(
    rounds: Rounds, mixture: Mixture | None = None, start: object = None, names: Sequence[str] = ()
) -> Problem:
    """Name the coins, spell out their settings, and check that they can explain the rounds."""
    _check_type(rounds)
    if not isinstance(mixture, Mixture | None):
        raise InputError(f"mixture is {mixture!r}; expected a Mixture, as in Mixture(coins=3).")
    mixture = mixture or Mixture()
    patterns = rounds.merged(apart=False).patterns

    known = (patterns.label != UNKNOWN) & (patterns.counts > 0)
    labelled = [rounds.label_names[label] for label in set(patterns.label[known].tolist())]
    dice = dice_of(rounds, mixture)
    auto_prior = FLAT if dice else scale_of(patterns).prior
    if dice and mixture.raters:
        coins = coins_of_raters(rounds, mixture, dice, labelled)
    else:
        by_label = priors_of_labelled(patterns, rounds.label_names, auto_prior)
        coins = name_mixture(
            mixture, names or rounds.label_names, labelled, start, auto_prior, by_label
        )
    mostly_labelled = 2 * (patterns.counts @ known) > patterns.n_units
    mixture = _decided(mixture, coins, auto_prior, mostly_labelled)

    columns = replace(_columns(rounds, patterns, mixture.reference or {}), dice=dice)
    space = space_of(coins, mixture, columns)
    n_coins, n_columns = space.shape
    if n_coins * n_columns > MAX_PARAMETERS:
        raise InputError(
            f"{n_coins} coins with {n_columns:,} values each make {n_coins * n_columns:,} "
            f"parameters; the limit is {MAX_PARAMETERS:,}."
        )
    problem = Problem(patterns, space, mixture, rounds).on(rounds)
    for part in space.parts:
        part.check_possible(space, problem.patterns, problem.rounds)
    return problem


def _decided(mixture: Mixture, coins: Coins, auto_prior: Pair, mostly_labelled: bool) -> Mixture:
    """Return the mixture with nothing left at "auto"."""
    by_default: dict[str, Any] = {
        "spread": "none",
        "unit_effect": "none",
        "labelled": "random" if mostly_labelled else "chosen",
        "spread_prior": tuple(sorted(auto_prior)) if mixture.prior == AUTO else FLAT,
        "prior": auto_prior,
    }
    decided = {name: value for name, value in by_default.items() if getattr(mixture, name) == AUTO}
    differs_by_coin = "prior" in mixture.per_coin_settings() or np.ptp(coins.prior, axis=0).any()
    if mixture.raters or (auto_prior != FLAT and differs_by_coin):
        decided["prior"] = dict(zip(coins.names, coins.prior.tolist(), strict=True))
        for (coin, item), pair in coins.item_priors.items():
            decided["prior"][f"{coins.names[coin]}:{item}"] = list(pair)
    return replace(mixture, coins=len(coins), **decided)


def _columns(rounds: Rounds, patterns: Patterns, references: Mapping[str, str | float]) -> Columns:
    terms: tuple[Term, ...] = ()
    if rounds.covariates:
        cells = np.bincount(patterns.kinds.setting, patterns.kind_counts)
        terms = terms_of(rounds.covariates, cells, references)
    weight_terms: tuple[Term, ...] = ()
    if rounds.weight_covariates:
        units = np.bincount(patterns.stratum, patterns.counts)
        weight_terms = terms_of(rounds.weight_covariates, units, references)
    covariates = {term.column for term in terms + weight_terms}
    if unknown := [name for name in references if name not in covariates]:
        raise InputError(f"A reference is given for {unknown[0]!r}, which is not a covariate.")
    return Columns(rounds.item_names, terms, weight_terms)


def _check_type(rounds: object) -> None:
    if not isinstance(rounds, Rounds):
        raise InputError(
            f"rounds is a {type(rounds).__name__}; build it with Rounds or read_rounds."
        )


def _coded_patterns(rounds: Rounds, space: Space) -> Patterns:
    """Return the rounds' patterns, with labels, items and covariates as the model numbers them."""
    patterns = rounds.patterns
    coins = [space.coins.index(name, "A label") for name in rounds.label_names]
    if rounds.item_names and not space.items:
        raise InputError("These rounds have items, but the fit has none.")
    if space.items and not rounds.item_names:
        raise InputError(f"These rounds have no items, but the fit has {listing(space.items)}.")
    if unknown := [name for name in rounds.item_names if name not in space.items]:
        raise InputError(
            f"The fit has no item {unknown[0]!r}; its items are {listing(map(repr, space.items))}."
        )
    if space.dice:
        patterns = coded_answers(rounds, space.dice)
    elif rounds.answers is not None:
        raise InputError("These rounds are of answers, but the fit is of heads and tosses.")
    else:
        item = np.array([space.items.index(name) for name in rounds.item_names] or [0])
        patterns = replace(patterns, kinds=patterns.kinds._replace(item=item[patterns.kinds.item]))
    return replace(
        patterns,
        label=np.array([*coins, UNKNOWN])[patterns.label],
        covariates=coded(space.terms, rounds.covariates, rounds.place),
        weight_covariates=coded(space.weight_terms, rounds.weight_covariates, rounds.place),
    )
