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
from bayes_coins.reports.pages.comparison import labels_picture
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.repeat import option_words
from bayes_coins.reports.pages.rows import row_table
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import series
from em_baseline.arrays import Floats
from em_baseline.fitting import Fit


def demo_page(known: Fit, comparison: Comparison, exact_means: Floats) -> Document:
    fit, rounds = comparison.em, comparison.rounds
    assert fit is not None
    heads, tails = known.expected_heads.sum(axis=0), known.expected_tails.sum(axis=0)
    rows = [
        [
            str(row + 1),
            known.coins[coin],
            str(rounds.heads[row]),
            str(rounds.tosses[row] - rounds.heads[row]),
        ]
        for row, coin in enumerate(known.label_probabilities.argmax(axis=1))
    ]
    counting = series(
        f"theta {name} = {h:.0f} / {h + t:.0f} = {theta:.2f}"
        for name, h, t, theta in zip(known.coins, heads, tails, known.theta, strict=True)
    )
    estimates, means = (
        series(f"{value:.2f}" for value in values) for values in (fit.theta, exact_means)
    )
    options = {
        "weights": "equal",
        **comparison.settings,
        "show_steps": True,
        "seed": comparison.seed,
    }
    table = r"\n".join(
        ["heads,tosses", *(f"{h},{n}" for h, n in zip(rounds.heads, rounds.tosses, strict=True))]
    )
    blocks: list[Element] = [
        Paragraph(
            f"Two coins, A and B, have unknown chances of heads, called theta. In each of "
            f"{rounds.n_rounds} rounds one is picked and tossed {rounds.tosses[0]} times. "
            "The example is from Do and Batzoglou, Nature Biotechnology 26:897 (2008). It fixes "
            "equal weights: each coin is as likely to be picked. By default bayes-coins estimates "
            "the weights."
        ),
        Heading("If the labels are known"),
        TextTable(["round", "coin", "heads", "tails"], rows, n_names=2),
        Paragraph(
            f"Counting is enough: {counting}. Now hide the labels. EM guesses the thetas, shares "
            "out the rounds by that guess, counts, and repeats."
        ),
        *steps_section(comparison),
        Picture(
            "plot_steps", comparison, "EM's log likelihood by step.", "A curve that only rises."
        ),
        Heading("EM beside the posterior"),
        *estimates_section(comparison),
        Paragraph(
            f"The sampled figures vary from run to run; enumerating all {2 ** len(rounds)} "
            f"ways to label the rounds puts the posterior's means at {means}. These are not EM's "
            f"estimates, {estimates}, and neither is wrong. EM reports the peak of the likelihood. "
            "The posterior averages over every pair of coins, in proportion to how well it "
            "explains the rounds. With so few rounds the hill is wide and lopsided: it has more "
            "room below the peak than above, so its centre lies lower."
        ),
        row_table(comparison.rows(), np.arange(len(rounds)), rates=False),
        *labels_picture(comparison),
        Paragraph(
            "EM's label probabilities take its estimate for the truth. The posterior's allow for "
            "being unsure of the coins, so they lie nearer a half."
        ),
        Heading("To run it yourself"),
        Command(f"printf '{table}' | bayes-coins compare - {shlex.join(option_words(options))}"),
    ]
    if comparison.trouble:
        blocks.insert(0, Paragraph(comparison.trouble))
    return Document("Two coins, five rounds", blocks)
