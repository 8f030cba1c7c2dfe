"""Label probabilities by round."""

import numpy as np

from bayes_coins.reports.document import Block, Document, Paragraph, Table
from bayes_coins.reports.pages.answer import points
from bayes_coins.reports.words import probability, shortened
from bayes_coins.results.labels import IMPOSSIBLE, Labels
from em_baseline.checks import counted, listing

METHOD_NAMES = {"em": "EM", "posterior": "posterior"}
_MOST_COINS_LISTED = 3  # with more, only the likeliest is shown
_ALL_ROWS_UP_TO, _ROWS_PICKED = 20, 10


def labels_page(labels: Labels) -> Document:
    intro = "Each probability comes from the saved fit, which the new rounds do not update."
    blocks = [Paragraph(intro), *points((), labels.origin), *label_table(labels, 100)]
    if labels.origin:
        used = listing(f"{role} = {name}" for role, name in labels.origin.columns.items())
        blocks.append(Paragraph(f"Columns used: {used}.", aside=True))
    return Document(f"Labels for {counted(labels.pattern_of_row.size, 'row')}", blocks)


def label_table(labels: Labels, all_up_to: int = _ALL_ROWS_UP_TO) -> list[Block]:
    n_rows, rounds, origin = labels.pattern_of_row.size, labels.rounds, labels.origin
    shown = labels.most_telling(all_up_to if n_rows <= all_up_to else _ROWS_PICKED)
    header = [origin.line_word if origin else "round", *["heads", "tosses"] * bool(rounds)]
    names = [shortened(name, 16) for name in labels.coins]
    briefly = len(names) > _MOST_COINS_LISTED
    for method in map(METHOD_NAMES.get, labels.probabilities):
        header += [f"{method} coin", "P"] if briefly else [f"{method} P({name})" for name in names]
    rows = []
    for row in shown:
        cells = [f"{origin.lines[row] if origin else row + 1}"]
        cells += [f"{rounds.heads[row]:,}", f"{rounds.tosses[row]:,}"] if rounds else []
        for table in labels.probabilities.values():
            pattern = labels.pattern_of_row[row]
            if pattern < 0 or np.isnan(table[pattern, 0]):
                cells += ["no fit" if pattern < 0 else IMPOSSIBLE] * (2 if briefly else len(names))
            elif briefly:
                cells += [names[table[pattern].argmax()], probability(table[pattern].max())]
            else:
                cells += map(probability, table[pattern])
        rows.append(cells)
    if len(shown) == n_rows:
        return [Table(header, rows)]
    why = "the methods differ most" if len(labels.probabilities) > 1 else "the label is least sure"
    note = (
        f"These are the kinds of round, out of {n_rows:,} rows, where {why}. A .csv output has all."
    )
    return [Table(header, rows), Paragraph(note, aside=True)]
