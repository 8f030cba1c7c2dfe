"""How many coins: every number up to a limit, and the beta-binomial."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from scipy.special import softmax

from bayes_coins.engines.base import Target
from bayes_coins.posterior.assignment import draws_to_average, thinned
from bayes_coins.posterior.evidence import (
    GOOD_ERROR,
    Evidence,
    beta_binomial_posterior,
    mixture_evidence,
)
from bayes_coins.posterior.loo import Loo, psis_loo
from bayes_coins.posterior.sampling import Run, run_sampler
from bayes_coins.results.base import plain
from bayes_coins.results.choice import BETA_BINOMIAL, Candidate, Choice
from bayes_coins.results.findings import bic
from bayes_coins.settings import Sampling
from bayes_coins.workflows.comparing import Job, assemble, trusted
from bayes_coins.workflows.parallel import Workers, fastest
from em_baseline import fitting
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.beta_binomial import BetaBinomial, fit_beta_binomial
from em_baseline.model.likelihood import explain, log_terms
from em_baseline.model.mixture import Mixture, prepare
from em_baseline.simulation import chosen_seed

USUAL_MAX_COINS = 4


@dataclass(frozen=True, eq=False)
class _Scored:
    name: str
    log_likelihood: float
    n_free: int
    estimate: dict[str, Any]
    evidence: Evidence
    loo: Loo
    converged: bool | None
    mixture: tuple[fitting.Fit, Run, Target] | None = None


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
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Choice:
    """Compare 1 to `max_coins` coins (4 by default) and the beta-binomial; the evidence decides.

    `mixture` may set priors for all coins and equal weights, but nothing that fixes their number.
    Raises NotConverged, which carries the choice, if a model did not converge.
    """
    job = Job(
        "compare", mixture or Mixture(), Sampling(engine, draws, chains, chosen_seed(seed)), level
    )
    return trusted(run_choice(rounds, job, max_coins, Workers(jobs, scheduler)))


def run_choice(
    rounds: Rounds, job: Job, max_coins: int | None, workers: Workers, all_rounds: int = 0
) -> Choice:
    job.check_open_to_choice(max_coins)
    prepare(rounds, job.mixture)
    n_units = rounds.patterns.tossed.n_units
    if not n_units:
        raise InputError("There are no tosses to choose a model by.")
    fewest = max(1, len(rounds.label_names))
    most = max_coins or max(USUAL_MAX_COINS, fewest)
    if most < fewest:
        raise InputError(
            f"The labels name {fewest} coins ({listing(rounds.label_names)}), "
            f"but max_coins is {most}."
        )
    job.sampling.check_size(most)
    names = [*map(str, range(fewest, most + 1)), *([] if rounds.label_names else [BETA_BINOMIAL])]
    # The largest model takes longest, so it starts first.
    scored = workers.run_in_order(partial(_score, rounds, job), names[::-1], "Fitting the models")[
        ::-1
    ]

    best_loo = max((model.loo for model in scored), key=lambda loo: loo.elpd)
    probabilities = softmax([model.evidence.log_evidence for model in scored])
    candidates = tuple(
        Candidate(
            name=model.name,
            log_likelihood=model.log_likelihood,
            bic=bic(model.log_likelihood, model.n_free, n_units),
            elpd_loo=model.loo.elpd,
            log_evidence=model.evidence.log_evidence,
            probability=float(probability),
            log_evidence_error=model.evidence.error,
            elpd_loo_error=model.loo.standard_error(),
            elpd_difference_error=model.loo.standard_error(best_loo),
            pareto_k=model.loo.worst_pareto_k,
            unreliable_units=model.loo.n_unreliable,
            converged=model.converged if model.evidence.error < GOOD_ERROR else False,
            estimate=plain(model.estimate),
        )
        for model, probability in zip(scored, probabilities, strict=True)
    )
    best = max((m for m in scored if m.mixture), key=lambda m: m.evidence.log_evidence).mixture
    assert best is not None
    fit, run, target = best
    fit = replace(fit, rounds=rounds)  # a worker returns a copy
    settings = plain(asdict(job.mixture) | job.settings() | {"max_coins": most, "level": job.level})
    comparison = assemble(
        replace(job, sampling=fastest(job.sampling)), fit, run, target, all_rounds=all_rounds
    )
    return Choice(candidates, comparison, job.sampling.seed, settings)


def _score(rounds: Rounds, job: Job, name: str) -> _Scored:
    seed = job.sampling.seed
    if name == BETA_BINOMIAL:
        return _score_beta_binomial(rounds, seed)
    fit = fitting.fit(rounds, replace(job.mixture, coins=int(name)))
    problem, target = fit.problem, Target(fit.problem)
    run = run_sampler(target, fastest(job.sampling))
    draws = thinned(run.draws.theta, run.draws.weights, problem.coins, draws_to_average(problem))
    terms = log_terms(*draws)
    return _Scored(
        name,
        fit.log_likelihood,
        problem.coins.n_free,
        {"coins": fit.coins, "theta": fit.theta, "weights": fit.weights},
        mixture_evidence(target, run.draws, seed),
        psis_loo(problem.patterns.tossed, lambda part: explain(part, terms)[1]),
        run.diagnostics.converged if fit.converged else False,
        (fit, run, target),
    )


def _score_beta_binomial(rounds: Rounds, seed: int) -> _Scored:
    fit = fit_beta_binomial(rounds)
    n_draws = draws_to_average(prepare(rounds))
    draws, evidence = beta_binomial_posterior(BetaBinomial(rounds.patterns), n_draws, seed)
    return _Scored(
        BETA_BINOMIAL,
        fit.log_likelihood,
        2,
        {name: getattr(fit, name) for name in ("mean", "correlation", "alpha", "beta")},
        evidence,
        psis_loo(rounds.patterns.tossed, lambda part: BetaBinomial(part).by_pattern(draws)),
        True,
    )
