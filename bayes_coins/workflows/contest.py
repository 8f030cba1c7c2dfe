"""Which models a choice fits and samples: coins are added until they stop helping.

A model's score is its log evidence plus its log prior. Fitting is cheap and gives a rough score, by
Laplace's approximation. Sampling is dear, and so is kept for the models that could still win,
and an evidence is refined only while its error could change what the choice states.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from bayes_coins.posterior.evidence import Evidence
from bayes_coins.results.choice import NEGLIGIBLE, model_name
from bayes_coins.results.statement import Statement, margin_of, within_error
from bayes_coins.tables.origin import without_table
from bayes_coins.workflows.clusters import finds_no_more_clusters, is_sharp
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.parallel import Workers, derived_seed
from bayes_coins.workflows.scoring import ScoredModel, is_cheap, sampled, surveyed
from em_baseline import bootstrap
from em_baseline.alternatives import can_show_spread
from em_baseline.arrays import Floats
from em_baseline.checks import MAX_COINS, MAX_PARAMETERS, InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.mixture import AUTO
from em_baseline.model.problem import Problem, prepare

_IN_THE_RUNNING = math.log(50)  # how far a model's most hopeful score may trail the best
_LAPLACE_ERROR = 2.0  # in log evidence: how far too low a rough score is allowed to be
_SPARE_COIN_GAIN = 0.5  # in log evidence, at most, from a coin that fits no better
_ALWAYS_TRIED_WITH_EQUAL_WEIGHTS = 4  # coins; the next one need not help for the one after to
_LAPLACE_ERROR_FOR_A_PARAMETER = 0.05  # besides that; a theta with no heads loses 0.08
_MANY_ITEMS = 4  # from which a spare coin stays empty, since a twin must match in every item
_ERROR_OF_POOR_DRAWS = 0.5  # in log evidence, at least, whatever their own estimate of it

# So many coins in a row must raise the score, and find no cluster, for a family to be cut short.
_PATIENCE = 3
_PATIENCE_IF_DEAR = 2
_DEAR = 50_000  # work, as in `Target.work`, at which one more fit takes many seconds

_MANY_PARAMETERS = 200  # past which each further fit takes long, and its evidence is imprecise
_SLIGHT_RISE = 0.05  # of all that a family's score has risen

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
        if job.bootstrap:
            bootstrap.check_size(problem)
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

    @property
    def contenders(self) -> list[ScoredModel]:
        """The models that have not been set aside."""
        return [model for model in self.models if not model.set_aside]

    @property
    def leader(self) -> ScoredModel:
        """The contender with the highest score."""
        return max(self.contenders, key=lambda model: model.score)

    @property
    def probabilities(self) -> Floats:
        """The probability of each of `models`, which is 0 for one that was set aside."""
        scores = [-math.inf if model.set_aside else model.score for model in self.models]
        return np.asarray(softmax(scores))

    def run(self) -> None:
        """Do the cheapest kind of work that is left, until there is none."""
        while True:
            if sizes := self._worth_fitting():
                self._fit(sizes)
            elif hopeful := self._worth_sampling():
                self._sample(hopeful, thoroughly=False, refine=False)
            elif poorly_drawn := self._worth_sampling_thoroughly():
                self._sample(poorly_drawn, thoroughly=True, refine=False)
            elif imprecise := self._worth_refining():
                self._sample(imprecise, thoroughly=False, refine=True)
            else:
                break
        if self.job.bootstrap:
            self._bootstrap(self.job.bootstrap)

    def has_converged(self, model: ScoredModel) -> bool | None:
        """Say whether EM and the draws did, with an evidence that is as precise as it need be."""
        if model.run is None:
            return None
        is_precise = model.is_precise or not self._could_change_the_statement(model)
        if model.fit.converged and is_precise:
            return model.run.diagnostics.converged
        return False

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
        if last.set_aside or _has_grown_enough(family):
            return False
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
        unsampled = [model for model in self.contenders if model.run is None]
        if self.exhaustive:
            return unsampled
        if self.leader.run is None and not self.leader.target.is_small:
            return [self.leader]  # its true score may put the others out of the running
        return [
            model for model in unsampled if self._is_in_the_running(self._most_hopeful_score(model))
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
        if model.target.space.theta.width >= _MANY_ITEMS:
            hope = min(hope, _most_evidence_with_many_items(model, before))
        return max(hope, rough) + model.log_prior

    def _worth_sampling_thoroughly(self) -> list[ScoredModel]:
        """Return the models whose draws fell short, and that win, might win or cost little."""
        return [
            model
            for model in self._sampled_and_not_negligible()
            if not (model.has_good_draws or model.thorough)
            and (
                model is self.leader
                or is_cheap(model.target)
                or self._could_change_the_winner(model)
            )
        ]

    def _worth_refining(self) -> list[ScoredModel]:
        """Return the models whose evidence fell short, where that matters or costs little."""
        return [
            model
            for model in self._sampled_and_not_negligible()
            if not (model.is_precise or model.refined)
            and (is_cheap(model.target) or self._could_change_the_statement(model))
        ]

    def _sampled_and_not_negligible(self) -> list[ScoredModel]:
        log_total = np.logaddexp.reduce([model.score for model in self.contenders])
        lowest_score = min(log_total + math.log(NEGLIGIBLE), self.leader.score)
        return [
            model
            for model in self.contenders
            if model.run and model.score + margin_of(model.evidence.error) >= lowest_score
        ]

    def _could_change_the_statement(self, model: ScoredModel) -> bool:
        if_lower, if_higher = self._statements_within_error(model)
        return if_lower != if_higher

    def _could_change_the_winner(self, model: ScoredModel) -> bool:
        if_lower, if_higher = self._statements_within_error(model)
        return if_lower.winner != if_higher.winner

    def _statements_within_error(self, model: ScoredModel) -> list[Statement]:
        error = model.evidence.error
        if not model.has_good_draws:
            error = max(error, _ERROR_OF_POOR_DRAWS)
        coins = [rival.coins for rival in self.models]
        return within_error(coins, self.probabilities, self.models.index(model), error)

    def _is_in_the_running(self, score: float) -> bool:
        return score > self.leader.score - _IN_THE_RUNNING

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
        doing = self._in_words("Fitting", [model_name(coins, spread) for spread, coins in sizes])
        for model in reversed(self.workers.run_in_order(work, mixtures, doing)):
            family = self.families[model.spread]
            family.append(_within_reach(model, family[-1]) if family else model)
            if not self.exhaustive:
                for needless in _past_the_last_cluster(family):
                    self._keep(replace(needless, set_aside=True))

    def _sample(self, models: list[ScoredModel], *, thoroughly: bool, refine: bool) -> None:
        largest_first = sorted(models, key=lambda model: -model.coins)
        work = partial(sampled, sampling=self.job.sampling, thoroughly=thoroughly, refine=refine)
        verb = "Sampling again" if thoroughly or refine else "Sampling"
        doing = self._in_words(verb, [model.name for model in models])
        for _, model in self.workers.run(work, largest_first, doing):
            self._keep(model)

    def _bootstrap(self, n_replicates: int) -> None:
        """Test each contender against the model with one coin fewer."""
        pairs = [
            (smaller, larger)
            for family in self.families.values()
            for smaller, larger in pairwise(family)
            if not larger.set_aside
        ]
        pairs.sort(key=lambda pair: -pair[1].coins)
        fits = [(smaller.fit, larger.fit) for smaller, larger in pairs]
        work = partial(_bootstrap_p, n_replicates=n_replicates, seed=self.job.sampling.seed)
        doing = self._in_words("Bootstrapping", [larger.name for _, larger in reversed(pairs)])
        for index, p_value in self.workers.run(work, fits, doing):
            _, larger = pairs[index]
            self._keep(replace(larger, bootstrap_p=p_value))

    def _keep(self, model: ScoredModel) -> None:
        self.families[model.spread][model.coins - self.fewest_coins] = model

    def _in_words(self, verb: str, names: list[str]) -> str:
        """Say what is in hand, after the scores of the leader and of each family's newest model."""
        noun = "model" if len(names) == 1 else "models"
        doing = f"{verb} {noun} {listing(names)}"
        if not self.models:
            return doing
        newest = [family[-1] for family in self.families.values() if family]
        newest = [model for model in newest if not model.set_aside]
        scores = {model.name: model.score for model in [self.leader, *newest]}
        shown = ", ".join(f"{name} scores {score:,.1f}" for name, score in scores.items())
        return f"{doing} ({shown})"


