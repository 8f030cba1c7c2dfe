"""The default prior on theta where heads, or tails, are rare.

Under a flat prior, an empty coin would outweigh a real one whose heads are rare. So the prior takes
the data's scale: Beta(1, 1 / the highest share of heads).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.patterns import Patterns
from em_baseline.model.coins import FLAT
from em_baseline.model.mixture import Pair

RARE = 0.1  # a highest share under which the prior takes its scale
# Odd cells do not set the scale: a few, of a few heads each, whose shares stand far above the rest.
_MOST_ODD = 0.02  # of the cells, or else one
_FEW_HEADS = 3
_FAR_ABOVE = 10.0


class Scale(NamedTuple):
    prior: Pair
    holds_all: bool  # whether no odd cell was left out


def scale_of(patterns: Patterns) -> Scale:
    occurs = (patterns.kind_counts > 0) & (patterns.kinds.tosses > 0)
    cells = patterns.kinds.take(occurs)
    counts = patterns.kind_counts[occurs]
    for side, heads in enumerate([cells.heads, cells.tosses - cells.heads]):
        shares = heads / cells.tosses
        highest = _highest_usual_share(shares, heads, counts)
        if 0 < highest < RARE:
            prior = (1, 1 / highest) if side == 0 else (1 / highest, 1)
            return Scale(prior, holds_all=highest == shares.max())
    return Scale(FLAT, holds_all=True)


def _highest_usual_share(shares: Floats, heads: np.ndarray, counts: Floats) -> float:
    highest = float(shares.max(initial=0))
    of_many_heads = float(shares[heads > _FEW_HEADS].max(initial=0))
    if of_many_heads == 0 or highest < _FAR_ABOVE * of_many_heads:
        return highest
    is_odd = shares >= _FAR_ABOVE * of_many_heads
    if counts[is_odd].sum() > max(1, _MOST_ODD * counts.sum()):
        return highest
    return float(shares[~is_odd].max())


def priors_of_labelled(patterns: Patterns, names: Sequence[str], prior: Pair) -> dict[str, Pair]:
    """Return a wider prior for each labelled coin whose own tosses are too few for that scale.

    It counts for 1 / scale tosses, and would lend a small arm the precision of a large one.
    """
    if prior == FLAT:
        return {}
    wider: dict[str, Pair] = {}
    for label, name in enumerate(names):
        tosses = float(patterns.counts @ np.where(patterns.label == label, patterns.tosses, 0))
        if 0 < tosses < max(prior):
            size = max(1.0, tosses / 2)
            wider[name] = (1, size) if prior[0] == 1 else (size, 1)
    return wider
