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

_START = (0.6, 0.5)
_ENOUGH_FOR_TWO_DECIMALS = Request(draws=1_000_000, chains=1, seed=0)


def run_demo(sampling: Sampling, level: float) -> tuple[Fit, Comparison, Floats]:
    """Return the fit with labels known, the comparison without, and the exact posterior's means."""
    mixture = Mixture(weights="equal")
    known = fit(read_rounds(two_coins_path(), label="true_coin"), mixture)
    job = Job("compare", mixture, sampling, level, _START)
    comparison = run_job(read_rounds(two_coins_path()), job)
    draws = exact.draw(Target(comparison.problem), _ENOUGH_FOR_TWO_DECIMALS)
    theta = comparison.problem.space.constrain(draws.points)["theta"]
    return known, comparison, np.sort(theta)[..., ::-1].mean(axis=(0, 1))
