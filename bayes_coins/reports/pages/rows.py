"""The rows that matter: their coins, their rates, and which are flagged."""

import numpy as np

from bayes_coins.reports.document import Document, Element, Paragraph, Remarks, TextTable
from bayes_coins.results.labels import IMPOSSIBLE, Labels
from bayes_coins.results.rows import Rows
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.wording import (
    Vocabulary,
    chance,
    decimals,
    fixed,
    percent,
    probability,
    resolved,
    shortened,
    span,
)
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import counted, listing
from em_baseline.data.merging import number_units
from em_baseline.data.rounds import Rounds

# For one group's rows: the whole table's origin, and which of its rows they are.
type Within = tuple[Origin | None, Ints | None]

METHOD_NAMES = {"em": "EM", "posterior": "posterior"}
ALL_ROWS_UP_TO = 20
_MOST_COINS_LISTED = 3  # with more, only the likeliest is shown
_PICKED, _FLAGS_LISTED, _GROUPS_LISTED = 5, 25, 20
_REALLY_DIFFER, _UNSURE = 0.1, 0.9  # in a label's probability


def labels_page(labels: Labels) -> Document:
    blocks: list[Element] = [
        Paragraph("Each answer comes from the saved fit, which the new rows do not update.")
    ]
    origin = labels.origin
    if origin and origin.notes:
        blocks.append(Remarks([("Input", note) for note in origin.notes]))
    for which, rows in labels.parts[:_GROUPS_LISTED]:
        if which is not None and origin and origin.cells:
            place = np.flatnonzero(origin.cells.used)[which[0]]
            value = origin.cells.column(str(origin.columns["by"]))[place].as_py()
            blocks.append(
                Paragraph(f"Where {origin.columns['by']} is {shortened(value) or 'blank'}:")
            )
        blocks += [Paragraph(flags_sentence(rows))] if rows.flags else []
        blocks += row_tables(rows, 100 // min(5, len(labels.parts)), (origin, which))
    if len(labels.parts) > _GROUPS_LISTED:
        blocks.append(
            Paragraph(f"These are the first {_GROUPS_LISTED} groups. A .csv output has all.")
        )
    if origin:
        used = listing(f"{role} = {name}" for role, name in origin.columns.items())
        blocks.append(Paragraph(f"Columns used: {used}.", aside=True))
    return Document(f"Labels for {counted(labels.answer_of_row.size, 'row')}", blocks)


def flags_sentence(rows: Rows) -> str:
    flags, words = rows.flags, Vocabulary.of(rows.rounds)
    assert flags is not None
    rate = f"{words.coin} {shortened(flags.coin)} at a false discovery rate of {percent(flags.fdr)}"
    if not flags.units:
        return f"No unlabelled {words.unit} is sure enough to be flagged as {rate}."
    return (
        f"{counted(flags.units, f'unlabelled {words.unit}')} {'is' if flags.units == 1 else 'are'} "
        f"flagged as {rate}; about {flags.expected_mistakes:,.1f} of them should be mistakes."
    )


def tally_table(rows: Rows) -> list[Element]:
    words, tally = Vocabulary.of(rows.rounds), rows.tally(rows.method)
    counts = zip(
        rows.problem.coins.names, tally["expected_units"], tally["assigned_units"], strict=True
    )
    note = (
        f"Expected {words.unit}s add up the probabilities; assigned ones go to their likeliest "
        f"{words.coin}. The labels' entropy is {tally['entropy']:.2f}, where 1 means that all are "
        "certain and 0 that none says anything."
    )
    cells = [
        [shortened(name, 28), fixed(expected, 1), f"{assigned:,}"]
        for name, expected, assigned in counts
    ]
    return [
        TextTable([words.coin, f"expected {words.unit}s", "assigned"], cells),
        Paragraph(note, aside=True),
    ]


def row_tables(
    rows: Rows, all_up_to: int = ALL_ROWS_UP_TO, within: Within = (None, None)
) -> list[Element]:
    rounds, words = rows.rounds, Vocabulary.of(rows.rounds)
    if len(rounds) <= all_up_to:
        return [row_table(rows, _each_unit_once(rounds, np.arange(len(rounds))), within)]
    *first, last = rows.probabilities.values()
    lists = {}
    if (flags := rows.flags) and flags.units:
        sureness = last[:, rows.problem.coins.index(flags.coin, "flag")]
        lists["Flagged, the surest first"] = _every_row(
            rounds, np.where(flags.by_pattern, sureness, np.nan)
        )
    if _has_one_rate(rows):
        rate = np.full(len(last), np.nan)
        rate[rows.distinct.pattern] = rows.betas(next(iter(rows.points)), slice(None)).overall[:, 0]
        # Plain coins give many rows one rate, so their own share of heads settles the order.
        rate += 1e-9 * (rows.problem.patterns.heads + 5 * rate) / (rows.problem.patterns.tosses + 5)
        lists |= {"The highest rates": _top(rounds, rate), "The lowest rates": _top(rounds, -rate)}
    lists["The least certain"] = _top(
        rounds, np.where(last.max(axis=1) < _UNSURE, -last.max(axis=1), np.nan)
    )
    if first:
        gap = np.abs(first[0] - last).max(axis=1)
        lists["Where the methods differ most"] = _top(
            rounds, np.where(gap > _REALLY_DIFFER, gap, np.nan)
        )
    blocks: list[Element] = []
    for title, shown in lists.items():
        blocks += [Paragraph(f"{title}:"), row_table(rows, shown, within)] if shown.size else []
    note = f"Identical {words.unit}s are listed once, unless flagged. " * bool(blocks)
    note += f"A .csv output has all {len(rounds):,} rows."
    return [*blocks, Paragraph(note, aside=True)]


def row_table(
    rows: Rows, shown: Ints, within: Within = (None, None), *, rates: bool = True
) -> TextTable:
    rounds, patterns, words = rows.rounds, rows.problem.patterns, Vocabulary.of(rows.rounds)
    pattern, names = (
        rounds.pattern_of_row[shown],
        [shortened(name, 16) for name in rows.problem.coins.names],
    )
    title, row_names = names_of_rows(rounds, shown, within)
    columns = [(title, row_names)]
    if (rounds.counts[shown] != 1).any() and not rounds.same_coin:
        columns.append(("count", [f"{count:,}" for count in rounds.counts[shown]]))
    for name, totals in (
        (words.heads or "heads", patterns.heads),
        (words.tosses or ("trials" if words.heads else "tosses"), patterns.tosses),
    ):
        columns.append((name, [f"{total:,}" for total in totals[pattern]]))
    # With two coins the second only mirrors the first.
    listed = (
        [rows.problem.coins.index(rows.flag, "flag") if rows.flag else 0]
        if len(names) == 2
        else range(len(names))
    )
    for method, table in rows.probabilities.items() if len(names) > 1 else ():
        by_row = [None if np.isnan(own[0]) else own for own in table[pattern]]
        if len(names) > _MOST_COINS_LISTED:
            likeliest = [
                IMPOSSIBLE
                if own is None
                else f"{names[own.argmax()]}: {_chance_of(own.argmax(), own)}"
                for own in by_row
            ]
            columns.append((METHOD_NAMES[method], likeliest))
            continue
        for coin in listed:
            cells = [IMPOSSIBLE if own is None else _chance_of(coin, own) for own in by_row]
            columns.append((f"{METHOD_NAMES[method]} P({names[coin]})", cells))
    if rates and _has_one_rate(rows):
        columns += _rate_columns(rows, shown)
    if rows.flags:
        columns.append(
            ("flagged", ["yes" if flagged else "" for flagged in rows.flags.by_pattern[pattern]])
        )
    header, cells_by_column = zip(*columns, strict=True)
    return TextTable(header, list(zip(*cells_by_column, strict=True)))


def _chance_of(coin: int, probabilities: Floats) -> str:
    """A float rounds to 1 long before the other coins' chances reach 0."""
    possible = np.count_nonzero(probabilities)
    return probability(min(probabilities[coin], 1 - 1e-9 * (possible > 1)))


def names_of_rows(
    rounds: Rounds, shown: Ints, within: Within = (None, None)
) -> tuple[str, list[str]]:
    """Return a heading, and each row's id or else its place in the table."""
    origin, which = within if within[1] is not None else (origin_of(rounds), None)
    column, names = None, [f"{row + 1:,}" for row in shown.tolist()]
    if origin:
        column, names = origin.row_names(shown if which is None else which[shown])
    return shortened(column or Vocabulary.of(rounds).round, 20), [
        shortened(name, 28) for name in names
    ]


def _has_one_rate(rows: Rows) -> bool:
    """Whether a unit has just one, and it can differ from another's."""
    space = rows.problem.space
    single = not space.items and rows.problem.patterns.lengths.max() == 1
    return bool(single) and (len(space.coins) > 1 or bool(space.further_blocks))


def _rate_columns(rows: Rows, shown: Ints) -> list[tuple[str, list[str]]]:
    found = {
        name: values[:, 0]
        for name, values in rows.rates(rows.distinct.of_row[shown].astype(np.int64)).items()
    }
    rate = found[f"{rows.method}_rate"]
    if "rate_lower" not in found:
        return [("rate", [chance(value) for value in resolved(rate, rows.rounds)])]
    ends = np.column_stack([found["rate_lower"], found["rate_upper"]])
    places = max(3, decimals(float(np.median(np.nan_to_num(np.diff(ends)))) / 4) - 1)
    interval = [span(pair, places) for pair in ends.tolist()]
    return [
        ("rate", [chance(value, places) for value in rate]),
        (f"{percent(rows.level)} interval", interval),
    ]


def _top(rounds: Rounds, interest: Floats) -> Ints:
    """Return the first row of each of the few patterns of most interest; NaN has none."""
    kept = np.flatnonzero(~np.isnan(interest) & (rounds.patterns.counts > 0))
    patterns = kept[np.argsort(-interest[kept], kind="stable")[:_PICKED]]
    return np.array(
        [np.argmax(rounds.pattern_of_row == pattern) for pattern in patterns], dtype=np.int64
    )


def _every_row(rounds: Rounds, interest: Floats) -> Ints:
    found = _each_unit_once(rounds, np.flatnonzero(~np.isnan(interest)[rounds.pattern_of_row]))
    return found[np.argsort(-interest[rounds.pattern_of_row[found]], kind="stable")[:_FLAGS_LISTED]]


def _each_unit_once(rounds: Rounds, rows: Ints) -> Ints:
    if rounds.same_coin is None:
        return rows
    return rows[
        np.sort(np.unique(number_units(rounds.same_coin.codes[rows]), return_index=True)[1])
    ]
