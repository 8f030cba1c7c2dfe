"""The tables and figures of the parameters."""

import numpy as np

from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.pages.parameters import Parameter, em_name, estimate_header, parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import DASH, decimals, fixed, percent, probability, series, shortened, span

_MOST_THETAS_IN_FULL = 40
_MOST_CONTRASTS = 20


def estimates_section(comparison: Comparison, *, figures: bool = True) -> list[Element]:
    space, words = comparison.problem.space, comparison.words
    thetas, others = parameters(comparison, "theta"), parameters(comparison, "weights", "spread")
    in_full = thetas * (len(thetas) <= _MOST_THETAS_IN_FULL or not space.items) + others
    blocks = _by_item(comparison, thetas) if space.items else []
    if in_full:
        blocks.append(_table(comparison, in_full))
    blocks.append(Paragraph(" ".join(_notes(comparison, in_full)), aside=True))
    if not figures:
        return blocks
    bars = f"Bars are {percent(comparison.level)} intervals."
    if space.items:
        caption = f"Each {words.coin}'s {words.theta} over the items. {bars}"
        blocks.append(
            Picture(
                "plot_profiles", comparison, caption, f"{caption} The table above has the numbers."
            )
        )
        if len(space.items) > 1 and np.median(comparison.problem.patterns.kinds.tosses) > 5:
            caption = (
                f"The {words.unit}s in pairs of items, coloured by their likeliest {words.coin}."
            )
            blocks.append(Picture("plot_pairs", comparison, caption, f"Scatter plots. {caption}"))
    if free := [p for p in thetas * (not space.items) + others if p.free]:
        marks = ["Each posterior, with its median (dot)"] * bool(comparison.posterior)
        marks += [f"{em_name(comparison)}'s estimate (diamond)"] * bool(comparison.em)
        blocks.append(
            Picture(
                "plot_posterior", comparison, f"{', and '.join(marks)}. {bars}", _in_words(free)
            )
        )
    if len(pair := [p for p in thetas if p.free][:2]) == 2 and not space.items:
        shown = ["Contours of the likelihood, with the other parameters refitted"]
        shown += ["draws from the posterior"] * bool(comparison.posterior)
        shown += ["EM's path and optima"] * bool(comparison.em)
        blocks.append(
            Picture(
                "plot_joint",
                comparison,
                f"{'; '.join(shown)}.",
                f"Two {words.theta}s together. {_in_words(pair)}",
            )
        )
    return blocks


def _table(comparison: Comparison, found: list[Parameter]) -> TextTable:
    header = ["", *estimate_header(comparison)]
    rows = [[p.name, *p.em_cells(), *p.posterior_cells()] for p in found]
    if comparison.em and comparison.posterior:
        header.append(f"{em_name(comparison)} at")
        for row, parameter in zip(rows, found, strict=True):
            place = parameter.posterior and parameter.posterior.em_quantile
            row.append(DASH if place is None else f"{place:.0%}")
    return TextTable(header, rows)


def _by_item(comparison: Comparison, thetas: list[Parameter]) -> list[Element]:
    items, words = comparison.problem.space.items, comparison.words
    rows = [
        [
            shortened(item, 28),
            *(p.written(p.value, max(2, p.places - 1)) for p in thetas[place :: len(items)]),
        ]
        for place, item in enumerate(items)
    ]
    method = (
        "The posterior's median" if comparison.posterior else f"{em_name(comparison)}'s estimate"
    )
    rest = " JSON and `summary()` have every interval." * (len(thetas) > _MOST_THETAS_IN_FULL)
    return [
        Paragraph(f"{method} of each {words.coin}'s {words.theta} in each item.{rest}"),
        TextTable(["item", *(shortened(name, 16) for name in comparison.coins)], rows),
    ]


