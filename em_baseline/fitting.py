"""`fit`, and the result that it returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from em_baseline import textbook
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import MAX_STEPS, InputError, interval_level, one_of, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Entry, Estimates, Parameters
from em_baseline.model.density import LogDensity, label_probabilities, unit_log_likelihoods
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.model.plain import PlainRounds
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.best_fit import Optimum, Path, best_fit
from em_baseline.search.from_start import path_from, starting_point, starting_theta
from em_baseline.uncertainty.intervals import Intervals, intervals_around
from em_baseline.uncertainty.separation import limits
from em_baseline.uncertainty.unseen import all_units

ESTIMATES = ("ml", "map")


@dataclass(frozen=True, eq=False)
class Step(Estimates):
    """EM at one step: its parameters, and the E-step at them.

    Attributes
    ----------
    parameters : dict of arrays
        The values by block, which are also attributes: `theta`, `weights` and any others.
    log_likelihood : float
        With the binomial coefficients.
    """

    parameters: Parameters
    log_likelihood: float
    problem: Problem = field(repr=False)

    @property
    def rounds(self) -> Rounds:
        """The data that was fitted."""
        return self.problem.rounds

    @cached_property
    def point(self) -> Floats:
        """The parameters on the link scale: (coin, column)."""
        return self.problem.space.unconstrain(self.parameters)

    @property
    def pattern_probabilities(self) -> Floats:
        """The responsibilities of each distinct unit: (pattern, coin)."""
        if self.problem.conjugate and not self.problem.space.items:
            return PlainRounds.of(self.problem).e_step(self.parameters)
        return label_probabilities(self.problem, self.point)

    @property
    def label_probabilities(self) -> Floats:
        """The responsibilities: the chance that each coin made each row, as (row, coin)."""
        return self.pattern_probabilities[self.rounds.pattern_of_row]

    @property
    def sequence_log_likelihoods(self) -> Floats:
        """The log probability of each row's tosses, in their order, under each plain coin."""
        space = self.problem.space
        if space.further_blocks or space.items:
            raise InputError("Only plain coins give every toss of a sequence the same chance.")
        return textbook.log_likelihoods(self.rounds.heads, self.rounds.tosses, self.theta)

    @property
    def expected_heads(self) -> Floats:
        """Each row's heads shared among the coins; from a wide table, (row, coin, item)."""
        return self._shared_out(self.rounds.heads)

    @property
    def expected_tails(self) -> Floats:
        """Each row's tails, shared in the same way."""
        return self._shared_out(self.rounds.tosses - self.rounds.heads)

    @property
    def sufficient_statistics(self) -> tuple[Floats, Floats]:
        """Each coin's expected heads and expected tails in all, which the M-step divides."""
        return textbook.sufficient_statistics(
            self.rounds.heads, self.rounds.tosses, self._expected_rounds()
        )

    def _expected_rounds(self) -> Floats:
        return np.asarray(np.nan_to_num(self.label_probabilities) * self.rounds.counts[:, None])

    def _shared_out(self, tosses: Ints) -> Floats:
        return np.asarray(np.einsum("rk,r...->rk...", self._expected_rounds(), tosses))


