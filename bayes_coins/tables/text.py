"""Text files: telling from the top lines how a table is laid out."""

import csv
from collections.abc import Sequence
from itertools import chain, islice
from typing import TextIO

from bayes_coins.tables.header import ROWS_SEARCHED, Header, TopRows, find_header, is_number
from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.mark import is_mark_file, mark_sheet
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sequences import lists_sequences, sequence_sheet
from bayes_coins.tables.sheet import Sheet
from bayes_coins.tables.splitting import RowSplitter
from em_baseline.checks import InputError

# Where several split the rows alike, the first is taken. The space must come last.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_LONGEST_CELL = 1 << 30  # the csv module's own limit is less than a long sequence of tosses
_BYTE_ORDER_MARK = "\ufeff"
_ADVICE_FOR_VCF = (
    "This is a VCF file. Make a table of it first, with: "
    r"bcftools query -f '[%CHROM:%POS\t%SAMPLE\t%AD{1}\t%AD{0}\n]' FILE > counts.tsv; "
    "then read that with --no-header --heads c3 --tails c4, "
    "and for several samples --same-coin c1 --item c2."
)


def text_sheet(stream: TextIO, request: TableRequest, size: int | None) -> Sheet:
    """Open a delimited table or a list of sequences. Its `size` serves only to show progress."""
    csv.field_size_limit(_LONGEST_CELL)
    top_lines = _top_lines(stream)
    if not request.options.heads and is_mark_file(top_lines):
        return mark_sheet(chain(top_lines, stream), request)
    splits = [
        list(csv.reader(top_lines, delimiter=delimiter, skipinitialspace=True))
        for delimiter in _DELIMITERS
    ]
    header = _header_unless_sequences(top_lines, splits, request)
    if header is None:
        return sequence_sheet(chain(top_lines, stream), request)

    delimiter = _DELIMITERS[header.split]
    lines_above = _lines_in_rows(top_lines, header.first_row, delimiter)
    first_lines = top_lines[lines_above:]
    first_rows = splits[header.split][header.first_row :]
    layout = header.layout
    if _has_row_names(first_rows, first_lines, delimiter, layout):
        layout = request.layout(["", *layout.header], n_row_names=1)

    splitter = RowSplitter(stream, delimiter, layout)
    return Sheet(
        layout=layout,
        batches=splitter.batches("".join(first_lines), lines_above, size),
        line_word="line",
        # Where commas stand between the cells, they are not the mark for decimals.
        decimal_point=delimiter == "," and len(layout.header) > 1,
        decimal_comma=delimiter == ";",
    )


def _top_lines(stream: TextIO) -> list[str]:
    """Read the lines in which the header is sought, and refuse a file that is no table."""
    lines = [line.removeprefix(_BYTE_ORDER_MARK) for line in islice(stream, ROWS_SEARCHED)]
    if any("\0" in line for line in lines):  # as when UTF-16 is read as UTF-8
        raise UnicodeError("null characters")
    if lines and lines[0].startswith("##fileformat=VCF"):
        raise InputError(_ADVICE_FOR_VCF)
    return lines


def _header_unless_sequences(
    top_lines: list[str], splits: Sequence[TopRows], request: TableRequest
) -> Header | None:
    """Find the header, or return None for a list of sequences, which has none."""
    # Spaces are tried last, or a title that speaks of heads and tosses would be the header.
    splits_without_spaces = splits[:-1]
    try:
        header = find_header(
            splits if request.options.no_header else splits_without_spaces, request
        )
    except InputError:
        if lists_sequences(top_lines, request.options):
            return None
        last_rows = chain.from_iterable(rows[-2:] for rows in splits_without_spaces)
        if any(len(cells) > 1 for cells in last_rows):  # the table has some other delimiter
            raise
        return find_header(splits, request)
    # A star takes a whole line for one name, though spaces part every row alike.
    widths = {len(list(filter(None, cells))) for cells in splits[-1][header.first_row :]} - {0}
    has_even_rows = len(widths) == 1 and widths != {1}
    if len(header.layout.header) == 1 and header.layout.has_pattern and has_even_rows:
        return find_header(splits, request)
    return header


def _lines_in_rows(lines: list[str], n_rows: int, delimiter: str) -> int:
    """Return how many lines the first rows take up, since a quoted cell may span several."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for _ in range(n_rows):
        next(reader)
    return reader.line_num


def _has_row_names(rows: TopRows, lines: list[str], delimiter: str, layout: TableLayout) -> bool:
    """Say whether the rows below the header start with names for which it has no column.

    R writes its tables so, and every row then has one cell more than the header.
    """
    rows = [cells for cells in rows if any(cells)]
    if {len(cells) for cells in rows} != {len(layout.header) + 1}:
        return False
    names = [cells[0] for cells in rows]
    if len(set(names)) < len(names):
        return False
    are_quoted = lines[0].startswith('"')
    count_from_one = len(names) > 1 and names == [str(row + 1) for row in range(len(names))]
    look_like_r = are_quoted or count_from_one
    if delimiter == "," and not look_like_r:
        return False  # with commas, a bare cell too many may be part of 1,000
    if any(cells[-1].strip() for cells in rows):
        return True

    # The last cell is always empty: either a blank last column, or a delimiter that ends each row.
    if not _counts_are_numbers(rows, layout, shift=1):
        return False
    if not _counts_are_numbers(rows, layout, shift=0):
        return True
    could_be_names = look_like_r or all(name.isdecimal() for name in names)
    are_in_order = names == sorted(names, key=lambda name: (len(name), name))
    if could_be_names and are_in_order:
        raise InputError(
            "Every row has one cell more than the header, and ends in an empty one. "
            "If the first column holds row names, give it a name; "
            "if not, remove the delimiter that ends each row."
        )
    return False


def _counts_are_numbers(rows: TopRows, layout: TableLayout, shift: int) -> bool:
    """Say whether the counts would be numbers, if they stood `shift` cells right of their names."""
    return all(
        is_number(cells[column + shift]) for cells in rows for column in layout.round_columns
    )
