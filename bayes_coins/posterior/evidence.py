"""The evidence of a model: its likelihood, averaged over the prior."""

import math
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import expit, logsumexp, softmax
from scipy.stats import multivariate_t

from bayes_coins import progress
from bayes_coins.engines import gibbs
from bayes_coins.engines.base import Draws, Request, Target, to_free
from bayes_coins.engines.exact import log_normaliser
from bayes_coins.engines.kernel import log_densities
from bayes_coins.posterior.imitation import Imitation
from em_baseline.arrays import Floats
from em_baseline.model.beta_binomial import BetaBinomial, log_flat_prior

GOOD_ERROR = 0.03
_MORE_DRAWS = (2000, 6000, 20_000)  # in each of four chains
_MOST_CELLS = 2e11  # in the moves of one further run
_FEWEST_DRAWS = 2000
_IMPORTANCE_DRAWS = (1000, 1000, 1000, 8000, 32_000, 128_000)
_ADAPTING_ROUNDS = 3


@dataclass(frozen=True)
class Evidence:
    log_evidence: float
    error: float  # Monte Carlo standard error


def mixture_evidence(target: Target, draws: Draws, seed: int) -> Evidence:
    """Estimate by bridge sampling from named draws, adding more until the error is small."""
    if draws.log_evidence is not None:
        return Evidence(draws.log_evidence, 0.0)
    rng = np.random.default_rng([seed, 2000])
    found = Evidence(math.nan, math.inf)
    if draws.theta[..., 0].size >= _FEWEST_DRAWS:
        found = _bridge(target, draws, rng)
    for n_draws in _MORE_DRAWS:
        too_dear = 4 * n_draws * draws.steps_per_draw * target.cells > _MOST_CELLS
        if found.error < GOOD_ERROR or (too_dear and math.isfinite(found.error)):
            break
        found = _bridge(target, gibbs.draw(target, Request(n_draws, 4, seed)), rng)
    return found


def _bridge(target: Target, draws: Draws, rng: np.random.Generator) -> Evidence:
    """Meng and Wong's optimal bridge to an imitation that is fitted to half of the draws."""
    progress.say("Estimating the evidence")
    coins = target.coins
    free = to_free(draws.theta, draws.weights, coins) if draws.free is None else draws.free
    half = free.shape[1] // 2
    fitting, held_out = (part.reshape(-1, coins.n_free) for part in np.split(free, [half], axis=1))
    imitation, density = Imitation(target, fitting, rng), gibbs.density_of(target)

    def log_ratios(points: Floats) -> Floats:
        ratios, possible = np.full(len(points), -np.inf), np.isfinite(points).all(axis=1)
        points = np.ascontiguousarray(points[possible])
        ratios[possible] = log_densities(density, points) - imitation.log_density(points)
        return ratios

    at_posterior, at_proposal = log_ratios(held_out), log_ratios(imitation.draw(len(held_out), rng))
    estimate = float(np.median(at_posterior))
    for _ in range(200):
        towards, back = expit(at_proposal - estimate), expit(estimate - at_posterior)
        estimate += (change := math.log(towards.mean() / back.mean()))
        if abs(change) < 1e-6:
            break
    ess = float(array_stats.ess(back.reshape(len(free), -1), method="mean"))
    variance = towards.var() / towards.mean() ** 2 / towards.size
    variance += back.var() / back.mean() ** 2 / min(ess, back.size)
    # The draws are sorted, so they cover one of the orders that the prior spreads over.
    orders = sum(math.lgamma(s.size + 1) for s in coins.exchangeable if coins.free_theta[s[0]])
    scale = target.objective.constant - float(log_normaliser(coins.prior_counts, coins))
    return Evidence(estimate + orders + scale, math.sqrt(variance))


def beta_binomial_posterior(
    model: BetaBinomial, n_draws: int, seed: int
) -> tuple[Floats, Evidence]:
    """Importance-sample draws of logit mean and logit correlation, and the evidence."""
    rng = np.random.default_rng([seed, 3000])

    def log_density(points: Floats) -> Floats:
        return model.total(points) + log_flat_prior(points)

    centre = model.peak(flat_prior=True)
    # The first scale is the distance, along each axis, at which the density has fallen by a half.
    distances = np.geomspace(1e-8, 10, 60)
    falls = [
        log_density(centre[None]) - log_density(centre + np.outer(distances, axis))
        for axis in np.eye(2)
    ]
    scale = np.diag([distances[np.argmin(np.abs(fall - 0.5))] ** 2 for fall in falls])
    for turn, size in enumerate(_IMPORTANCE_DRAWS):
        # Drawn in standard units, since the two scales can be too far apart for SciPy.
        root, standard = np.linalg.cholesky(scale), multivariate_t(np.zeros(2), df=4, seed=rng)
        noise = standard.rvs(size)
        points = centre + noise @ root.T
        log_weights = log_density(points) - standard.logpdf(noise) + np.log(np.diag(root)).sum()
        weights = softmax(log_weights)
        error = math.sqrt(max(0.0, weights @ weights - 1 / size))
        if turn >= _ADAPTING_ROUNDS and error < GOOD_ERROR:
            break
        centre, scale = (
            weights @ points,
            0.9 * np.cov(points.T, aweights=weights, ddof=0) + 0.1 * scale,
        )
    evidence = Evidence(float(logsumexp(log_weights)) - math.log(size), error)
    return points[rng.choice(size, n_draws, p=weights)], evidence
