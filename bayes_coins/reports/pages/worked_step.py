"""One step of EM, laid out as Do and Batzoglou (2008) do, so that it can be checked by hand."""

from collections.abc import Sequence

import numpy as np

from bayes_coins.reports.document import Element, Paragraph, TextTable
from bayes_coins.reports.names import names_of_rows
from bayes_coins.wording import chance, chances, fixed, probability, series, shortened
from em_baseline.fitting import Fit, Step

MOST_ROWS_WORKED = 50  # nobody checks more by hand
_SMALLEST_WRITTEN_OUT = 1e-4  # a smaller likelihood is written with an exponent


def worked_step(fit: Fit, *, before: int, after: int) -> list[Element]:
    """Show the E-step and M-step that lead from one place in the fit's trace to another."""
    if len(fit.rounds) > MOST_ROWS_WORKED or fit.items or not fit.problem.conjugate:
        note = (
            "The E-step and M-step tables are shown "
            f"for plain coins and up to {MOST_ROWS_WORKED} rows."
        )
        return [Paragraph(note)]
    step = fit.trace[before]
    return [
        _e_step_paragraph(fit, step),
        _e_step_table(fit, step),
        _m_step_paragraph(fit),
        _m_step_table(fit, step),
        _updates_paragraph(fit, step, fit.trace[after]),
    ]


def short_names(coins: Sequence[str]) -> list[str]:
    """Return the coins' names, short enough to stand in several headings of one table."""
    return [shortened(name, 20) for name in coins]


def heads_and_tails_headings(names: Sequence[str]) -> list[str]:
    """Return "A heads", "A tails", "B heads" and so on."""
    headings = []
    for name in names:
        headings += [f"{name} heads", f"{name} tails"]
    return headings


def _e_step_paragraph(fit: Fit, step: Step) -> Paragraph:
    text = (
        f"E-step, with theta at {chances(step.theta)} and weights {chances(step.weights)}. "
        "The likelihood of a round's sequence under a coin is theta^heads (1 - theta)^tails. "
        "Times the coin's weight, and scaled to sum to 1, "
        "it is the probability that this coin made the round."
    )
    if fit.rounds.same_coin:
        text += " Rounds that share a coin multiply their likelihoods."
    return Paragraph(text)


def _e_step_table(fit: Fit, step: Step) -> TextTable:
    """Return each round's likelihood under each coin, and the responsibilities that follow."""
    rounds = fit.rounds
    names = short_names(fit.coins)
    heading, row_names = names_of_rows(rounds, np.arange(len(rounds)))
    tails = rounds.tosses - rounds.heads
    has_counts = (rounds.counts != 1).any()
    log_likelihoods = step.sequence_log_likelihoods
    responsibilities = step.label_probabilities

    header = [heading, "heads", "tails"]
    if has_counts:
        header.append("count")
    header += [f"likelihood {name}" for name in names]
    header += [f"P({name})" for name in names]

    rows = []
    for row, row_name in enumerate(row_names):
        cells = [row_name, f"{rounds.heads[row]:,}", f"{tails[row]:,}"]
        if has_counts:
            cells.append(f"{rounds.counts[row]:,}")
        cells += [_likelihood_cell(value) for value in log_likelihoods[row]]
        cells += [probability(value) for value in responsibilities[row]]
        rows.append(cells)
    return TextTable(header, rows)


def _likelihood_cell(log_likelihood: float) -> str:
    """Write a likelihood that may be far too small for a float."""
    if log_likelihood > np.log(_SMALLEST_WRITTEN_OUT):
        return f"{np.exp(log_likelihood):.10f}"
    if not np.isfinite(log_likelihood):
        return "0"
    exponent, fraction = divmod(log_likelihood / np.log(10), 1)
    return f"{10**fraction:.4f}e{exponent:.0f}"


def _m_step_paragraph(fit: Fit) -> Paragraph:
    text = "M-step. Share each round's heads and tails by those probabilities, and count."
    if fit.estimate == "map":
        text += " For the posterior's peak, a Beta(a, b) prior adds a - 1 heads and b - 1 tails."
    return Paragraph(text)


def _m_step_table(fit: Fit, step: Step) -> TextTable:
    """Return each coin's expected heads and tails, whose totals are the sufficient statistics."""
    heading, row_names = names_of_rows(fit.rounds, np.arange(len(fit.rounds)))
    by_row = np.stack([step.expected_heads, step.expected_tails], axis=-1)  # (row, coin, 2)
    totals = np.column_stack(step.sufficient_statistics)  # (coin, 2)
    rows = []
    for row_name, counts in zip([*row_names, "total"], [*by_row, totals], strict=True):
        rows.append([row_name, *(fixed(count, 1) for count in counts.ravel())])
    return TextTable([heading, *heads_and_tails_headings(short_names(fit.coins))], rows)


def _updates_paragraph(fit: Fit, step: Step, next_step: Step) -> Paragraph:
    """Show the division that gives each new theta, and give the new weights."""
    coins = fit.problem.coins
    counts = np.column_stack(step.sufficient_statistics)  # (coin, 2)
    if fit.estimate == "map":
        counts = counts + (coins.prior - 1)
    updates = []
    for coin, name in enumerate(short_names(fit.coins)):
        if coins.free_theta[coin]:
            heads, tails = counts[coin]
            division = f"{heads:,.1f} / ({heads:,.1f} + {tails:,.1f})"
            updates.append(f"theta {name} = {division} = {chance(next_step.theta[coin])}")
    if coins.fixed_weights is None:
        weights = chances(next_step.weights)
        updates.append(f"the weights, each coin's share of the probabilities, are {weights}")
    if not updates:
        return Paragraph("Nothing is free, so nothing moves.")
    return Paragraph(f"So {series(updates)}.")
