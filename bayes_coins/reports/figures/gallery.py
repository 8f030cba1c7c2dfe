"""Every public figure, under the name by which a report's `Picture` asks for it."""

from bayes_coins.reports.figures.answers import plot_answers
from bayes_coins.reports.figures.choice import plot_choice
from bayes_coins.reports.figures.convergence import plot_chains, plot_steps
from bayes_coins.reports.figures.curves import plot_covariates, plot_weights
from bayes_coins.reports.figures.densities import plot_posterior
from bayes_coins.reports.figures.fit import plot_fit
from bayes_coins.reports.figures.forest import plot_odds_ratios
from bayes_coins.reports.figures.groups import plot_groups
from bayes_coins.reports.figures.joint import plot_joint
from bayes_coins.reports.figures.pairs import plot_pairs
from bayes_coins.reports.figures.profiles import plot_profiles
from bayes_coins.reports.figures.rounds import plot_labels
from bayes_coins.reports.figures.study import plot_study
from bayes_coins.reports.figures.switching import plot_label_switching

__all__ = [
    "plot_answers",
    "plot_chains",
    "plot_choice",
    "plot_covariates",
    "plot_fit",
    "plot_groups",
    "plot_joint",
    "plot_label_switching",
    "plot_labels",
    "plot_odds_ratios",
    "plot_pairs",
    "plot_posterior",
    "plot_profiles",
    "plot_steps",
    "plot_study",
    "plot_weights",
]
