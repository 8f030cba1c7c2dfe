"""Coins that vary: a run of n on one side has the term n · log p + log R(p / psi, n)."""

from math import ceil, log

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.arrays import GRADIENT, ModelPointer
from bayes_coins.kernel.compiling import Routine, inlined
from bayes_coins.kernel.constants import LOG_BASE_RANGE, LOG_SPREAD_RANGE
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.rates import add_gradient_of_counts, fill_log_sides
from bayes_coins.kernel.vectors import add_scaled, dot
from em_baseline.arrays import Floats

_STIRLING_FROM = 8  # here four terms of the series give 6e-12


@Routine
def fill_terms(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    model = pointer[0]
    scratch = model.scratch
    features = model.features
    for coin in range(len(scratch.point)):
        row = scratch.point[coin]
        log_sides = scratch.log_sides[coin]
        fill_log_sides(row, model.places.n_items, features.conditions, log_sides)
        log_psi = log_psi_of(row[model.places.spread])
        for side in range(features.side_starts.size - 1):
            first = features.side_starts[side]
            end = features.side_starts[side + 1]
            run = features.run[first:end]
            value = scratch.terms[coin, 0, first:end]
            derivative = scratch.terms[coin, 1, first:end]
            log_rising(log_sides[side] - log_psi, run, value, derivative, wanted == GRADIENT)
            add_scaled(log_sides[side], run, value)
    return 0.0


@Routine
def add_gradient(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    if wanted != GRADIENT:
        return 0.0
    model = pointer[0]
    scratch = model.scratch
    features = model.features
    effective_counts = scratch.spare[0]  # under a spread a run counts for less
    for coin in range(len(scratch.point)):
        totals = scratch.totals[coin]
        by_log_base = scratch.terms[coin, 1]
        for side in range(features.side_starts.size - 1):
            effective_counts[side] = 0.0
            for f in range(features.side_starts[side], features.side_starts[side + 1]):
                effective_counts[side] += totals[f] * (features.run[f] + by_log_base[f])
        gradient = scratch.gradient[coin]
        gradient[model.places.spread] -= dot(totals, by_log_base)
        add_gradient_of_counts(
            effective_counts,
            scratch.log_sides[coin],
            model.places.n_items,
            features.conditions,
            gradient,
        )
    return 0.0


@inlined
def log_psi_of(link: float) -> float:
    return float(min(max(link, LOG_SPREAD_RANGE[0]), LOG_SPREAD_RANGE[1]))


@inlined
def log_rising(
    log_base: float, run: Floats, value: Floats, derivative: Floats, with_derivative: bool
) -> None:
    """Write log R(base, run) for each run and, if asked, its derivative by the log of the base.

    A small base is first raised into the range of Stirling's series.
    """
    base = exp(min(max(log_base, LOG_BASE_RANGE[0]), LOG_BASE_RANGE[1]))
    shift = ceil(_STIRLING_FROM - min(base, _STIRLING_FROM))
    raised = base + shift
    n_runs = np.uint64(run.size)
    for f in range(n_runs):
        value[f] = 0.0
        derivative[f] = 0.0

    if shift:
        for i in range(shift):
            for f in range(n_runs):  # the product of (1 + run / (base + i)), less 1
                value[f] += (1 + value[f]) * run[f] / (base + i)
            if with_derivative:
                for f in range(n_runs):
                    derivative[f] += 1 / (base + i) - 1 / (base + i + run[f])
        lift = log(raised / base)
        for f in range(n_runs):
            value[f] = run[f] * lift - log1p(value[f])

    rest_at_base = _log_gamma_rest(1 / raised)
    for f in range(n_runs):
        top = raised + run[f]
        stretch = log1p(run[f] / raised)
        value[f] += (top - 0.5) * stretch - run[f] + _log_gamma_rest(1 / top) - rest_at_base
        derivative[f] += stretch
    if with_derivative:
        rest_at_base = _digamma_rest(1 / raised)
        for f in range(n_runs):
            derivative[f] += _digamma_rest(1 / (raised + run[f])) - rest_at_base
            derivative[f] = base * derivative[f] - run[f]


@inlined
def _log_gamma_rest(inverse: float) -> float:
    """Return what log Γ(x) has beyond Stirling's formula, given 1 / x."""
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))


@inlined
def _digamma_rest(inverse: float) -> float:
    """Return digamma(x) - log x, given 1 / x."""
    square = inverse * inverse
    return -inverse / 2 - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
