"""The beta-binomial: one coin with a spread, under the names that it usually goes by."""

import math
from dataclasses import dataclass

from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit, fit
from em_baseline.model.mixture import Mixture

ONE_COIN_WITH_SPREAD = Mixture(coins=1, prior=(1, 1), spread="shared")


@dataclass(frozen=True)
class BetaBinomialFit:
    """The beta-binomial at its highest likelihood, as `fit_beta_binomial` returns it.

    Attributes
    ----------
    mean : float
        Of the units' own rates.
    correlation : float
        Of two tosses in one unit.
    log_likelihood : float
        With the binomial coefficients.
    """

    mean: float
    correlation: float
    log_likelihood: float

    @classmethod
    def of(cls, one_coin: Fit) -> BetaBinomialFit:
        """Rename the estimates of `one_coin`, a fit of one coin with a spread."""
        spread = one_coin.parameters["spread"]
        return cls(one_coin.theta.item(), spread.item(), one_coin.log_likelihood)

    @property
    def alpha(self) -> float:
        """The first parameter of the Beta that the rates follow; infinite if they do not vary."""
        return self.mean * (1 / self.correlation - 1) if self.correlation else math.inf

    @property
    def beta(self) -> float:
        """Its second parameter."""
        return (1 - self.mean) * (1 / self.correlation - 1) if self.correlation else math.inf


def fit_beta_binomial(rounds: Rounds) -> BetaBinomialFit:
    """Estimate the beta-binomial by maximum likelihood.

    Parameters
    ----------
    rounds : Rounds
        The data, with no labels, items or covariates.

    Returns
    -------
    BetaBinomialFit
    """
    check_bare(rounds)
    return BetaBinomialFit.of(fit(rounds, ONE_COIN_WITH_SPREAD))


def check_bare(rounds: Rounds) -> None:
    if rounds.label_names:
        raise InputError("The beta-binomial has no coins, so it cannot explain known labels.")
    if rounds.items or rounds.covariates:
        raise InputError("With items or covariates, use Mixture(coins=1, spread='shared').")
