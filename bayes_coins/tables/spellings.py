"""How people and programs spell a missing value, a truth value or a spreadsheet's error."""

import re
import unicodedata
from decimal import Decimal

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

_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][+-]\d{1,2})?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,00?")  # 2,0 and 2,00; but "1,2" may be two choices


def number_in(text: str) -> float | None:
    """Return the number that a plainly spelled text is, if it is one."""
    return float(text) if _NUMBER.fullmatch(text) else None


def with_plain_spaces(text: str) -> str:
    """Return a text with one ordinary space between its words, and its accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def plainly_spelled(text: str) -> str:
    """Return one spelling for all that a program may make of a value: "1" for "1.0" and "01"."""
    text = with_plain_spaces(text)
    numeral = text.replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(numeral):
        numeral = numeral.replace(",", ".")
    if not _NUMBER.fullmatch(numeral):
        return text
    return f"{Decimal(numeral).normalize() + 0:f}"  # adding 0 turns -0 into 0


def comparable(text: str) -> str:
    """Return the form in which an option's value is compared with a cell."""
    return plainly_spelled(text).casefold()


def is_broken(column: pa.Array) -> Bools:
    """Return the cells that hold a spreadsheet's error, or a formula with no value."""
    return has_match(column, rf"^({ERROR_VALUE}|{UNCALCULATED})$")
