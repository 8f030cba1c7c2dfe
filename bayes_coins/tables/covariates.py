"""A covariate's text as numbers or as a category."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import DistinctTexts, has_match, is_among
from bayes_coins.tables.sentinels import far_codes, option_for
from bayes_coins.tables.spellings import MISSING_NAMES, MISSING_NUMBERS, TRUTH_VALUES, is_broken
from em_baseline.arrays import Bools, Codes, Floats
from em_baseline.checks import InputError, counted
from em_baseline.data.counts import Place
from em_baseline.data.covariates import Column, mixed_column
from em_baseline.data.names import Coded

TRANSFORMS = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+|inf|infinity)(e[+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"  # 1,200 or 1,200.5
_GROUPED_BY_POINTS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"  # 1.200 or 1.200,5
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d{2,4})([ T].*)?$"
_MOST_DATES_AS_LEVELS = 12  # a few days of fieldwork may well be meant as a category
_LEAST_LONE_CODE = 77  # a 9 is too often real, and so is one -9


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
        decimal_comma: bool = False,
        transform: str | None = None,
    ) -> None:
        self._transform = transform
        self.name = name
        self._text_of_row = column.codes
        self._texts = column.texts
        self._decimal_point = decimal_point
        self._decimal_comma = decimal_comma
        self._is_marked = is_category

        lower_case = pc.utf8_lower(pc.replace_substring(column.texts, "\N{MINUS SIGN}", "-"))
        self._numerals = _truths_as_digits(lower_case)
        self._is_number = has_match(pc.replace_substring(self._numerals, ",", ""), _NUMBER)
        has_digits = has_match(self._numerals, r"\d")  # "INF" alone is a name
        has_numbers = (self._is_number & has_digits).any()
        self.is_category = not transform and (is_category or not has_numbers)
        if self.is_category:  # among levels, "none" or "." may well be one
            self._is_missing = is_among(column.texts, ("", *MISSING_NAMES))
        else:
            self._is_missing = is_among(lower_case, MISSING_NUMBERS)

    @property
    def missing(self) -> Bools:
        """Which rows have no value or, with a value for each item, which cells."""
        return self._is_missing[self._text_of_row]

    @property
    def is_by_item(self) -> bool:
        """Whether it has a value for each item of a wide table."""
        return self._text_of_row.ndim == 2

    def column(self, used: Bools, place: Place) -> Column:
        """Return the values in the rows that are used. Faults in other rows do not matter."""
        return self._values(self._text_of_row[used], place)

    def by_item(self, used: Bools, measured: Bools, place: Place) -> Column:
        """Return (row, item) for the rows that are used. Only the `measured` cells matter."""
        rows, _ = np.nonzero(measured)
        values = self._values(self._text_of_row[used][measured], lambda cell: place(rows[cell]))
        place_of_cell = np.maximum(np.cumsum(measured) - 1, 0).reshape(measured.shape)
        return values[place_of_cell]

    def note_on_codes(self, used: Bools) -> str | None:
        """Point out a value such as 9999 that lies far from the rest, and would set the slope."""
        if self.is_category:
            return None
        occurrences = np.bincount(self._text_of_row[used].ravel(), minlength=len(self._texts))
        numerals = pc.replace_substring(self._numerals, ",", "" if self._decimal_point else ".")
        is_number = (occurrences > 0) & has_match(numerals, _NUMBER)
        values = numerals.filter(is_number).cast(pa.float64()).to_numpy()
        counts = {
            code: int(occurrences[is_number][values == code].sum())
            for code in far_codes(np.unique(values))
        }
        codes = [
            code
            for code, count in counts.items()
            if abs(code) >= _LEAST_LONE_CODE or (code < 0 and count > 1)
        ]
        if not codes:
            return None
        texts = [f"{code:.12g}" for code in codes]
        cells = counted(sum(counts[code] for code in codes), "cell")
        return (
            f"The covariate {self.name!r} is {' or '.join(texts)} in {cells}, far from its other "
            "values. That was used as a number; if it means not measured, the slope is wrong, "
            f"so give {option_for(texts)} --skip-missing."
        )

    def _values(self, codes: Codes, place: Place) -> Column:
        occurs = np.bincount(codes, minlength=len(self._texts)) > 0
        if self.is_category:
            return self._levels(codes, occurs, place)
        return self._numbers(codes, occurs, place)

    def _levels(self, codes: Codes, occurs: Bools, place: Place) -> Coded:
        broken = occurs & is_broken(self._texts)
        if broken.any():
            where, text = self._first_with(broken, codes, place)
            raise InputError(f"In {where}, the covariate {self.name!r} is {text!r}.")
        n_dates = np.count_nonzero(occurs & has_match(self._texts, _DATE))
        if n_dates > _MOST_DATES_AS_LEVELS and not self._is_marked:
            raise InputError(
                f"The covariate {self.name!r} holds {n_dates:,} different dates. For a trend, give "
                "a column of numbers, such as the day of the year; "
                f"or write C({self.name}) to make each date a category."
            )
        return Coded(codes, tuple(self._texts.to_pylist()))

    def _numbers(self, codes: Codes, occurs: Bools, place: Place) -> Floats:
        words = occurs & ~self._is_number
        if words.any():
            where, text = self._first_with(words, codes, place)
            error = mixed_column(self.name, where, text)
            if any(map(str.isdigit, text)):
                raise error
            option = option_for([text])
            raise InputError(f"{error.message} If it means not measured, give {option}.")
        numerals, unclear = self._without_commas(occurs)
        if unclear.any():
            where, text = self._first_with(unclear, codes, place)
            raise InputError(
                f"In {where}, the covariate {self.name!r} is {text!r}; "
                "the mark could be for thousands or for decimals, "
                "so leave out marks for thousands, or give decimals a fourth digit."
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
        return numerals, unclear | self._points_in_doubt(occurs, has_comma.any())

    def _points_in_doubt(self, occurs: Bools, has_commas: np.bool_) -> Bools:
        """Return the numerals such as 1.000 whose point may be for thousands.

        All points must look so. There must also be a sign of it: decimal commas, or last zeros
        that other numbers are not padded with.
        """
        has_point = occurs & has_match(self._numerals, r"\.")
        could_be_thousands = has_match(self._numerals, _GROUPED_BY_POINTS)[has_point].all()
        ends_in_zero = has_point & has_match(self._numerals, "0$")
        is_uneven = ends_in_zero.any() and (occurs & ~has_point).any()
        has_a_sign = self._decimal_comma or has_commas or is_uneven
        if could_be_thousands and has_a_sign and not self._decimal_point:
            return has_point
        return np.zeros_like(has_point)

    def _first_with(self, is_bad_text: Bools, codes: Codes, place: Place) -> tuple[str, str]:
        """Return where the first row with a bad text stands, and that text."""
        row = int(is_bad_text[codes].argmax())
        return place(row), self._texts[codes[row]].as_py()


def _truths_as_digits(texts: pa.Array) -> pa.Array:
    """Write "true" and "yes" as "1", and "false" and "no" as "0"; but among words, NO is one."""
    which_truth = pc.index_in(texts, pa.array(list(TRUTH_VALUES)))
    if which_truth.null_count == len(texts):
        return texts
    is_word = ~has_match(texts, r"^[\d\W]*$") & ~is_among(texts, (*TRUTH_VALUES, *MISSING_NUMBERS))
    if is_word.any():
        return texts
    digits = pa.array([str(value) for value in TRUTH_VALUES.values()])
    return pc.coalesce(digits.take(which_truth), texts)
