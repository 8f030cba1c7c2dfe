"""Posterior means and standard deviations, with their Monte Carlo errors.

    error of a mean = sd / √ESS        error of an sd = error of the variance / (2 · sd)

The second is the delta method. For points with importance weights w that sum to 1, the squared
error of the mean of any f is Σ w² (f - mean)², as in Geweke (1989).
"""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Floats


class PosteriorMoments(NamedTuple):
    """Each array runs over the space's entries."""

    mean: Floats
    sd: Floats
    mean_error: Floats
    sd_error: Floats

    @classmethod
    def of_draws(cls, values: Floats, ess: Floats) -> PosteriorMoments:
        """Summarise the draws (entry, draw) of chains with these effective sample sizes."""
        mean = values.mean(axis=1)
        squares = (values - mean[:, None]) ** 2
        sd = np.sqrt(squares.sum(axis=1) / max(1, values.shape[1] - 1))
        with np.errstate(invalid="ignore", divide="ignore"):
            variance_error = squares.std(axis=1) / np.sqrt(ess)
            return cls(
                mean=mean,
                sd=sd,
                mean_error=sd / np.sqrt(ess),
                sd_error=variance_error / (2 * sd),
            )

    @classmethod
    def of_weighted(cls, values: Floats, weights: Floats) -> PosteriorMoments:
        """Summarise values (entry, point) whose importance weights sum to 1."""
        mean = values @ weights
        squares = (values - mean[:, None]) ** 2
        variance = squares @ weights
        variance_error = np.sqrt((squares - variance[:, None]) ** 2 @ weights**2)
        sd = np.sqrt(variance)
        return cls(
            mean=mean,
            sd=sd,
            mean_error=np.sqrt(squares @ weights**2),
            sd_error=variance_error / (2 * sd + 1e-300),
        )

    def replaced(self, entries: Bools, other: PosteriorMoments) -> PosteriorMoments:
        """Return these moments, but with the other's for the chosen entries."""
        return PosteriorMoments(*np.where(entries, other, self))
