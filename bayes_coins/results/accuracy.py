"""The accuracy of tests for a condition that one of two coins has.

    sensitivity = theta[ill]                  ppv = p · sensitivity / P(positive)
    specificity = 1 - theta[well]             npv = (1 - p) · specificity / P(negative)

The prevalence p is the sample's. Under a unit effect, a theta is the mean over a coin's units.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_coins.results.quantities import Quantity, quantities, side_by_side
from bayes_coins.results.unit_means import mean_thetas
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.names import Coded
from em_baseline.model.problem import Problem
from em_baseline.model.shares import sample_weights

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

MEASURES = ("sensitivity", "specificity", "ppv", "npv")
_MOST_POPULATIONS = 24  # with more, the weight covariates are measurements and not populations


@dataclass(frozen=True)
class Accuracy:
    """Each test's measures, and the prevalence."""

    condition: str
    tests: dict[str, dict[str, Quantity]]  # by item, and then by measure
    prevalence: Quantity
    populations: dict[str, Quantity]  # the prevalence in each, if there are several

    def record(self, field: str, suffix: str = "") -> dict[str, Any]:
        """Return one field of every quantity, as JSON has it."""

        def of(by_name: dict[str, Quantity]) -> dict[str, Any]:
            return {name: getattr(quantity, field) for name, quantity in by_name.items()}

        record = {
            f"accuracy{suffix}": {test: of(measures) for test, measures in self.tests.items()},
            f"prevalence{suffix}": getattr(self.prevalence, field),
        }
        if self.populations:
            record[f"prevalence_by_population{suffix}"] = of(self.populations)
        return record


def coin_with_condition(problem: Problem, condition: str) -> int:
    """Return its place, or refuse a model in which a sensitivity has no meaning."""
    if problem.space.dice:
        raise InputError(
            "A condition needs yes/no tests; say which answers are positive with --yes."
        )
    if len(problem.coins) != 2:
        raise InputError(
            "A condition needs two coins, one with it and one without, "
            f"and the mixture has {len(problem.coins)}."
        )
    return problem.coins.index(condition, "condition")


def accuracy_of(comparison: Comparison, condition: str) -> Accuracy:
    problem = comparison.problem
    space = problem.space
    ill = coin_with_condition(problem, condition)
    tests = space.items or (comparison.words.heads_noun,)
    populations = _populations(problem)
    strata = problem.patterns.weight_covariates

    def values(points: Floats) -> Floats:
        theta = mean_thetas(space, points)
        sensitivity = theta[:, ill]
        specificity = 1 - theta[:, 1 - ill]
        prevalence = sample_weights(problem, points)[:, [ill]]
        ppv = _share(prevalence * sensitivity, (1 - prevalence) * (1 - specificity))
        npv = _share((1 - prevalence) * specificity, prevalence * (1 - sensitivity))
        by_test = np.stack([sensitivity, specificity, ppv, npv], axis=-1)
        by_population = np.exp(space.log_weights(points, strata[: len(populations)]))[:, ill]
        return side_by_side([by_test, prevalence, by_population])

    found = iter(quantities(comparison, values, cost=len(strata)))
    accuracy = Accuracy(
        condition=problem.coins.names[ill],
        tests={test: {measure: next(found) for measure in MEASURES} for test in tests},
        prevalence=next(found),
        populations={name: next(found) for name in populations},
    )
    return _with_profile_intervals(accuracy, comparison, ill)


def _share(right: Floats, wrong: Floats) -> Floats:
    return np.asarray(right / np.maximum(right + wrong, 1e-300))


def _populations(problem: Problem) -> list[str]:
    """Name each distinct row of the weight covariates, as in "site = north"."""
    covariates = problem.rounds.weight_covariates
    n_strata = len(problem.patterns.weight_covariates)
    if covariates is None or n_strata > _MOST_POPULATIONS:
        return []
    by_column = []
    for name, column in covariates.distinct.items():
        if isinstance(column, Coded):
            by_column.append([f"{name} = {column.names[code]}" for code in column.codes])
        else:
            by_column.append([f"{name} = {value:g}" for value in column])
    return [", ".join(parts) for parts in zip(*by_column, strict=True)]


def _with_profile_intervals(accuracy: Accuracy, comparison: Comparison, ill: int) -> Accuracy:
    """Where a measure is itself a parameter, give it the interval that the parameter has."""
    problem = comparison.problem
    if comparison.em is None:
        return accuracy
    ends = comparison.em.intervals(comparison.level).parameters
    if not (problem.space.weight_terms or problem.floor):
        prevalence = replace(accuracy.prevalence, em_interval=tuple(ends["weights"][ill].tolist()))
        accuracy = replace(accuracy, prevalence=prevalence)
    if problem.space.block("unit_sd"):
        return accuracy
    theta = ends["theta"].reshape(2, -1, 2)
    for place, measures in enumerate(accuracy.tests.values()):
        lower, upper = theta[ill, place].tolist()
        measures["sensitivity"] = replace(measures["sensitivity"], em_interval=(lower, upper))
        lower, upper = theta[1 - ill, place].tolist()
        measures["specificity"] = replace(
            measures["specificity"], em_interval=(1 - upper, 1 - lower)
        )
    return accuracy
