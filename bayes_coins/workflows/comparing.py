"""EM, the posterior, or both, on one set of rounds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Target
from bayes_coins.results.base import NotConverged, Result, plain, versions
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.findings import findings_of
from bayes_coins.settings import Sampling
from em_baseline import fitting
from em_baseline.checks import MAX_COINS, InputError, interval_level, listing, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin, prepare
from em_baseline.simulation import chosen_seed

if TYPE_CHECKING:
    import xarray as xr

    from bayes_coins.posterior.sampling import Run

METHODS = ("compare", "em", "sample")
_FEWEST_DRAWS_TO_CHOOSE = 100
_LIBRARIES = {"nuts": ("pymc", "nutpie"), "gibbs": ("numba",)}


@dataclass(frozen=True)
class Job:
    """Everything about a fit but the rounds."""

    method: str
    mixture: Mixture
    sampling: Sampling
    level: float = 0.95
    start: PerCoin[float] | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", interval_level(self.level))

    def check_open_to_choice(self, max_coins: int | None) -> None:
        if fixing := self.mixture.fixing_the_number() + ["start"] * (self.start is not None):
            raise InputError(
                "choose tries every number of coins, so it cannot take settings that fix the "
                f"number: {listing(fixing)}."
            )
        if max_coins is not None:
            whole_number("max_coins", max_coins, 1, MAX_COINS)
        if self.sampling.draws < _FEWEST_DRAWS_TO_CHOOSE:
            raise InputError(f"choose needs at least {_FEWEST_DRAWS_TO_CHOOSE} draws in a chain.")

    def settings(self) -> dict[str, Any]:
        given = {"start": self.start, "steps": self.steps}
        if self.method != "em":
            given |= {n: getattr(self.sampling, n) for n in ("engine", "draws", "chains")}
        return dict(plain({name: value for name, value in given.items() if value is not None}))


def sample(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
) -> "xr.DataTree":
    """Draw from the posterior, with the coins named in every draw.

    The tree's `posterior` holds `theta` and `weights` (chain, draw, coin), and `label` (chain,
    draw, round) up to a million values. Its `labels` group holds label probabilities by pattern.
    Raises NotConverged, which carries the tree, if working harder did not bring convergence.
    """
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    problem = prepare(rounds, mixture)
    from bayes_coins.posterior.sampling import run_sampler
    from bayes_coins.posterior.tree import build_tree

    run = run_sampler(Target(problem), sampling)
    tree = build_tree(rounds, problem, run, sampling.seed)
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
    tree: "xr.DataTree | None" = None,
    method: str = "compare",
) -> Comparison:
    """Fit by EM, sample the posterior, and set the two side by side.

    Parameters
    ----------
    level : of both kinds of interval.
    start, steps : run plain EM from this start, for at most this many steps.
    tree : draws made elsewhere, to use in place of sampling. Their coins are named by the mixture.
    method : "em" or "sample" runs only that half.

    Raises NotConverged, which carries the comparison, if either method did not converge.
    """
    if method not in METHODS:
        raise InputError(f"method is {method!r}; expected compare, em or sample.")
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    job = Job(method, mixture or Mixture(), sampling, level, start, steps)
    return trusted(run_job(rounds, job, tree=tree))


def trusted[Kind: Result](result: Kind) -> Kind:
    if result.trouble:
        raise NotConverged(result.trouble, result)
    return result


def run_job(
    rounds: Rounds, job: Job, *, tree: "xr.DataTree | None" = None, all_rounds: int = 0
) -> Comparison:
    """Return the comparison, converged or not. `all_rounds` is as in `build_tree`."""
    job.sampling.check_size(len(prepare(rounds, job.mixture, job.start).coins))
    progress.say("Fitting by EM")
    # Even where it is not shown, the findings rest on the best likelihood.
    fit = fitting.fit(rounds, job.mixture, start=job.start, steps=job.steps)
    if job.method == "em":
        return assemble(job, fit)
    progress.say("Loading the samplers")
    from bayes_coins.posterior.diagnostics import diagnose
    from bayes_coins.posterior.sampling import Run, run_sampler
    from bayes_coins.posterior.tree import adopt_tree

    if tree is not None:
        tree, draws = adopt_tree(tree, fit.problem)
        run = Run(draws, diagnose(draws, fit.problem.coins), "external", ())
        return assemble(job, fit, run, tree=tree)
    target = Target(fit.problem)
    return assemble(job, fit, run_sampler(target, job.sampling), target, all_rounds=all_rounds)


def assemble(
    job: Job,
    fit: fitting.Fit,
    run: "Run | None" = None,
    target: Target | None = None,
    *,
    tree: "xr.DataTree | None" = None,
    all_rounds: int = 0,
) -> Comparison:
    em_shown = job.method != "sample"
    posterior = labels = None
    libraries: tuple[str, ...] = ()
    if run:
        from bayes_coins.posterior.summary import summarise
        from bayes_coins.posterior.tree import build_tree

        if tree is None:
            tree = build_tree(fit.rounds, fit.problem, run, job.sampling.seed, all_rounds)
        estimate = np.concatenate([fit.theta, fit.weights]) if em_shown else None
        posterior = summarise(tree, run, target, job.level, estimate)
        labels = np.asarray(tree["labels/probability"])
        libraries = ("arviz", *_LIBRARIES.get(run.engine, ()))
    progress.say("Checking the fit")
    return Comparison(
        fit.rounds,
        replace(job.mixture, coins=len(fit.coins)),
        fit.problem,
        fit if em_shown else None,
        tree,
        posterior,
        findings_of(fit, posterior, labels, em_shown=em_shown),
        job.level,
        job.sampling.seed,
        job.settings(),
        versions(*libraries),
    )
