"""How many coins, and whether they vary: more are tried until they stop helping."""

import math
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from bayes_coins.findings.base import Case
from bayes_coins.posterior.evidence import Evidence
from bayes_coins.results.base import plain
from bayes_coins.results.choice import NEGLIGIBLE, Candidate, Choice, model_name
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.origin import without_table
from bayes_coins.workflows.comparing import assemble, trusted
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.parallel import Workers, fastest
from bayes_coins.workflows.scoring import Scored, sampled, surveyed
from em_baseline.alternatives import Alternatives, can_show_spread
from em_baseline.beta_binomial import BetaBinomialFit
from em_baseline.checks import MAX_COINS, MAX_PARAMETERS, InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.problem import prepare
from em_baseline.simulation import chosen_seed

_IN_THE_RUNNING = math.log(50)  # how far a model's most hopeful score may trail the best
_LAPLACE_ERROR = 2.0
_SPARE_COIN_GAIN = 0.5  # in log evidence, at most, from a coin that fits no better
_ALWAYS_TRIED_WITH_EQUAL_WEIGHTS = 4  # coins; the next one need not help for the one after to


def choose(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    max_coins: int | None = None,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    level: float = 0.95,
    flag: str | None = None,
    fdr: float = USUAL_FDR,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Choice:
    """Compare numbers of coins, with and without a spread, by their evidence times 1 / K!.

    By default coins are added until they stop helping, and a model that is out of the running is
    not sampled. With `max_coins`, every model up to it is. `mixture` may set anything that does not
    fix the number of coins. Raises NotConverged, which carries the choice, if a model that matters
    did not converge.
    """
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    job = Job("compare", mixture or Mixture(), sampling, level, flag=flag, fdr=fdr)
    return trusted(run_choice(rounds, job, max_coins, Workers(jobs, scheduler)))


def run_choice(
    rounds: Rounds, job: Job, max_coins: int | None, workers: Workers, all_rounds: int = 0
) -> Choice:
    job.check_open_to_choice(max_coins)
    models = _Contest(rounds, job, max_coins, workers).run()
    probabilities = softmax([model.score for model in models])
    winner = models[int(probabilities.argmax())]
    fit = replace(winner.fit, problem=winner.fit.problem.on(rounds))  # workers lack the table
    if job.flag is not None:
        fit.problem.coins.index(str(job.flag), "flag")
    own_job = replace(
        job, mixture=replace(job.mixture, spread=winner.spread), sampling=fastest(job.sampling)
    )
    case = Case(fit, Alternatives.to(fit), job.mixture, job.level, em_shown=True)
    comparison = assemble(own_job, case, winner.run, winner.target, all_rounds=all_rounds)
    settings = asdict(job.mixture) | job.settings() | {"max_coins": max_coins, "level": job.level}
    return Choice(
        _candidates(models, probabilities), comparison, job.sampling.seed, plain(settings)
    )


class _Contest:
    """Models in families, one for each kind of spread, by rising number of coins."""

    def __init__(self, rounds: Rounds, job: Job, max_coins: int | None, workers: Workers) -> None:
        self.rounds, self.job, self.capped, self.workers = rounds, job, bool(max_coins), workers
        problem = prepare(rounds, job.mixture)
        if not rounds.total_tosses:
            raise InputError("There are no tosses to choose a model by.")
        self.fewest, n_columns = max(1, len(rounds.label_names)), problem.space.shape[1] + 1
        self.most = max_coins or max(self.fewest, min(MAX_COINS, MAX_PARAMETERS // n_columns))
        if self.most < self.fewest:
            raise InputError(
                f"The labels name {self.fewest} coins ({listing(rounds.label_names)}), "
                f"but max_coins is {self.most}."
            )
        job.sampling.check_size((max_coins or self.fewest, n_columns))
        spreads = [job.mixture.spread]
        if job.mixture.spread == AUTO:
            spreads = (
                ["none", "shared"][job.flag is not None :] if can_show_spread(problem) else ["none"]
            )
        self.families: dict[str, list[Scored]] = {spread: [] for spread in spreads}

    @property
    def models(self) -> list[Scored]:
        return [model for family in self.families.values() for model in family]

    def run(self) -> list[Scored]:
        while (
            self._fit_more()
            or self._sample(self._worth_sampling(), False)
            or self._sample(self._unsure(), True)
        ):
            pass
        return self.models

    def _fit_more(self) -> bool:
        mixtures = [
            replace(self.job.mixture, coins=coins, spread=spread)
            for spread, family in self.families.items()
            for coins in range(self.fewest + len(family), self.most + 1)[
                : None if self.capped else 1
            ]
            if self.capped or self._may_grow(family)
        ]
        # The largest model takes longest, so it starts first.
        found = self.workers.run_in_order(
            partial(surveyed, without_table(self.rounds)), mixtures[::-1], "Fitting the models"
        )
        for model in reversed(found):
            family = self.families[model.spread]
            family.append(_within_reach(model, family[-1]) if family else model)
        return bool(found)

    def _may_grow(self, family: list[Scored]) -> bool:
        if len(family) < 2:
            return True
        *_, before, last = family
        plain = self.families.get("none", [])[len(family) - 1 :]
        if plain and last.score < plain[0].score - _IN_THE_RUNNING:
            return False  # a spread that these coins have no use for will not help more of them
        equal = (
            self.job.mixture.weights == "equal" and last.coins < _ALWAYS_TRIED_WITH_EQUAL_WEIGHTS
        )
        close = last.score - math.log(last.coins + 1) > self._best() - _IN_THE_RUNNING
        return equal or last.score > before.score or (close and last.run is not None)

    def _best(self) -> float:
        return max(model.score for model in self.models)

    def _worth_sampling(self) -> list[Scored]:
        """A further coin can at best add what it gains in likelihood to the evidence before it."""
        hopeful = []
        for family in self.families.values():
            for before, model in zip([None, *family], family, strict=False):
                hope = model.evidence.log_evidence + _LAPLACE_ERROR
                if before:
                    gain = max(0, model.fit.log_likelihood - before.fit.log_likelihood)
                    hope = before.evidence.log_evidence + gain + _LAPLACE_ERROR * (not before.run)
                    hope = max(min(hope, model.fit.log_likelihood), model.evidence.log_evidence)
                if not model.run and (
                    self.capped or hope + model.log_prior > self._best() - _IN_THE_RUNNING
                ):
                    hopeful.append(model)
        return hopeful

    def _unsure(self) -> list[Scored]:
        """Return the models whose figures are rough, and that might matter."""
        total = np.logaddexp.reduce([model.score for model in self.models])
        return [
            model
            for model in self.models
            if model.converged is False
            and not model.final
            and model.score + 2 * min(model.evidence.error, 5) - total > math.log(NEGLIGIBLE)
        ]

    def _sample(self, models: list[Scored], thoroughly: bool) -> bool:
        tasks = [(model, thoroughly) for model in sorted(models, key=lambda model: -model.coins)]
        for model in self.workers.run_in_order(
            partial(sampled, self.job.sampling), tasks, "Sampling the models"
        ):
            self.families[model.spread][model.coins - self.fewest] = model
        return bool(tasks)


def _within_reach(model: Scored, before: Scored) -> Scored:
    """Laplace's volume is far too large where spare coins leave the posterior flat."""
    gain = max(0, model.fit.log_likelihood - before.fit.log_likelihood)
    most = before.evidence.log_evidence + gain + _SPARE_COIN_GAIN
    return replace(model, evidence=Evidence(min(model.evidence.log_evidence, most), math.nan))


def _candidates(models: list[Scored], probabilities: np.ndarray) -> tuple[Candidate, ...]:
    best_loo = max((model.loo for model in models if model.loo), key=lambda loo: loo.elpd)
    candidates = []
    for model, probability in zip(models, probabilities.tolist(), strict=True):
        fit, space = model.fit, model.fit.problem.space
        estimate = {"coins": fit.coins} | space.as_record(fit.parameters)
        if fit.spread is not None and fit.theta.size == 1:
            smooth = BetaBinomialFit.of(fit)
            estimate |= {
                name: getattr(smooth, name) for name in ("mean", "correlation", "alpha", "beta")
            }
        candidate = Candidate(
            name=model_name(model.coins, model.spread),
            coins=model.coins,
            spread=model.spread,
            log_likelihood=fit.log_likelihood,
            bic=fit.bic,
            log_evidence=model.evidence.log_evidence,
            probability=probability,
            estimate=plain(estimate),
        )
        if loo := model.loo:
            candidate = replace(
                candidate,
                sampled=True,
                log_evidence_error=plain(model.evidence.error),
                converged=model.converged,
                elpd_loo=loo.elpd,
                elpd_loo_error=loo.standard_error(),
                elpd_difference_error=loo.standard_error(best_loo),
                pareto_k=loo.worst_pareto_k,
                unreliable_units=loo.n_unreliable,
            )
        candidates.append(candidate)
    return tuple(candidates)
