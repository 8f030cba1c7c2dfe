"""Deciding which rows are rounds. None is left out unless the user asked for that."""

from collections.abc import Sequence

import numpy as np

from bayes_coins.tables.covariates import CovariateText
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.scanning import Scan
from em_baseline.arrays import Bools
from em_baseline.checks import InputError, and_others, counted, listing

_TOTALS_LISTED = 10  # in the note on those that were left out


def rows_to_use(
    scan: Scan,
    covariates: Sequence[CovariateText],
    measured: Bools,
    options: ReadOptions,
    line_word: str,
) -> Bools:
    """Return which rows become rounds: those that are no totals and lack nothing.

    `measured` says which of a wide table's cells need their covariates.
    """
    if scan.totals.size and options.totals is None and "heads" not in scan.counts:
        raise InputError(
            f"In {line_word} {scan.lines[scan.totals[0]]}, the row looks like a totals row, "
            f"a footnote or the header again{and_others(scan.totals.size - 1)}; "
            "leave such rows out with --totals skip, or count them as units with --totals keep."
        )
    if scan.totals.size and options.totals is None:
        raise InputError(
            f"In {line_word} {scan.lines[scan.totals[0]]}, "
            "the row calls itself a total or a mean, or sums its neighbours, "
            f"so it looks like a totals row{and_others(scan.totals.size - 1)}; "
            "leave such rows out with --totals skip, or count them as rounds with --totals keep."
        )
    used = scan.is_complete.copy()
    used[scan.totals] = False
    for covariate in covariates:
        is_lacking = covariate.missing
        if covariate.is_by_item:
            is_lacking = (is_lacking & measured).any(axis=1)
        lacking = np.flatnonzero(used & is_lacking)
        if lacking.size and not options.skip_missing:
            raise InputError(
                f"In {line_word} {scan.lines[lacking[0]]}, "
                f"the covariate {covariate.name!r} is missing; "
                "fill it in, or leave such rows out with --skip-missing"
                f"{and_others(lacking.size - 1)}."
            )
        if not covariate.is_by_item:  # which costs only its own cells
            used[lacking] = False
    if not used.any():
        raise InputError("There are no rounds below the header.")
    return used


def note_on_skipped(scan: Scan, used: Bools, has_covariates: bool) -> str | None:
    """Say how many rows were left out for an empty cell, if any were."""
    n_skipped = int(np.count_nonzero(~used)) - scan.totals.size
    if not n_skipped:
        return None
    what = "counts or covariates" if has_covariates else "counts"
    return f"Left out {counted(n_skipped, 'row')} with empty {what}."


def note_on_totals(scan: Scan, line_word: str) -> str | None:
    """Say where the totals stood that were left out, if any were."""
    if not scan.totals.size:
        return None
    if scan.totals.size > 1:
        line_word += "s"
    lines = listing(scan.lines[scan.totals], _TOTALS_LISTED)
    return f"Left out the totals in {line_word} {lines}."
