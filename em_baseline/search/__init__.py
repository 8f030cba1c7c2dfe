"""Climbing the likelihood or the posterior, and searching for their optima."""
