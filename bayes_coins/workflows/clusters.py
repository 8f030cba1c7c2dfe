"""Whether further coins find new clusters, or only take a few units or split a cluster.

Real data is never quite a mixture, so a score may rise with every coin that is added. How far two
coins overlap is the share of the smaller one's units that the E-step gives to the other:

    overlap[j, k] = Σ responsibility[j] · responsibility[k] / min(units[j], units[k])
"""

from collections.abc import Sequence

import numpy as np

from bayes_coins.workflows.fit_table import label_shares, relative_entropy
from em_baseline.fitting import Fit

_SUBSTANTIAL_SHARE = 0.02  # of the units
_SUBSTANTIAL_UNITS = 10  # enough for a coin below that share, if it stands quite alone
_WELL_APART = 0.05  # the overlap of two equal coins between 3 and 4 standard deviations apart
_QUITE_ALONE = 0.01  # a coin that has only taken the tail of a larger one overlaps it more
_SHARP = 0.9  # relative entropy, from which coins are clusters that each unit plainly belongs to


def finds_no_more_clusters(fit: Fit, larger_fits: Sequence[Fit]) -> bool:
    """Say whether none of the larger fits has more coins that are substantial and well apart.

    Where a unit says little about its coin, real coins overlap too, and then only size counts.
    """
    has_one_toss_a_cell = fit.problem.patterns.kinds.tosses.max() <= 1
    must_be_apart = not has_one_toss_a_cell and is_sharp(fit)
    n_clusters = _n_clusters(fit, must_be_apart=must_be_apart)
    return all(
        _n_clusters(larger, must_be_apart=must_be_apart) <= n_clusters for larger in larger_fits
    )


def is_sharp(fit: Fit) -> bool:
    """Say whether there are several coins, and nearly every unit plainly belongs to one."""
    return (relative_entropy(fit) or 0) >= _SHARP


def _n_clusters(fit: Fit, *, must_be_apart: bool) -> int:
    """Count the coins that are substantial and, if they must be, apart from every larger one."""
    probabilities, counts = label_shares(fit)
    units = counts @ probabilities
    shared_units = (probabilities.T * counts) @ probabilities
    largest_first = np.argsort(-units, kind="stable")
    n_clusters = 0
    for place, coin in enumerate(largest_first):
        if units[coin] >= _SUBSTANTIAL_SHARE * counts.sum():
            most_overlap = _WELL_APART
        elif units[coin] >= _SUBSTANTIAL_UNITS:
            most_overlap = _QUITE_ALONE
        else:
            break
        overlap = shared_units[coin, largest_first[:place]].max(initial=0) / units[coin]
        if overlap <= most_overlap or not must_be_apart:
            n_clusters += 1
    return n_clusters
