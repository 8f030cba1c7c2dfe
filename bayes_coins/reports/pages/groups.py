"""The report on many groups: one table."""

from collections import Counter
from itertools import islice

from bayes_coins.reports.document import Block, Document, Heading, Paragraph, Picture, Points, Table
from bayes_coins.reports.pages.answer import finding_title, points
from bayes_coins.reports.pages.choice import lead
from bayes_coins.reports.pages.comparison import TITLES, titled
from bayes_coins.reports.pages.estimates import estimate_header, parameters
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.words import DASH, fixed, model_name, model_probability, series, shortened
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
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
        wins = Counter(choice.best for choice in choices.values()).most_common()
        opening += (
            f" The best model is {series(f'{model_name(name)} in {n:,}' for name, n in wins)}."
        )
    blocks: list[Block] = [Paragraph(opening)]
    items = [(f"Failed: {_shown(value)}", reason) for value, reason in failures.items()]
    items = items[:_FAILURES_LISTED] + _findings(comparisons)
    blocks += [Points(items)] * bool(items) + points((), groups.origin)
    if fitted:
        table = _choice_table(groups, choices) if choices else _estimate_table(groups, comparisons)
        blocks += [
            Heading("The groups"),
            Table(table.header, table.rows[:_MOST_ROWS], table.n_names),
        ]
        if len(table.rows) > _MOST_ROWS:
            note = f"These are the first {_MOST_ROWS:,} of {len(table.rows):,} rows; JSON has all."
            blocks.append(Paragraph(note, aside=True))
        caption = "Each group's thetas and their intervals" + ", for its best mixture" * bool(
            choices
        )
        blocks.append(Picture("plot_groups", groups, f"{caption}.", f"{caption}. {opening}"))
    settings = groups.settings | {"seed": groups.seed}
    method = str(settings.pop("method"))
    examples = [*comparisons.values(), *(choice.best_mixture for choice in choices.values())]
    blocks += repeat_section(
        method, groups.origin, settings, examples[0].versions if fitted else {}
    )
    title = f"{TITLES.get(method, 'How many coins')}, by {shortened(groups.by)}"
    return Document(titled(title, groups.origin), blocks)


def _shown(value: str) -> str:
    return shortened(value, 40) or "(blank)"


def _findings(comparisons: dict[str, Comparison]) -> list[tuple[str, str]]:
    where: dict[str, list[str]] = {}
    for value, comparison in comparisons.items():
        for finding in comparison.findings:
            where.setdefault(finding.kind, []).append(_shown(value))
    return [
        (finding_title(kind), f"In {counted(len(values), 'group')}: {listing(values, 10)}.")
        for kind, values in where.items()
    ]


def _estimate_table(groups: Groups, comparisons: dict[str, Comparison]) -> Table:
    rows = []
    for value, comparison in islice(comparisons.items(), _MOST_ROWS + 1):
        group = [_shown(value), f"{comparison.rounds.n_rounds:,}"]
        for p in parameters(comparison):
            if p.free or p.kind == "theta":
                rows.append([group[0], p.name, group[1], *p.em_cells(), *p.posterior_cells()])
                group = ["", ""]
    header = [
        shortened(groups.by),
        "",
        "rounds",
        *estimate_header(next(iter(comparisons.values()))),
    ]
    return Table(header, rows, n_names=2)


def _choice_table(groups: Groups, choices: dict[str, Choice]) -> Table:
    rows = []
    for value, choice in choices.items():
        chance = max(model.probability for model in choice.models)
        found = lead(choice)
        about = [model_name(found[0].name), found[2], fixed(found[1], 1)] if found else [DASH] * 3
        n_rounds = f"{choice.best_mixture.rounds.n_rounds:,}"
        rows.append(
            [_shown(value), model_name(choice.best), *about, model_probability(chance), n_rounds]
        )
    header = [
        shortened(groups.by),
        "best",
        "second",
        "lead",
        "log Bayes factor",
        "probability",
        "rounds",
    ]
    return Table(header, rows, n_names=4)
