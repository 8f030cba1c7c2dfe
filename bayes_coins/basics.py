"""The names of em_baseline that are also public here."""

from em_baseline import InputError, Mixture, Rounds, simulate, simulate_answers

__all__ = ["InputError", "Mixture", "Rounds", "simulate", "simulate_answers"]