@dataclass(frozen=True, eq=False)
class Fit(Step):
    """EM's estimate, as `fit` returns it: the last step of the winning start, or of your own.

    Attributes
    ----------
    theta : array
        Each coin's chance of heads: (coin,), or (coin, item).
    weights : array
        Each coin's share of the units.
    spread, slopes, weight_slopes : array or None
        None where the model lacks them. Slopes are (coin, term), in log odds.
    log_likelihood : float
        With the binomial coefficients.
    optima : tuple of Optimum
        The distinct optima that the search found, the best first, even after a start.
    path : Path
        The parameters and log likelihood at every step, as arrays.
    estimate : str
        "ml" or "map".
    from_start, stopped_early : bool
        Whether it began at your start, and whether your number of steps ended it.
    """

    path: Path = field(repr=False)
    optima: tuple[Optimum, ...] = field(repr=False)
    estimate: str = field(repr=False)
    from_start: bool = field(repr=False)
    stopped_early: bool = field(repr=False)
    known_intervals: dict[float, Intervals] = field(default_factory=dict, repr=False)

    @property
    def coins(self) -> tuple[str, ...]:
        """The coins' names, in the order of every array."""
        return self.problem.coins.names

    @property
    def items(self) -> tuple[str, ...]:
        """The names along theta's second axis; empty if it has none."""
        return self.problem.space.items

    @property
    def answers(self) -> dict[str, tuple[str, ...]]:
        """Each item's answers, in their order along `chances`; empty for heads and tails."""
        dice = self.problem.space.dice
        return dict(zip(dice.items, dice.answers, strict=True)) if dice else {}

    @property
    def terms(self) -> tuple[str, ...]:
        """The names along the slopes' second axis."""
        return tuple(term.name for term in self.problem.space.terms)

    @property
    def weight_terms(self) -> tuple[str, ...]:
        """The names along the weight slopes' second axis."""
        return tuple(term.name for term in self.problem.space.weight_terms)

    @property
    def mixture(self) -> Mixture:
        """The mixture as it was fitted, with nothing left at "auto"."""
        return self.problem.mixture

    @property
    def converged(self) -> bool:
        """Whether next to nothing was left to gain."""
        return self.path.converged

    @property
    def bic(self) -> float:
        """Schwarz's criterion, counting units; lower is better."""
        return bic(self.log_likelihood, self.problem)

    @cached_property
    def all_units(self) -> float | None:
        """Under a floor, the estimated number of units, seen or not."""
        return all_units(LogDensity(self.problem), self.point) if self.problem.floor else None

    @cached_property
    def trace(self) -> tuple[Step, ...]:
        """The start, and the parameters after each step."""
        steps = (self.path[index] for index in range(len(self.path)))
        return tuple(Step(step.parameters, step.log_likelihood, self.problem) for step in steps)

    def intervals(self, level: float = 0.95) -> Intervals:
        """Return the profile-likelihood interval of every parameter.

        Parameters
        ----------
        level : float
            The share of data sets in which an interval should hold the truth.

        Examples
        --------
        >>> fit(Rounds([33], 50), Mixture(coins=1)).intervals().theta.round(2)
        array([[0.52, 0.78]])
        """
        level = interval_level(level)
        if level not in self.known_intervals:
            density = objective_of(self.problem, self.estimate)
            intervals = intervals_around(density, self.path[-1], self.optima, level)
            self.known_intervals[level] = intervals
        return self.known_intervals[level]

    def limits(self, level: float = 0.95) -> dict[Entry, float]:
        """Return the estimates that a separating covariate sends to a limit, and those limits.

        Parameters
        ----------
        level : float
            Of the intervals, one end of which is such a limit.
        """
        return limits(self.problem.space, self.point, lambda: self.intervals(level).parameters)

    def classify(self, new: Rounds) -> Floats:
        """Return the chance that each coin made each new row, as (row, coin).

        Parameters
        ----------
        new : Rounds
            With the items and covariates of the fit. A row that no coin can have made gets NaN.
        """
        problem = self.problem.on(new)
        return label_probabilities(problem, self.point)[problem.rounds.pattern_of_row]

    def score(self, new: Rounds) -> float:
        """Return the total log likelihood of new rounds, as for cross-validation.

        Parameters
        ----------
        new : Rounds
            With the items and covariates of the fit.
        """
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
    rounds : Rounds
        The data.
    mixture : Mixture, optional
        What is assumed about the coins. By default there are two plain ones.
    start : list or dict, optional
        A theta for each coin. EM then runs from there alone, with equal weights at first. Without
        it, many starts are searched for the best optimum.
    steps : int, optional
        Stop after this many steps from the start.
    seed : int
        Seeds the search's random starts. The answer should not depend on it.
    estimate : {"ml", "map"}
        In "ml" the priors play no part, except in naming the coins.

    Returns
    -------
    Fit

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
        path = path_from(objective, theta, steps)
    return Fit(
        parameters=path[-1].parameters,
        log_likelihood=path[-1].log_likelihood,
        problem=problem,
        path=path,
        optima=tuple(optima),
        estimate=estimate,
        from_start=start is not None,
        stopped_early=steps is not None and not path.converged,
    )


def objective_of(problem: Problem, estimate: str) -> LogDensity:
    """Return what EM climbs: the log likelihood, or with "map" the log posterior."""
    one_of("estimate", estimate, ESTIMATES)
    if estimate == "ml":
        return LogDensity(problem)
    prior = LogPrior.of(problem.space, on_links=False)
    if not prior.has_a_peak:
        raise InputError(
            "A prior with a parameter below 1 rises without end at a boundary, so the posterior "
            "has no peak; use parameters of 1 or more, or the estimate ml."
        )
    return LogDensity(problem, prior)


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
    """Return the log likelihood of the rounds under plain coins, coefficients included.

    Parameters
    ----------
    rounds : Rounds
        The data.
    theta : list or dict
        Each coin's chance of heads.
    weights : "equal", list or dict
        Each coin's share of the rounds.
    labelled : {"random", "chosen"}
        Whether a labelled round counts its coin's weight too, as a row of the sample does.

    Examples
    --------
    >>> round(log_likelihood(Rounds([5, 9, 8, 4, 7], 10), [0.6, 0.5]), 3)
    -11.321
    """
    problem = prepare(rounds, Mixture(weights=weights, labelled=labelled), theta)
    point = starting_point(LogDensity(problem), starting_theta(problem.space, theta))
    return _total(problem, point)


def _total(problem: Problem, point: Floats) -> float:
    value = float(unit_log_likelihoods(problem, point[None])[0] @ problem.patterns.counts)
    return value if value > IMPOSSIBLE else -math.inf
