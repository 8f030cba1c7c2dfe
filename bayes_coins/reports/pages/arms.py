"""A treatment's effect as each arm's rate, and the risk difference."""

from bayes_coins.reports.document import Element, Paragraph, TextTable
from bayes_coins.reports.pages.quantities import in_words, quantity_cells, quantity_header
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.quantities import Quantity
from bayes_coins.wording import shortened, uncertain_probability


def arms_sentence(comparison: Comparison) -> str | None:
    """Give the two arms' rates and their difference. More arms are left to the table."""
    if len(comparison.arms) != 2:
        return None
    reference, treated = comparison.arms
    difference = treated.difference
    assert difference is not None
    column = shortened(treated.column, 30)
    text = (
        f"On average the rate is {in_words(treated.rate)} with {column} = "
        f"{shortened(treated.level, 30)} and {in_words(reference.rate)} with {column} = "
        f"{shortened(reference.level, 30)}, a difference of {in_words(difference)}."
    )
    if difference.posterior:
        side = "higher" if difference.value > 0 else "lower"
        text += f" The probability that the first is {side} is {_of_its_sign(difference)}."
    return text


def arms_table(comparison: Comparison) -> list[Element]:
    if not comparison.arms:
        return []
    header = ["", "", *quantity_header(comparison)]
    has_posterior = comparison.posterior is not None
    if has_posterior:
        header.append("P(that sign)")
    rows = []
    for arm in comparison.arms:
        name = f"{shortened(arm.column, 24)} = {shortened(arm.level, 24)}"
        rows.append([name, "rate", *quantity_cells(arm.rate)])
        if has_posterior:
            rows[-1].append("")
        if arm.difference:
            rows.append(["", "difference", *quantity_cells(arm.difference)])
            if has_posterior:
                rows[-1].append(_of_its_sign(arm.difference))
    note = (
        "An arm's rate is the mean over all kinds of unit, as if all were in that arm. "
        "A difference is from the reference."
    )
    return [TextTable(header, rows, n_names=2), Paragraph(note, aside=True)]


def _of_its_sign(difference: Quantity) -> str:
    above = difference.above_zero or 0
    return uncertain_probability(above if difference.value > 0 else 1 - above)
