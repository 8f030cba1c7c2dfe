"""The textbook sampler's first sweep, to set beside EM's first step."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.pages.rows import names_of_rows
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.sweep import first_sweep
from bayes_coins.wording import chance, chances, probability, series, shortened


def sweep_section(comparison: Comparison, most_rows: int) -> list[Element]:
    rounds, coins = comparison.rounds, comparison.problem.coins
    if (
        len(rounds) > most_rows
        or rounds.items
        or rounds.same_coin
        or not (sweep := first_sweep(comparison))
    ):
        return []
    names = [shortened(name, 20) for name in coins.names]
    title, row_names = names_of_rows(rounds, np.arange(len(rounds)))
    rows = [
        [
            row_names[row],
            *map(probability, sweep.probabilities[row]),
            _drawn(sweep.units[row], names),
        ]
        + [f"{count:,}" for count in sweep.counts[row].ravel()]
        for row in range(len(rounds))
    ]
    totals = sweep.counts.sum(axis=0)
    rows.append(["total", *[""] * (len(names) + 1), *(f"{count:,}" for count in totals.ravel())])
    sides = (f"{name} {side}" for name in names for side in ("heads", "tails"))
    updates = [
        (
            f"theta {name} from Beta({prior[0]:g} + {heads:,}, {prior[1]:g} + {tails:,}), which "
            f"gave {chance(theta)}"
        )
        for name, prior, (heads, tails), theta, free in zip(
            names, coins.prior, totals, sweep.end["theta"], coins.free_theta, strict=True
        )
        if free
    ]
    if coins.fixed_weights is None:
        updates.append(
            f"the weights from their Dirichlet, which gave {chances(sweep.end['weights'])}"
        )
    return [
        Heading("The Gibbs sampler, sweep 1"),
        Paragraph(
            f"With theta at {chances(sweep.start['theta'])}, the probabilities are the E-step's. "
            "EM "
            "shares each round out by them. The sampler draws one coin for each round, and gives "
            "it all of that round's tosses."
        ),
        TextTable([title, *(f"P({name})" for name in names), "drawn", *sides], rows),
        Paragraph(
            "Where the M-step divides, the sampler draws again: "
            f"{series(updates or ['nothing is free'])}."
        ),
    ]


def _drawn(units: np.ndarray, names: list[str]) -> str:
    if units.sum() == 1:
        return names[units.argmax()]
    return ", ".join(f"{count:,} {name}" for count, name in zip(units, names, strict=True) if count)
