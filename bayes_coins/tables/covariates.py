"""A covariate's text as numbers or as a category."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import DistinctTexts, has_match, is_among
from bayes_coins.tables.spellings import MISSING_NAMES, MISSING_NUMBERS, TRUTH_VALUES, is_broken
from em_baseline.arrays import Bools, Codes, Floats
from em_baseline.checks import InputError
from em_baseline.data.counts import Place
from em_baseline.data.covariates import Column, mixed_column
from em_baseline.data.names import Coded

TRANSFORMS = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+|inf|infinity)(e[+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"  # 1,200 or 1,200.5


class CovariateText:
    """A covariate as the table spells it. It is a category if marked so, or if it has no number.

    The work is done on the column's distinct texts, and so the private arrays go by text.
    """

    def __init__(
        self,
        name: str,
        column: DistinctTexts,
        *,
        is_category: bool,
        decimal_point: bool,
        transform: str | None = None,
    ) -> None:
        self._transform = transform
        self.name = name
        self._text_of_row = column.codes
        self._texts = column.texts
        self._decimal_point = decimal_point

        lower_case = pc.utf8_lower(pc.replace_substring(column.texts, "\N{MINUS SIGN}", "-"))
        self._numerals = _truths_as_digits(lower_case)
        self._is_number = has_match(pc.replace_substring(self._numerals, ",", ""), _NUMBER)
        self._is_category = not transform and (is_category or not self._is_number.any())
        if self._is_category:  # among levels, "none" or "." may well be one
            self._is_missing = is_among(column.texts, ("", *MISSING_NAMES))
        else:
            self._is_missing = is_among(lower_case, MISSING_NUMBERS)

    @property
    def missing(self) -> Bools:
        """Which rows have no value."""
        return self._is_missing[self._text_of_row]

    def column(self, used: Bools, place: Place) -> Column:
        """Return the values in the rows that are used. Faults in other rows do not matter."""
        codes = self._text_of_row[used]
        occurs = np.bincount(codes, minlength=len(self._texts)) > 0
        if self._is_category:
            return self._levels(codes, occurs, place)
        return self._numbers(codes, occurs, place)

    def _levels(self, codes: Codes, occurs: Bools, place: Place) -> Coded:
        broken = occurs & is_broken(self._texts)
        if broken.any():
            where, text = self._first_with(broken, codes, place)
            raise InputError(f"In {where}, the covariate {self.name!r} is {text!r}.")
        return Coded(codes, tuple(self._texts.to_pylist()))

    def _numbers(self, codes: Codes, occurs: Bools, place: Place) -> Floats:
        words = occurs & ~self._is_number
        if words.any():
            where, text = self._first_with(words, codes, place)
            raise mixed_column(self.name, where, text)
        numerals, unclear = self._without_commas(occurs)
        if unclear.any():
            where, text = self._first_with(unclear, codes, place)
            raise InputError(
                f"In {where}, the covariate {self.name!r} is {text!r}; "
                "the mark could be for thousands or for decimals, "
                "so write the column with decimal points alone."
            )
        # A text that only unused rows have need not be a number.
        values = pc.if_else(occurs, numerals, "0").cast(pa.float64()).to_numpy()
        if self._transform:
            with np.errstate(divide="ignore", invalid="ignore"):
                values = TRANSFORMS[self._transform](values)
            if (undefined := occurs & ~np.isfinite(values)).any():
                where, text = self._first_with(undefined, codes, place)
                raise InputError(
                    f"In {where}, {self.name} has no value, since the cell is {text!r}."
                )
        return np.asarray(values[codes])

    def _without_commas(self, occurs: Bools) -> tuple[pa.Array, Bools]:
        """Return the numerals with decimal points alone, and which of them are left in doubt.

        Commas mark decimals, unless every one of them could mark thousands. Then they do so if the
        table is known to have decimal points, and are in doubt if it is not.
        """
        has_comma = occurs & has_match(self._numerals, ",")
        could_be_thousands = has_match(self._numerals, _GROUPED)[has_comma].all()
        are_thousands = could_be_thousands and self._decimal_point
        numerals = pc.replace_substring(self._numerals, ",", "" if are_thousands else ".")
        unclear = occurs & ~has_match(numerals, _NUMBER)
        if could_be_thousands and not are_thousands:
            unclear |= has_comma
        return numerals, unclear

    def _first_with(self, is_bad_text: Bools, codes: Codes, place: Place) -> tuple[str, str]:
        """Return where the first row with a bad text stands, and that text."""
        row = int(is_bad_text[codes].argmax())
        return place(row), self._texts[codes[row]].as_py()


def _truths_as_digits(texts: pa.Array) -> pa.Array:
    """Write "true" and "yes" as "1", and "false" and "no" as "0"."""
    which_truth = pc.index_in(texts, pa.array(list(TRUTH_VALUES)))
    if which_truth.null_count == len(texts):
        return texts
    digits = pa.array([str(value) for value in TRUTH_VALUES.values()])
    return pc.coalesce(digits.take(which_truth), texts)
