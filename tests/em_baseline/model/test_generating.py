"""Units drawn under a floor, against the truncated law written out in full."""

import itertools

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import betabinom, binom, chisquare

from em_baseline.model.generating import draw_units
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.parts.spread import BETA_BINOMIAL
from em_baseline.model.tossing import Chances

N_UNITS = 20_000


def law(tosses, rate, spread):
    outcomes = np.arange(tosses + 1)
    if not spread:
        return binom.pmf(outcomes, tosses, rate)
    size = 1 / spread - 1
    return betabinom.pmf(outcomes, tosses, rate * size, (1 - rate) * size)


@pytest.mark.parametrize("spread", [0, 0.002, 0.3])
@pytest.mark.parametrize(
    ("weights", "rates", "tosses", "floor"),
    [
        ([1 - 1e-6, 1e-6], [[2e-4], [0.4]], [60], [3]),
        ([0.5, 0.5], [[1e-9], [2e-9]], [1000], [2]),
        ([0.3, 0.7], [[0.2], [0.1]], [400], [140]),
        ([0.9, 0.1], [[0.001, 0.01], [0.02, 0.0005]], [12, 9], [2, 3]),
        ([0.999, 0.001], [[0.001, 0.001, 0.5], [0.7, 0.6, 0.5]], [6, 5, 1], [2, 2, 2]),
    ],
    ids=["a rare coin", "hardly ever seen", "a high floor", "two cells", "several reach it"],
)
def test_recorded_units_follow_the_truncated_law(weights, rates, tosses, floor, spread):
    shape = (2, *(n + 1 for n in tosses))
    exact = np.zeros(shape)
    for coin in range(2):
        laws = [law(n, rate, spread) for n, rate in zip(tosses, rates[coin], strict=True)]
        for heads in itertools.product(*map(range, shape[1:])):
            if (np.array(heads) >= floor).any():
                chances = [own[h] for own, h in zip(laws, heads, strict=True)]
                exact[coin, *heads] = weights[coin] * np.prod(chances)
    expected = N_UNITS * exact.ravel() / exact.sum()

    log_odds = np.tile(logit(rates), N_UNITS)
    chances = Chances(
        weights=np.tile(np.array(weights)[:, None], N_UNITS),
        log_odds=log_odds,
        law=BETA_BINOMIAL if spread else BINOMIAL,
        dispersion=np.full((1, 1), logit(spread) if spread else 0),
        owner=np.arange(N_UNITS).repeat(len(tosses)),
        tosses=np.tile(tosses, N_UNITS),
        floor=np.tile(floor, N_UNITS),
    )
    coin, heads = draw_units(chances, np.random.default_rng(0))
    outcome = np.ravel_multi_index((coin, *heads.reshape(N_UNITS, -1).T), shape)
    observed = np.bincount(outcome, minlength=expected.size)

    assert not observed[expected == 0].any()
    rare = expected < 5
    pooled = [np.append(counts[~rare], counts[rare].sum() + 5) for counts in (observed, expected)]
    assert chisquare(*pooled).pvalue > 0.001
