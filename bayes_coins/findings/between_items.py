"""Whether a unit's items are independent once its coin is known, as the model assumes.

For each pair of items this is a score test for a covariance within coins, also known as a
bivariate residual. What the fitted parameters have already absorbed is projected out.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case
from bayes_coins.wording import shortened
from em_baseline.alternatives import Rival
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import listing
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import label_probabilities, unit_scores
from em_baseline.model.generating import simulated_units, some_units
from em_baseline.model.residuals import Residuals

_MOST_VALUES = 2_000_000  # units times coins times items
_SIMULATED_UNITS = 5000
_PAIRS_TESTED = 30  # the largest residuals; the level still allows for all pairs
_MOST_PROJECTED = 100  # parameters; more than these come with so many items that none absorbs much
_ON_THE_BOUNDARY = 15.0  # log odds


class _Units(NamedTuple):
    counts: Ints
    share: Floats  # (coin, unit)
    residual: Floats  # (coin, item, unit)
    scores: Floats  # (unit, parameter)

    @classmethod
    def of(cls, own: Rival, patterns: Patterns) -> "_Units":
        problem, space = replace(own.problem, patterns=patterns), own.problem.space
        excess, _, size = Residuals.of(problem, own.point)
        place, shape = patterns.cells.item * len(patterns) + patterns.owner, (len(space.items), -1)
        residual = [
            np.bincount(place, values, len(space.items) * len(patterns)).reshape(shape)
            for values in excess / np.sqrt(np.maximum(size, 1))
        ]
        scores = np.empty((0, len(patterns)))
        if space.n_free <= _MOST_PROJECTED:
            scores = np.hstack([part for _, part in unit_scores(problem, own.point)])
            scores = scores[np.abs(space.pack(own.point)) < _ON_THE_BOUNDARY]
        share = np.nan_to_num(label_probabilities(problem, own.point)).T
        return cls(patterns.counts, share, np.array(residual), scores.T)

    def products(self, first: Ints, second: Ints) -> Floats:
        """Return each unit's score for the covariance of each pair: (unit, pair)."""
        pairs = self.residual[:, first], self.residual[:, second]
        return np.asarray(np.einsum("ku,kpu,kpu->up", self.share, *pairs))


def items_dependent(case: Case) -> str | None:
    own, words, items = case.alternatives.own, case.words, case.fit.items
    patterns = own.problem.patterns.tossed
    if len(items) < 2 or not len(patterns):
        return None
    most = _MOST_VALUES // (len(own.point) * len(items))
    seen = _Units.of(own, patterns if len(patterns) <= most else some_units(patterns, most))
    rng = np.random.default_rng(0)
    made = _Units.of(
        own, simulated_units(own.problem, patterns, own.point, min(most, _SIMULATED_UNITS), rng)
    )
    first, second = _largest_pairs(seen)
    z = _z_scores(seen, made, first, second, truncated=own.problem.floor is not None)
    beyond = np.abs(z) > -ndtri(CHANCE_LEVEL / (len(items) * (len(items) - 1)))
    if not beyond.any():
        return None
    pairs = [
        f"items {shortened(items[first[pair]])} and {shortened(items[second[pair]])} agree "
        f"{'more' if z[pair] > 0 else 'less'} (z = {z[pair]:.1f})"
        for pair in np.argsort(-np.abs(z))[: beyond.sum()]
    ]
    return (
        f"Some items go together in ways that the {words.coin}s do not explain: "
        f"{listing(pairs, 5)}. The model takes a unit's items as independent once its "
        f"{words.coin} is known, so the {words.theta}s may be biased, and items that agree look "
        f"more accurate than they are. Try more {words.coin}s, or leave out one item of each pair."
    )


def _largest_pairs(units: _Units) -> tuple[Ints, Ints]:
    weighted = units.residual * (units.share * units.counts)[:, None]
    total = (weighted @ units.residual.swapaxes(1, 2)).sum(axis=0)
    square = ((weighted * units.residual) @ (units.residual**2).swapaxes(1, 2)).sum(axis=0)
    first, second = np.triu_indices(len(total), 1)
    largest = np.argsort(-(total**2 / (square + 1e-12))[first, second])[:_PAIRS_TESTED]
    return first[largest], second[largest]


def _z_scores(seen: _Units, made: _Units, first: Ints, second: Ints, *, truncated: bool) -> Floats:
    real, simulated = seen.products(first, second), made.products(first, second)
    n_units, n_simulated = seen.counts.sum(), len(simulated)
    slopes = np.linalg.lstsq(made.scores, simulated, rcond=1e-8)[0]
    unabsorbed = 1e-6 * simulated.var(axis=0) + 1e-12  # a saturated model absorbs everything
    real, simulated = real - seen.scores @ slopes, simulated - made.scores @ slopes
    # The data's own variance guards against rare outcomes, and the model's against few units.
    variance = np.maximum(seen.counts @ real**2, n_units * (simulated.var(axis=0) + unabsorbed))
    total = seen.counts @ real
    if truncated:  # a floor itself makes recorded units' items dependent
        total -= n_units * simulated.mean(axis=0)
        variance *= 1 + n_units / n_simulated
    return np.asarray(total / np.sqrt(variance))
