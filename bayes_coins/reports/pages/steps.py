"""EM's steps, laid out so that a reader can check them by hand."""

import numpy as np

from bayes_coins.reports.document import Block, Heading, Paragraph, Table
from bayes_coins.reports.words import fixed, probability, series, shortened
from em_baseline.fitting import Fit

_MOST_ROWS = 50
_ALL_STEPS_UP_TO, _FIRST_STEPS_LISTED = 25, 15
_MOST_STEPS_WORKED = 10


def steps_section(fit: Fit) -> list[Block]:
    n_steps = len(fit.trace) - 1
    blocks: list[Block] = []
    if not fit.from_start:
        note = (
            "The search speeds EM up, so only the last step is worked here: it changes nothing. "
            "Give a start to see plain EM from the beginning."
        )
        return [
            Heading("EM at its estimate"),
            Paragraph(note),
            *_worked(fit, n_steps, n_steps),
            *_course(fit),
        ]
    for step in range(min(n_steps, _MOST_STEPS_WORKED if fit.stopped_early else 1)):
        blocks += [Heading(f"EM, step {step + 1}"), *_worked(fit, step, step + 1)]
    return blocks + _course(fit)


def _worked(fit: Fit, index: int, following: int) -> list[Block]:
    step, rounds = fit.trace[index], fit.rounds
    names = [shortened(name, 20) for name in fit.coins]
    if len(rounds) > _MOST_ROWS:
        return [Paragraph(f"The E-step and M-step tables are shown for up to {_MOST_ROWS} rows.")]
    tails = rounds.tosses - rounds.heads
    counted_rows = bool((rounds.counts != 1).any())
    e_step = Table(
        ["round", "heads", "tails", *["count"] * counted_rows]
        + [f"likelihood {name}" for name in names]
        + [f"P({name})" for name in names],
        [
            [str(row + 1), f"{rounds.heads[row]:,}", f"{tails[row]:,}"]
            + [f"{rounds.counts[row]:,}"] * counted_rows
            + [_from_log(value) for value in likelihoods]
            + [probability(value) for value in chances]
            for row, (likelihoods, chances) in enumerate(
                zip(step.sequence_log_likelihoods, step.label_probabilities, strict=True)
            )
        ],
    )
    shared = np.stack([step.expected_heads, step.expected_tails], axis=-1)
    totals = shared.sum(axis=0)
    m_step = Table(
        ["round", *(f"{name} {side}" for name in names for side in ("heads", "tails"))],
        [
            [label, *(fixed(value, 1) for value in row.ravel())]
            for label, row in zip(
                [*map(str, range(1, len(rounds) + 1)), "total"], [*shared, totals], strict=True
            )
        ],
    )
    after, coins = fit.trace[following], fit.problem.coins
    updates = [
        f"theta {name} = {heads:,.1f} / ({heads:,.1f} + {tails:,.1f}) = {theta:.3f}"
        for name, (heads, tails), theta, free in zip(
            names, totals, after.theta, coins.free_theta, strict=True
        )
        if free
    ]
    if coins.fixed_weights is None:
        updates.append(f"the weights, each coin's mean probability, are {_listed(after.weights)}")
    return [
        Paragraph(
            f"E-step, with theta at {_listed(step.theta)} and weights {_listed(step.weights)}. The "
            "likelihood of a round's sequence under a coin is theta^heads (1 - theta)^tails. Times "
            "the coin's weight, and scaled to sum to 1, it is the probability that this coin made "
            "the round."
            + " Rounds that share a coin multiply their likelihoods."
            * bool(rounds.same_coin)
        ),
        e_step,
        Paragraph("M-step. Share each round's heads and tails by those probabilities, and count."),
        m_step,
        Paragraph(f"So {series(updates)}." if updates else "Nothing is free, so nothing moves."),
    ]


def _course(fit: Fit) -> list[Block]:
    trace, estimated = fit.trace, fit.problem.coins.fixed_weights is None
    listed = list(range(len(trace)))
    if len(trace) > _ALL_STEPS_UP_TO:
        listed = [*listed[:_FIRST_STEPS_LISTED], listed[-1]]
    names = [shortened(name, 20) for name in fit.coins]
    rows = [
        [str(index) if index else "start"]
        + [
            fixed(value, 5)
            for value in (*trace[index].theta, *trace[index].weights[: None if estimated else 0])
        ]
        + [fixed(trace[index].log_likelihood, 5)]
        for index in listed
    ]
    kinds = ["theta", "weight"] if estimated else ["theta"]
    header = ["step", *(f"{kind} {name}" for kind in kinds for name in names), "log likelihood"]
    ending = "converged at" if fit.converged else "stopped at"
    return [
        Heading("EM, step by step"),
        Table(header, rows),
        Paragraph(
            f"EM {ending} {series(f'{theta:.2f}' for theta in fit.theta)}. No step can lower the "
            "log likelihood, which includes the binomial coefficients."
        ),
    ]


def _listed(values: np.ndarray) -> str:
    return series(f"{value:.4g}" for value in values)


def _from_log(log_value: float) -> str:
    """Write a probability that may be far too small for a float."""
    if log_value > np.log(1e-4):
        return f"{np.exp(log_value):.10f}"
    if not np.isfinite(log_value):
        return "0"
    exponent, fraction = divmod(log_value / np.log(10), 1)
    return f"{10**fraction:.4f}e{exponent:.0f}"
