"""One model's place in a choice: its best fit, its evidence, and how it predicts.

    evidence = ∫ likelihood(parameters) · prior(parameters) d parameters

It is first taken from the posterior's modes by Laplace's approximation, and then from draws by the
bridge sampling of `posterior.evidence`.
"""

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
from bayes_coins.settings import PLAIN_ENGINES, Sampling
from bayes_coins.workflows.parallel import fastest
from bayes_coins.workflows.zeros import log_odds_for_zeros, log_odds_for_zeros_in
from em_baseline import fitting
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Shortcut

GOOD_ERROR = 0.03  # in log evidence, and so about 3% in a model's odds
_FEWEST_DRAWS = 2000  # over all chains, from which an evidence is estimated at all
_EVIDENCE_STREAM = 2000  # joins the seed, so that these random numbers are not the engines'
_LOO_THRIFT = 4  # leave-one-out costs more for each draw than labels do, so it takes fewer

# Further runs, for an evidence that is not yet precise. Work is counted as in `Target.work`.
_CHAINS = 4
_MORE_DRAWS = (2000, 6000, 20_000)  # in each chain; rough figures get only the first
_MOST_WORK = 2e11  # in one run, for a model that matters
_CHEAP_WORK = 1e8  # in one run, where rough figures would do
_WORK_AROUND_A_STEP = 250  # what a step costs besides the density


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A model in a choice. Until it is sampled, it has Laplace's evidence, with no error."""

    fit: fitting.Fit
    target: Target
    evidence: Evidence
    for_zeros: float = 0.0  # see `zeros`
    run: Run | None = None
    loo: Loo | None = None
    final: bool = False  # whether it has had all the effort that there is

    @property
    def coins(self) -> int:
        """How many coins it has."""
        return len(self.fit.coins)

    @property
    def spread(self) -> str:
        """Its mixture's setting, such as "none" or "shared"."""
        return self.fit.mixture.spread

    @property
    def log_prior(self) -> float:
        """The log of 1 / K!, and any allowance for thetas near 0.

        Under flat priors a spare coin is nearly free, since K coins can be named in K! ways.
        """
        return self.for_zeros - math.lgamma(self.coins + 1)

    @property
    def score(self) -> float:
        """The log of its posterior probability, up to a constant."""
        return self.evidence.log_evidence + self.log_prior

    @property
    def converged(self) -> bool | None:
        """Whether EM, the draws and the evidence all did; None if that cannot be told."""
        if self.run is None:
            return None
        if self.fit.converged and self.evidence.error < GOOD_ERROR:
            return self.run.diagnostics.converged
        return False


def surveyed(rounds: Rounds, mixture: Mixture) -> ScoredModel:
    """Fit a model, and give it a rough evidence without sampling."""
    fit = fitting.fit(rounds, mixture)
    target = Target(fit.problem, fit.point)
    log_evidence = target.modes.log_total + _log_prior_constant(target)
    return ScoredModel(
        fit, target, Evidence(log_evidence, math.nan), log_odds_for_zeros(fit, mixture)
    )


def sampled(model: ScoredModel, *, sampling: Sampling, thoroughly: bool) -> ScoredModel:
    """Sample a model: thoroughly, or just well enough to tell whether it matters."""
    target = model.target
    if sampling.engine in PLAIN_ENGINES and not target.space.allows(Shortcut.CONJUGATE):
        sampling = replace(sampling, engine="auto")
    run = model.run
    if run is None or not run.diagnostics.converged:
        run = run_sampler(target, fastest(sampling), pilot=not thoroughly)
    evidence = _evidence(target, run.draws, sampling.seed, thoroughly=thoroughly)
    loo = model.loo
    if run is not model.run:
        points = thinned(target.problem, run.draws.points, thrift=_LOO_THRIFT)
        loo = psis_loo(target.problem, points)
    if model.for_zeros:
        model = replace(model, for_zeros=log_odds_for_zeros_in(run.parameters["theta"]))
    return replace(model, evidence=evidence, run=run, loo=loo, final=thoroughly)


def _evidence(target: Target, draws: Draws, seed: int, *, thoroughly: bool) -> Evidence:
    """Estimate by bridge sampling, adding draws until the error is small or they cost too much."""
    if draws.log_evidence is not None:  # the engine knows it exactly
        return Evidence(draws.log_evidence, 0.0)
    rng = np.random.default_rng([seed, _EVIDENCE_STREAM])
    evidence = Evidence(math.nan, math.inf)
    if math.prod(draws.points.shape[:2]) >= _FEWEST_DRAWS:
        evidence = evidence_from(target, draws, rng)

    most_work = _MOST_WORK if thoroughly else _CHEAP_WORK
    further_runs = _MORE_DRAWS if thoroughly else _MORE_DRAWS[:1]
    for n_draws in further_runs:
        if evidence.error < GOOD_ERROR:
            break
        work = _CHAINS * n_draws * draws.steps_per_draw * (target.work + _WORK_AROUND_A_STEP)
        has_an_estimate = not math.isnan(evidence.log_evidence)
        if has_an_estimate and work > most_work:
            break
        request = Request(
            draws=n_draws,
            chains=_CHAINS,
            seed=seed,
            pilot=not thoroughly,
        )
        evidence = evidence_from(target, gibbs.draw(target, request), rng)
    return evidence


def evidence_from(target: Target, draws: Draws, rng: np.random.Generator) -> Evidence:
    """Estimate the evidence from these draws alone."""
    progress.say("Estimating the evidence")
    integral = integrate(
        partial(log_densities, compiled_model(target)),
        target.space.pack(target.modes.in_order(draws.points)),
        partial(Approximation, target, rng),
        rng,
    )
    # The compiled density leaves out whatever does not depend on the parameters.
    log_evidence = integral.log_evidence + target.objective.constant + _log_prior_constant(target)
    return replace(integral, log_evidence=log_evidence)


def _log_prior_constant(target: Target) -> float:
    """Return what makes the prior integrate to 1 over sorted coins.

    They cover just one of the n! orders of each set of n exchangeable coins.
    """
    coins = target.space.coins
    prior = target.objective.prior
    assert prior is not None
    log_orders = sum(
        math.lgamma(members.size + 1)
        for members in coins.exchangeable
        if coins.free_theta[members[0]]
    )
    return log_orders - prior.log_normaliser
