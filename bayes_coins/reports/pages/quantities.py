"""A derived number in a table or a sentence."""

from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.quantities import Quantity
from bayes_coins.wording import decimals_for_interval, fixed, span


def quantity_header(comparison: Comparison) -> list[str]:
    """Return the headings over `quantity_cells`."""
    header = []
    if comparison.em:
        header += [em_name(comparison), interval_name(comparison.level)]
    if comparison.posterior:
        header += ["posterior median", interval_name(comparison.level)]
    return header


def quantity_cells(quantity: Quantity) -> list[str]:
    places = max(3, _places(quantity))
    cells = []
    if quantity.em_interval:
        cells += [fixed(quantity.em, places), span(quantity.em_interval, places)]
    if quantity.posterior:
        cells += [fixed(quantity.value, places), span(quantity.interval, places)]
    return cells


def in_words(quantity: Quantity) -> str:
    """Return "0.31 (0.21 to 0.42)"."""
    places = max(2, _places(quantity) - 1)
    return f"{fixed(quantity.value, places)} ({span(quantity.interval, places)})"


def _places(quantity: Quantity) -> int:
    lower, upper = quantity.interval
    return decimals_for_interval(upper - lower) if upper - lower > 1e-9 else 3
