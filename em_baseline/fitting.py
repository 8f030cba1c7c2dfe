"""`fit`, and the result that it returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import xlog1py, xlogy

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import MAX_STEPS, InputError, interval_level, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.likelihood import IMPOSSIBLE, Objective, label_probabilities
from em_baseline.model.mixture import Mixture, PerCoin, Problem, prepare
from em_baseline.search.best_fit import Optimum, Path, best_fit
from em_baseline.search.textbook import plain_em, starting_point
from em_baseline.uncertainty.intervals import Intervals, profile_intervals


@dataclass(frozen=True, eq=False)
class Step:
    """Parameters, and the E-step at them. Tables are (row, coin), and are made when asked for."""

    theta: Floats
    weights: Floats
    log_likelihood: float
    rounds: Rounds = field(repr=False)
    problem: Problem = field(repr=False)

    @property
    def pattern_probabilities(self) -> Floats:
        return label_probabilities(self.problem.patterns, self.theta, self.weights)

    @property
    def label_probabilities(self) -> Floats:
        return self.pattern_probabilities[self.rounds.pattern_of_row]

    @property
    def sequence_log_likelihoods(self) -> Floats:
        """The log probability of each row's tosses, in their order, under each coin."""
        heads, tosses = self.rounds.heads[:, None], self.rounds.tosses[:, None]
        return np.asarray(xlogy(heads, self.theta) + xlog1py(tosses - heads, -self.theta))

    @property
    def expected_heads(self) -> Floats:
        return self._shared_out(self.rounds.heads)

    @property
    def expected_tails(self) -> Floats:
        return self._shared_out(self.rounds.tosses - self.rounds.heads)

    def _shared_out(self, tosses: Ints) -> Floats:
        return np.nan_to_num(self.label_probabilities) * (tosses * self.rounds.counts)[:, None]


@dataclass(frozen=True, eq=False)
class Fit(Step):
    """EM's estimate: the last step of the winning start, or of the user's own.

    `optima` lists the distinct optima that the search found, the best first, even after a start.
    """

    path: Path = field(repr=False)
    optima: tuple[Optimum, ...] = field(repr=False)
    from_start: bool = field(repr=False)
    stopped_early: bool = field(repr=False)  # by the number of steps that was asked for
    known_intervals: dict[float, Intervals] = field(default_factory=dict, repr=False)

    @property
    def coins(self) -> tuple[str, ...]:
        return self.problem.coins.names

    @property
    def converged(self) -> bool:
        return self.path.converged

    @cached_property
    def trace(self) -> tuple[Step, ...]:
        """The start, and the parameters after each step."""
        steps = zip(self.path.theta, self.path.weights, self.path.log_likelihood, strict=True)
        return tuple(Step(t, w, float(v), self.rounds, self.problem) for t, w, v in steps)

    def intervals(self, level: float = 0.95) -> Intervals:
        """Return profile-likelihood intervals around the best optimum."""
        level = interval_level(level)
        if level not in self.known_intervals:
            self.known_intervals[level] = profile_intervals(
                Objective.of(self.problem), self.problem.coins, self.optima, level
            )
        return self.known_intervals[level]


def fit(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    start: PerCoin[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> Fit:
    """Estimate the coins by maximum likelihood. Priors play no part, except in naming.

    Parameters
    ----------
    start : a theta for each coin. Plain EM then runs from there alone, with equal weights at first.
        Without it, many starts are searched for the best optimum.
    steps : stop plain EM after this many steps.
    seed : seeds the search's random starts. The answer should not depend on it.

    Examples
    --------
    >>> rounds = Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> fit(rounds, Mixture(weights="equal"), start=[0.6, 0.5]).theta.round(2)
    array([0.8 , 0.52])
    """
    problem = prepare(rounds, mixture, start)
    if steps is not None:
        whole_number("steps", steps, 0, MAX_STEPS)
        if start is None:
            raise InputError("steps counts plain EM's steps from a start; give a start too.")
    point = None if start is None else starting_point(problem.coins, start)
    objective = Objective.of(problem)
    path, optima = best_fit(objective, problem.coins, seed)
    if point is not None:
        path = plain_em(objective, problem.coins, point, steps)
    end = path.end
    return Fit(
        end.theta,
        end.weights,
        end.log_likelihood,
        rounds,
        problem,
        path,
        tuple(optima),
        from_start=start is not None,
        stopped_early=steps is not None and not path.converged,
    )


def log_likelihood(
    rounds: Rounds, theta: PerCoin[float], weights: str | PerCoin[float] = "equal"
) -> float:
    """Return the log likelihood of the rounds at given parameters, coefficients included."""
    problem = prepare(rounds, Mixture(weights=weights), theta)
    point = starting_point(problem.coins, theta)
    value = float(Objective.of(problem).value(point.theta, point.weights)[0])
    return value if value > IMPOSSIBLE else -np.inf
