"""What the covariates do: odds ratios, the reference, and each level's weights."""

import math
from collections.abc import Sequence

from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.pages.parameters import Parameter, em_name, parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.derived import Curve
from bayes_coins.wording import chance, decimals, fixed, percent, series, shortened, span
from em_baseline.data.covariates import Term

_MOST_LEVEL_ROWS, _MOST_RATIOS_IN_WORDS = 60, 4


def covariates_section(comparison: Comparison) -> list[Element]:
    space, words = comparison.problem.space, comparison.words
    blocks: list[Element] = []
    if slopes := [p for p in parameters(comparison, "slopes") if p.free]:
        note = (
            f"An odds ratio multiplies the odds of {words.heads or 'heads'}, for a level against "
            f"the reference or for one more of a column's own units. Each {words.theta} is that at "
            f"{reference_in_words(comparison, space.terms)}."
        )
        caption = (
            f"Each {words.coin}'s {words.theta} along each covariate, over the {words.round}s."
        )
        blocks += [
            Heading("Covariates"),
            _odds_ratios(comparison, slopes),
            Paragraph(note, aside=True),
        ]
        blocks.append(
            Picture(
                "plot_covariates",
                comparison,
                caption,
                f"{caption} The table gives the odds ratios.",
            )
        )
    if slopes := [p for p in parameters(comparison, "weight_slopes") if p.free]:
        note = (
            f"An odds ratio multiplies the odds of a {words.coin} against {words.coin} "
            f"{shortened(comparison.coins[-1])}. The weights above are those at "
            f"{reference_in_words(comparison, space.weight_terms)}."
        )
        blocks += [
            Heading("Covariates of the weights"),
            _odds_ratios(comparison, slopes),
            Paragraph(note, aside=True),
        ]
        blocks += [
            _by_level(comparison, curve) for curve in comparison.curves("weights") if curve.levels
        ]
        caption = f"Each {words.coin}'s weight along each covariate."
        blocks.append(
            Picture(
                "plot_weights", comparison, caption, f"{caption} The table gives the odds ratios."
            )
        )
    return blocks


def covariates_sentence(comparison: Comparison) -> str | None:
    """Say what the reference is and, if they are few, give the odds ratios on theta."""
    space, heads = comparison.problem.space, comparison.words.heads or "heads"
    if not (terms := space.terms + space.weight_terms):
        return None
    said = f"The reference is {reference_in_words(comparison, terms)}."
    slopes = parameters(comparison, "slopes")
    ratios = []
    for slope in (slope for slope in slopes if slope.free):
        value, low, high = (_ratio(x, slope.places) for x in (slope.value, *slope.interval))
        ratios.append(f"{value} ({low} to {high}) for {slope.name.partition('slope ')[2]}")
    if not 0 < len(ratios) <= _MOST_RATIOS_IN_WORDS:
        return said
    return f"{said} The odds of {heads} are multiplied by {series(ratios)}."


def reference_in_words(comparison: Comparison, terms: Sequence[Term]) -> str:
    said = {}
    for term in terms:
        if isinstance(term.reference, str):
            said[term.column] = shortened(term.reference, 30)
            continue
        given = term.column in (comparison.mixture.reference or {})
        is_mean = not given and (term.reference != 0 or term.scale != 1)
        said[term.column] = f"{term.reference:.6g}" + (" (its mean)" if is_mean else "")
    return series(f"{shortened(column, 30)} = {value}" for column, value in said.items())


def _odds_ratios(comparison: Comparison, slopes: list[Parameter]) -> TextTable:
    interval = f"{percent(comparison.level)} interval"
    header = ["odds ratio", *[em_name(comparison), interval] * bool(comparison.em)]
    rows = []
    for slope in slopes:
        found = [(slope.em, *slope.em_interval)] if slope.em_interval else []
        found += [(slope.value, *slope.interval)] if slope.posterior else []
        rows.append([slope.name.partition("slope ")[2]])
        for estimate, *ends in found:
            value, low, high = (_ratio(log_odds, slope.places) for log_odds in (estimate, *ends))
            rows[-1] += [value, f"{low} to {high}"]
    return TextTable(header + ["posterior", interval] * bool(comparison.posterior), rows)


def _ratio(log_odds: float | None, places: int) -> str:
    """Give a ratio the relative precision that its log has."""
    if log_odds is None or math.isinf(log_odds):
        return "∞" if (log_odds or 0) > 0 else "0"
    if abs(log_odds) > 25:
        return f"10^{log_odds / math.log(10):.0f}"
    return fixed(math.exp(log_odds), max(0, max(2, places - 1) - round(log_odds / math.log(10))))


def _by_level(comparison: Comparison, curve: Curve) -> TextTable:
    header = [
        shortened(curve.column, 28),
        comparison.words.coin,
        *[f"{em_name(comparison)} weight"] * (curve.em is not None),
    ]
    header += ["posterior", f"{percent(comparison.level)} interval"] * (curve.posterior is not None)
    rows = []
    for place, level in enumerate(curve.levels):
        for coin, name in enumerate(comparison.coins):
            row = [shortened(level, 28), shortened(name, 20)]
            row += [] if curve.em is None else [chance(curve.em[coin, place].round(6))]
            if curve.posterior is not None:
                median, *ends = curve.posterior[:, coin, place].tolist()
                places = max(3, decimals((ends[1] - ends[0]) / 4))
                row += [chance(median, places), span(ends, places)]
            rows.append(row)
    return TextTable(header, rows[:_MOST_LEVEL_ROWS], n_names=2)
