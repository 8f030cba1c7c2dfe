"""EM, the posterior, or both, on one set of rounds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Target
from bayes_coins.findings.base import Case
from bayes_coins.findings.gathering import findings_of
from bayes_coins.posterior.engine_choice import check_engine
from bayes_coins.results.base import NotConverged, Result, versions
from bayes_coins.results.comparison import Comparison
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.workflows.defaults import SettledFit, explained, fit_by_default
from bayes_coins.workflows.job import METHODS, Job
from em_baseline.checks import InputError, one_of
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.model.problem import prepare
from em_baseline.simulation import chosen_seed

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayes_coins.posterior.sampling import Run

# The libraries whose versions an engine's draws depend on, besides NumPy and SciPy.
_LIBRARIES = {
    "nuts": ("pymc", "nutpie"),
    "gibbs": ("numba",),
}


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

    Parameters
    ----------
    rounds : Rounds
        The data.
    mixture : Mixture, optional
        What is assumed about the coins. By default there are two plain ones.
    engine : {"auto", "nuts", "gibbs", "exact", "textbook"}
        What draws from the posterior. "auto" takes "nuts" where that is safe and quick, and else
        "gibbs". "exact" and "textbook" take only plain coins.
    draws : int
        In each chain.
    chains : int
        How many chains are run.
    seed : int, optional
        Drawn and recorded if it is not given.
    named : bool
        If false, the coins are left as the engine drew them, and may swap from draw to draw.

    Returns
    -------
    DataTree
        Its `posterior` holds `theta`, `weights` and any other block as (chain, draw, coin, …), and
        `label` as (chain, draw, round) up to a million values. Its `labels` group holds the label
        probabilities by pattern.

    Raises
    ------
    NotConverged
        If working harder did not bring convergence. Its `result` is the tree.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> tree = bc.sample(rounds, bc.Mixture(weights="equal"), engine="exact", seed=1)
    >>> theta = tree["posterior/theta"]
    >>> theta.dims
    ('chain', 'draw', 'coin')
    >>> theta.mean(["chain", "draw"]).values.round(1)
    array([0.8, 0.5])
    """
    sampling = Sampling(
        engine=engine,
        draws=draws,
        chains=chains,
        seed=chosen_seed(seed),
    )
    problem = prepare(rounds, mixture)
    from bayes_coins.posterior.renaming import before_naming
    from bayes_coins.posterior.sampling import run_sampler
    from bayes_coins.posterior.tree import build_tree

    run = run_sampler(Target(problem), sampling)
    tree = build_tree(problem, run, sampling.seed)
    if not named:
        tree = before_naming(tree)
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
    model: pm.Model | None = None,
    method: str = "compare",
    estimate: str = "ml",
    flag: str | None = None,
    fdr: float = USUAL_FDR,
    condition: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Comparison:
    """Fit by EM, sample the posterior, and set the two side by side.

    Parameters
    ----------
    rounds : Rounds
        The data.
    mixture : Mixture, optional
        What is assumed about the coins. By default there are two, with a spread if the rounds need
        one.
    engine : {"auto", "nuts", "gibbs", "exact", "textbook"}
        What draws from the posterior. "auto" takes "nuts" where that is safe and quick, and else
        "gibbs". "exact" and "textbook" take only plain coins.
    draws : int
        In each chain.
    chains : int
        How many chains are run.
    seed : int, optional
        Drawn and recorded if it is not given.
    level : float
        Of both kinds of interval.
    start : list or dict, optional
        A theta for each coin, from which plain EM then runs. Without it, many starts are searched.
    steps : int, optional
        Stop plain EM after this many steps from the start.
    tree : DataTree, optional
        Draws made elsewhere, to use in place of sampling. Their coins are named by the mixture.
    model : pymc.Model, optional
        The model that made `tree`. It is needed if its theta or weights go by round. Labels, rates,
        the check of fit and LOO are then that model's, and EM fits the nearest built-in one.
    method : {"compare", "em", "sample"}
        "em" or "sample" runs only that half.
    estimate : {"ml", "map"}
        "map" makes EM climb the posterior's density, in place of the likelihood.
    flag : str, optional
        The name of a coin, as many of whose units are marked as `fdr` allows.
    fdr : float
        The false discovery rate: the highest expected share of mistakes among those marks.
    condition : str, optional
        Which of two coins has the condition that the items test for. The result then has each
        test's `accuracy`.
    names : dict, optional
        The coins' names in every output, as in ``{"A": "ill", "B": "well"}``.

    Returns
    -------
    Comparison
        Print it for the report.

    Raises
    ------
    NotConverged
        If either method did not converge. Its `result` is the comparison.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> comparison = bc.compare(rounds, bc.Mixture(weights="equal"), engine="exact", seed=1)
    >>> comparison.em.theta.round(2)
    array([0.8 , 0.52])
    >>> [round(theta.mean, 1) for theta in comparison.posterior.theta]
    [0.8, 0.5]
    """
    one_of("method", method, METHODS)
    if tree is not None and method == "em":
        raise InputError('method="em" has no posterior, so it has no use for a tree.')
    if model is not None and tree is None:
        raise InputError("A model needs its draws too; sample it, and pass them as tree=.")
    sampling = Sampling(
        engine=engine,
        draws=draws,
        chains=chains,
        seed=chosen_seed(seed),
    )
    job = Job(
        method=method,
        mixture=mixture or Mixture(),
        sampling=sampling,
        level=level,
        start=start,
        steps=steps,
        estimate=estimate,
        flag=flag,
        fdr=fdr,
        condition=condition,
        names=names,
    )
    return trusted(run_job(rounds, job, tree=tree, model=model))


