"""The textbook sampler's first sweep, to set beside EM's first step."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.names import names_of_rows
from bayes_coins.reports.pages.worked_step import (
    MOST_ROWS_WORKED,
    heads_and_tails_headings,
    short_names,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.sweep import Sweep, first_sweep
from bayes_coins.wording import chance, chances, probability, series
from em_baseline.arrays import Ints


def sweep_section(comparison: Comparison) -> list[Element]:
    """Show the first sweep, if the textbook engine ran on a few rounds that share no coin."""
    rounds = comparison.rounds
    if len(rounds) > MOST_ROWS_WORKED or rounds.items or rounds.same_coin:
        return []
    sweep = first_sweep(comparison)
    if sweep is None:
        return []
    return [
        Heading("The Gibbs sampler, sweep 1"),
        Paragraph(
            f"With theta at {chances(sweep.start['theta'])}, the probabilities are the E-step's. "
            "EM shares each round out by them. "
            "The sampler draws one coin for each round, and gives it all of that round's tosses."
        ),
        _labels_table(comparison, sweep),
        _updates_paragraph(comparison, sweep),
    ]


def _labels_table(comparison: Comparison, sweep: Sweep) -> TextTable:
    """Return each round's probabilities, the coin that was drawn, and the tosses that it got."""
    rounds = comparison.rounds
    names = short_names(comparison.coins)
    heading, row_names = names_of_rows(rounds, np.arange(len(rounds)))
    label_headings = [*(f"P({name})" for name in names), "drawn"]
    rows = []
    for row, row_name in enumerate(row_names):
        cells = [row_name]
        cells += [probability(value) for value in sweep.probabilities[row]]
        cells.append(_drawn_cell(sweep.units[row], names))
        cells += _count_cells(sweep.counts[row])
        rows.append(cells)
    blanks = ["" for _ in label_headings]
    rows.append(["total", *blanks, *_count_cells(sweep.counts.sum(axis=0))])
    return TextTable([heading, *label_headings, *heads_and_tails_headings(names)], rows)


def _drawn_cell(units: Ints, names: list[str]) -> str:
    """Return "A" or, for a row that stands for several rounds, "3 A, 1 B"."""
    if units.sum() == 1:
        return names[units.argmax()]
    return ", ".join(f"{count:,} {name}" for count, name in zip(units, names, strict=True) if count)


def _count_cells(counts: Ints) -> list[str]:
    return [f"{count:,}" for count in counts.ravel()]


def _updates_paragraph(comparison: Comparison, sweep: Sweep) -> Paragraph:
    """Give the conditional distribution of each parameter, and the value drawn from it."""
    coins = comparison.problem.coins
    totals = sweep.counts.sum(axis=0)
    updates = []
    for coin, name in enumerate(short_names(coins.names)):
        if coins.free_theta[coin]:
            prior_heads, prior_tails = coins.prior[coin]
            heads, tails = totals[coin]
            beta = f"Beta({prior_heads:g} + {heads:,}, {prior_tails:g} + {tails:,})"
            theta = chance(sweep.end["theta"][coin])
            updates.append(f"theta {name} from {beta}, which gave {theta}")
    if coins.fixed_weights is None:
        weights = chances(sweep.end["weights"])
        updates.append(f"the weights from their Dirichlet, which gave {weights}")
    drawn = series(updates) if updates else "nothing is free"
    return Paragraph(f"Where the M-step divides, the sampler draws again: {drawn}.")
