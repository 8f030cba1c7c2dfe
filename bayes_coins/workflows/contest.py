"""Which models a choice fits and samples: coins are added until they stop helping.

A model's score is its log evidence plus its log prior. Fitting is cheap and gives a rough score, by
Laplace's approximation. Sampling is dear, and so is kept for the models that could still win.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_coins.posterior.evidence import Evidence
from bayes_coins.results.choice import NEGLIGIBLE
from bayes_coins.tables.origin import without_table
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.parallel import Workers
from bayes_coins.workflows.scoring import ScoredModel, sampled, surveyed
from em_baseline.alternatives import can_show_spread
from em_baseline.checks import MAX_COINS, MAX_PARAMETERS, InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import AUTO
from em_baseline.model.problem import Problem, prepare

_IN_THE_RUNNING = math.log(50)  # how far a model's most hopeful score may trail the best
_LAPLACE_ERROR = 2.0  # in log evidence: how far too low a rough score is allowed to be
_SPARE_COIN_GAIN = 0.5  # in log evidence, at most, from a coin that fits no better
_ALWAYS_TRIED_WITH_EQUAL_WEIGHTS = 4  # coins; the next one need not help for the one after to
_MOST_ERROR = 5  # in log evidence; an unknown error is infinite, and would make any model matter

type ModelFamily = list[ScoredModel]  # with one setting of the spread, by rising number of coins


class Contest:
    """The models that have been tried so far, and the rules for what to try next."""

    def __init__(self, rounds: Rounds, job: Job, max_coins: int | None, workers: Workers) -> None:
        problem = prepare(rounds, job.mixture)
        if not rounds.total_tosses:
            raise InputError("There are no tosses to choose a model by.")
        n_columns = problem.space.shape[1] + 1  # with room for a spread
        fewest_coins = max(1, len(rounds.label_names))
        most_that_fit = min(MAX_COINS, MAX_PARAMETERS // n_columns)
        most_coins = max_coins or max(fewest_coins, most_that_fit)
        if most_coins < fewest_coins:
            raise InputError(
                f"The labels name {fewest_coins} coins ({listing(rounds.label_names)}), "
                f"but max_coins is {most_coins}."
            )
        job.sampling.check_size((max_coins or fewest_coins, n_columns))

        self.rounds = rounds
        self.job = job
        self.workers = workers
        self.fewest_coins = fewest_coins
        self.most_coins = most_coins
        self.exhaustive = max_coins is not None  # whether every model is sampled, hopeless or not
        self.families: dict[str, ModelFamily] = {
            spread: [] for spread in _spreads_to_try(problem, job)
        }

    @property
    def models(self) -> list[ScoredModel]:
        """Every model so far, family by family."""
        return [model for family in self.families.values() for model in family]

    def run(self) -> list[ScoredModel]:
        """Do the cheapest kind of work that is left, until there is none."""
        while True:
            if sizes := self._worth_fitting():
                self._fit(sizes)
            elif hopeful := self._worth_sampling():
                self._sample(hopeful, thoroughly=False)
            elif unsure := self._worth_sampling_again():
                self._sample(unsure, thoroughly=True)
            else:
                return self.models

    # What to do next

    def _worth_fitting(self) -> list[tuple[str, int]]:
        """Return the spread and the number of coins of each model that should be added."""
        sizes = []
        for spread, family in self.families.items():
            next_size = self.fewest_coins + len(family)
            if self.exhaustive:
                sizes += [(spread, coins) for coins in range(next_size, self.most_coins + 1)]
            elif next_size <= self.most_coins and self._may_grow(family):
                sizes.append((spread, next_size))
        return sizes

    def _may_grow(self, family: ModelFamily) -> bool:
        """Say whether one more coin might yet help this family."""
        if len(family) < 2:
            return True
        *_, before, last = family
        without_spread = self._model("none", last.coins)
        if without_spread and last.score < without_spread.score - _IN_THE_RUNNING:
            return False  # a spread that these coins have no use for will not help more of them
        if self.job.mixture.weights == "equal" and last.coins < _ALWAYS_TRIED_WITH_EQUAL_WEIGHTS:
            return True
        if last.score > before.score:
            return True
        # A further coin that left the evidence as it is would still divide the prior by K + 1.
        next_score = last.score - math.log(last.coins + 1)
        return last.run is not None and self._is_in_the_running(next_score)

    def _worth_sampling(self) -> list[ScoredModel]:
        """Return the models that have only a rough score, and that might win."""
        return [
            model
            for model in self.models
            if model.run is None
            and (self.exhaustive or self._is_in_the_running(self._most_hopeful_score(model)))
        ]

    def _most_hopeful_score(self, model: ScoredModel) -> float:
        """A further coin can at best add what it gains in likelihood to the evidence before it."""
        rough = model.evidence.log_evidence
        before = self._model(model.spread, model.coins - 1)
        if before is None:
            return rough + _LAPLACE_ERROR + model.log_prior
        hope = _evidence_with_the_gain(model, before)
        if before.run is None:
            hope += _LAPLACE_ERROR
        hope = min(hope, model.fit.log_likelihood)  # an average cannot pass the maximum
        return max(hope, rough) + model.log_prior

    def _worth_sampling_again(self) -> list[ScoredModel]:
        """Return the models whose draws or evidence fell short, and that might matter."""
        log_total = np.logaddexp.reduce([model.score for model in self.models])
        unsure = []
        for model in self.models:
            if model.converged is False and not model.final:
                highest_score = model.score + 2 * min(model.evidence.error, _MOST_ERROR)
                if highest_score - log_total > math.log(NEGLIGIBLE):
                    unsure.append(model)
        return unsure

    def _is_in_the_running(self, score: float) -> bool:
        return score > max(model.score for model in self.models) - _IN_THE_RUNNING

    def _model(self, spread: str, coins: int) -> ScoredModel | None:
        """Return the model with this spread and number of coins, if it has been fitted."""
        family = self.families.get(spread, [])
        place = coins - self.fewest_coins
        return family[place] if 0 <= place < len(family) else None

    # Doing it. The largest models take longest, so they start first.

    def _fit(self, sizes: list[tuple[str, int]]) -> None:
        mixtures = [
            replace(self.job.mixture, coins=coins, spread=spread)
            for spread, coins in reversed(sizes)
        ]
        work = partial(surveyed, without_table(self.rounds))
        for model in reversed(self.workers.run_in_order(work, mixtures, "Fitting the models")):
            family = self.families[model.spread]
            family.append(_within_reach(model, family[-1]) if family else model)

    def _sample(self, models: list[ScoredModel], *, thoroughly: bool) -> None:
        largest_first = sorted(models, key=lambda model: -model.coins)
        work = partial(sampled, sampling=self.job.sampling, thoroughly=thoroughly)
        for model in self.workers.run_in_order(work, largest_first, "Sampling the models"):
            self.families[model.spread][model.coins - self.fewest_coins] = model


def _spreads_to_try(problem: Problem, job: Job) -> list[str]:
    if job.mixture.spread != AUTO:
        return [job.mixture.spread]
    if not can_show_spread(problem):
        return ["none"]
    return ["none", "shared"]


def _evidence_with_the_gain(model: ScoredModel, before: ScoredModel) -> float:
    """Return the log evidence with one coin fewer, plus that coin's gain in log likelihood."""
    gain = max(0, model.fit.log_likelihood - before.fit.log_likelihood)
    return before.evidence.log_evidence + gain


def _within_reach(model: ScoredModel, before: ScoredModel) -> ScoredModel:
    """Cap Laplace's evidence, which is far too large where spare coins flatten the posterior."""
    most = _evidence_with_the_gain(model, before) + _SPARE_COIN_GAIN
    return replace(model, evidence=Evidence(min(model.evidence.log_evidence, most), math.nan))
