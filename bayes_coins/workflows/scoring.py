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
from bayes_coins.engines.modes import Modes, modes_at
from bayes_coins.kernel.density import log_densities
from bayes_coins.posterior.approximation import Approximation
from bayes_coins.posterior.assignment import thinned
from bayes_coins.posterior.diagnostics import diagnose
from bayes_coins.posterior.evidence import Evidence, integrate
from bayes_coins.posterior.loo import Loo, psis_loo
from bayes_coins.posterior.sampling import Run, run_sampler
from bayes_coins.results.choice import model_name
from bayes_coins.settings import MAX_DRAWN_VALUES, MAX_DRAWS, PLAIN_ENGINES, Sampling
from bayes_coins.workflows.parallel import fastest
from bayes_coins.workflows.zeros import log_odds_for_zeros, log_odds_for_zeros_in
from em_baseline import fitting
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Shortcut
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.optima import ALL_MODES

_GOOD_ERROR = 0.03  # in log evidence, and so about 3% in a model's odds
_FAIR_ERROR = (
    0.1  # will do for a model that is not cheap, since a third of it costs nine times more
)
_FEW_PARAMETERS = 12  # the most that a cheap model has
_LITTLE_WORK = 5000  # the most that its density takes
_FEWEST_DRAWS = 2000  # over all chains, from which an evidence is estimated at all
_EVIDENCE_STREAM = 2000  # joins the seed, so that these random numbers are not the engines'
_THINNING = 5  # times as long are the chains of a model whose first ones fell short
_LOO_THRIFT = 4  # leave-one-out costs more for each draw than labels do, so it takes fewer

# Further runs, for an evidence that is not yet precise. Work is counted as in `Target.work`.
_CHAINS = 4
_MORE_DRAWS = (2000, 6000, 20_000)  # in each chain; rough figures get only the first
_MOST_WORK = 2e10  # in one run, for a cheap model that matters
_MOST_WORK_IF_DEAR = 2e9  # for any other that does
_ROUGH_WORK = 1e8  # in one run, where rough figures would do
_USUAL_STEPS_IN_A_PILOT = 10  # for each draw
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
    thorough: bool = False  # whether its draws have had all the effort that there is
    refined: bool = False  # whether its evidence has
    set_aside: bool = False  # see `clusters`
    bootstrap_p: float | None = None

    @property
    def name(self) -> str:
        """Such as "2" or "2+spread"."""
        return model_name(self.coins, self.spread)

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
    def has_good_draws(self) -> bool:
        """Whether it has been sampled, and no fault was found in the draws."""
        return self.run is not None and self.run.diagnostics.converged is not False

    @property
    def is_precise(self) -> bool:
        """Whether its evidence has as small an error as is ever asked of such a model."""
        return self.evidence.error < _error_aimed_for(self.target)


def is_cheap(target: Target) -> bool:
    """Say whether a precise evidence costs so little that it is worth having for its own sake."""
    return target.work <= _LITTLE_WORK and target.space.n_free <= _FEW_PARAMETERS


def _error_aimed_for(target: Target) -> float:
    return _GOOD_ERROR if is_cheap(target) else _FAIR_ERROR


def surveyed(rounds: Rounds, mixture: Mixture) -> ScoredModel:
    """Fit a model, and give it a rough evidence without sampling."""
    fit = fitting.fit(rounds, mixture)
    target = Target(fit.problem, fit.point)
    log_evidence = _rough_modes(target, fit).log_total + _log_prior_constant(target)
    return ScoredModel(
        fit=fit,
        target=target,
        evidence=Evidence(log_evidence, math.nan),
        for_zeros=log_odds_for_zeros(fit, mixture),
    )


def _rough_modes(target: Target, fit: fitting.Fit) -> Modes:
    """A search for every mode of a large model is dear, and can wait until it is sampled."""
    coins = target.space.coins
    are_all_alike = any(members.size == len(coins) for members in coins.exchangeable)
    if target.is_small or not are_all_alike:
        return target.modes
    objective = target.objective
    ascent = climb(objective, inside(objective, fit.point[None]), ALL_MODES.tolerance)
    return modes_at(objective, ascent.points)


