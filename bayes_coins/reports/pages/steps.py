"""The section of `--show-steps`: some of EM's steps worked out, and then its whole path."""

from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.names import height_name
from bayes_coins.reports.pages.sweep import side_by_side_section, sweep_section
from bayes_coins.reports.pages.worked_step import worked_step
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import Vocabulary, block_value, chance, chances, fixed, series
from em_baseline.fitting import Fit

_MOST_STEPS_WORKED = 10  # when the user has asked for a number of steps
_ALL_STEPS_UP_TO = 25  # a longer path is cut short
_FIRST_STEPS_LISTED = 15  # of such a path, before its last step
_MOST_COLUMNS = 8  # of parameters, so that the table fits a page


def steps_section(comparison: Comparison, climb: Picture | None = None) -> list[Element]:
    """Work through EM's first step, set the sampler's first sweep beside it, and list the rest.

    `climb` is a picture to follow the path of EM from a given start.
    """
    fit = comparison.em
    sweep = sweep_section(comparison)
    if fit is None:
        return sweep
    if not fit.from_start:
        return _step_at_the_estimate(fit) + sweep + _path_section(fit)

    n_steps = len(fit.path) - 1
    n_worked = min(n_steps, _MOST_STEPS_WORKED if fit.stopped_early else 1)
    elements: list[Element] = []
    if n_worked > 0:
        elements += _numbered_step(fit, 1)
    elements += sweep
    for number in range(2, n_worked + 1):
        elements += _numbered_step(fit, number)
    elements += _path_section(fit)
    if climb:
        elements.append(climb)
    return elements + side_by_side_section(comparison)


def _numbered_step(fit: Fit, number: int) -> list[Element]:
    return [Heading(f"EM, step {number}"), *worked_step(fit, before=number - 1, after=number)]


def _step_at_the_estimate(fit: Fit) -> list[Element]:
    last = len(fit.path) - 1
    note = (
        "The search speeds EM up, so only the last step is worked here: it changes nothing. "
        "Give a start to see plain EM from the beginning."
    )
    return [
        Heading("EM at its estimate"),
        Paragraph(note),
        *worked_step(fit, before=last, after=last),
    ]


def _path_section(fit: Fit) -> list[Element]:
    ended = "converged at" if fit.converged else "stopped at"
    thetas = chances(fit.theta) if fit.items else series(chance(theta, 2) for theta in fit.theta)
    conclusion = (
        f"EM {ended} {thetas}. "
        f"No step can lower the {height_name(fit.estimate)}, "
        "which includes the binomial coefficients."
    )
    return [Heading("EM, step by step"), _path_table(fit), Paragraph(conclusion)]


def _path_table(fit: Fit) -> TextTable:
    space = fit.problem.space
    words = Vocabulary.of(fit.rounds)
    path = fit.path
    steps = list(range(len(path)))
    if len(steps) > _ALL_STEPS_UP_TO:
        steps = [*steps[:_FIRST_STEPS_LISTED], steps[-1]]
    entries = [entry for entry in space.entries if space.varies(entry)][:_MOST_COLUMNS]
    names = [words.name(space, entry, 20) for entry in entries]

    rows = []
    for step in steps:
        row = ["start" if step == 0 else str(step)]
        for entry in entries:
            row.append(block_value(entry.block, entry.of(path.parameters)[step], 5))
        row.append(fixed(path[step].height, 5))
        rows.append(row)
    return TextTable(["step", *names, height_name(fit.estimate)], rows)
