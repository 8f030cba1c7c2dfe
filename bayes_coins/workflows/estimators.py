"""The methods that a study compares, and how their answers are matched to the truth."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_coins.engines.base import Target
from bayes_coins.posterior.assignment import mean_probabilities
from bayes_coins.posterior.sampling import run_sampler
from bayes_coins.settings import Sampling
from em_baseline import fitting
from em_baseline.arrays import Floats
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import prepare
from em_baseline.simulation import Simulation


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer for one data set, with the coins in any order. Only theta is needed."""

    theta: ArrayLike  # (coin,)
    weights: ArrayLike | None = None
    theta_interval: ArrayLike | None = None  # (coin, 2)
    weights_interval: ArrayLike | None = None
    label_probabilities: ArrayLike | None = None  # (round, coin)


type Estimator = Callable[[Rounds, Mixture, int], Estimate | ArrayLike]


def by_em(level: float, rounds: Rounds, mixture: Mixture, _seed: int) -> Estimate:
    fit = fitting.fit(rounds, mixture)
    if not fit.converged:
        raise RuntimeError("EM did not converge")
    intervals = fit.intervals(level)
    return Estimate(
        fit.theta, fit.weights, intervals.theta, intervals.weights, fit.label_probabilities
    )


def by_posterior(
    level: float, sampling: Sampling, rounds: Rounds, mixture: Mixture, seed: int
) -> Estimate:
    problem = prepare(rounds, mixture)
    run = run_sampler(Target(problem), replace(sampling, seed=seed))
    if run.diagnostics.converged is False:
        raise RuntimeError(f"not converged: {'; '.join(run.diagnostics.faults)}")
    theta, weights = run.parameters["theta"], run.parameters["weights"]
    ends = [(1 - level) / 2, (1 + level) / 2]
    return Estimate(
        theta.mean(axis=(0, 1)),
        weights.mean(axis=(0, 1)),
        np.quantile(theta, ends, axis=(0, 1)).T,
        np.quantile(weights, ends, axis=(0, 1)).T,
        mean_probabilities(problem, problem, run.draws.points)[rounds.pattern_of_row],
    )


def trial(
    estimator: Estimator, truth: Simulation, mixture: Mixture, seed: int
) -> Iterator[list[Any]]:
    """Yield parameter, truth, estimate, lower, upper, Brier score, seconds and error.

    The true coins and the estimated ones are matched by falling theta, and named A, B, … so.
    """
    n_coins = len(truth.coins)
    true_order = np.argsort(-truth.theta, kind="stable")
    found, brier, error = np.full((2, n_coins, 3), np.nan), np.nan, ""
    rounds = truth.rounds  # a copy for each method, which so cannot change another's data
    began = time.perf_counter()
    try:
        answer = estimator(rounds, mixture, seed)
        found, probabilities = _matched(answer, n_coins, len(rounds))
        made_by = truth.true_labels[:, None] == true_order
        brier = float(((probabilities - made_by) ** 2).sum(axis=1).mean())
    except Exception as failure:  # a failed replicate is counted, never dropped
        error = f"{type(failure).__name__}: {failure}"
    seconds = time.perf_counter() - began
    estimated_weights = n_coins > 1 and mixture.weights == "estimate"
    kinds = {"theta": truth.theta} | ({"weights": truth.weights} if estimated_weights else {})
    for (kind, true), rows in zip(kinds.items(), found.tolist(), strict=False):
        for name, value, row in zip(truth.coins, true[true_order].tolist(), rows, strict=True):
            yield [f"{kind}[{name}]", value, *row, brier, seconds, error]


def _matched(answer: Estimate | ArrayLike, n_coins: int, n_rounds: int) -> tuple[Floats, Floats]:
    """Return estimates with their intervals (kind, coin, 3), and label probabilities."""
    estimate = answer if isinstance(answer, Estimate) else Estimate(answer)

    def part(name: str, *shape: int) -> Floats:
        if (given := getattr(estimate, name)) is None and name != "theta":
            return np.full(shape, np.nan)
        values = np.asarray(given, dtype=float)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{name} must hold finite numbers in the shape {shape}")
        return values

    order = np.argsort(-part("theta", n_coins), kind="stable")
    found = [
        np.column_stack([part(kind, n_coins), part(f"{kind}_interval", n_coins, 2)])[order]
        for kind in ("theta", "weights")
    ]
    return np.array(found), part("label_probabilities", n_rounds, n_coins)[:, order]
