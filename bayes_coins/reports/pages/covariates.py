"""What the covariates do: odds ratios, the reference, and each level's weights."""

import math
from collections.abc import Sequence

from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.reports.pages.arms import arms_sentence, arms_table
from bayes_coins.reports.parameters import ReportedParameter, free_among, reported_parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.derived import Curve
from bayes_coins.wording import (
    chance,
    decimals_for_interval,
    fixed,
    natural_step,
    sentences,
    series,
    shortened,
    span,
)
from em_baseline.data.covariates import Term

_SLOPES = "slopes"
_WEIGHT_SLOPES = "weight_slopes"
ODDS_RATIO_BLOCKS = (_SLOPES, _WEIGHT_SLOPES)  # every other block is in the table of estimates

_MOST_LEVEL_ROWS = 60  # the figure shows every level
_MOST_RATIOS_IN_WORDS = 4  # as many as one sentence can hold
_LARGEST_LOG_RATIO = 25  # past this a ratio has a dozen digits, and is written as a power of 10


def covariates_section(comparison: Comparison) -> list[Element]:
    """Show the covariates of theta and those of the weights, if there are any."""
    return _theta_covariates(comparison) + _weight_covariates(comparison)


def _theta_covariates(comparison: Comparison) -> list[Element]:
    slopes = _free_slopes(comparison, _SLOPES)
    if not slopes:
        return []
    words = comparison.words
    reference = reference_in_words(comparison, comparison.problem.space.terms)
    note = (
        f"An odds ratio compares the odds of {words.heads_noun} at a level with those at the "
        "reference. For a number, it is the effect of one step: of 1, unless another is named. "
        f"Each {words.theta} is that at {reference}."
    )
    caption = f"Each {words.coin}'s {words.theta} along each covariate, over the {words.round}s."
    return [
        Heading("Covariates"),
        _odds_ratio_table(comparison, slopes),
        Paragraph(note, aside=True),
        *arms_table(comparison),
        _forest_picture(comparison),
        _curves_picture("plot_covariates", comparison, caption),
    ]


def _weight_covariates(comparison: Comparison) -> list[Element]:
    slopes = _free_slopes(comparison, _WEIGHT_SLOPES)
    if not slopes:
        return []
    words = comparison.words
    last_coin = f"{words.coin} {shortened(comparison.coins[-1])}"
    reference = reference_in_words(comparison, comparison.problem.space.weight_terms)
    note = (
        f"An odds ratio says how a covariate changes the odds of being in that {words.coin} "
        f"and not in {last_coin}. "
        f"The weights above are those at {reference}."
    )
    categories = [curve for curve in comparison.curves("weights") if curve.levels]
    caption = f"Each {words.coin}'s weight along each covariate."
    return [
        Heading("Covariates of the weights"),
        _odds_ratio_table(comparison, slopes),
        Paragraph(note, aside=True),
        *(element for curve in categories for element in _weights_by_level(comparison, curve)),
        *([] if comparison.problem.space.terms else [_forest_picture(comparison)]),
        _curves_picture("plot_weights", comparison, caption),
    ]


def _free_slopes(comparison: Comparison, block_name: str) -> list[ReportedParameter]:
    block = comparison.problem.space.block(block_name)
    if block is None:
        return []
    return free_among(reported_parameters(comparison, [block]))


def _forest_picture(comparison: Comparison) -> Picture:
    return _curves_picture(
        "plot_odds_ratios", comparison, "The odds ratios; at 1 there is no effect."
    )


def _curves_picture(figure: str, comparison: Comparison, caption: str) -> Picture:
    return Picture(
        figure=figure,
        result=comparison,
        caption=caption,
        alternative=f"{caption} The table gives the odds ratios.",
    )


def covariates_sentences(comparison: Comparison) -> str | None:
    """Say what the reference is and, if they are few, give the odds ratios on theta."""
    space = comparison.problem.space
    terms = space.terms + space.weight_terms
    if not terms:
        return None
    reference = f"The reference is {reference_in_words(comparison, terms)}."
    slopes = _free_slopes(comparison, _SLOPES)
    if not slopes or len(slopes) > _MOST_RATIOS_IN_WORDS:
        return reference
    ratios = []
    for slope in slopes:
        step = _step(comparison, slope)
        places = _places(slope, step)
        ratio = _odds_ratio(slope.value * step, places)
        interval = _odds_ratio_span(slope.interval, step, places)
        ratios.append(f"{ratio} ({interval}) for {_effect_name(comparison, slope)}")
    return sentences(
        reference,
        f"The odds of {comparison.words.heads_noun} are multiplied by {series(ratios)}.",
        arms_sentence(comparison),
        comparison.defaults.get("neighbours"),
    )


