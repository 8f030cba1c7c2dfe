"""One model's place in a choice: its best fit, its evidence, and how it predicts."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayes_coins import progress
from bayes_coins.engines import gibbs
from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.engines.chains import compiled_model
from bayes_coins.kernel.density import log_densities
from bayes_coins.posterior.approximation import Approximation
from bayes_coins.posterior.assignment import thinned
from bayes_coins.posterior.evidence import Evidence, integrate
from bayes_coins.posterior.loo import Loo, psis_loo
from bayes_coins.posterior.sampling import Run, run_sampler
from bayes_coins.settings import Sampling
from bayes_coins.workflows.parallel import fastest
from em_baseline import fitting
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture

GOOD_ERROR = 0.03
_MORE_DRAWS = (2000, 6000, 20_000)  # in each of four chains
_MOST_WORK, _CHEAP_WORK = 2e11, 1e8  # in one further run: at all, and where rough figures would do
_FEWEST_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Scored:
    """Until it is sampled, a model has Laplace's evidence, with no error."""

    fit: fitting.Fit
    target: Target
    evidence: Evidence
    run: Run | None = None
    loo: Loo | None = None
    final: bool = False  # whether it has had all the effort that there is

    @property
    def coins(self) -> int:
        return len(self.fit.coins)

    @property
    def spread(self) -> str:
        return self.fit.mixture.spread

    @property
    def log_prior(self) -> float:
        """Under flat priors a spare coin is nearly free, since K coins can be named in K! ways."""
        return -math.lgamma(self.coins + 1)

    @property
    def score(self) -> float:
        return self.evidence.log_evidence + self.log_prior

    @property
    def converged(self) -> bool | None:
        if self.run is None:
            return None
        precise = self.evidence.error < GOOD_ERROR
        return self.run.diagnostics.converged if self.fit.converged and precise else False


def surveyed(rounds: Rounds, mixture: Mixture) -> Scored:
    fit = fitting.fit(rounds, mixture)
    target = Target(fit.problem, fit.point)
    return Scored(fit, target, Evidence(target.modes.log_total + _log_scale(target), math.nan))


def sampled(sampling: Sampling, task: tuple[Scored, bool]) -> Scored:
    """Sample a model: thoroughly, or just well enough to tell whether it matters."""
    model, thoroughly = task
    target, problem = model.target, model.target.problem
    if sampling.engine in ("exact", "textbook") and not problem.conjugate:
        sampling = replace(sampling, engine="auto")
    run = model.run
    if run is None or not run.diagnostics.converged:
        run = run_sampler(target, fastest(sampling), pilot=not thoroughly)
    evidence = _evidence(
        target, run.draws, sampling.seed, _MOST_WORK if thoroughly else _CHEAP_WORK
    )
    loo = (
        model.loo
        if run is model.run
        else psis_loo(problem, thinned(problem, run.draws.points, thrift=4))
    )
    return Scored(model.fit, target, evidence, run, loo, final=thoroughly)


def _evidence(target: Target, draws: Draws, seed: int, most_work: float) -> Evidence:
    """Estimate by bridge sampling, adding draws until the error is small or they cost too much."""
    if draws.log_evidence is not None:
        return Evidence(draws.log_evidence, 0.0)
    rng, found = np.random.default_rng([seed, 2000]), Evidence(math.nan, math.inf)
    if math.prod(draws.points.shape[:2]) >= _FEWEST_DRAWS:
        found = evidence_from(target, draws, rng)
    for n_draws in _MORE_DRAWS[: None if most_work == _MOST_WORK else 1]:
        too_dear = 4 * n_draws * draws.steps_per_draw * (target.work + 250) > most_work
        if found.error < GOOD_ERROR or (too_dear and not math.isnan(found.log_evidence)):
            break
        request = Request(n_draws, 4, seed, pilot=most_work < _MOST_WORK)
        found = evidence_from(target, gibbs.draw(target, request), rng)
    return found


def evidence_from(target: Target, draws: Draws, rng: np.random.Generator) -> Evidence:
    progress.say("Estimating the evidence")
    found = integrate(
        partial(log_densities, compiled_model(target)),
        target.space.pack(target.modes.in_order(draws.points)),
        partial(Approximation, target, rng),
        rng,
    )
    return replace(
        found, log_evidence=found.log_evidence + target.objective.constant + _log_scale(target)
    )


def _log_scale(target: Target) -> float:
    """The sorted coins cover just one of the orders that the prior spreads over."""
    coins, prior = target.space.coins, target.objective.prior
    assert prior is not None
    orders = sum(math.lgamma(s.size + 1) for s in coins.exchangeable if coins.free_theta[s[0]])
    return orders - prior.log_normaliser
