"""How EM and the sampler fared."""

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.reports.document import Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.pages.parameters import parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import fixed, resolved, significant
from em_baseline.arrays import Floats
from em_baseline.checks import counted
from em_baseline.fitting import Fit

_OPTIMA_LISTED, _PARAMETERS_LISTED = 5, 12
_VERDICTS = {
    True: "converged",
    False: "did not converge",
    None: "are too few to tell whether they converged",
}


def diagnostics_section(comparison: Comparison) -> list[Element]:
    blocks: list[Element] = [Heading("Diagnostics")]
    if comparison.em:
        blocks += _em(comparison, comparison.em)
    if comparison.posterior:
        blocks += _sampler(comparison, comparison.posterior)
    return blocks


def _em(comparison: Comparison, fit: Fit) -> list[Element]:
    how = "EM from the given start" if fit.from_start else "The best of EM's starts"
    ended = (
        f"{'converged' if fit.converged else 'was stopped'} after "
        f"{counted(len(fit.path) - 1, 'step')}"
    )
    optima = "one optimum" if len(fit.optima) == 1 else f"{len(fit.optima)} distinct optima"
    course = f"{how} {ended}, at a log likelihood of {fixed(fit.log_likelihood, 4)}."
    blocks: list[Element] = [Paragraph(f"{course} The search found {optima}.")]
    if len(fit.optima) > 1:
        rows = [
            [
                str(rank),
                fixed(optimum.log_likelihood, 3),
                _listed(optimum.theta, fit),
                _listed(optimum.weights, fit),
            ]
            for rank, optimum in enumerate(fit.optima[:_OPTIMA_LISTED], 1)
        ]
        thetas = f"{'mean ' * bool(fit.items)}{comparison.words.theta}s"
        blocks.append(TextTable(["optimum", "log likelihood", thetas, "weights"], rows))
    if fit.from_start and len(fit.path) > 1:
        blocks.append(Picture("plot_steps", comparison, "EM's climb, step by step.", course))
    return blocks


def _listed(values: Floats, fit: Fit) -> str:
    means = values.reshape(len(values), -1).mean(axis=1)
    return ", ".join(map(significant, resolved(means, fit.rounds)))


def _sampler(comparison: Comparison, posterior: PosteriorSummary) -> list[Element]:
    source = (
        "made elsewhere"
        if posterior.engine == "external"
        else f"from the {posterior.engine} engine"
    )
    course = (
        f"The draws, {counted(posterior.chains, 'chain')} of {posterior.draws:,} {source}, "
        f"{_VERDICTS[posterior.converged]}"
    )
    if posterior.divergences is not None:
        course += f", with {counted(posterior.divergences, 'divergence')}"
    sentences = [f"{course}.", *posterior.history]
    if posterior.log_evidence is not None:
        sentences.append(f"The log evidence is {fixed(posterior.log_evidence, 4)}.")
    checked = [(p.name, p.posterior) for p in parameters(comparison) if p.free and p.posterior]
    if len(checked) > _PARAMETERS_LISTED:
        sentences.append(
            f"These are the {_PARAMETERS_LISTED} of {len(checked):,} parameters with the lowest "
            "ESS."
        )
        checked.sort(key=lambda named: min(named[1].ess_bulk or 0, named[1].ess_tail or 0))
    blocks: list[Element] = [Paragraph(" ".join(sentences))]
    rows = [
        [name, fixed(m.ess_bulk, 0), fixed(m.ess_tail, 0), fixed(m.r_hat, 3)]
        for name, m in checked[:_PARAMETERS_LISTED]
    ]
    if not rows:
        return blocks
    blocks.append(TextTable(["", "bulk ESS", "tail ESS", "R-hat"], rows))
    if posterior.engine == "textbook" and comparison.problem.coins.exchangeable:
        caption = (
            "The chains as they were drawn, in which coins swap places, and once each draw's "
            "coins are named."
        )
        return [
            *blocks,
            Picture("plot_label_switching", comparison, caption, f"Trace plots. {course}."),
        ]
    caption = "The chains' draws, for up to six parameters. Chains that agree make one even band."
    return [*blocks, Picture("plot_chains", comparison, caption, f"Trace plots. {course}.")]
