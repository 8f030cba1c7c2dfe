"""What to do about a bad cell, judged by all the values of its columns.

No coding is ever guessed at, since a dash is a negative result in one table and a missed visit in
the next. The advice names the option that would say so, with the table's own values filled in.
"""

import re
import shlex
from collections.abc import Iterable, Sequence

from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.sentinels import looks_like_a_code, option_for
from bayes_coins.tables.spellings import (
    MISSING_NUMBERS,
    TRUTH_VALUES,
    number_in,
    plainly_spelled,
)
from em_baseline.checks import MAX_ANSWERS, listing
from em_baseline.data.answers import in_order

_LIST = re.compile(r"[\[(]?\d+((, ?\d+){2,}|, \d+|(\s*[;|/:]\s*\d+)+)[\])]?")  # 16,3,11 or 16;3
_PAIR = re.compile(r"\d+,\d+")  # two counts, or one number with a decimal comma
_NO_TOSS = re.compile(r"[^HT01\s,;]", re.IGNORECASE)
_MOST_CODES = 3  # for "refused", "does not know" and "was not asked"
_VALUES_LISTED = 6  # in a message
_USUAL_YES = re.compile(r"\+|pos|y$|yes|true|checked|selected|present|detected|1$", re.IGNORECASE)
_LAYOUT_FOR_LISTS = (
    "if a cell lists a count for each sample, give each sample a column of its own, "
    "as in --heads 'alt_*' --tosses 'depth_*'"
)


def advice_on_cell(
    role: str, column: int, text: str, values: Iterable[str], layout: TableLayout
) -> str | None:
    """Advise on a cell that holds no count. `values` are those of all its role's columns."""
    text = plainly_spelled(text)
    present = _present(values)
    if role == "sequence":
        return _advice_on_sequences(text, present)
    if _LIST.fullmatch(text):
        return _LAYOUT_FOR_LISTS
    if _is_fraction(text):
        return _advice_on_fractions(role, text, present, layout)
    is_single_toss = role == "heads" and layout.constant_tosses == 1
    if is_single_toss or (role == "heads" and not any(map(str.isdecimal, present))):
        return _advice_on_single_tosses(present, layout)
    if _is_code(text) and text != "9":  # which among counts is too usual
        option = option_for([text], _name_for_all(role, column, layout))
        return f"expected a count, but if that means not measured, give {option}"
    return None


def note_on_ones_and_twos(layout: TableLayout) -> str:
    """Word the doubt about two tosses of which at least one always came up heads."""
    return (
        "Every count is 1 or 2 out of 2 tosses, and none is 0. If the items are coded 1 and 2, "
        f"this fit is wrong: give {_answers_option(layout)} --yes 2 (or --yes 1) "
        "in place of --heads and --tosses."
    )


def advice_on_more_header(n_rows: int) -> str:
    """Word the way past so many rows under the header."""
    rows = "the first row is" if n_rows == 1 else f"the first {n_rows} rows are"
    return f"if {rows} more header, give --skip-rows {n_rows}"


def _present(texts: Iterable[str]) -> tuple[str, ...]:
    return in_order(plainly_spelled(text) for text in texts if text.lower() not in MISSING_NUMBERS)


def _as_number(text: str) -> float | None:
    return number_in(text.replace(",", "."))


def _is_fraction(text: str) -> bool:
    number = _as_number(text)
    return number is not None and number > 0 and not number.is_integer()


def _is_code(text: str) -> bool:
    """Say whether a text could stand for no value: a 99, a -9, a mark or a word."""
    number = number_in(text)
    if number is None:
        return not any(map(str.isdigit, text))
    return looks_like_a_code(number)


def _advice_on_fractions(
    role: str, text: str, present: Sequence[str], layout: TableLayout
) -> str | None:
    if role == "count":
        return (
            "a row occurs a whole number of times, and survey weights are not taken; "
            "leave them out with --count none, for an unweighted fit"
        )
    numbers = [number for value in present if (number := _as_number(value)) is not None]
    if role in ("heads", "percent") and max(numbers, default=0) <= 1:
        if layout.constant_tosses == 1:
            return "one toss is 0 or 1, and a proportion or a probability cannot stand for it"
        return (
            "the column looks like a proportion from 0 to 1; "
            "multiply it by 100, and give it as --percent"
        )
    if role != "percent" and _PAIR.fullmatch(text):
        return f"expected a whole number (a percentage goes in --percent); {_LAYOUT_FOR_LISTS}"
    if role not in ("heads", "percent"):
        return "expected a whole number, 0 or more"
    return None


def _advice_on_sequences(text: str, present: Sequence[str]) -> str | None:
    marks = sorted(set(_NO_TOSS.findall("".join(present))))
    has_tosses = any(_NO_TOSS.sub("", sequence) for sequence in present)
    if not has_tosses or not _NO_TOSS.search(text) or len(marks) > _MOST_CODES:
        return None
    return (
        f"expected H and T, or 1 and 0; if {_quoted(marks)} is a toss that was not made, "
        f"such as a missed visit, give {option_for(marks)}"
    )


def _advice_on_single_tosses(present: Sequence[str], layout: TableLayout) -> str | None:
    if len(present) > MAX_ANSWERS:
        return None
    tosses = [text for text in present if text in ("0", "1") or text.lower() in TRUTH_VALUES]
    others = [text for text in present if text not in tosses]
    has_both_sides = len({TRUTH_VALUES.get(text.lower(), text == "1") for text in tosses}) == 2
    in_place = f"in place of --heads and --tosses give {_answers_option(layout)}"
    if has_both_sides and len(others) <= _MOST_CODES and all(map(_is_code, others)):
        return (
            f"beside {_quoted(tosses)}, that looks like a code for no answer: give "
            f"{option_for(others)}; or if it is an answer of its own, {in_place}"
        )

    codes = [text for text in others if number_in(text) is not None and _is_code(text)]
    if codes == ["9"] and "8" in present:  # the top of a scale
        codes = []
    answers = [text for text in present if text not in codes]
    if codes:
        in_place += f" {option_for(codes)}"
    if len(answers) == 1:
        return f"the cells look like tick boxes, so {in_place} --blank-is-no"
    if len(answers) == 2:
        yes = "2" if "2" in answers else next(filter(_USUAL_YES.match, answers), answers[0])
        return (
            f"the items look coded {answers[0]!r} and {answers[1]!r}, so {in_place} "
            f"and say which is yes, as in --yes {shlex.quote(yes)}"
        )
    return (
        f"the cells look like answers ({_quoted(answers)}), so {in_place}, "
        "with --yes for each that counts as yes if the items are yes or no"
    )


def _answers_option(layout: TableLayout) -> str:
    return f"--answers {shlex.quote(str(layout.described.get('heads', 'COLUMNS')))}"


def _name_for_all(role: str, column: int, layout: TableLayout) -> str:
    """Return the pattern that names all of a role's columns or, without one, this column's name."""
    described = str(layout.described.get(role, ""))
    return described if "*" in described and "," not in described else layout.header[column]


def _quoted(texts: Iterable[str]) -> str:
    return listing(map(repr, texts), _VALUES_LISTED)