def _has_grown_enough(family: ModelFamily) -> bool:
    """Say whether a large model's coins only cut a continuum finer, each for a slighter rise."""
    first = family[0]
    *_, before, last = family
    if last.target.space.n_free <= _MANY_PARAMETERS or is_sharp(last.fit):
        return False
    return last.score - before.score < _SLIGHT_RISE * (last.score - first.score)


def _past_the_last_cluster(family: ModelFamily) -> ModelFamily:
    """Return the newest models, if each has raised the score without finding another cluster."""
    patience = _PATIENCE_IF_DEAR if family[-1].target.work > _DEAR else _PATIENCE
    if len(family) <= patience:
        return []
    latest = family[-patience - 1 :]
    if any(after.score < before.score + _LAPLACE_ERROR for before, after in pairwise(latest)):
        return []
    last_kept, *further = latest
    if finds_no_more_clusters(last_kept.fit, [model.fit for model in further]):
        return further
    return []


def _bootstrap_p(fits: tuple[Fit, Fit], *, n_replicates: int, seed: int) -> float:
    smaller, larger = fits
    rng = np.random.default_rng(derived_seed(seed, larger.mixture.spread, len(larger.coins)))
    return bootstrap.p_value(smaller, larger.problem, n_replicates, rng)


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


def _most_evidence_with_many_items(model: ScoredModel, before: ScoredModel) -> float:
    """The last coin either has a mode, which Laplace's approximation measures, or has no units.

    Under a flat prior on K weights, one of them gets none of n units about K (K - 1) / (n + K - 1)
    of the time.
    """
    n_units = model.fit.problem.patterns.tossed.n_units
    chance_of_empty = model.coins * before.coins / (n_units + before.coins)
    if_empty = before.evidence.log_evidence + math.log(chance_of_empty)
    skew = _LAPLACE_ERROR_FOR_A_PARAMETER * model.target.space.n_free
    return max(if_empty, model.evidence.log_evidence + skew) + _LAPLACE_ERROR


def _within_reach(model: ScoredModel, before: ScoredModel) -> ScoredModel:
    """Cap Laplace's evidence, which is far too large where spare coins flatten the posterior."""
    most = _evidence_with_the_gain(model, before) + _SPARE_COIN_GAIN
    return replace(model, evidence=Evidence(min(model.evidence.log_evidence, most), math.nan))
