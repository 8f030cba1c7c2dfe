"""Labels for a new table, from a fit that it does not update."""

from bayes_coins.results.base import Result
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.results.labels import Labels
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.reading import TableSource, read_table
from em_baseline.checks import InputError


def classify_table(result: Result, source: TableSource, options: ReadOptions) -> Labels:
    """Label a table's rows. The columns that the fit was told of are used again, if it has them."""
    if not isinstance(result, Comparison | Choice | Groups):
        raise InputError("This result is a study, and holds no fit to classify by.")
    if options.by and not isinstance(result, Groups):
        raise InputError("This result is a single fit, so --by has no groups to refer to.")
    table = read_table(source, options, result.origin)
    if isinstance(result, Groups):
        return result.labelling(table)
    return result.labelling(table.rounds())
