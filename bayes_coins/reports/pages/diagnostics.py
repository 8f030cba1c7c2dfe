"""How EM and the sampler fared."""

from bayes_coins.posterior.marginals import Marginal, PosteriorSummary
from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.parameters import reported_parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import fixed, resolved, sentences, significant
from em_baseline.arrays import Floats
from em_baseline.checks import counted
from em_baseline.fitting import Fit

_OPTIMA_LISTED = 5  # the best ones; JSON has all
_PARAMETERS_LISTED = 12  # the worst ones; JSON has all
_VERDICTS = {
    True: "converged",
    False: "did not converge",
    None: "are too few to tell whether they converged",
}


def diagnostics_section(comparison: Comparison) -> list[Element]:
    """Show EM's optima and the sampler's ESS and R-hat, for whichever was run."""
    elements: list[Element] = [Heading("Diagnostics")]
    if comparison.em:
        elements += _em_diagnostics(comparison, comparison.em)
    if comparison.posterior:
        elements += _sampler_diagnostics(comparison, comparison.posterior)
    return elements


def _em_diagnostics(comparison: Comparison, fit: Fit) -> list[Element]:
    run = "EM from the given start" if fit.from_start else "The best of EM's starts"
    ended = "converged" if fit.converged else "was stopped"
    steps = counted(len(fit.path) - 1, "step")
    course = f"{run} {ended} after {steps}, at a log likelihood of {fixed(fit.log_likelihood, 4)}."
    optima = "one optimum" if len(fit.optima) == 1 else f"{len(fit.optima)} distinct optima"

    elements: list[Element] = [Paragraph(f"{course} The search found {optima}.")]
    if len(fit.optima) > 1:
        elements.append(_optima_table(comparison, fit))
    if fit.from_start and len(fit.path) > 1:
        picture = Picture(
            figure="plot_steps",
            result=comparison,
            caption="EM's climb, step by step.",
            alternative=course,
        )
        elements.append(picture)
    return elements


def _optima_table(comparison: Comparison, fit: Fit) -> TextTable:
    def listed(by_coin: Floats) -> str:
        means_over_items = by_coin.reshape(len(by_coin), -1).mean(axis=1)
        return ", ".join(map(significant, resolved(means_over_items, fit.rounds)))

    thetas = f"{comparison.words.theta}s"
    if fit.items:
        thetas = f"mean {thetas}"
    rows = []
    for rank, optimum in enumerate(fit.optima[:_OPTIMA_LISTED], start=1):
        log_likelihood = fixed(optimum.log_likelihood, 3)
        rows.append([str(rank), log_likelihood, listed(optimum.theta), listed(optimum.weights)])
    return TextTable(["optimum", "log likelihood", thetas, "weights"], rows)


def _sampler_diagnostics(comparison: Comparison, posterior: PosteriorSummary) -> list[Element]:
    course = _sampler_sentence(posterior)
    notes = [course, *posterior.history]
    if posterior.log_evidence is not None:
        notes.append(f"The log evidence is {fixed(posterior.log_evidence, 4)}.")

    marginals = [
        (parameter.name, parameter.posterior)
        for parameter in reported_parameters(comparison)
        if parameter.free and parameter.posterior
    ]
    if not marginals:
        return [Paragraph(sentences(*notes))]
    if len(marginals) > _PARAMETERS_LISTED:
        notes.append(
            f"These are the {_PARAMETERS_LISTED} of {len(marginals):,} parameters "
            "with the lowest ESS."
        )
        marginals.sort(key=lambda named: _lowest_ess(named[1]))
    rows = [
        [name, fixed(marginal.ess_bulk, 0), fixed(marginal.ess_tail, 0), fixed(marginal.r_hat, 3)]
        for name, marginal in marginals[:_PARAMETERS_LISTED]
    ]
    return [
        Paragraph(sentences(*notes)),
        TextTable(["", "bulk ESS", "tail ESS", "R-hat"], rows),
        _trace_picture(comparison, posterior, course),
    ]


def _sampler_sentence(posterior: PosteriorSummary) -> str:
    if posterior.engine == "external":
        source = "made elsewhere"
    else:
        source = f"from the {posterior.engine} engine"
    chains = counted(posterior.chains, "chain")
    verdict = _VERDICTS[posterior.converged]
    if posterior.divergences is not None:
        verdict += f", with {counted(posterior.divergences, 'divergence')}"
    return f"The draws, {chains} of {posterior.draws:,} {source}, {verdict}."


def _lowest_ess(marginal: Marginal) -> float:
    return min(marginal.ess_bulk or 0, marginal.ess_tail or 0)


def _trace_picture(comparison: Comparison, posterior: PosteriorSummary, course: str) -> Picture:
    """Picture the chains, and their label switching if the textbook sampler allowed any."""
    if posterior.engine == "textbook" and comparison.problem.coins.exchangeable:
        figure = "plot_label_switching"
        caption = (
            "The chains as they were drawn, in which coins swap places, "
            "and once each draw's coins are named."
        )
    else:
        figure = "plot_chains"
        caption = (
            "The chains' draws, for up to six parameters. Chains that agree make one even band."
        )
    return Picture(
        figure=figure,
        result=comparison,
        caption=caption,
        alternative=f"Trace plots. {course}",
    )
