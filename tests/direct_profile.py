"""A profile likelihood by a general optimiser, sharing no code with the product."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, gammaln, log_expit, logit, logsumexp

CHANCES = ("theta", "weights", "spread")


class TwoCoins:
    """Two coins on a wide table. A parameter is (block, *index), and is held on its link scale."""

    def __init__(self, made, fit):
        self.heads = made.heads.reshape(len(made.heads), 1, -1)
        self.tosses = made.tosses.reshape(self.heads.shape)
        self.x, self.z = (made.columns.get(name, np.zeros(len(self.heads))) for name in "xz")
        self.x, self.z = self.x - self.x.mean(), self.z - self.z.mean()
        self.mixture, self.estimate = fit.mixture, fit.parameters
        shared = {"spread": self.mixture.spread, "slopes": self.mixture.slopes}
        self.free = [
            (block, *index)
            for block, values in self.estimate.items()
            for index in np.ndindex(values.shape)
            if index[0] == 0 or not (block.startswith("weight") or shared.get(block) == "shared")
        ]
        self.start = np.array([self.link(each, self.value(each)) for each in self.free])
        self.start = np.clip(self.start, -9, 9)

    def value(self, parameter):
        return self.estimate[parameter[0]][parameter[1:]]

    @staticmethod
    def link(parameter, value):
        return np.clip(logit(value), -14, 14) if parameter[0] in CHANCES else value

    def log_likelihood(self, vectors):
        """Take (vector, parameter), so that a whole gradient is one call."""

        def block(name):
            own = vectors[:, [each[0] == name for each in self.free]]
            return own[:, None, :, None] if own.size else np.zeros((len(vectors), 1, 1, 1))

        log_odds = block("theta").reshape(len(vectors), 1, 2, -1)
        log_odds = log_odds + block("slopes") * self.x[:, None, None]
        tilt = (block("weights") + block("weight_slopes") * self.z[:, None, None])[..., 0]
        log_weights = np.concatenate([log_expit(tilt), log_expit(-tilt)], axis=-1)

        def log_chance(heads):
            tails = np.maximum(self.tosses - heads, 0)
            ways = gammaln(self.tosses + 1) - gammaln(heads + 1) - gammaln(tails + 1)
            if self.mixture.spread == "none":
                return ways + heads * log_expit(log_odds) + tails * log_expit(-log_odds)
            size = np.exp(-np.clip(block("spread"), -14, 14))
            alpha, beta = size * expit(log_odds), size * expit(-log_odds)
            return ways + betaln(alpha + heads, beta + tails) - betaln(alpha, beta)

        by_unit = logsumexp(log_weights + log_chance(self.heads).sum(axis=-1), axis=-1)
        if floor := self.mixture.min_heads:
            missed = sum(np.exp(log_chance(heads)) for heads in range(floor)).prod(axis=-1)
            by_unit -= np.log((np.exp(log_weights) * (1 - missed)).sum(axis=-1))
        return by_unit.sum(axis=-1)

    def at(self, parameter, end):
        """Return the profile at `end`, reached in steps so that no coins swap."""
        place, vector = self.free.index(parameter), self.start.copy()
        steps = 1e-6 * np.eye(len(vector))

        def descent(vector):
            here, *nearby = self.log_likelihood(np.vstack([vector, vector + steps]))
            return -here, (here - np.array(nearby)) / 1e-6

        for value in np.linspace(self.value(parameter), end, 4)[1:]:
            vector = np.clip(vector, -7, 7)
            vector[place] = self.link(parameter, value)
            bounds = [(-14, 14)] * len(vector)
            bounds[place] = (vector[place], vector[place])
            found = minimize(descent, vector, jac=True, bounds=bounds, options={"ftol": 1e-12})
            vector = found.x
        return -found.fun
