"""What a journal's table of fit says of one model, all at the maximum-likelihood estimate.

AIC = -2 · log likelihood + 2 · parameters                                (Akaike, 1974)
adjusted BIC = -2 · log likelihood + parameters · log((units + 2) / 24)   (Sclove, 1987)
G² = 2 · Σ observed · log(observed / expected), over the response patterns
"""

import math
from typing import Any

import numpy as np
from scipy.special import entr

from bayes_coins.findings.flat_directions import flat_directions
from em_baseline.arrays import Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.fitting import Fit
from em_baseline.model.problem import Problem

_MOST_POSSIBLE_PATTERNS = 2**53  # more cannot be counted in a float, as many read JSON's numbers


def figures_of_fit(fit: Fit) -> dict[str, Any]:
    """Return a model's row of the table, under the names that `Candidate` has for it."""
    problem = fit.problem
    n_parameters = int(problem.space.n_free)
    n_units = problem.patterns.tossed.n_units
    probabilities, counts = label_shares(fit)
    figures: dict[str, Any] = {
        "parameters": n_parameters,
        "aic": -2 * fit.log_likelihood + 2 * n_parameters,
        "abic": -2 * fit.log_likelihood + n_parameters * math.log((n_units + 2) / 24),
        "entropy": relative_entropy(fit),
        "smallest": float((counts @ probabilities).min()),
        "identified": flat_directions(problem).shape[1] == 0,
    }
    if n_possible := _n_possible_patterns(problem):
        observed = problem.patterns.tossed.counts
        saturated = float(observed @ np.log(observed / n_units))
        figures["g2"] = max(0.0, 2 * (saturated - fit.log_likelihood))
        figures["df"] = n_possible - 1 - n_parameters
    return figures


def label_shares(fit: Fit) -> tuple[Floats, Floats]:
    """Return the responsibilities (pattern, coin), and each pattern's units that have tosses."""
    patterns = fit.problem.patterns
    counts = np.where(patterns.tosses > 0, patterns.counts, 0).astype(float)
    return np.nan_to_num(fit.pattern_probabilities), counts


def relative_entropy(fit: Fit) -> float | None:
    """Return 1 if every unit's coin is certain and 0 if none is known; None for a single coin."""
    if len(fit.coins) == 1:
        return None
    probabilities, counts = label_shares(fit)
    mean_entropy = np.average(entr(probabilities).sum(axis=1), weights=counts)
    return float(1 - mean_entropy / math.log(len(fit.coins)))


def _n_possible_patterns(problem: Problem) -> int | None:
    """Count the response patterns; None unless all units are alike and answer each item once."""
    space = problem.space
    units = problem.patterns.tossed
    if space.terms or space.weight_terms or problem.floor or (units.label != UNKNOWN).any():
        return None
    if space.dice:
        owner, _, throws = space.dice.throws(units)
        n_answers = space.dice.sizes.tolist()
    else:
        owner = units.owner
        throws = units.cells.tosses
        n_answers = [2 for _ in space.items]
    items_answered = np.bincount(owner, minlength=len(units))
    if (throws != 1).any() or (items_answered != len(n_answers)).any():
        return None
    n_possible: int = math.prod(n_answers)
    return n_possible if n_possible <= _MOST_POSSIBLE_PATTERNS else None
