"""EM, the posterior, or both, on one set of rounds."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Target
from bayes_coins.findings.base import Case, Finding
from bayes_coins.findings.gathering import findings_of
from bayes_coins.posterior.engine_choice import check_engine
from bayes_coins.results.base import NotConverged, Result, versions
from bayes_coins.results.comparison import Comparison
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.workflows.defaults import explained, fit_by_default
from bayes_coins.workflows.job import METHODS, Job
from em_baseline.checks import InputError, one_of
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.model.problem import prepare
from em_baseline.simulation import chosen_seed

if TYPE_CHECKING:
    import xarray as xr

    from bayes_coins.posterior.sampling import Run

_LIBRARIES = {"nuts": ("pymc", "nutpie"), "gibbs": ("numba",)}


def sample(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    named: bool = True,
) -> xr.DataTree:
    """Draw from the posterior, with the coins named in every draw.

    The tree's `posterior` holds `theta`, `weights` and any other block (chain, draw, coin, …), and
    `label` (chain, draw, round) up to a million values. Its `labels` group holds label
    probabilities by pattern. With `named=False` the coins are left as the engine drew them.
    Raises NotConverged, which carries the tree, if working harder did not bring convergence.
    """
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    problem = prepare(rounds, mixture)
    from bayes_coins.posterior.renaming import before_naming
    from bayes_coins.posterior.sampling import run_sampler
    from bayes_coins.posterior.tree import build_tree

    run = run_sampler(Target(problem), sampling)
    tree = build_tree(problem, run, sampling.seed)
    tree = tree if named else before_naming(tree)
    if run.diagnostics.converged is False:
        faults = "; ".join(run.diagnostics.faults)
        raise NotConverged(f"The posterior has not converged: {faults}.", tree)
    return tree


def compare(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    level: float = 0.95,
    start: PerCoin[float] | None = None,
    steps: int | None = None,
    tree: xr.DataTree | None = None,
    method: str = "compare",
    estimate: str = "ml",
    flag: str | None = None,
    fdr: float = USUAL_FDR,
) -> Comparison:
    """Fit by EM, sample the posterior, and set the two side by side.

    Parameters
    ----------
    level : of both kinds of interval.
    start, steps : run plain EM from this start, for at most this many steps.
    tree : draws made elsewhere, to use in place of sampling. Their coins are named by the mixture.
    method : "em" or "sample" runs only that half.
    estimate : "map" makes EM climb the posterior's density, in place of the likelihood.
    flag, fdr : mark as many of this coin's units as keeps the expected share of mistakes to `fdr`.

    Raises NotConverged, which carries the comparison, if either method did not converge.
    """
    one_of("method", method, METHODS)
    if tree is not None and method == "em":
        raise InputError('method="em" has no posterior, so it has no use for a tree.')
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    job = Job(method, mixture or Mixture(), sampling, level, start, steps, estimate, flag, fdr)
    return trusted(run_job(rounds, job, tree=tree))


def trusted[Kind: Result](result: Kind) -> Kind:
    if result.trouble:
        raise NotConverged(result.trouble, result)
    return result


def run_job(
    rounds: Rounds, job: Job, *, tree: xr.DataTree | None = None, all_rounds: int = 0
) -> Comparison:
    """Return the comparison, converged or not. `all_rounds` is as in `build_tree`."""
    problem = prepare(rounds, job.mixture, job.start)
    if job.flag is not None:
        problem.coins.index(str(job.flag), "flag")
    if job.method != "em" and tree is None:
        job.sampling.check_size(problem.space.shape)
        check_engine(job.sampling.engine, problem)
    # Even where EM is not shown, the findings rest on the best likelihood.
    case, known, defaults = fit_by_default(rounds, job, stay_plain=tree is not None)
    fit, run, target = case.fit, None, None
    if job.method != "em":
        progress.say("Loading the samplers")
        from bayes_coins.posterior.adopting import adopt_tree
        from bayes_coins.posterior.sampling import run_sampler

        if tree is None:
            target = Target(fit.problem, fit.point)
            run = run_sampler(target, job.sampling, fit.trace[0].point if fit.from_start else None)
        else:
            tree, run = adopt_tree(tree, fit, job.sampling.seed)
    return assemble(job, case, run, target, tree, all_rounds, known, defaults)


def assemble(
    job: Job,
    case: Case,
    run: Run | None,
    target: Target | None,
    tree: xr.DataTree | None = None,
    all_rounds: int = 0,
    known: tuple[Finding, ...] = (),
    defaults: dict[str, str] | None = None,
) -> Comparison:
    fit, libraries = case.fit, tuple[str, ...]()
    if run:
        from bayes_coins.posterior.summary import summarise
        from bayes_coins.posterior.tree import build_tree

        if tree is None:
            tree = build_tree(fit.problem, run, job.sampling.seed, all_rounds)
        estimate = fit.parameters if case.em_shown else None
        all_units = np.asarray(tree["posterior/all_units"]) if fit.problem.floor else None
        posterior = summarise(fit.problem.space, run, target, job.level, estimate, all_units)
        labels = np.asarray(tree["labels/probability"])
        case = replace(case, posterior=posterior, points=run.draws.points, labels=labels)
        libraries = ("arviz", *_LIBRARIES.get(run.engine, ()))
    progress.say("Checking the fit")
    return Comparison(
        problem=fit.problem,
        asked=replace(job.mixture, coins=len(fit.coins)),
        em=fit if case.em_shown else None,
        tree=tree,
        posterior=case.posterior,
        findings=findings_of(case, known),
        defaults=(defaults or {}) | explained(case, job),
        level=job.level,
        seed=job.sampling.seed,
        settings=job.settings(),
        versions=versions(*libraries),
    )
