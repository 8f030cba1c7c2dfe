"""The two-coin example, walked through."""

import shlex

import numpy as np

from bayes_coins.reports.document import (
    Command,
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    TextTable,
)
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.repeat import option_words
from bayes_coins.reports.pages.row_table import row_table
from bayes_coins.reports.pages.rows import labels_picture
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import series
from em_baseline.arrays import Floats
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit


def demo_page(known: Fit, comparison: Comparison, exact_means: Floats) -> Document:
    """Return the report of `demo`, from the fit with the labels known and that with them hidden."""
    climb = Picture(
        figure="plot_steps",
        result=comparison,
        caption="EM's log likelihood by step.",
        alternative="A curve that only rises.",
    )
    elements: list[Element] = []
    if comparison.trouble:
        elements.append(Paragraph(comparison.trouble))
    elements.append(_introduction(comparison.rounds))
    elements += _known_labels_section(known, comparison.rounds)
    elements += steps_section(comparison, climb)
    elements += _posterior_section(comparison, exact_means)
    elements += [Heading("To run it yourself"), _command(comparison)]
    return Document("Two coins, five rounds", elements)


def _introduction(rounds: Rounds) -> Paragraph:
    return Paragraph(
        "Two coins, A and B, have unknown chances of heads, called theta. "
        f"In each of {rounds.n_rounds} rounds one is picked and tossed {rounds.tosses[0]} times. "
        "The example is from Do and Batzoglou, Nature Biotechnology 26:897 (2008). "
        "It fixes equal weights: each coin is as likely to be picked. "
        "By default bayes-coins estimates the weights."
    )


def _known_labels_section(known: Fit, rounds: Rounds) -> list[Element]:
    labels = known.label_probabilities.argmax(axis=1)
    tails = rounds.tosses - rounds.heads
    rows = [
        [str(row + 1), known.coins[coin], str(rounds.heads[row]), str(tails[row])]
        for row, coin in enumerate(labels)
    ]
    coin_heads = known.expected_heads.sum(axis=0)
    coin_tosses = coin_heads + known.expected_tails.sum(axis=0)
    divisions = series(
        f"theta {name} = {coin_heads[coin]:.0f} / {coin_tosses[coin]:.0f} = {known.theta[coin]:.2f}"
        for coin, name in enumerate(known.coins)
    )
    return [
        Heading("If the labels are known"),
        TextTable(["round", "coin", "heads", "tails"], rows, n_names=2),
        Paragraph(
            f"Counting is enough: {divisions}. Now hide the labels. "
            "EM guesses the thetas, shares out the rounds by that guess, counts, and repeats."
        ),
    ]


def _posterior_section(comparison: Comparison, exact_means: Floats) -> list[Element]:
    assert comparison.em is not None
    n_rounds = len(comparison.rounds)
    estimates = series(f"{theta:.2f}" for theta in comparison.em.theta)
    means = series(f"{mean:.2f}" for mean in exact_means)
    return [
        Heading("EM beside the posterior"),
        *estimates_section(comparison),
        Paragraph(
            "The sampled figures vary from run to run; "
            f"enumerating all {2**n_rounds} ways to label the rounds "
            f"puts the posterior's means at {means}. "
            f"These are not EM's estimates, {estimates}, and neither is wrong. "
            "EM reports the peak of the likelihood. "
            "The posterior averages over every pair of coins, "
            "in proportion to how well it explains the rounds. "
            "With so few rounds the hill is wide and lopsided: "
            "it has more room below the peak than above, so its centre lies lower."
        ),
        row_table(comparison.rows(), np.arange(n_rounds), with_rates=False),
        *labels_picture(comparison),
        Paragraph(
            "EM's label probabilities take its estimate for the truth. "
            "The posterior's allow for being unsure of the coins, so they lie nearer a half."
        ),
    ]


def _command(comparison: Comparison) -> Command:
    """Return a command that carries the rounds in itself, and so needs no file."""
    rounds = comparison.rounds
    lines = ["heads,tosses"]
    for heads, tosses in zip(rounds.heads, rounds.tosses, strict=True):
        lines.append(f"{heads},{tosses}")
    table = r"\n".join(lines)
    settings = {
        "weights": "equal",
        **comparison.settings,
        "show_steps": True,
        "seed": comparison.seed,
    }
    options = shlex.join(option_words(settings))
    return Command(f"printf '{table}' | bayes-coins compare - {options}")
