"""Flags for a saved result, which may have been fitted with no thought of them."""

from dataclasses import replace

from bayes_coins.results.base import Result
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.settings import Sampling
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.defaults import opening_settings
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.parallel import fastest
from em_baseline.checks import InputError

_REFITTED = (
    "The saved fit could not give flags at the stated rate, so its rounds were fitted again for "
    "them. The file is as it was."
)


def with_flags(result: Result, flag: str, fdr: float) -> Result:
    """Return the result with flags, refitted wherever the flags need it."""
    if isinstance(result, Groups):
        flagged = {value: _of_one_fit(fit, flag, fdr) for value, fit in result.fitted.items()}
        return replace(result.flagging(flag, fdr), results=result.results | flagged)
    if not isinstance(result, Comparison | Choice):
        raise InputError("This result is a study, and has no rows to flag.")
    return _of_one_fit(result, flag, fdr)


def _of_one_fit(result: Comparison | Choice, flag: str, fdr: float) -> Comparison | Choice:
    if isinstance(result, Comparison):
        return _of_comparison(result, flag, fdr)
    # The winner's spread was chosen, and not named.
    winner = result.best_mixture
    asked = replace(winner.asked, spread=result.settings.get("spread", "none"))
    winner = _of_comparison(replace(winner, asked=asked), flag, fdr)
    return replace(result.flagging(flag, fdr), best_mixture=winner)


def _of_comparison(saved: Comparison, flag: str, fdr: float) -> Comparison:
    flagged = saved.flagging(flag, fdr)
    if saved.posterior and saved.posterior.engine == "external":
        return flagged
    settings = saved.settings
    sampling = Sampling(
        engine=settings.get("engine", "auto"),
        draws=settings.get("draws", 1000),
        chains=settings.get("chains", 4),
        seed=saved.seed,
    )
    job = Job(
        method="compare" if saved.em else "sample",
        mixture=saved.asked,
        sampling=fastest(sampling),
        level=saved.level,
        start=settings.get("start"),
        steps=settings.get("steps"),
        estimate=settings.get("estimate", "ml"),
        flag=flag,
        fdr=fdr,
        condition=settings.get("condition"),
        names=settings.get("names"),
        predict=settings.get("predict"),
    )
    needed = opening_settings(saved.rounds, job).decided
    if saved.posterior and all(getattr(saved.mixture, name) == needed[name] for name in needed):
        return flagged
    refitted = run_job(saved.rounds, job)
    return replace(refitted, defaults={"refitted": _REFITTED} | refitted.defaults)
