"""Rounds whose posterior is hard to sample, and the check against the exact engine."""

import numpy as np

import bayes_coins as bc
from tests import truth

CLUSTERS = [5, 7, 6, 24, 25, 22, 14, 15]
WEAK_LABEL = bc.Rounds([*CLUSTERS[:6], 1], [30] * 6 + [3], labels=[None] * 6 + ["A"])


def assert_matches_exact(tree, rounds, mixture):
    right = bc.sample(rounds, mixture, engine="exact", draws=50_000, seed=0)["posterior"]
    for name in ("theta", "weights"):
        for index in np.ndindex(right[name].shape[2:]):
            judge, draws = (p[name].values[:, :, *index] for p in (right, tree["posterior"]))
            truth.assert_near(draws, judge.mean(), judge.std(), slack=0.15 * judge.std() + 1e-12)
