"""Maximum likelihood for mixtures of coins, on NumPy and SciPy alone."""

from em_baseline.answer_simulation import simulate_answers
from em_baseline.beta_binomial import BetaBinomialFit, fit_beta_binomial
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit, Step, fit, log_likelihood
from em_baseline.model.mixture import Mixture
from em_baseline.search.best_fit import Optimum
from em_baseline.simulation import Simulation, simulate
from em_baseline.uncertainty.intervals import Intervals

__all__ = [
    "BetaBinomialFit",
    "Fit",
    "InputError",
    "Intervals",
    "Mixture",
    "Optimum",
    "Rounds",
    "Simulation",
    "Step",
    "fit",
    "fit_beta_binomial",
    "log_likelihood",
    "simulate",
    "simulate_answers",
]
