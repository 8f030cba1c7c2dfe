"""Which coin made each round? EM beside a Bayesian posterior, for mixtures of binomials."""

import lazy_loader

from bayes_coins import environment

environment.allow_for_no_home()
environment.allow_for_a_foreign_backend()

# The public names stand in __init__.pyi. Each loads on first use, so nothing waits for PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