def _step(comparison: Comparison, slope: ReportedParameter) -> float:
    space = comparison.problem.space
    terms = space.terms if slope.entry.block.name == _SLOPES else space.weight_terms
    return natural_step(terms[slope.entry.place])


def _places(slope: ReportedParameter, step: float) -> int:
    if step == 1:
        return slope.places
    return max(3, decimals_for_interval((slope.interval[1] - slope.interval[0]) * step))


def _effect_name(comparison: Comparison, slope: ReportedParameter) -> str:
    """Return "treated", "dose (a step of 0.001)" or "treated in group A"."""
    name = shortened(slope.entry.label or "", 28)
    if (step := _step(comparison, slope)) != 1:
        name += f" (a step of {step:,g})"
    if not slope.entry.block.shared:
        name += f" in {comparison.words.coin} {shortened(slope.coin, 28)}"
    return name


def reference_in_words(comparison: Comparison, terms: Sequence[Term]) -> str:
    """Give each column's reference, as in "arm = placebo and dose = 2.5 (its mean)"."""
    references = {term.column: _reference_of(comparison, term) for term in terms}
    return series(f"{shortened(column, 30)} = {value}" for column, value in references.items())


def _reference_of(comparison: Comparison, term: Term) -> str:
    if isinstance(term.reference, str):
        return shortened(term.reference, 30)
    was_given = term.column in (comparison.mixture.reference or {})
    is_indicator = term.reference == 0 and term.scale == 1  # a column of 0 and 1 is not centred
    if was_given or is_indicator:
        return f"{term.reference:.6g}"
    return f"{term.reference:.6g} (its mean)"


def _odds_ratio_table(comparison: Comparison, slopes: list[ReportedParameter]) -> TextTable:
    header = ["odds ratio"]
    if comparison.em:
        header += [em_name(comparison), interval_name(comparison.level)]
    if comparison.posterior:
        header += ["posterior", interval_name(comparison.level)]
    rows = []
    for slope in slopes:
        row = [_effect_name(comparison, slope)]
        step = _step(comparison, slope)
        places = _places(slope, step)
        if slope.em_interval:
            row.append(_odds_ratio(None if slope.em is None else slope.em * step, places))
            row.append(_odds_ratio_span(slope.em_interval, step, places))
        if slope.posterior:
            row.append(_odds_ratio(slope.value * step, places))
            row.append(_odds_ratio_span(slope.interval, step, places))
        rows.append(row)
    return TextTable(header, rows)


def _odds_ratio(slope: float | None, places: int) -> str:
    """Write exp(slope), with the relative precision that a slope of so many decimals gives it."""
    if slope is None or slope == -math.inf:
        return "0"
    if slope == math.inf:
        return "∞"
    exponent = slope / math.log(10)
    if abs(slope) > _LARGEST_LOG_RATIO:
        return f"10^{exponent:.0f}"
    places_near_one = max(2, places - 1)
    return fixed(math.exp(slope), max(0, places_near_one - round(exponent)))


def _odds_ratio_span(ends: tuple[float, float], step: float, places: int) -> str:
    return f"{_odds_ratio(ends[0] * step, places)} to {_odds_ratio(ends[1] * step, places)}"


def _weights_by_level(comparison: Comparison, curve: Curve) -> list[Element]:
    """Return each coin's weight at each level of one category."""
    header = [shortened(curve.column, 28), comparison.words.coin]
    if curve.em is not None:
        header.append(f"{em_name(comparison)} weight")
    if curve.posterior is not None:
        header += ["posterior", interval_name(comparison.level)]
    rows = []
    for place, level in enumerate(curve.levels):
        for coin, name in enumerate(comparison.coins):
            row = [shortened(level, 28), shortened(name, 20)]
            if curve.em is not None:
                row.append(chance(curve.em[coin, place].round(6)))
            if curve.posterior is not None:
                median, lower, upper = curve.posterior[:, coin, place].tolist()
                places = max(3, decimals_for_interval(upper - lower))
                row += [chance(median, places), span((lower, upper), places)]
            rows.append(row)
    elements: list[Element] = [TextTable(header, rows[:_MOST_LEVEL_ROWS], n_names=2)]
    if len(rows) > _MOST_LEVEL_ROWS:
        note = f"These are the first {_MOST_LEVEL_ROWS} of {len(rows):,} rows."
        elements.append(Paragraph(note, aside=True))
    return elements
