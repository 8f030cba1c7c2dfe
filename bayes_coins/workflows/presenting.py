"""Other names, a condition or predictions for a saved result. None of them needs a new fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayes_coins.results.base import Result
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.settings import Sampling
from bayes_coins.workflows.job import Job
from em_baseline.checks import InputError


def presented(result: Result, wishes: Mapping[str, Any]) -> Result:
    """Return the result with these of `Job`'s "names", "condition" and "predict"."""
    match result:
        case Comparison():
            return _of_comparison(result, wishes)
        case Choice():
            best = _of_comparison(result.best_mixture, wishes)
            return replace(result, best_mixture=best, settings=result.settings | dict(wishes))
        case Groups():
            fitted: dict[str, Any] = {
                value: presented(fit, wishes) for value, fit in result.fitted.items()
            }
            settings = result.settings | dict(wishes)
            return replace(result, results=result.results | fitted, settings=settings)
    raise InputError("This result is a study, and has no coins to name or rows to predict for.")


def _of_comparison(saved: Comparison, wishes: Mapping[str, Any]) -> Comparison:
    never_used = Sampling(engine="auto", draws=1000, chains=4, seed=saved.seed)
    job = Job(method="em", mixture=saved.asked, sampling=never_used, **wishes)
    job.check_outputs(saved.problem)
    comparison = replace(saved, settings=saved.settings | job.settings())
    return comparison.named(job.names) if job.names else comparison
