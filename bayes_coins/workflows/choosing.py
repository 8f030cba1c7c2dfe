"""How many coins, and whether they vary: `choose`, and the result that it returns.

    P(model | rounds) ∝ evidence / K!        for a model of K coins

`contest` decides which models are tried, and `scoring` estimates the evidence of each.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast

from bayes_coins import progress
from bayes_coins.posterior.loo import Loo
from bayes_coins.results.base import plain
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.workflows.comparing import assemble, trusted
from bayes_coins.workflows.contest import Contest
from bayes_coins.workflows.defaults import SettledFit, case_of, opening_settings
from bayes_coins.workflows.fit_table import figures_of_fit
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.parallel import Workers, fastest
from bayes_coins.workflows.scoring import ScoredModel
from em_baseline.alternatives import can_show_spread
from em_baseline.beta_binomial import BetaBinomialFit
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.simulation import chosen_seed


class ChoiceInterrupted(KeyboardInterrupt):
    """Ctrl-C during a choice. Calling `choice_so_far` compares the models that were scored."""

    def __init__(self, choice_so_far: Callable[[], Choice]) -> None:
        super().__init__()
        self.choice_so_far = choice_so_far


def choose(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    max_coins: int | None = None,
    bootstrap: int | None = None,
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
    """Compare numbers of coins K, with and without a spread, by their evidence times 1 / K!.

    Parameters
    ----------
    rounds : Rounds
        The data.
    mixture : Mixture, optional
        It may set anything that does not fix the number of coins. If it sets the spread, only
        models with that setting are tried.
    max_coins : int, optional
        Sample every model with up to this many coins. By default coins are added until they stop
        helping, and a model that is out of the running is not sampled. Where the score only goes on
        rising by coins that take a few units or split a cluster, those models are set aside.
    bootstrap : int, optional
        Test each number of coins against one fewer, by the bootstrap likelihood-ratio test with so
        many replicates. Its p-values are reported, and play no part in the choice.
    engine : {"auto", "nuts", "gibbs", "exact", "textbook"}
        What draws from each posterior. Here "auto" means "gibbs", which also takes the models that
        "exact" or "textbook" cannot.
    draws : int
        In each chain; at least 100.
    chains : int
        How many chains are run for each model.
    seed : int, optional
        Drawn and recorded if it is not given.
    level : float
        Of the intervals for the most probable model.
    flag : str, optional
        The name of a coin of the most probable model, whose units are to be marked.
    fdr : float
        The false discovery rate: the highest expected share of mistakes among those marks.
    jobs : int, optional
        How many cores to use; all by default.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then fit the models.

    Returns
    -------
    Choice

    Raises
    ------
    NotConverged
        If a model that matters did not converge. Its `result` is the choice.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[1, 9, 2, 10, 0, 8], tosses=10)
    >>> choice = bc.choose(rounds, bc.Mixture(spread="none"), max_coins=2, engine="exact", seed=1)
    >>> choice.best
    '2'
    >>> choice.best_mixture.em.theta.round(2)
    array([0.9, 0.1])
    """
    job = Job(
        method="choose",
        mixture=mixture or Mixture(),
        sampling=Sampling(
            engine=engine,
            draws=draws,
            chains=chains,
            seed=chosen_seed(seed),
        ),
        level=level,
        flag=flag,
        fdr=fdr,
        bootstrap=bootstrap,
    )
    return trusted(run_choice(rounds, job, max_coins, Workers(jobs, scheduler)))


def run_choice(
    rounds: Rounds, job: Job, max_coins: int | None, workers: Workers, all_rounds: int = 0
) -> Choice:
    """Return the choice, converged or not. `all_rounds` is as in `build_tree`."""
    job.check_open_to_choice(max_coins)
    decided, reasons = opening_settings(rounds, job)
    if job.flag is None:  # the contest decides on the spread by its own rule
        decided.pop("spread", None)
        reasons.pop("spread", None)
    settled_job = replace(job, mixture=replace(job.mixture, **cast(Any, decided)))
    contest = Contest(rounds, settled_job, max_coins, workers)
    settings = asdict(job.mixture) | job.settings() | {"max_coins": max_coins, "level": job.level}

    def concluded(*, interrupted: bool) -> Choice:
        progress.say(f"Describing model {contest.leader.name}")
        return Choice(
            models=_candidates(contest),
            best_mixture=_comparison_of(contest.leader, rounds, job, reasons, all_rounds),
            seed=job.sampling.seed,
            settings=plain(settings),
            interrupted=interrupted,
        )

    try:
        contest.run()
    except KeyboardInterrupt:
        if not contest.models:
            raise
        raise ChoiceInterrupted(partial(concluded, interrupted=True)) from None
    return concluded(interrupted=False)


def _comparison_of(
    winner: ScoredModel, rounds: Rounds, job: Job, reasons: dict[str, str], all_rounds: int
) -> Comparison:
    """Set EM beside the posterior for the winner, from the fit and the draws that it has."""
    fit = replace(winner.fit, problem=winner.fit.problem.on(rounds))  # workers lack the table
    job = replace(job, bootstrap=None)
    if winner.run is None:  # the choice was interrupted, and there is only EM to show
        job = replace(job, method="em", flag=None)
    job.check_flag(fit.problem)
    winners_job = replace(
        job,
        mixture=replace(
            job.mixture,
            spread=winner.spread,
            unit_effect=fit.mixture.unit_effect
            if fit.unit_sd is not None
            else job.mixture.unit_effect,
        ),
        sampling=fastest(job.sampling),
    )
    is_plain = fit.spread is None and fit.unit_sd is None
    may_vary = is_plain and job.mixture.spread == AUTO and can_show_spread(fit.problem)
    return assemble(
        winners_job,
        SettledFit(case_of(fit, job), reasons=reasons, rates_may_vary=may_vary),
        run=winner.run,
        target=winner.target,
        all_rounds=all_rounds,
    )


def _candidates(contest: Contest) -> tuple[Candidate, ...]:
    loos = [model.loo for model in contest.models if model.loo]
    best_loo = max(loos, key=lambda loo: loo.elpd, default=None)
    return tuple(
        replace(_candidate(model, probability, best_loo), converged=contest.has_converged(model))
        for model, probability in zip(contest.models, contest.probabilities.tolist(), strict=True)
    )


def _candidate(model: ScoredModel, probability: float, best_loo: Loo | None) -> Candidate:
    """Keep the figures that users see of a model."""
    candidate = Candidate(
        name=model.name,
        coins=model.coins,
        spread=model.spread,
        log_likelihood=model.fit.log_likelihood,
        bic=model.fit.bic,
        log_evidence=model.evidence.log_evidence,
        probability=probability,
        log_odds_for_zeros=model.for_zeros,
        estimate=plain(_estimate_record(model.fit)),
        set_aside=model.set_aside,
        bootstrap_p=model.bootstrap_p,
        **figures_of_fit(model.fit),
    )
    if model.loo is None:
        return candidate
    return replace(
        candidate,
        sampled=True,
        log_evidence_error=plain(model.evidence.error),
        elpd_loo=model.loo.elpd,
        elpd_loo_error=model.loo.standard_error(),
        elpd_difference_error=model.loo.standard_error(best_loo),
        pareto_k=model.loo.worst_pareto_k,
        unreliable_units=model.loo.n_unreliable,
    )


def _estimate_record(fit: Fit) -> dict[str, Any]:
    """Return every block; and for a beta-binomial, its parameters under their usual names too."""
    record: dict[str, Any] = {"coins": fit.coins}
    record |= fit.problem.space.as_record(fit.parameters)
    if fit.theta.size == 1 and fit.spread is not None:
        beta_binomial = BetaBinomialFit.of(fit)
        record["mean"] = beta_binomial.mean
        record["correlation"] = beta_binomial.correlation
        record["alpha"] = beta_binomial.alpha
        record["beta"] = beta_binomial.beta
    return record
