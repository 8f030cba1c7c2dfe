"""The names of em_baseline that are also public here."""

from em_baseline import InputError, Mixture, Rounds, simulate

__all__ = ["InputError", "Mixture", "Rounds", "simulate"]
