"""The report on many groups: one table."""

from collections import Counter, defaultdict
from itertools import islice

from bayes_coins.findings.base import Finding
from bayes_coins.reports.document import (
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    Remark,
    TextTable,
)
from bayes_coins.reports.names import titled
from bayes_coins.reports.pages.choice_verdict import lead_of
from bayes_coins.reports.pages.comparison import TITLES
from bayes_coins.reports.pages.covariates import reference_in_words
from bayes_coins.reports.pages.remarks import (
    all_findings,
    finding_title,
    remarks_on_input,
    remarks_section,
)
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.parameters import estimate_header, reported_parameters
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.wording import DASH, fixed, sentences, series, shortened, uncertain_probability
from em_baseline.checks import counted, listing

_MOST_ROWS = 2000  # JSON has the rest
_FAILURES_LISTED = 20  # the opening counts them all
_REFERENCES_LISTED = 20  # besides the most usual one


def groups_page(groups: Groups) -> Document:
    """Return the report of any command that was run with `--by`."""
    choices = {value: fit for value, fit in groups.fitted.items() if isinstance(fit, Choice)}
    opening = sentences(
        _groups_sentence(groups),
        _winners_sentence(choices),
        _flags_sentence(groups),
        _references_sentence(groups),
    )
    elements: list[Element] = [Paragraph(opening)]
    elements += remarks_section(_remarks_on_failures(groups) + _remarks_on_findings(groups))
    elements += remarks_section(remarks_on_input(groups.origin))
    if groups.fitted:
        elements += _table_section(groups, choices)
        elements.append(_groups_picture(groups, opening, were_chosen=bool(choices)))

    settings = groups.settings | {"seed": groups.seed}
    command = str(settings.pop("method"))
    comparisons = list(groups.comparisons.values())
    elements += repeat_section(
        command=command,
        origin=groups.origin,
        settings=settings,
        versions=comparisons[0].versions if comparisons else {},
    )
    title = f"{TITLES.get(command, 'How many coins')}, by {shortened(groups.by)}"
    return Document(titled(title, groups.origin), elements)


def _group_name(value: str) -> str:
    return shortened(value, 40) if value else "(blank)"


# The opening


def _groups_sentence(groups: Groups) -> str:
    subject = f"Each of {counted(len(groups), 'group')} by {shortened(groups.by)}"
    if groups.failures:
        return f"{subject} was fitted separately; {len(groups.failures):,} failed."
    return f"{subject} was fitted separately, and none failed."


def _winners_sentence(choices: dict[str, Choice]) -> str | None:
    if not choices:
        return None
    wins = Counter(choice.ranked[0].in_words() for choice in choices.values())
    winners = series(
        f"{model} for {counted(n_groups, 'group')}" for model, n_groups in wins.most_common()
    )
    return f"The best model is {winners}."


def _flags_sentence(groups: Groups) -> str | None:
    by_group = [comparison.rows().flags for comparison in groups.comparisons.values()]
    all_flags = [flags for flags in by_group if flags]
    if not all_flags:
        return None
    n_flagged = sum(flags.units for flags in all_flags)
    coin = shortened(all_flags[0].coin)
    return f"In all, {n_flagged:,} are flagged as {coin}; a .csv output marks them."


def _references_sentence(groups: Groups) -> str | None:
    """Say at which values of the covariates the groups' figures stand."""
    groups_at = defaultdict(list)
    for value, comparison in groups.comparisons.items():
        space = comparison.problem.space
        if terms := space.terms + space.weight_terms:
            groups_at[reference_in_words(comparison, terms)].append(_group_name(value))
    if not groups_at:
        return None
    usual, *others = sorted(groups_at, key=lambda reference: -len(groups_at[reference]))
    text = f"Rates and weights are those at the reference, {usual}"
    for reference in others[:_REFERENCES_LISTED]:
        text += f"; but for {listing(groups_at[reference], 5)} it is {reference}"
    return f"{text}."


# The remarks


def _remarks_on_failures(groups: Groups) -> list[Remark]:
    failures = islice(groups.failures.items(), _FAILURES_LISTED)
    return [Remark(f"Failed: {_group_name(value)}", reason) for value, reason in failures]


def _remarks_on_findings(groups: Groups) -> list[Remark]:
    """Say in which groups each finding was made, and each default that followed the data."""
    groups_with = defaultdict(list)
    for value, comparison in groups.comparisons.items():
        for finding in all_findings(comparison):
            groups_with[_title_that_stands_alone(finding, comparison)].append(_group_name(value))
    column = shortened(groups.by)
    remarks = []
    for title, names in groups_with.items():
        text = f"For {counted(len(names), 'group')}, where {column} is {listing(names, 10)}."
        remarks.append(Remark(title, text))
    return remarks


def _title_that_stands_alone(finding: Finding, comparison: Comparison) -> str:
    """Put into a default's title what was chosen, since this report has no room for its text."""
    if finding.kind == "prior":
        return "Prior scaled to rare events"
    if finding.kind == "labelled":
        return f"Labels taken as {comparison.mixture.labelled}"
    return finding_title(finding, comparison.words)


# The table and the figure


def _table_section(groups: Groups, choices: dict[str, Choice]) -> list[Element]:
    table = _choice_table(groups, choices) if choices else _estimate_table(groups)
    n_rows = len(table.rows)
    elements: list[Element] = [
        Heading("The groups"),
        TextTable(table.header, table.rows[:_MOST_ROWS], table.n_names),
    ]
    if n_rows > _MOST_ROWS:
        note = f"These are the first {_MOST_ROWS:,} of {n_rows:,} rows; JSON has all."
        elements.append(Paragraph(note, aside=True))
    return elements


def _estimate_table(groups: Groups) -> TextTable:
    """Return a row for each group's thetas, and for its other parameters if they are free."""
    comparisons = groups.comparisons
    example = next(iter(comparisons.values()))
    header = [shortened(groups.by), "", "rounds", *estimate_header(example)]
    rows = []
    for value, comparison in islice(comparisons.items(), _MOST_ROWS + 1):
        name = _group_name(value)
        n_rounds = f"{comparison.rounds.n_rounds:,}"
        for parameter in reported_parameters(comparison):
            if parameter.free or parameter.entry.block is comparison.problem.space.theta:
                rows.append([name, parameter.name, n_rounds, *parameter.cells()])
                name = n_rounds = ""  # only a group's first row has these
    return TextTable(header, rows, n_names=2)


def _choice_table(groups: Groups, choices: dict[str, Choice]) -> TextTable:
    header = [shortened(groups.by), "best", "second", "lead", "log odds", "probability", "rounds"]
    rows = []
    for value, choice in choices.items():
        best = choice.ranked[0]
        row = [_group_name(value), best.in_words()]
        if lead := lead_of(choice):
            row += [lead.runner_up.in_words(), lead.strength, fixed(lead.log_odds, 1)]
        else:
            row += [DASH, DASH, DASH]
        row.append(uncertain_probability(best.probability))
        row.append(f"{choice.best_mixture.rounds.n_rounds:,}")
        rows.append(row)
    return TextTable(header, rows, n_names=4)


def _groups_picture(groups: Groups, opening: str, *, were_chosen: bool) -> Picture:
    if were_chosen:
        caption = "Each group's thetas and their intervals, for its best model."
    else:
        caption = "Each group's thetas and their intervals."
    return Picture(
        figure="plot_groups",
        result=groups,
        caption=caption,
        alternative=f"{caption} {opening}",
    )
