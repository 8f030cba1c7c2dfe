"""What tables and figures call the methods, the rows, the groups and the report itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from bayes_coins.results.comparison import Comparison
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.wording import Vocabulary, percent, shortened
from em_baseline.arrays import Ints
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

_ABBREVIATIONS = {"em": "EM", "map": "MAP"}


class GroupRows(NamedTuple):
    """Where one group's rounds lie in the table of all the groups."""

    origin: Origin | None  # of the whole table
    rows: Ints  # for each of the group's rounds, which of the table's it is


def method_name(method: str) -> str:
    """Return "EM" for "em" and "MAP" for "map". Any other method keeps its name."""
    return _ABBREVIATIONS.get(method, method)


def em_name(comparison: Comparison) -> str:
    """Return "MAP" if EM climbed the posterior, and otherwise "EM"."""
    if comparison.em and comparison.em.estimate == "map":
        return "MAP"
    return "EM"


def height_name(estimate: str) -> str:
    """Name what EM climbs for the estimate "ml" or "map"."""
    return "log likelihood" if estimate == "ml" else "log posterior"


def interval_name(level: float) -> str:
    """Return a heading such as "95% interval"."""
    return f"{percent(level)} interval"


def names_of_rows(
    rounds: Rounds, shown: Ints, group: GroupRows | None = None
) -> tuple[str, list[str]]:
    """Return a heading, and each shown row's id or else its place in the table."""
    origin = group.origin if group else origin_of(rounds)
    if origin:
        column, names = origin.row_names(group.rows[shown] if group else shown)
    else:
        column = None
        names = [f"{row + 1:,}" for row in shown.tolist()]
    heading = column or Vocabulary.of(rounds).round
    return shortened(heading, 20), [shortened(name, 28) for name in names]


def file_name(origin: Origin | None) -> str | None:
    """Return the name of the file that the data came from; standard input has none."""
    if origin and origin.name not in ("", "-"):
        return shortened(origin.name)
    return None


def titled(title: str, origin: Origin | None) -> str:
    """Follow a report's title with the name of its file, if there is one."""
    name = file_name(origin)
    return f"{title}: {name}" if name else title


def is_about_theta(summary: pd.DataFrame) -> pd.Series[bool]:
    """Pick the thetas' rows in a study's summary, which knows a parameter only by its name."""
    return summary["parameter"].str.startswith("theta")
