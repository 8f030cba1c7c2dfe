"""The section on the rows: how many each coin made, and which of them are worth a look."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.names import GroupRows
from bayes_coins.reports.pages.notable_rows import each_unit_once, notable_rows
from bayes_coins.reports.pages.row_table import row_table
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.rows import Rows
from bayes_coins.wording import Vocabulary, fixed, percent, shortened
from em_baseline.checks import counted
from em_baseline.model.blocks import Role

ALL_ROWS_UP_TO = 20  # with more, only the notable rows are shown
_WORTH_DRAWING = 0.02  # in a label's probability; a figure of less would show nothing


def rows_section(comparison: Comparison) -> list[Element]:
    """Show which coin made each unit or, if there is one coin that varies, each unit's rate."""
    rows = comparison.rows()
    words = comparison.words
    space = comparison.problem.space
    if len(comparison.coins) == 1:
        rates_vary = any(block.role == Role.DISPERSION for block in space.further_blocks)
        if not (rates_vary or comparison.has_own_likelihood) or not rows.has_one_rate:
            return []
        return [Heading(f"Each {words.unit}'s rate"), *row_tables(rows)]

    if comparison.mixture.raters:
        heading = "The consensus"
    elif words.heads:
        heading = f"Which group each {words.unit} is in"
    else:
        heading = f"Which coin made each {words.unit}"
    return [Heading(heading), *_tally(rows), *row_tables(rows), *labels_picture(comparison)]


def _tally(rows: Rows) -> list[Element]:
    """Count the units that each coin made."""
    words = Vocabulary.of(rows.rounds)
    tally = rows.tally(rows.method)
    cells = []
    for coin, name in enumerate(rows.problem.coins.names):
        expected = tally["expected_units"][coin]
        assigned = tally["assigned_units"][coin]
        cells.append([shortened(name, 28), fixed(expected, 1), f"{assigned:,}"])
    note = (
        f"Expected {words.unit}s add up the probabilities; "
        f"assigned ones go to their likeliest {words.coin}. "
        f"The labels' certainty (relative entropy) is {tally['entropy']:.2f}, "
        "from 0 if no label says anything to 1 if all are sure."
    )
    return [
        TextTable([words.coin, f"expected {words.unit}s", "assigned"], cells),
        Paragraph(note, aside=True),
    ]


def row_tables(
    rows: Rows, all_up_to: int = ALL_ROWS_UP_TO, group: GroupRows | None = None
) -> list[Element]:
    """Return a table of all the rows if they are few, and otherwise short lists of notable ones."""
    rounds = rows.rounds
    if len(rounds) <= all_up_to:
        return [row_table(rows, each_unit_once(rounds, np.arange(len(rounds))), group)]

    elements: list[Element] = []
    for title, shown in notable_rows(rows).items():
        elements += [Paragraph(f"{title}:"), row_table(rows, shown, group)]
    note = f"A .csv output has all {len(rounds):,} rows."
    if elements:
        note = f"Identical {Vocabulary.of(rounds).unit}s are listed once, unless flagged. {note}"
    return [*elements, Paragraph(note, aside=True)]


def flags_sentence(rows: Rows) -> str:
    """Say how many units are flagged, and how many of those are expected to be mistakes."""
    flags = rows.flags
    assert flags is not None
    words = Vocabulary.of(rows.rounds)
    flagged = (
        f"flagged as {words.coin} {shortened(flags.coin)} "
        f"at a false discovery rate of {percent(flags.fdr)}"
    )
    if not flags.units:
        return f"No unlabelled {words.unit} is sure enough to be {flagged}."
    units = counted(flags.units, f"unlabelled {words.unit}")
    are = "is" if flags.units == 1 else "are"
    mistakes = f"about {flags.expected_mistakes:,.1f} of them should be mistakes"
    return f"{units} {are} {flagged}; {mistakes}."


def labels_picture(comparison: Comparison) -> list[Element]:
    """Picture the label probabilities if the methods differ on them, or one alone is unsure."""
    words = comparison.words
    by_method = [np.nan_to_num(table) for table in comparison.rows().probabilities.values()]
    caption = f"The probability of each {words.coin}, for the {words.unit}s."
    if len(by_method) == 2:
        by_em, by_posterior = by_method
        interest = np.abs(by_em - by_posterior).max()
        caption += (
            " EM takes its estimate for the truth, while the posterior averages over all "
            "plausible values, which usually leaves it less sure."
        )
    else:
        probabilities = by_method[0]
        interest = (probabilities * (1 - probabilities)).max()
    if interest < _WORTH_DRAWING:
        return []
    picture = Picture(
        figure="plot_labels",
        result=comparison,
        caption=caption,
        alternative="Label probabilities; the tables above give some in numbers.",
    )
    return [picture]
