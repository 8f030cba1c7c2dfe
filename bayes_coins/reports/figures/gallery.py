"""Every public figure."""

from bayes_coins.reports.figures.convergence import plot_chains, plot_steps
from bayes_coins.reports.figures.overviews import plot_choice, plot_groups, plot_study
from bayes_coins.reports.figures.parameters import plot_joint, plot_posterior
from bayes_coins.reports.figures.rounds import plot_fit, plot_labels

__all__ = [
    "plot_chains",
    "plot_choice",
    "plot_fit",
    "plot_groups",
    "plot_joint",
    "plot_labels",
    "plot_posterior",
    "plot_steps",
    "plot_study",
]