def sampled(
    model: ScoredModel, *, sampling: Sampling, thoroughly: bool, refine: bool
) -> ScoredModel:
    """Sample a model just well enough to tell whether it matters or, after that, thoroughly.

    With `refine`, further draws are taken until the evidence is precise.
    """
    target = model.target
    if sampling.engine in PLAIN_ENGINES and not target.space.allows(Shortcut.CONJUGATE):
        sampling = replace(sampling, engine="auto")
    run = model.run
    if run is None:
        run = run_sampler(target, fastest(sampling), pilot=True)
    elif thoroughly:
        run = _thorough_run(target, fastest(sampling))
    evidence = model.evidence
    if refine or run is not model.run:
        evidence = _evidence(target, run.draws, sampling.seed, refine=refine)
    if model.evidence.error < evidence.error:  # an earlier, longer run did better
        evidence = model.evidence
    loo = model.loo
    if run is not model.run:
        points = thinned(target.problem, run.draws.points, thrift=_LOO_THRIFT)
        loo = psis_loo(target.problem, points)
    if model.for_zeros:
        model = replace(model, for_zeros=log_odds_for_zeros_in(run.parameters["theta"]))
    return replace(
        model,
        evidence=evidence,
        run=run,
        loo=loo,
        thorough=thoroughly or model.thorough,
        refined=refine or model.refined,
    )


def _thorough_run(target: Target, sampling: Sampling) -> Run:
    """Try longer chains first, which cost far less than the engine's own second attempt."""
    n_draws = _THINNING * sampling.draws
    n_values = n_draws * sampling.chains * math.prod(target.space.shape)
    if sampling.engine == "gibbs" and n_draws <= MAX_DRAWS and n_values <= MAX_DRAWN_VALUES:
        longer = run_sampler(target, replace(sampling, draws=n_draws), pilot=True)
        run = _thinned_run(target, longer)
        if run.diagnostics.converged:
            return run
    return run_sampler(target, sampling)


def _thinned_run(target: Target, run: Run) -> Run:
    """Keep as many of a longer run's draws as were asked for, and diagnose those."""
    draws = replace(
        run.draws,
        points=run.draws.points[:, ::_THINNING].copy(),
        steps_per_draw=_THINNING * run.draws.steps_per_draw,
    )
    parameters = target.space.constrain(draws.points)
    return replace(
        run,
        draws=draws,
        parameters=parameters,
        order=run.order[:, ::_THINNING].copy(),
        diagnostics=diagnose(target.space, parameters, draws),
    )


def _evidence(target: Target, draws: Draws, seed: int, *, refine: bool) -> Evidence:
    """Estimate by bridge sampling, adding draws until the error is small or they cost too much."""
    if draws.log_evidence is not None:  # the engine knows it exactly
        return Evidence(draws.log_evidence, 0.0)
    rng = np.random.default_rng([seed, _EVIDENCE_STREAM])
    evidence = Evidence(math.nan, math.inf)
    if math.prod(draws.points.shape[:2]) >= _FEWEST_DRAWS:
        evidence = evidence_from(target, draws, rng)

    work_in_a_step = target.work + _WORK_AROUND_A_STEP + target.space.n_free**2
    most_work = _ROUGH_WORK
    further_runs: tuple[int, ...] = _MORE_DRAWS[:1]
    if refine:
        most_work = _MOST_WORK if is_cheap(target) else _MOST_WORK_IF_DEAR
        further_runs = _MORE_DRAWS
    steps_per_draw = draws.steps_per_draw
    # With many parameters the error comes from the reference's fit, which more steps do not mend.
    pilot = not (refine and is_cheap(target))
    if pilot:
        steps_per_draw = min(steps_per_draw, _USUAL_STEPS_IN_A_PILOT)
    for n_draws in further_runs:
        if evidence.error < _error_aimed_for(target):
            break
        work = _CHAINS * n_draws * steps_per_draw * work_in_a_step
        has_an_estimate = not math.isnan(evidence.log_evidence)
        if has_an_estimate and work > most_work:
            break
        request = Request(
            draws=n_draws,
            chains=_CHAINS,
            seed=seed,
            pilot=pilot,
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
