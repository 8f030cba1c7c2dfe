"""The textbook sampler's first sweeps, to set beside EM's first steps."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.names import names_of_rows
from bayes_coins.reports.pages.worked_step import (
    MOST_ROWS_WORKED,
    heads_and_tails_headings,
    short_names,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.sweep import Sweep, first_sweeps
from bayes_coins.wording import chance, chances, probability, series
from em_baseline.arrays import Ints

_SWEEPS_LISTED = 10  # enough to see EM settle while the sampler does not
_MOST_COINS_LISTED = 3  # each takes two columns


def sweep_section(comparison: Comparison) -> list[Element]:
    """Show the first sweep, if there is one to show on a few rounds that share no coin."""
    sweeps = _sweeps_to_show(comparison)
    if not sweeps:
        return []
    sweep = sweeps[0]
    thetas = chances(sweep.start["theta"])
    if comparison.em is not None and comparison.em.from_start:
        opening = f"From EM's start, with theta at {thetas}, the probabilities are the E-step's."
    else:
        opening = (
            f"From a random start, with theta at {thetas}, "
            "the probabilities are found as in an E-step."
        )
    return [
        Heading("The Gibbs sampler, sweep 1"),
        Paragraph(
            f"{opening} EM shares each round out by them. "
            "The sampler draws one coin for each round, and gives it all of that round's tosses."
        ),
        _labels_table(comparison, sweep),
        _updates_paragraph(comparison, sweep),
    ]


def side_by_side_section(comparison: Comparison) -> list[Element]:
    """List the thetas after EM's first steps beside those after the sampler's first sweeps."""
    fit = comparison.em
    if fit is None or not fit.from_start:
        return []
    coins = np.flatnonzero(comparison.problem.coins.free_theta)[:_MOST_COINS_LISTED]
    sweeps = _sweeps_to_show(comparison)
    if not sweeps or not coins.size:
        return []

    names = short_names([comparison.coins[coin] for coin in coins])
    header = ["step", *(f"EM {name}" for name in names), *(f"Gibbs {name}" for name in names)]
    drawn = [sweeps[0].start["theta"], *(sweep.end["theta"] for sweep in sweeps)]
    rows = []
    for step, (by_em, by_sampler) in enumerate(zip(fit.path.theta, drawn, strict=False)):
        row = ["start" if step == 0 else str(step)]
        row += [chance(theta) for theta in by_em[coins]]
        row += [chance(theta) for theta in by_sampler[coins]]
        rows.append(row)
    return [
        Heading("EM and the sampler, from the same start"),
        TextTable(header, rows),
        Paragraph(
            "These are the thetas after each step or sweep. EM climbs to a peak and stays there. "
            "The sampler never settles: in the long run it visits each value "
            "as often as the posterior says, and coins that are alike may trade places. "
            "These early sweeps are not among the draws that are reported."
        ),
    ]


def _sweeps_to_show(comparison: Comparison) -> list[Sweep]:
    rounds = comparison.rounds
    if len(rounds) > MOST_ROWS_WORKED or rounds.items or rounds.same_coin:
        return []
    return first_sweeps(comparison, _SWEEPS_LISTED)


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