def trusted[Kind: Result](result: Kind) -> Kind:
    """Return a result that can be relied on, and raise NotConverged for any other."""
    if result.trouble:
        raise NotConverged(result.trouble, result)
    return result


def run_job(
    rounds: Rounds,
    job: Job,
    *,
    tree: xr.DataTree | None = None,
    model: pm.Model | None = None,
    all_rounds: int = 0,
) -> Comparison:
    """Return the comparison, converged or not. `all_rounds` is as in `build_tree`."""
    # Refuse what cannot be done before any slow work.
    problem = prepare(rounds, job.mixture, job.start)
    job.check_outputs(problem)
    if job.samples and tree is None:
        job.sampling.check_size(problem.space.shape)
        check_engine(job.sampling.engine, problem)

    # Even where EM is not shown, the findings rest on the best likelihood.
    settled = fit_by_default(rounds, job, stay_plain=tree is not None)
    if not job.samples:
        return assemble(job, settled)

    progress.say("Loading the samplers")
    from bayes_coins.posterior.adopting import adopt_tree
    from bayes_coins.posterior.sampling import run_sampler

    fit = settled.case.fit
    if tree is not None:
        tree, run = adopt_tree(tree, fit, job.sampling.seed, job.level, model)
        return assemble(job, settled, run=run, tree=tree)
    target = Target(fit.problem, fit.point)
    start = fit.trace[0].point if fit.from_start else None
    run = run_sampler(target, job.sampling, start)
    return assemble(job, settled, run=run, target=target, all_rounds=all_rounds)


def assemble(
    job: Job,
    settled: SettledFit,
    *,
    run: Run | None = None,
    target: Target | None = None,
    tree: xr.DataTree | None = None,
    all_rounds: int = 0,
) -> Comparison:
    """Put EM's fit and any draws together, and check them.

    A `run` comes with the `target` that it was drawn from or, if it was made elsewhere, its `tree`.
    """
    case = settled.case
    fit = case.fit
    libraries: tuple[str, ...] = ()
    if run is not None:
        from bayes_coins.posterior.tree import build_tree

        if tree is None:
            tree = build_tree(fit.problem, run, job.sampling.seed, all_rounds)
        case = _with_posterior(case, run, target, tree)
        libraries = ("arviz", *_LIBRARIES.get(run.engine, ()))
    progress.say("Checking the fit")
    comparison = Comparison(
        problem=fit.problem,
        asked=replace(job.mixture, coins=len(fit.coins)),
        em=fit if case.em_shown else None,
        tree=tree,
        posterior=case.posterior,
        findings=(),
        defaults=settled.reasons | explained(case, job),
        level=job.level,
        seed=job.sampling.seed,
        settings=job.settings(),
        versions=versions(*libraries),
        rates_may_vary=settled.rates_may_vary,
    )
    if comparison.has_own_likelihood:
        from bayes_coins.findings.own_model import findings_of_own_model

        findings = findings_of_own_model(case, comparison.sampled(), job.sampling.seed)
    else:
        findings = findings_of(case, settled.findings)
    comparison = replace(comparison, findings=findings)
    # The winner of a choice may have fewer coins than were named.
    names = {old: new for old, new in (job.names or {}).items() if old in fit.coins}
    return comparison.named(names) if names else comparison


def _with_posterior(case: Case, run: Run, target: Target | None, tree: xr.DataTree) -> Case:
    from bayes_coins.posterior.summary import summarise

    problem = case.fit.problem
    posterior = summarise(
        space=problem.space,
        run=run,
        target=target,
        level=case.level,
        em=case.fit.parameters if case.em_shown else None,
        all_units=np.asarray(tree["posterior/all_units"]) if problem.floor else None,
    )
    labels = np.asarray(tree["labels/probability"])
    return replace(case, posterior=posterior, points=run.draws.points, labels=labels)
