"""`fit`, and the result that it returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import xlog1py, xlogy

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import MAX_STEPS, InputError, interval_level, one_of, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.model.objective import Objective, label_probabilities, unit_log_likelihoods
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.space import Entry, Estimates, Parameters
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.best_fit import Optimum, Path, best_fit
from em_baseline.search.textbook import starting_point, starting_theta, textbook_em
from em_baseline.uncertainty.intervals import Intervals, intervals_around
from em_baseline.uncertainty.separation import limits
from em_baseline.uncertainty.unseen import all_units

ESTIMATES = ("ml", "map")


@dataclass(frozen=True, eq=False)
class Step(Estimates):
    """Parameters, and the E-step at them. Tables are (row, coin), and are made when asked for."""

    parameters: Parameters
    log_likelihood: float
    problem: Problem = field(repr=False)

    @property
    def rounds(self) -> Rounds:
        return self.problem.rounds

    @cached_property
    def point(self) -> Floats:
        return self.problem.space.unconstrain(self.parameters)

    @property
    def pattern_probabilities(self) -> Floats:
        return label_probabilities(self.problem, self.point)

    @property
    def label_probabilities(self) -> Floats:
        return self.pattern_probabilities[self.rounds.pattern_of_row]

    @property
    def sequence_log_likelihoods(self) -> Floats:
        """The log probability of each row's tosses, in their order, under each plain coin."""
        if len(self.problem.space.blocks) > 2 or self.problem.space.items:
            raise InputError("Only plain coins give every toss of a sequence the same chance.")
        heads, tosses = self.rounds.heads[:, None], self.rounds.tosses[:, None]
        return np.asarray(xlogy(heads, self.theta) + xlog1py(tosses - heads, -self.theta))

    @property
    def expected_heads(self) -> Floats:
        """Each row's heads shared among the coins; from a wide table, (row, coin, item)."""
        return self._shared_out(self.rounds.heads)

    @property
    def expected_tails(self) -> Floats:
        return self._shared_out(self.rounds.tosses - self.rounds.heads)

    def _shared_out(self, tosses: Ints) -> Floats:
        rows = np.nan_to_num(self.label_probabilities) * self.rounds.counts[:, None]
        return np.asarray(np.einsum("rk,r...->rk...", rows, tosses))


@dataclass(frozen=True, eq=False)
class Fit(Step):
    """EM's estimate: the last step of the winning start, or of the user's own.

    `theta` is (coin,) or (coin, item), and `slopes` is (coin, term). `optima` lists the distinct
    optima that the search found, the best first, even after a start.
    """

    path: Path = field(repr=False)
    optima: tuple[Optimum, ...] = field(repr=False)
    estimate: str = field(repr=False)  # "ml" or "map"
    from_start: bool = field(repr=False)
    stopped_early: bool = field(repr=False)  # by the number of steps that was asked for
    known_intervals: dict[float, Intervals] = field(default_factory=dict, repr=False)

    @property
    def coins(self) -> tuple[str, ...]:
        return self.problem.coins.names

    @property
    def items(self) -> tuple[str, ...]:
        return self.problem.space.items

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.problem.space.terms)

    @property
    def weight_terms(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.problem.space.weight_terms)

    @property
    def mixture(self) -> Mixture:
        """The mixture as it was fitted, with nothing left at "auto"."""
        return self.problem.mixture

    @property
    def converged(self) -> bool:
        return self.path.converged

    @property
    def bic(self) -> float:
        return bic(self.log_likelihood, self.problem)

    @cached_property
    def all_units(self) -> float | None:
        """Under a floor, the estimated number of units, seen or not."""
        return all_units(Objective(self.problem), self.point) if self.problem.floor else None

    @cached_property
    def trace(self) -> tuple[Step, ...]:
        """The start, and the parameters after each step."""
        steps = (self.path[step] for step in range(len(self.path)))
        return tuple(Step(s.parameters, s.log_likelihood, self.problem) for s in steps)

    def intervals(self, level: float = 0.95) -> Intervals:
        """Return profile intervals or, where there are very many thetas, Wilson's."""
        level = interval_level(level)
        if level not in self.known_intervals:
            objective = objective_of(self.problem, self.estimate)
            self.known_intervals[level] = intervals_around(
                objective, self.path[-1], self.optima, level
            )
        return self.known_intervals[level]

    def limits(self, level: float = 0.95) -> dict[Entry, float]:
        """Return the estimates that a separating covariate sends to a limit, and those limits."""
        return limits(self.problem.space, self.point, lambda: self.intervals(level).parameters)

    def classify(self, new: Rounds) -> Floats:
        """Return label probabilities (row, coin) for new rounds; NaN for an impossible one."""
        problem = self.problem.on(new)
        return label_probabilities(problem, self.point)[problem.rounds.pattern_of_row]

    def score(self, new: Rounds) -> float:
        """Return the total log likelihood of new rounds, as for cross-validation."""
        return _total(self.problem.on(new), self.point)


def fit(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    start: PerCoin[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    estimate: str = "ml",
) -> Fit:
    """Estimate the coins by maximum likelihood, or at the posterior's peak.

    Parameters
    ----------
    start : a theta for each coin. Plain EM then runs from there alone, with equal weights at first.
        Without it, many starts are searched for the best optimum.
    steps : stop plain EM after this many steps.
    seed : seeds the search's random starts. The answer should not depend on it.
    estimate : "ml", in which priors play no part except in naming, or "map".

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
    theta = None if start is None else starting_theta(problem.space, start)
    objective = objective_of(problem, estimate)
    path, optima = best_fit(objective, seed)
    if theta is not None:
        path = textbook_em(objective, theta, steps)
    return Fit(
        path[-1].parameters,
        path[-1].log_likelihood,
        problem,
        path,
        tuple(optima),
        estimate,
        from_start=start is not None,
        stopped_early=steps is not None and not path.converged,
    )


def objective_of(problem: Problem, estimate: str) -> Objective:
    one_of("estimate", estimate, ESTIMATES)
    if estimate == "ml":
        return Objective(problem)
    prior = LogPrior.of(problem.space, on_links=False)
    if min(prior.heads.min(), prior.tails.min(), prior.units.min()) < 0:
        raise InputError(
            "A prior with a parameter below 1 rises without end at a boundary, so the posterior "
            "has no peak; use parameters of 1 or more, or the estimate ml."
        )
    return Objective(problem).with_prior(prior)


def bic(log_likelihood: float, problem: Problem) -> float:
    n_units = problem.patterns.tossed.n_units
    return -2 * log_likelihood + problem.space.n_free * math.log(max(1, n_units))


def log_likelihood(
    rounds: Rounds,
    theta: PerCoin[float],
    weights: str | PerCoin[float] = "equal",
    *,
    labelled: str = "random",
) -> float:
    """Return the log likelihood of the rounds under plain coins, coefficients included."""
    problem = prepare(rounds, Mixture(weights=weights, labelled=labelled), theta)
    return _total(problem, starting_point(Objective(problem), starting_theta(problem.space, theta)))


def _total(problem: Problem, point: Floats) -> float:
    value = float(unit_log_likelihoods(problem, point[None])[0] @ problem.patterns.counts)
    return value if value > IMPOSSIBLE else -math.inf
