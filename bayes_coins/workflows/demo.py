"""The fits behind the two-coin walk-through."""

import numpy as np

from bayes_coins.engines import exact
from bayes_coins.engines.base import Request, Target
from bayes_coins.example import two_coins_path
from bayes_coins.results.comparison import Comparison
from bayes_coins.settings import Sampling
from bayes_coins.tables.reading import read_rounds
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.job import Job
from em_baseline import Fit, Mixture, fit
from em_baseline.arrays import Floats
from em_baseline.model.problem import Problem

_START = (0.6, 0.5)  # the paper's
_ENOUGH_FOR_TWO_DECIMALS = Request(draws=1_000_000, chains=1, seed=0)


def run_demo(sampling: Sampling, level: float) -> tuple[Fit, Comparison, Floats]:
    """Return the fit with labels known, the comparison without, and the exact posterior's means."""
    mixture = Mixture(weights="equal")
    with_labels = fit(read_rounds(two_coins_path(), label="true_coin"), mixture)
    job = Job(
        method="compare",
        mixture=mixture,
        sampling=sampling,
        level=level,
        start=_START,
    )
    comparison = run_job(read_rounds(two_coins_path()), job)
    return with_labels, comparison, _exact_means(comparison.problem)


def _exact_means(problem: Problem) -> Floats:
    """Return the posterior means of the higher theta and of the lower."""
    draws = exact.draw(Target(problem), _ENOUGH_FOR_TWO_DECIMALS)
    theta = problem.space.constrain(draws.points)["theta"]
    highest_first = np.sort(theta)[..., ::-1]
    return np.asarray(highest_first.mean(axis=(0, 1)))
