"""EM's steps, laid out so that a reader can check them by hand."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.pages.rows import names_of_rows
from bayes_coins.reports.pages.sweep import sweep_section
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import Vocabulary, chance, chances, fixed, probability, series, shortened
from em_baseline.fitting import Fit

MOST_ROWS = 50
_ALL_STEPS_UP_TO, _FIRST_STEPS_LISTED = 25, 15
_MOST_STEPS_WORKED, _MOST_COLUMNS = 10, 8


def steps_section(comparison: Comparison) -> list[Element]:
    fit, sweep = comparison.em, sweep_section(comparison, MOST_ROWS)
    if fit is None:
        return sweep
    n_steps = len(fit.path) - 1
    if not fit.from_start:
        note = (
            "The search speeds EM up, so only the last step is worked here: it changes nothing. "
            "Give a start to see plain EM from the beginning."
        )
        worked = _worked(fit, n_steps, n_steps)
        return [Heading("EM at its estimate"), Paragraph(note), *worked, *sweep, *_course(fit)]
    blocks: list[Element] = []
    for step in range(min(n_steps, _MOST_STEPS_WORKED if fit.stopped_early else 1)):
        blocks += [
            Heading(f"EM, step {step + 1}"),
            *_worked(fit, step, step + 1),
            *sweep * (step == 0),
        ]
    return (blocks or sweep) + _course(fit)


def _worked(fit: Fit, index: int, following: int) -> list[Element]:
    step, rounds = fit.trace[index], fit.rounds
    names = [shortened(name, 20) for name in fit.coins]
    if len(rounds) > MOST_ROWS or fit.items or not fit.problem.conjugate:
        return [
            Paragraph(
                f"The E-step and M-step tables are shown for plain coins and up to {MOST_ROWS} "
                "rows."
            )
        ]
    title, row_names = names_of_rows(rounds, np.arange(len(rounds)))
    tails = rounds.tosses - rounds.heads
    counted_rows = bool((rounds.counts != 1).any())
    e_step = TextTable(
        [title, "heads", "tails", *["count"] * counted_rows]
        + [f"likelihood {name}" for name in names]
        + [f"P({name})" for name in names],
        [
            [row_names[row], f"{rounds.heads[row]:,}", f"{tails[row]:,}"]
            + [f"{rounds.counts[row]:,}"] * counted_rows
            + [_from_log(value) for value in likelihoods]
            + [probability(value) for value in shares]
            for row, (likelihoods, shares) in enumerate(
                zip(step.sequence_log_likelihoods, step.label_probabilities, strict=True)
            )
        ],
    )
    shared = np.stack([step.expected_heads, step.expected_tails], axis=-1)
    totals = np.column_stack(step.sufficient_statistics)
    m_step = TextTable(
        [title, *(f"{name} {side}" for name in names for side in ("heads", "tails"))],
        [
            [label, *(fixed(value, 1) for value in row.ravel())]
            for label, row in zip([*row_names, "total"], [*shared, totals], strict=True)
        ],
    )
    after, coins = fit.trace[following], fit.problem.coins
    updates = [
        f"theta {name} = {heads:,.1f} / ({heads:,.1f} + {tails:,.1f}) = {chance(theta)}"
        for name, (heads, tails), theta, free in zip(
            names,
            totals + (coins.prior - 1) * (fit.estimate == "map"),
            after.theta,
            coins.free_theta,
            strict=True,
        )
        if free
    ]
    if coins.fixed_weights is None:
        updates.append(
            f"the weights, each coin's share of the probabilities, are {chances(after.weights)}"
        )
    return [
        Paragraph(
            f"E-step, with theta at {chances(step.theta)} and weights {chances(step.weights)}. The "
            "likelihood of a round's sequence under a coin is theta^heads (1 - theta)^tails. Times "
            "the coin's weight, and scaled to sum to 1, it is the probability that this coin made "
            "the round."
            + " Rounds that share a coin multiply their likelihoods."
            * bool(rounds.same_coin)
        ),
        e_step,
        Paragraph(
            "M-step. Share each round's heads and tails by those probabilities, and count."
            + " For the posterior's peak, a Beta(a, b) prior adds a - 1 heads and b - 1 tails."
            * (fit.estimate == "map")
        ),
        m_step,
        Paragraph(f"So {series(updates)}." if updates else "Nothing is free, so nothing moves."),
    ]


def _course(fit: Fit) -> list[Element]:
    space, words, path = fit.problem.space, Vocabulary.of(fit.rounds), fit.path
    listed = list(range(len(path)))
    if len(path) > _ALL_STEPS_UP_TO:
        listed = [*listed[:_FIRST_STEPS_LISTED], listed[-1]]
    entries = [entry for entry in space.entries if space.varies(entry)][:_MOST_COLUMNS]
    rows = [
        [str(index) if index else "start"]
        + [
            (chance if entry.block.is_chance else fixed)(entry.of(path.parameters)[index], 5)
            for entry in entries
        ]
        + [fixed(path[index].height, 5)]
        for index in listed
    ]
    height = "log likelihood" if fit.estimate == "ml" else "log posterior"
    ending = "converged at" if fit.converged else "stopped at"
    thetas = chances(fit.theta) if fit.items else series(chance(theta, 2) for theta in fit.theta)
    return [
        Heading("EM, step by step"),
        TextTable(["step", *(words.name(space, entry, 20) for entry in entries), height], rows),
        Paragraph(
            f"EM {ending} {thetas}. No step can lower the {height}, which includes the binomial "
            "coefficients."
        ),
    ]


def _from_log(log_value: float) -> str:
    """Write a probability that may be far too small for a float."""
    if log_value > np.log(1e-4):
        return f"{np.exp(log_value):.10f}"
    if not np.isfinite(log_value):
        return "0"
    exponent, fraction = divmod(log_value / np.log(10), 1)
    return f"{10**fraction:.4f}e{exponent:.0f}"
