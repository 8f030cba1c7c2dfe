"""The report on one fit: the answer, then tables and figures, diagnostics, and how to repeat it."""

from dataclasses import asdict

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.reports.document import Block, Document, Heading, Paragraph, Picture, Table
from bayes_coins.reports.pages.answer import answer
from bayes_coins.reports.pages.estimates import Parameter, estimate_header, parameters
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.rows import label_table
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.reports.words import DASH, fixed, percent, series, shortened, span
from bayes_coins.results.base import plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.tables.origin import Origin
from em_baseline.checks import counted
from em_baseline.fitting import Fit

TITLES = {"compare": "EM beside the posterior", "em": "EM", "sample": "The posterior"}
_OPTIMA_LISTED = 5


def comparison_page(comparison: Comparison, *, show_steps: bool = False) -> Document:
    fit, posterior = comparison.em, comparison.posterior
    command = "em" if not posterior else "compare" if fit else "sample"
    blocks = [*answer(comparison), Heading("The coins"), *estimates_section(comparison)]
    if len(comparison.coins) > 1:
        blocks += [Heading("Which coin made each round"), *labels_section(comparison)]
    if show_steps and fit:
        blocks += steps_section(fit)
    blocks.append(Heading("Diagnostics"))
    if comparison.rounds.total_tosses:
        blocks.append(fit_picture(comparison))
    if fit:
        blocks += _em_diagnostics(comparison, fit)
    if posterior:
        blocks += _sampler_diagnostics(comparison, posterior)
    settings = asdict(comparison.mixture) | comparison.settings | {"level": comparison.level}
    if posterior:
        settings["seed"] = comparison.seed
    repeat = repeat_section(command, comparison.origin, plain(settings), comparison.versions)
    if posterior and posterior.engine == "external":
        note = "The draws were made elsewhere, perhaps under other priors; this repeats all else."
        repeat.insert(1, Paragraph(note))
    return Document(titled(TITLES[command], comparison.origin), blocks + repeat)


def titled(title: str, origin: Origin | None) -> str:
    return (
        f"{title}: {shortened(origin.name)}" if origin and origin.name not in ("", "-") else title
    )


def estimates_section(comparison: Comparison) -> list[Block]:
    found, fit, posterior = parameters(comparison), comparison.em, comparison.posterior
    header = ["", *estimate_header(comparison)]
    rows = [[p.name, *p.em_cells(), *p.posterior_cells()] for p in found]
    notes = ["Theta is a coin's chance of heads, and its weight is its share of the rounds."]
    if fit:
        notes.append("EM's interval comes from the profile likelihood.")
    if posterior:
        notes.append("The posterior's is equal-tailed, beside its mean and standard deviation.")
    if fit and posterior:
        header.append("EM at")
        for row, parameter in zip(rows, found, strict=True):
            place = parameter.posterior and parameter.posterior.em_quantile
            row.append(DASH if place is None else f"{place:.0%}")
        notes.append('"EM at" is the share of the posterior below EM\'s estimate.')
    if any(
        p.kind == "weight" and p.free and p.em_interval and p.em_interval[0] == 0 for p in found
    ):
        notes.append(
            "EM's intervals are wide because a coin can be dropped: a weight of 0 fits almost as "
            "well, and then that coin's theta may be anything."
        )
    blocks: list[Block] = [Table(header, rows), Paragraph(" ".join(notes), aside=True)]
    if free := [p for p in found if p.free]:
        caption = (
            f"{'Each posterior, with its mean (dot)' if posterior else ''}"
            f"{', and ' * bool(fit and posterior)}{"EM's estimate (diamond)" if fit else ''}. "
            f"Bars are {percent(comparison.level)} intervals."
        )
        blocks.append(Picture("plot_posterior", comparison, caption, _in_words(free)))
    if len(thetas := [p for p in free if p.kind == "theta"][:2]) == 2:
        shown = ["Contours of the likelihood, with the other parameters refitted"]
        shown += ["draws from the posterior"] * bool(posterior) + ["EM's path and optima"] * bool(
            fit
        )
        alternative = f"Two thetas together. {_in_words(thetas)}"
        blocks.append(Picture("plot_joint", comparison, f"{'; '.join(shown)}.", alternative))
    return blocks


