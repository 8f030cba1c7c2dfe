"""A covariate's text as numbers or as a category."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.cells import MISSING_NAMES, MISSING_NUMBERS, TRUTH, UNCALCULATED
from em_baseline.arrays import Bools, Codes
from em_baseline.checks import InputError
from em_baseline.data.counts import Place
from em_baseline.data.covariates import Column, mixed_column
from em_baseline.data.names import Coded

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+|inf|infinity)(e[+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_ERROR = re.compile(r"#[A-Z/0]+[!?]|" + re.escape(UNCALCULATED))


class CovariateText:
    """A column's distinct texts, and which of them each row has."""

    def __init__(
        self, name: str, codes: Codes, texts: pa.Array, is_category: bool, decimal_point: bool
    ) -> None:
        self.name, self.codes, self.texts, self.decimal_point = name, codes, texts, decimal_point
        lower = pc.utf8_lower(pc.replace_substring(texts, "\N{MINUS SIGN}", "-"))
        truth = pc.index_in(lower, pa.array(TRUTH))
        self.lower = (
            lower
            if truth.null_count == len(texts)
            else pc.coalesce(pc.bit_wise_and(truth, 1).cast(pa.string()), lower)
        )
        self.numeric = _found(
            pc.match_substring_regex(pc.replace_substring(self.lower, ",", ""), _NUMBER)
        )
        self.is_category = is_category or not self.numeric.any()
        # Among levels, "none" or "-" may well be one.
        missing = (
            pc.is_in(texts, pa.array(MISSING_NAMES))
            if self.is_category
            else pc.is_in(lower, pa.array(MISSING_NUMBERS))
        )
        self._missing = _found(missing) | _found(pc.equal(texts, ""))

    @property
    def missing(self) -> Bools:
        return np.asarray(self._missing[self.codes])

    def column(self, used: Bools, place: Place) -> Column:
        codes = self.codes[used]
        seen = np.bincount(codes, minlength=len(self.texts)) > 0

        def first(texts: Bools) -> tuple[str, str]:
            row = int(texts[codes].argmax())
            return place(row), self.texts[codes[row]].as_py()

        if self.is_category:
            names = tuple(self.texts.to_pylist())
            if (broken := seen & np.array([bool(_ERROR.fullmatch(name)) for name in names])).any():
                raise InputError(
                    f"In {first(broken)[0]}, the covariate {self.name!r} is {first(broken)[1]!r}."
                )
            return Coded(codes, names)
        if (seen & ~self.numeric).any():
            raise mixed_column(self.name, *first(seen & ~self.numeric))
        commas = seen & _found(pc.match_substring(self.lower, ","))
        grouped = _found(pc.match_substring_regex(self.lower, _GROUPED))
        thousands = self.decimal_point and grouped[commas].all()
        text = pc.replace_substring(self.lower, ",", "" if thousands else ".")
        unclear = commas & (not thousands and grouped[commas].all())
        unclear |= seen & ~_found(pc.match_substring_regex(text, _NUMBER))
        if unclear.any():
            where, shown = first(unclear)
            raise InputError(
                f"In {where}, the covariate {self.name!r} is {shown!r}; the mark could be for "
                "thousands or for decimals, so write the column with decimal points alone."
            )
        return np.asarray(pc.if_else(seen, text, "0").cast(pa.float64()).to_numpy()[codes])


def _found(matches: pa.Array) -> Bools:
    return np.asarray(matches.to_numpy(zero_copy_only=False))
