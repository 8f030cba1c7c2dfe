"""The report on many groups: one table."""

from collections import Counter
from itertools import chain, islice

from bayes_coins.reports.document import (
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    Remarks,
    TextTable,
)
from bayes_coins.reports.pages.answer import points, remarks
from bayes_coins.reports.pages.choice import lead
from bayes_coins.reports.pages.comparison import TITLES, titled
from bayes_coins.reports.pages.covariates import reference_in_words
from bayes_coins.reports.pages.parameters import estimate_header, parameters
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.wording import DASH, fixed, series, shortened, uncertain_probability
from em_baseline.checks import counted, listing

_MOST_ROWS = 2000
_FAILURES_LISTED = 20


def groups_page(groups: Groups) -> Document:
    fitted, failures = groups.fitted, groups.failures
    comparisons = {v: r for v, r in fitted.items() if isinstance(r, Comparison)}
    choices = {v: r for v, r in fitted.items() if isinstance(r, Choice)}
    opening = (
        f"Each of {counted(len(groups), 'group')} by {shortened(groups.by)} was fitted separately"
    )
    opening += f"; {len(failures):,} failed." if failures else ", and none failed."
    if choices:
        wins = Counter(choice.ranked[0].in_words() for choice in choices.values()).most_common()
        opening += (
            f" The best model is {series(f'{name} for {counted(n, "group")}' for name, n in wins)}."
        )
    if flags := [rows.flags for fit in groups.comparisons.values() if (rows := fit.rows()).flags]:
        opening += (
            f" In all, {sum(own.units for own in flags):,} are flagged as "
            f"{shortened(flags[0].coin)}; a .csv output marks them."
        )
    opening += _references(groups)
    blocks: list[Element] = [Paragraph(opening)]
    items = [(f"Failed: {_shown(value)}", reason) for value, reason in failures.items()]
    items = items[:_FAILURES_LISTED] + _findings(groups)
    blocks += [Remarks(items)] * bool(items) + points([], groups.origin)
    if fitted:
        table = _choice_table(groups, choices) if choices else _estimate_table(groups, comparisons)
        blocks += [
            Heading("The groups"),
            TextTable(table.header, table.rows[:_MOST_ROWS], table.n_names),
        ]
        if len(table.rows) > _MOST_ROWS:
            note = f"These are the first {_MOST_ROWS:,} of {len(table.rows):,} rows; JSON has all."
            blocks.append(Paragraph(note, aside=True))
        caption = "Each group's thetas and their intervals" + ", for its best model" * bool(choices)
        blocks.append(Picture("plot_groups", groups, f"{caption}.", f"{caption}. {opening}"))
    settings = groups.settings | {"seed": groups.seed}
    method = str(settings.pop("method"))
    examples = list(groups.comparisons.values())
    blocks += repeat_section(
        method, groups.origin, settings, examples[0].versions if fitted else {}
    )
    title = f"{TITLES.get(method, 'How many coins')}, by {shortened(groups.by)}"
    return Document(titled(title, groups.origin), blocks)


def _shown(value: str) -> str:
    return shortened(value, 40) or "(blank)"


def _references(groups: Groups) -> str:
    """Say at which values of the covariates the groups' figures stand."""
    where: dict[str, list[str]] = {}
    for value, fit in groups.comparisons.items():
        if terms := fit.problem.space.terms + fit.problem.space.weight_terms:
            where.setdefault(reference_in_words(fit, terms), []).append(_shown(value))
    if not where:
        return ""
    usual, *others = sorted(where, key=lambda reference: -len(where[reference]))
    said = f" Rates and weights are those at the reference, {usual}"
    for reference in others[:_FAILURES_LISTED]:
        said += f"; but for {listing(where[reference], 5)} it is {reference}"
    return f"{said}."


def _findings(groups: Groups) -> list[tuple[str, str]]:
    """Say in which groups each finding was made, and each default that followed the data."""
    where: dict[str, list[str]] = {}
    for value, comparison in groups.comparisons.items():
        for title, _ in chain(*remarks(comparison)):
            rule = f" taken as {comparison.mixture.labelled}" * (title == "Labels")
            where.setdefault(
                {"Prior": "Prior scaled to rare events"}.get(title, title + rule), []
            ).append(_shown(value))
    return [
        (
            title,
            (
                f"For {counted(len(values), 'group')}, where {shortened(groups.by)} is "
                f"{listing(values, 10)}."
            ),
        )
        for title, values in where.items()
    ]


def _estimate_table(groups: Groups, comparisons: dict[str, Comparison]) -> TextTable:
    rows = []
    for value, comparison in islice(comparisons.items(), _MOST_ROWS + 1):
        group = [_shown(value), f"{comparison.rounds.n_rounds:,}"]
        for p in parameters(comparison):
            if p.free or p.block == "theta":
                rows.append([group[0], p.name, group[1], *p.em_cells(), *p.posterior_cells()])
                group = ["", ""]
    header = [
        shortened(groups.by),
        "",
        "rounds",
        *estimate_header(next(iter(comparisons.values()))),
    ]
    return TextTable(header, rows, n_names=2)


def _choice_table(groups: Groups, choices: dict[str, Choice]) -> TextTable:
    rows = []
    for value, choice in choices.items():
        chance = max(model.probability for model in choice.models)
        found = lead(choice)
        about = [found[0].in_words(), found[2], fixed(found[1], 1)] if found else [DASH] * 3
        n_rounds = f"{choice.best_mixture.rounds.n_rounds:,}"
        rows.append(
            [
                _shown(value),
                choice.ranked[0].in_words(),
                *about,
                uncertain_probability(chance),
                n_rounds,
            ]
        )
    header = [
        shortened(groups.by),
        "best",
        "second",
        "lead",
        "log odds",
        "probability",
        "rounds",
    ]
    return TextTable(header, rows, n_names=4)
