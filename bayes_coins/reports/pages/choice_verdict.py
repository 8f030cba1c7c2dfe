"""Which model won a choice and by how much, in words, with the reasons for caution."""

import math
from typing import NamedTuple

from bayes_coins.reports.document import Remark
from bayes_coins.results.choice import BETA_BINOMIAL, Candidate, Choice
from bayes_coins.wording import sentences, series, significant, uncertain_probability
from em_baseline.checks import MAX_COINS, counted

# The least odds over the runner-up that earn each word; the steps are Kass and Raftery's (1995).
_STRENGTHS = {
    "very strong": 150,
    "strong": 20,
    "moderate": 3,
}
_LARGEST_LOG_ODDS_WRITTEN_OUT = 6.9  # odds of nearly 1,000, the most that three digits show
_SMALLEST_LOO_LEAD = 0.5  # a smaller one is not worth a mention, whatever its standard error


class Lead(NamedTuple):
    """How far the best model is ahead of the second."""

    runner_up: Candidate
    log_odds: float

    @property
    def strength(self) -> str:
        """A word for the size of the lead."""
        for word, least_odds in _STRENGTHS.items():
            if self.log_odds >= math.log(least_odds):
                return word
        return "slight"


def lead_of(choice: Choice) -> Lead | None:
    """Return the best model's lead, or None if it had no rival."""
    contenders = [model for model in choice.ranked if not model.set_aside]
    if len(contenders) == 1:
        return None
    best, runner_up = contenders[:2]
    if runner_up.probability:
        return Lead(runner_up, math.log(best.probability / runner_up.probability))
    return Lead(runner_up, choice.score(best) - choice.score(runner_up))  # it has rounded to 0


def verdict_sentences(choice: Choice) -> str:
    """Say which model wins, how many coins that settles on, and what BIC and LOO say."""
    return sentences(_by_the_evidence(choice), _number_of_coins(choice), _by_bic_and_loo(choice))


def _named(choice: Choice, model: Candidate) -> str:
    name = model.in_words(choice.best_mixture.words.coin)
    return f"the {name}" if model.name == BETA_BINOMIAL else name


def _by_the_evidence(choice: Choice) -> str:
    best = choice.ranked[0]
    lead = lead_of(choice)
    if lead is None:
        if len(choice.models) > 1:
            return f"The best model is {_named(choice, best)}."
        return f"Only one model was compared: {_named(choice, best)}."
    if lead.log_odds < _LARGEST_LOG_ODDS_WRITTEN_OUT:
        odds = f"{math.exp(lead.log_odds):.3g} times as probable"
    else:
        odds = f"{lead.log_odds:,.0f} ahead in log odds"
    verdict = (
        f"The most probable model is {_named(choice, best)} "
        f"(probability {uncertain_probability(best.probability)}), "
        f"with a {lead.strength} lead over {_named(choice, lead.runner_up)} ({odds})."
    )
    if "correlation" in best.estimate:  # only the beta-binomial has one
        mean = significant(best.estimate["mean"])
        correlation = significant(best.estimate["correlation"])
        verdict += (
            " That is, every round is better given a rate of its own than one of a few coins; "
            f"those rates have mean {mean}, "
            f"and two tosses in a round have correlation {correlation}."
        )
    return verdict


def _number_of_coins(choice: Choice) -> str | None:
    if len({model.coins for model in choice.models}) == 1:
        return None
    fewest, most = choice.coins_settled
    coins = counted(fewest, choice.best_mixture.words.coin)
    if choice.better_but_set_aside:
        return _why_set_aside(choice)
    if choice.open_ended:
        return f"The data shows at least {coins}, and may hold more than were tried."
    if fewest == most:
        return f"The data settles on {coins}."
    return f"The data shows at least {coins}; more, up to {most}, cannot be told apart from that."


def _why_set_aside(choice: Choice) -> str:
    coin = choice.best_mixture.words.coin
    fewest, most = choice.coins_settled
    return (
        f"The data shows at least {counted(fewest, coin)}. The score was still rising at {most}, "
        f"but those further {coin}s only take a few units or split a cluster, "
        "so their models were set aside."
    )


def _by_bic_and_loo(choice: Choice) -> str | None:
    best = choice.ranked[0]
    contenders = [model for model in choice.models if not model.set_aside]
    if len(contenders) == 1 or not best.sampled:
        return None
    objections = []

    best_by_bic = min(contenders, key=lambda model: model.bic)
    if best_by_bic is not best:
        objections.append(f"BIC prefers {_named(choice, best_by_bic)}")

    best_by_loo = max(contenders, key=lambda model: model.elpd_loo or -math.inf)
    loo_lead = (best_by_loo.elpd_loo or 0) - (best.elpd_loo or 0)
    if loo_lead > max(_SMALLEST_LOO_LEAD, best.elpd_difference_error or 0):
        objections.append(
            f"LOO prefers {_named(choice, best_by_loo)}, "
            f"by {loo_lead:,.1f} with a standard error of {best.elpd_difference_error:,.1f}"
        )

    if objections:
        return f"The criteria disagree: {series(objections)}."
    if choice.better_but_set_aside:
        return "Among the rest, BIC and LOO have nothing against it."
    return "BIC and LOO have nothing against it."


def cautions(choice: Choice) -> list[Remark]:
    """Return whatever limits the verdict."""
    best = choice.ranked[0]
    remarks = []
    if choice.trouble:
        title = "Interrupted" if choice.interrupted else "Not converged"
        remarks.append(Remark(title, choice.trouble))

    n_labels = len(choice.best_mixture.rounds.label_names)
    if n_labels > 1:
        text = (
            f"The labels name {n_labels} coins, "
            "so models of fewer, which cannot explain labels, were left out."
        )
        remarks.append(Remark("Known labels", text))

    if best.coins == choice.settings["max_coins"] and len(choice.models) > 1:
        text = "The best model has the most coins allowed; leave out --max-coins to go on."
        remarks.append(Remark("More coins", text))

    is_the_largest = best.coins == max(model.coins for model in choice.models)
    was_cut_short = not (choice.settings["max_coins"] or choice.interrupted)
    if is_the_largest and was_cut_short and best.coins < MAX_COINS and len(choice.models) > 1:
        text = (
            "The best model is the largest that was tried, and its score was still rising. "
            "Larger ones take long to fit; --max-coins names how many to try."
        )
        remarks.append(Remark("More coins", text))

    engine = choice.settings.get("engine")
    if engine in ("exact", "textbook") and any(model.spread != "none" for model in choice.models):
        text = f"The {engine} engine takes only plain coins, so gibbs sampled those with a spread."
        remarks.append(Remark("Engine", text))

    if best.unreliable_units:
        units = counted(best.unreliable_units, "unit")
        text = (
            f"Under {_named(choice, best)}, Pareto k is too high for {units}, "
            "on which the fit leans heavily. The evidence is not affected."
        )
        remarks.append(Remark("LOO is unreliable", text))
    return remarks
