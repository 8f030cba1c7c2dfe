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
from em_baseline.arrays import Floats, Ints
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import matching_order
from em_baseline.model.problem import prepare
from em_baseline.simulation import Simulation


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer for one data set, with the coins in any order. Only theta is needed."""

    theta: ArrayLike  # (coin,), or (coin, item)
    weights: ArrayLike | None = None
    theta_interval: ArrayLike | None = None  # (coin, 2)
    weights_interval: ArrayLike | None = None
    label_probabilities: ArrayLike | None = None  # (round, coin)
    spread: ArrayLike | None = None
    spread_interval: ArrayLike | None = None


type Estimator = Callable[[Rounds, Mixture, int], Estimate | ArrayLike]


def by_em(level: float, estimate: str, rounds: Rounds, mixture: Mixture, _seed: int) -> Estimate:
    fit = fitting.fit(rounds, mixture, estimate=estimate)
    if not fit.converged:
        raise RuntimeError("EM did not converge")
    return _estimate(fit.parameters, fit.intervals(level).parameters, fit.label_probabilities)


def by_posterior(
    level: float, sampling: Sampling, rounds: Rounds, mixture: Mixture, seed: int
) -> Estimate:
    problem = prepare(rounds, mixture)
    run = run_sampler(Target(problem), replace(sampling, seed=seed))
    if run.diagnostics.converged is False:
        raise RuntimeError(f"not converged: {'; '.join(run.diagnostics.faults)}")
    ends = [(1 - level) / 2, (1 + level) / 2]
    return _estimate(
        {name: draws.mean(axis=(0, 1)) for name, draws in run.parameters.items()},
        {
            name: np.moveaxis(np.quantile(draws, ends, axis=(0, 1)), 0, -1)
            for name, draws in run.parameters.items()
        },
        mean_probabilities(problem, problem, run.draws.points)[rounds.pattern_of_row],
    )


def _estimate(values: Parameters, intervals: Parameters, labels: Floats) -> Estimate:
    ends = {f"{name}_interval": own for name, own in intervals.items()}
    return Estimate(**values, **ends, label_probabilities=labels)


def trial(
    estimator: Estimator, truth: Simulation, mixture: Mixture, seed: int
) -> Iterator[list[Any]]:
    """Yield parameter, truth, estimate, lower, upper, Brier score, seconds and error.

    The true coins are named A, B, … by falling theta, and the estimated ones matched to them.
    """
    n_coins = len(truth.coins)
    true_order = _by_falling_theta(truth.theta)
    true = {"theta": truth.theta[true_order]}
    if n_coins > 1 and mixture.weights == "estimate":
        true["weights"] = truth.weights[true_order]
    if mixture.spread in ("shared", "by-coin"):
        true["spread"] = truth.parameters.get("spread", np.zeros(n_coins))[true_order]
    found = {name: np.full((*values.shape, 3), np.nan) for name, values in true.items()}
    brier, error = np.nan, ""
    rounds = truth.rounds  # a copy for each method, which so cannot change another's data
    began = time.perf_counter()
    try:
        found, probabilities = _matched(estimator(rounds, mixture, seed), true, len(rounds))
        made_by = truth.true_labels[:, None] == true_order
        brier = float(((probabilities - made_by) ** 2).sum(axis=1).mean())
    except Exception as failure:  # a failed replicate is counted, never dropped
        error = f"{type(failure).__name__}: {failure}"
    seconds = time.perf_counter() - began
    for name, values in true.items():
        for coin, *item in np.ndindex(values.shape):
            place = ",".join([truth.coins[coin], *(truth.space.items[i] for i in item)])
            numbers = values[coin, *item].item(), *found[name][coin, *item].tolist()
            yield [f"{name}[{place}]", *numbers, brier, seconds, error]


def _matched(
    answer: Estimate | ArrayLike, true: Parameters, n_rounds: int
) -> tuple[Parameters, Floats]:
    """Return estimates with their intervals (coin, …, 3), and label probabilities."""
    estimate = answer if isinstance(answer, Estimate) else Estimate(answer)

    def part(name: str, *shape: int) -> Floats:
        if (given := getattr(estimate, name)) is None and name != "theta":
            return np.full(shape, np.nan)
        values = np.asarray(given, dtype=float)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{name} must hold finite numbers in the shape {shape}")
        return values

    theta, n_coins = part("theta", *true["theta"].shape), len(true["theta"])
    order = _by_falling_theta(theta)
    if theta.ndim > 1:
        order = order[matching_order(theta[order][None], true["theta"], [np.arange(n_coins)])[0]]
    found = {
        name: np.concatenate(
            [part(name, *own.shape)[..., None], part(f"{name}_interval", *own.shape, 2)], axis=-1
        )[order]
        for name, own in true.items()
    }
    return found, part("label_probabilities", n_rounds, n_coins)[:, order]


def _by_falling_theta(theta: Floats) -> Ints:
    return np.argsort(-theta.reshape(len(theta), -1).mean(axis=1), kind="stable")