def labels_section(comparison: Comparison) -> list[Block]:
    blocks = label_table(comparison.labelling())
    caption = "The probability of each coin, for the rounds."
    if comparison.em and comparison.posterior:
        caption += (
            " EM takes its estimate for the truth, while the posterior averages over all plausible "
            "coins, which usually leaves it less sure."
        )
    alternative = "Label probabilities; the table above gives them in numbers."
    return [*blocks, Picture("plot_labels", comparison, caption, alternative)]


def fit_picture(comparison: Comparison) -> Picture:
    caption = "The rounds, and what the fitted coins predict for rounds of the same sizes."
    if comparison.posterior:
        caption += (
            f" If the model is right, {percent(comparison.level)} of bars end inside the band."
        )
    poor = any(finding.kind == "poor_fit" for finding in comparison.findings)
    verdict = "vary more than the mixture predicts" if poor else "show no excess spread"
    alternative = f"A histogram of the rounds against the fitted mixture. The rounds {verdict}."
    return Picture("plot_fit", comparison, caption, alternative)


def _in_words(found: list[Parameter]) -> str:
    described = (
        f"{p.name} is {fixed(p.value, p.places)} ({span(p.interval, p.places)})" for p in found
    )
    return f"Here {series(described)}."


def _em_diagnostics(comparison: Comparison, fit: Fit) -> list[Block]:
    steps = counted(len(fit.trace) - 1, "step")
    how = "Plain EM from the given start" if fit.from_start else "The best of EM's starts"
    ended = "converged after" if fit.converged else "was stopped after"
    optima = "one optimum" if len(fit.optima) == 1 else f"{len(fit.optima)} distinct optima"
    course = f"{how} {ended} {steps}, at a log likelihood of {fixed(fit.log_likelihood, 4)}."
    blocks: list[Block] = [Paragraph(f"{course} The search found {optima}.")]
    if len(fit.optima) > 1:
        rows = [
            [str(rank), fixed(optimum.log_likelihood, 3)]
            + [
                ", ".join(f"{value:.3g}" for value in values)
                for values in (optimum.theta, optimum.weights)
            ]
            for rank, optimum in enumerate(fit.optima[:_OPTIMA_LISTED], 1)
        ]
        blocks.append(Table(["optimum", "log likelihood", "thetas", "weights"], rows))
    if len(fit.trace) > 1:
        blocks.append(Picture("plot_steps", comparison, "EM's log likelihood by step.", course))
    return blocks


def _sampler_diagnostics(comparison: Comparison, posterior: PosteriorSummary) -> list[Block]:
    verdict = {
        True: "converged",
        False: "did not converge",
        None: "are too few to tell whether they converged",
    }[posterior.converged]
    source = (
        "made elsewhere"
        if posterior.engine == "external"
        else f"from the {posterior.engine} engine"
    )
    size = f"{counted(posterior.chains, 'chain')} of {posterior.draws:,}"
    course = f"The draws, {size} {source}, {verdict}"
    if posterior.divergences is not None:
        course += f", with {counted(posterior.divergences, 'divergence')}"
    sentences = [f"{course}.", *posterior.history]
    if posterior.log_evidence is not None:
        sentences.append(f"The log evidence is {fixed(posterior.log_evidence, 4)}.")
    blocks: list[Block] = [Paragraph(" ".join(sentences))]
    rows = [
        [p.name, fixed(m.ess_bulk, 0), fixed(m.ess_tail, 0), fixed(m.r_hat, 3)]
        for p in parameters(comparison)
        if p.free and (m := p.posterior)
    ]
    if rows:
        blocks.append(Table(["", "bulk ESS", "tail ESS", "R-hat"], rows))
        caption = "The chains' draws, for up to six coins. Chains that agree make one even band."
        blocks.append(Picture("plot_chains", comparison, caption, f"Trace plots. {course}."))
    return blocks
