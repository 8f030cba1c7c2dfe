"""The methods that a study compares, and the form of their answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bayes_coins.engines.base import Target
from bayes_coins.posterior.assignment import mean_probabilities
from bayes_coins.posterior.sampling import run_sampler
from bayes_coins.settings import Sampling
from em_baseline import fitting
from em_baseline.arrays import Floats
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import prepare


# A study looks up each block that it fits under the block's name, and `name_interval`.
@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer for one data set, as your own estimators return it to `study`.

    The coins may come in any order, if it is the same in every array: the study matches them to the
    truth. Only theta is needed, and whatever is left out is not scored.

    Parameters
    ----------
    theta : array
        Each coin's chance of heads: (coin,), or with items (coin, item).
    weights : array, optional
        Each coin's share of the rounds: (coin,).
    theta_interval : array, optional
        The shape of `theta`, with a last axis of lower and upper end.
    weights_interval : array, optional
        The lower and upper end of each weight: (coin, 2).
    label_probabilities : array, optional
        The chance that each coin made each round: (round, coin).
    spread : array, optional
        The correlation of two tosses in a round: (coin,). It is scored if the mixture has a spread.
    spread_interval : array, optional
        The lower and upper end of each spread: (coin, 2).
    unit_sd, unit_sd_interval : array, optional
        The same, for a unit effect.

    Examples
    --------
    An estimator that splits the rounds at their mean share of heads:

    >>> import bayes_coins as bc
    >>> def split(rounds, mixture, seed):
    ...     shares = rounds.heads / rounds.tosses
    ...     high = shares > shares.mean()
    ...     theta = [shares[high].mean(), shares[~high].mean()]
    ...     return bc.Estimate(theta, weights=[high.mean(), 1 - high.mean()])
    >>> estimate = split(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), bc.Mixture(), seed=1)
    >>> [f"{theta:.2f}" for theta in estimate.theta]
    ['0.80', '0.45']

    To set it beside EM and the posterior, call ``bc.study(estimators={"split": split})``.
    """

    theta: ArrayLike
    weights: ArrayLike | None = None
    theta_interval: ArrayLike | None = None
    weights_interval: ArrayLike | None = None
    label_probabilities: ArrayLike | None = None
    spread: ArrayLike | None = None
    spread_interval: ArrayLike | None = None
    unit_sd: ArrayLike | None = None
    unit_sd_interval: ArrayLike | None = None


type Estimator = Callable[[Rounds, Mixture, int], Estimate | ArrayLike]  # the int is a seed


def by_em(rounds: Rounds, mixture: Mixture, _seed: int, *, level: float, estimate: str) -> Estimate:
    """Return EM's estimate, with its profile-likelihood intervals."""
    fit = fitting.fit(rounds, mixture, estimate=estimate)
    if not fit.converged:
        raise RuntimeError("EM did not converge")
    return _estimate(fit.parameters, fit.intervals(level).parameters, fit.label_probabilities)


def by_posterior(
    rounds: Rounds, mixture: Mixture, seed: int, *, level: float, sampling: Sampling
) -> Estimate:
    """Return the posterior's means, with its equal-tailed intervals."""
    problem = prepare(rounds, mixture)
    run = run_sampler(Target(problem), replace(sampling, seed=seed))
    if run.diagnostics.converged is False:
        raise RuntimeError(f"not converged: {'; '.join(run.diagnostics.faults)}")
    quantiles = [(1 - level) / 2, (1 + level) / 2]
    means = {}
    intervals = {}
    for name, draws in run.parameters.items():
        means[name] = draws.mean(axis=(0, 1))
        intervals[name] = np.moveaxis(np.quantile(draws, quantiles, axis=(0, 1)), 0, -1)
    by_pattern = mean_probabilities(problem, problem, run.draws.points)
    return _estimate(means, intervals, by_pattern[rounds.pattern_of_row])


def _estimate(values: Parameters, intervals: Parameters, label_probabilities: Floats) -> Estimate:
    interval_fields = {f"{name}_interval": ends for name, ends in intervals.items()}
    return Estimate(**values, **interval_fields, label_probabilities=label_probabilities)
