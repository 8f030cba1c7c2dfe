"""The report on new rows that a saved fit has labelled."""

import numpy as np

from bayes_coins.reports.document import Document, Element, Paragraph, Remark
from bayes_coins.reports.names import GroupRows
from bayes_coins.reports.pages.remarks import remarks_on_input, remarks_section
from bayes_coins.reports.pages.rows import flags_sentence, row_tables
from bayes_coins.results.labels import Labels
from bayes_coins.wording import shortened
from em_baseline.checks import counted, listing

_GROUPS_LISTED = 20  # a .csv output has the rest
_ROWS_IN_FULL = 100  # shared out among the groups; with more, only the notable rows are shown
_MOST_SHARES = 5  # so that no group's allowance falls below 20 rows


def labels_page(labels: Labels) -> Document:
    """Return the report of `classify`, with a part for each group if the fit had groups."""
    origin = labels.origin
    elements: list[Element] = [
        Paragraph("Each answer comes from the saved fit, which the new rows do not update.")
    ]
    remarks = [Remark("Refitted", note) for note in {rows.note for _, rows in labels.parts} if note]
    remarks += [Remark("Rows that do not fit", finding.message) for finding in labels.findings]
    elements += remarks_section(remarks + remarks_on_input(origin))
    for rows_in_table, rows in labels.parts[:_GROUPS_LISTED]:
        group = None
        if rows_in_table is not None:
            group = GroupRows(origin, rows_in_table)
            elements += _group_introduction(group)
        if rows.flags:
            elements.append(Paragraph(flags_sentence(rows)))
        allowance = _ROWS_IN_FULL // min(_MOST_SHARES, len(labels.parts))
        elements += row_tables(rows, allowance, group)
    if len(labels.parts) > _GROUPS_LISTED:
        note = f"These are the first {_GROUPS_LISTED} groups. A .csv output has all."
        elements.append(Paragraph(note))
    if origin:
        used = listing(f"{role} = {name}" for role, name in origin.columns.items())
        elements.append(Paragraph(f"Columns used: {used}.", aside=True))
    return Document(f"Labels for {counted(labels.answer_of_row.size, 'row')}", elements)


def _group_introduction(group: GroupRows) -> list[Element]:
    """Return "Where season is spring:", with the value that the group's first row has."""
    origin = group.origin
    if not origin or not origin.cells:
        return []
    column = str(origin.columns["by"])
    first_row = np.flatnonzero(origin.cells.used)[group.rows[0]]
    value = origin.cells.column(column)[first_row].as_py()
    return [Paragraph(f"Where {column} is {shortened(value) or 'blank'}:")]
