"""How people and programs spell a missing value, a truth value or a spreadsheet's error."""

import pyarrow as pa

from bayes_coins.tables.arrow_text import has_match
from em_baseline.arrays import Bools

# Among names these match exactly, since Na and Nan may well be meant.
MISSING_NAMES = (
    "NA",
    "N/A",
    "n/a",
    "na",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "\\N",
)
# These say that a coin or a number is unknown, but may well be levels of a category.
UNKNOWN_MARKS = ("None", ".", "?")
# Among numbers, any of those is missing in any case. Compare them with text in lower case.
MISSING_NUMBERS = ("", *sorted({text.lower() for text in MISSING_NAMES + UNKNOWN_MARKS}))

TRUTH_VALUES = {"false": 0, "true": 1, "no": 0, "yes": 1}

ERROR_VALUE = r"#[A-Z/0]+[!?]"  # such as #REF! or #DIV/0!
UNCALCULATED = "an uncalculated formula"  # what we put in such a cell of a workbook


def is_broken(column: pa.Array) -> Bools:
    """Return the cells that hold a spreadsheet's error, or a formula with no value."""
    return has_match(column, rf"^({ERROR_VALUE}|{UNCALCULATED})$")
