"""Numbers such as 99 and -9, which people write where they have no value."""

import re
import shlex
from collections.abc import Iterable

import numpy as np

from em_baseline.arrays import Floats

# 9, 99, 998, 777 and 999.9, and below zero also -1, -8 and the like.
_LIKE_A_CODE = re.compile(r"9|-[1-9]|-?(9+[5-9]|88+|77+|66+)(\.9+)?")


def looks_like_a_code(value: float) -> bool:
    """Say whether a number is of the kind that stands for no value."""
    return bool(_LIKE_A_CODE.fullmatch(f"{value:.12g}"))


def far_codes(values: Floats) -> list[float]:
    """Return those of some distinct values that look like codes, and lie far outside the rest.

    Far is further than the rest are wide or, for -9 and below, on the other side of zero.
    """
    # Only the extremes can qualify, and a column may have millions of values.
    ordered = np.sort(values[np.isfinite(values)])
    low = 0
    high = len(ordered)
    while low < high and ordered[low] < 0 and looks_like_a_code(ordered[low]):
        low += 1
    while low < high and ordered[high - 1] > 0 and looks_like_a_code(ordered[high - 1]):
        high -= 1
    if high - low < 2:
        return []
    least = ordered[low]
    greatest = ordered[high - 1]
    width = greatest - least
    below = [code for code in ordered[:low] if least - code > width or code <= -9 < 0 <= least]
    above = [code for code in ordered[high:] if code - greatest > width]
    return [float(code) for code in below + above]


def option_for(codes: Iterable[str], column: str | None = None) -> str:
    """Spell the option that makes these values missing: everywhere, or in one column."""
    values = ",".join(codes)
    if column is not None:
        return f"--missing {shlex.quote(f'{column}={values}')}"
    separator = "=" if values.startswith("-") else " "
    return f"--missing{separator}{shlex.quote(values)}"
