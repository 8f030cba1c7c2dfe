"""The findings on a researcher's own model. The usual rules would judge the built-in one.

Its fit is judged by a posterior predictive check (Gelman, Meng and Stern, 1996).
At each of some draws the data is drawn again. If the model is right, the real data is no less
likely under that draw than the replicate is.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case, Finding
from bayes_coins.findings.estimates import not_converged
from bayes_coins.posterior.assignment import thinned
from bayes_coins.posterior.own_model import Sampled
from bayes_coins.wording import Vocabulary
from em_baseline.data.patterns import Patterns, log_choose
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.generating import replicate, some_units

_REPLICATES = 200
_MOST_UNITS = 5000


def findings_of_own_model(case: Case, sampled: Sampled, seed: int) -> tuple[Finding, ...]:
    messages = {
        "own_model": _what_the_columns_are(case),
        "not_converged": not_converged(case),
        "poor_fit": _poor_fit(sampled, seed),
    }
    return tuple(Finding(kind, message) for kind, message in messages.items() if message)


def _what_the_columns_are(case: Case) -> str:
    words = case.words
    message = (
        f"The posterior is that of your model, in which the {words.theta}s or the weights differ "
        f"from {words.round} to {words.round}; the table gives their means over the data."
    )
    if case.em_shown:
        message += " EM's column is the nearest built-in model, in which they do not."
    return message


def _poor_fit(sampled: Sampled, seed: int) -> str | None:
    problem = sampled.problem.as_simulated()
    units = some_units(problem.patterns.tossed, _MOST_UNITS)
    rng = np.random.default_rng(seed)

    def log_likelihood(data: Patterns, point: np.ndarray) -> float:
        coefficients = data.summed(log_choose(data.kinds.tosses, data.kinds.heads))
        by_cell = replace(problem, patterns=replace(data, log_coefficient=coefficients))
        return float(unit_log_likelihoods(by_cell, point[None]).sum())

    shortfalls = []
    for point in thinned(problem, sampled.points, _REPLICATES):
        _, heads = replicate(problem, units, point, rng)
        shortfalls.append(
            log_likelihood(units.with_heads(heads), point) - log_likelihood(units, point)
        )
    if np.mean(shortfalls) <= ndtri(1 - CHANCE_LEVEL) * np.std(shortfalls):
        return None
    words = Vocabulary.of(problem.rounds)
    return (
        f"The {words.round}s vary more than your model can explain: data that is drawn from it has "
        f"a log likelihood higher by {np.mean(shortfalls):,.1f}, give or take "
        f"{np.std(shortfalls):,.1f}. Its intervals may be too narrow."
    )
