"""How EM and the sampler fared."""

from bayes_coins.posterior.marginals import Marginal, PosteriorSummary
from bayes_coins.reports.document import Element, Folded, Heading, Paragraph, Picture, TextTable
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
    """Show EM's optima and the sampler's ESS and R-hat; folded, if all went well."""
    fit = comparison.em
    posterior = comparison.posterior
    elements: list[Element] = []
    verdicts = []
    if fit:
        elements += _em_diagnostics(comparison, fit)
        verdicts.append(f"EM converged at a log likelihood of {fixed(fit.log_likelihood, 4)}.")
    if posterior:
        elements += _sampler_diagnostics(comparison, posterior)
        verdicts.append(_sampler_sentence(posterior))
        if posterior.log_evidence is not None:
            verdicts.append(_evidence_sentence(posterior))

    has_doubts = comparison.trouble or comparison.finding("several_modes")
    em_went_well = not fit or (fit.converged and not fit.from_start)
    if has_doubts or not em_went_well or (posterior and not posterior.converged):
        return [Heading("Diagnostics"), *elements]
    in_short = sentences(*verdicts)
    return [Heading("Diagnostics"), Folded(in_short, f"{in_short} The details", elements)]


def _evidence_sentence(posterior: PosteriorSummary) -> str:
    return f"The log evidence is {fixed(posterior.log_evidence, 4)}."


def _em_diagnostics(comparison: Comparison, fit: Fit) -> list[Element]:
    run = "EM from the given start" if fit.from_start else "The best of EM's starts"
    ended = "converged" if fit.converged else "was stopped"
    steps = counted(len(fit.path) - 1, "step")
    course = f"{run} {ended} after {steps}, at a log likelihood of {fixed(fit.log_likelihood, 4)}."
    optima = "one optimum" if len(fit.optima) == 1 else f"{len(fit.optima)} distinct optima"

    elements: list[Element] = [Paragraph(f"{course} The search found {optima}.")]
    if len(fit.optima) > 1:
        elements.append(_optima_table(comparison, fit))
    if len(fit.optima) > _OPTIMA_LISTED:
        elements.append(Paragraph(f"These are the best {_OPTIMA_LISTED}.", aside=True))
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

    header = ["optimum", "log likelihood"]
    blocks = ["weights"]
    if not fit.answers:  # the mean of a die's chances says nothing
        header.append(f"{'mean ' if fit.items else ''}{comparison.words.theta}s")
        blocks.insert(0, "theta")
    rows = [
        [str(rank), fixed(optimum.log_likelihood, 3)]
        + [listed(optimum.parameters[block]) for block in blocks]
        for rank, optimum in enumerate(fit.optima[:_OPTIMA_LISTED], start=1)
    ]
    return TextTable([*header, "weights"], rows)


def _sampler_diagnostics(comparison: Comparison, posterior: PosteriorSummary) -> list[Element]:
    course = _sampler_sentence(posterior)
    notes = [course, *posterior.history]
    if posterior.log_evidence is not None:
        notes.append(_evidence_sentence(posterior))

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