def _notes(comparison: Comparison, found: list[Parameter]) -> list[str]:
    fit, posterior, words, name = (
        comparison.em,
        comparison.posterior,
        comparison.words,
        em_name(comparison),
    )
    meaning = (
        f"The rate is a group's chance of {words.heads}"
        if words.heads
        else "Theta is a coin's chance of heads"
    )
    notes = [f"{meaning}, and its weight is its share of the {words.unit}s."]
    for part in comparison.problem.space.parts:
        if note := part.note():
            notes.append(note.format(coin=words.coin, round=words.round, unit=words.unit))
    if fit and fit.intervals(comparison.level).method == "wilson":
        notes.append(
            f"With so many parameters, {name}'s intervals are Wilson's, at the number of trials "
            "that "
            "the curvature implies, and not from the profile."
        )
    elif fit:
        notes.append(
            f"{name}'s interval comes from the profile "
            f"{'likelihood' if fit.estimate == 'ml' else 'of the posterior'}."
        )
    if fit and fit.path[-1].height < fit.optima[0].height - 0.01:
        notes.append(
            "This estimate is short of the best, so its intervals are widened to hold all that "
            "fits nearly as well as it."
        )
    if posterior:
        notes.append("The posterior's is equal-tailed, beside its mean and standard deviation.")
    if any("~" in cell for p in found for cell in p.posterior_cells()):
        notes.append(
            "A ~ marks an sd that a few far draws make rough; the interval is not affected."
        )
    if fit and posterior:
        notes.append(f'"{name} at" is the share of the posterior below {name}\'s estimate.')
    # Under a floor, a weight also runs to 0 as another coin's unseen units grow.
    if not comparison.problem.floor and any(
        p.block == "weights" and p.free and p.em_interval and p.em_interval[0] == 0 for p in found
    ):
        notes.append(
            f"{name}'s intervals are wide because a {words.coin} can be dropped: a weight of 0 "
            f"fits almost as well, and then that {words.coin}'s {words.theta} may be anything."
        )
    return notes


def _in_words(found: list[Parameter]) -> str:
    described = (
        f"{p.name} is {p.written(p.value)} ({span(p.interval, p.places)})" for p in found[:12]
    )
    return f"Here {series(described)}."


def contrasts_section(comparison: Comparison) -> list[Element]:
    """Only the posterior can say how likely it is that one coin beats another."""
    words, free = (
        comparison.words,
        dict(zip(comparison.coins, comparison.problem.coins.free_theta, strict=True)),
    )
    if not comparison.posterior or len(free) == 1 or len(comparison.problem.space.items) > 1:
        return []
    found = [c for c in comparison.differences if free[c.coin] or free[c.other]]
    rows = []
    for contrast in [c for c in found if not c.sorted][:_MOST_CONTRASTS]:
        assert contrast.lower is not None
        assert contrast.upper is not None
        places = max(3, decimals((contrast.upper - contrast.lower) / 4))
        # The draws cannot tell a chance from 0 or 1 more finely than this.
        higher = probability(min(max(contrast.probability or 0, 1e-9), 1 - 1e-9))
        rows.append(
            [f"{shortened(contrast.coin, 20)} less {shortened(contrast.other, 20)}"]
            + [fixed(contrast.em, places)] * bool(comparison.em)
            + [
                fixed(contrast.median, places),
                span((contrast.lower, contrast.upper), places),
                higher,
            ]
        )
    header = [
        words.theta,
        *[em_name(comparison)] * bool(comparison.em),
        "posterior",
        f"{percent(comparison.level)} interval",
        "P(above 0)",
    ]
    blocks: list[Element] = (
        [Heading(f"Between {words.coin}s"), TextTable(header, rows)] if rows else []
    )
    if by_order := dict.fromkeys(name for c in found if c.sorted for name in (c.coin, c.other)):
        note = (
            f"{series(shortened(name, 20) for name in by_order)} are named by falling "
            f"{words.theta} "
            "in every draw, so one is higher than the next by construction, and that is no "
            "evidence "
            "that they differ."
        )
        blocks.append(Paragraph(note, aside=True))
    return blocks
