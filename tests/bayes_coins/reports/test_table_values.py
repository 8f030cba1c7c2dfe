"""The value of each number in a report's tables and sentences, worked out again from the draws."""

import numpy as np
import pytest
from scipy.special import entr, expit, logit
from scipy.stats import beta, betabinom, binom, chi2_contingency

import bayes_coins as bc
from bayes_coins.reports.output import document_of
from tests.conftest import HEADS
from tests.reading_reports import assert_shows, between, table_with

ENDS = [0.025, 0.975]


def draws_of(result, name):
    values = result.tree["posterior"][name].values
    return values.reshape(-1, *values.shape[2:])


def responsibilities(heads, tosses, theta, weights):
    """Return (…, round, coin)."""
    joint = weights[..., None, :] * binom.pmf(heads[:, None], tosses, theta[..., None, :])
    return joint / joint.sum(axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def plain():
    made = bc.simulate([0.75, 0.3], [0.35, 0.65], rounds=18, tosses=20, seed=3)
    labels = [None] * 17 + ["AB"[made.true_labels[-1]]]
    rounds = bc.Rounds(made.heads, 20, labels=labels)
    return bc.compare(rounds, bc.Mixture(spread="none"), engine="gibbs", seed=1)


@pytest.fixture(scope="module")
def trial():
    design = {"slopes": {"dose": 0.4}, "weight_slopes": {"C(site)": 1.2}}
    made = bc.simulate([0.7, 0.25], [0.3, 0.7], rounds=150, tosses=25, **design, seed=1)
    return bc.compare(made.rounds, bc.Mixture(spread="none"), seed=1)


def test_the_table_of_the_coins(plain):
    rows = iter(table_with(plain, "EM", "posterior", "sd"))
    for name in ("theta", "weights"):
        for coin, draws in enumerate(draws_of(plain, name).T):
            estimate = plain.em.parameters[name][coin]
            ends = plain.em.intervals().parameters[name][coin]
            row = next(rows)
            assert_shows(row[1:3] + row[5:6], [estimate, *ends, *np.quantile(draws, ENDS)])
            assert_shows(row[3:5], [draws.mean(), draws.std()], slack=0.1 * draws.std())
            assert_shows(row[6], 100 * (draws < estimate).mean())


def test_the_opening(plain):
    theta, weights = draws_of(plain, "theta"), draws_of(plain, "weights")
    assert_shows(between(plain, "The data is", "By the"), [18, plain.rounds.heads.sum(), 360])
    first = np.quantile(theta[:, 0], [0.5, *ENDS])
    expected = [first[0], 95, *first[1:], 100 * np.median(weights[:, 0])]
    assert_shows(between(plain, "coin A lands", "Coin B"), expected)
    assert_shows(between(plain, "EM gives", "which agrees"), plain.em.theta)


def test_the_difference_between_coins(plain):
    gap = np.subtract(*draws_of(plain, "theta").T)
    (row,) = table_with(plain, "P(above 0)")
    assert_shows(row[1:4], [np.subtract(*plain.em.theta), *np.quantile(gap, [0.5, *ENDS])])
    assert row[4] == (">0.999" if (gap > 0).all() else f"{(gap > 0).mean():.3f}")


def test_each_rounds_coin_and_rate(plain):
    heads, theta = plain.rounds.heads[:17], draws_of(plain, "theta")
    by_em = responsibilities(heads, 20, plain.em.theta, plain.em.weights)
    by_draw = responsibilities(heads, 20, theta, draws_of(plain, "weights"))
    rates = (by_draw * theta[:, None]).sum(axis=2).mean(axis=0)
    rows = table_with(plain, "EM P(A)", "rate")[:17]
    for place, row in enumerate(rows):
        expected = [place + 1, heads[place], 20, by_em[place, 0], by_draw[:, place, 0].mean()]
        assert_shows(row[:6], [*expected, rates[place]], slack=0.001)


def test_the_tally_and_its_entropy(plain):
    chances = plain.labels()[["posterior_A", "posterior_B"]].to_numpy()
    expected = np.column_stack([chances.sum(axis=0), np.bincount(chances.argmax(axis=1))])
    assert_shows([cell for row in table_with(plain, "assigned") for cell in row], expected)
    entropy = 1 - entr(chances).sum() / 18 / np.log(2)
    assert plain.to_dict()["posterior"]["entropy"] == pytest.approx(entropy)


def test_the_diagnostics_are_arvizs(plain):
    import arviz as az

    chains = plain.draws()[0]
    for row, draws in zip(table_with(plain, "bulk ESS"), chains.transpose(2, 0, 1), strict=False):
        tail = az.ess(draws, method="tail", prob=(0.05, 0.95))
        assert_shows(row[1:], [az.ess(draws), tail, az.rhat(draws)])


def test_odds_ratios(trial):
    (row,) = table_with(trial, "odds ratio")
    ends = trial.em.intervals().slopes[0, 0]
    draws = np.quantile(draws_of(trial, "slopes")[:, 0, 0], [0.5, *ENDS])
    assert_shows(row[1:], np.exp([trial.em.slopes[0, 0], *ends, *draws]))
    assert_shows(between(trial, "multiplied by", "for dose"), np.exp(draws))


def test_each_levels_weights(trial):
    def weight_of_a(weights, slopes, site):
        return expit(logit(weights[..., 0]) + site * slopes[..., 0, 0])

    draws = draws_of(trial, "weights"), draws_of(trial, "weight_slopes")
    rows = iter(table_with(trial, "site", "EM weight"))
    for site in (0, 1):
        by_em = weight_of_a(trial.em.weights, trial.em.weight_slopes, site)
        median, low, high = np.quantile(weight_of_a(*draws, site), [0.5, *ENDS])
        # The table takes a quarter of the draws, so its ends have a Monte Carlo error of 0.005.
        assert_shows(next(rows), [site, by_em, median, low, high], slack=0.015)
        assert_shows(next(rows), [site, 1 - by_em, 1 - median, 1 - high, 1 - low], slack=0.015)


def test_the_worked_step_and_sweep():
    options = {"start": [0.6, 0.5], "engine": "textbook", "seed": 1}
    result = bc.compare(bc.Rounds(HEADS, 10), bc.Mixture(weights="equal"), **options)
    heads, start = np.array(HEADS)[:, None], np.array([0.6, 0.5])
    likelihood = start**heads * (1 - start) ** (10 - heads)
    shares = likelihood / likelihood.sum(axis=1, keepdims=True)
    e_step = table_with(result, "likelihood A", show_steps=True)
    assert_shows(
        [c for row in e_step for c in row[1:]], np.hstack([heads, 10 - heads, likelihood, shares])
    )
    m_step = table_with(result, "A heads", show_steps=True)
    assert m_step[-1][1:] == ["21.3", "8.6", "11.7", "8.4"]

    *rows, totals = table_with(result, "drawn", show_steps=True)
    given_to_a = np.array([[row[3] == "A"] for row in rows])
    sides = np.hstack([heads, 10 - heads])
    counts = np.hstack([sides * given_to_a, sides * ~given_to_a])
    assert_shows([cell for row in rows for cell in row[1:]], np.hstack([shares, counts]))
    assert_shows(totals, counts.sum(axis=0))


def test_where_most_rates_lie_under_a_spread():
    made = bc.simulate([0.5, 0.15], spread=0.02, rounds=200, tosses=(100, 400), seed=1)
    result = bc.compare(made.rounds, method="em")
    size = 1 / result.em.spread[0] - 1
    ends = [beta.ppf([0.05, 0.95], p * size, (1 - p) * size) for p in result.em.theta]
    assert_shows(between(result, "in ten have a rate", "in coin B"), ends)
    plain = bc.compare(made.rounds, bc.Mixture(spread="none"), method="em")
    gain = result.em.log_likelihood - plain.em.log_likelihood
    assert_shows(between(result, "raises the log likelihood by", "Nine"), gain)


def test_one_coin_against_two():
    result = bc.compare(bc.Rounds(HEADS, 10), method="em")
    one = -2 * binom.logpmf(HEADS, 10, 0.66).sum() + np.log(5)
    two = -2 * result.em.log_likelihood + 3 * np.log(5)
    assert_shows(between(result, "One coin with", "coins (lower"), [0.66, one, two, 2])


def test_all_units():
    made = bc.simulate([0.1], rounds=300, tosses=12, min_heads=1, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(1, min_heads=1), seed=1)
    seen = 1 - (1 - result.em.theta[0]) ** 12
    drawn = np.quantile(draws_of(result, "all_units"), [0.5, *ENDS])
    expected = [len(made.heads), *drawn, len(made.heads) / seen, *result.em.intervals().all_units]
    assert_shows(between(result, "that were missed, the", ").") + ")", expected, slack=1)


def test_how_seldom_a_coin_is_seen():
    made = bc.simulate([0.03], rounds=600, tosses=12, min_heads=1, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(1, min_heads=1), method="em")
    seen = 1 - (1 - result.em.theta[0]) ** 12
    assert_shows(between(result, "rests on the model:", "of the rounds"), 100 * seen)


def test_the_table_of_models():
    choice = bc.choose(bc.Rounds(HEADS, 10), bc.Mixture(spread="none"), max_coins=2, seed=1)
    odds = np.exp([model.log_evidence for model in choice.models]) / [1, 2]
    rows = table_with(choice, "probability", "log evidence")
    for row, model, chance in zip(rows, choice.models, odds / odds.sum(), strict=True):
        evidence = model.log_evidence, model.log_evidence_error
        assert_shows(row[1:], [chance, -np.log(model.coins), *evidence, model.elpd_loo])
    for row, model in zip(table_with(choice, "AIC", "BIC"), choice.models, strict=True):
        n_parameters = 2 * model.coins - 1
        criteria = -2 * model.log_likelihood + n_parameters * np.array(
            [2, np.log(5), np.log(7 / 24)]
        )
        assert_shows(row[1:], [n_parameters, model.log_likelihood, *criteria])
    assert_shows(between(choice, "lead over 2 coins (", "times"), odds[0] / odds[1])


def test_the_table_of_groups():
    import pandas as pd

    table = pd.DataFrame({"by": list("xxxyy"), "heads": HEADS, "tosses": 10})
    groups = bc.compare_by(table, "by", bc.Mixture(1), engine="exact", draws=20_000, seed=1)
    rows = table_with(groups, "rounds")
    for row, (n, heads) in zip(rows, [(3, 22), (2, 11)], strict=True):
        exact = beta(1 + heads, 1 + 10 * n - heads)
        assert_shows(row[2:4], [n, heads / (10 * n)])
        assert_shows(row[5:], [exact.mean(), exact.std(), *exact.ppf(ENDS)], slack=0.004)


def test_the_monte_carlo_errors_are_the_scatter_between_seeds():
    rounds, options = bc.Rounds(HEADS, 10), {"method": "sample", "engine": "exact", "draws": 500}
    rows = [
        bc.compare(rounds, bc.Mixture(1), seed=s, **options).summary().iloc[0] for s in range(50)
    ]
    for name in ("mean", "sd"):  # the scatter of fifty is itself known to a tenth
        scatter = np.std([row[name] for row in rows], ddof=1)
        assert np.mean([row[f"{name}_error"] for row in rows]) == pytest.approx(scatter, rel=0.4)


def test_rates_by_item():
    made = bc.simulate([[0.6, 0.1, 0.5], [0.2, 0.4, 0.1]], rounds=60, tosses=30, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), method="em")
    rows = table_with(result, "item", "A", "B")
    assert [row[0] for row in rows] == ["item1", "item2", "item3"]
    with_ends = np.concatenate([result.em.theta[..., None], result.em.intervals().theta], axis=-1)
    assert_shows([cell for row in rows for cell in row[1:]], with_ends.swapaxes(0, 1))


def test_the_table_of_optima():
    heads = np.repeat([5, 50, 95], [3, 4, 5])
    result = bc.compare(bc.Rounds(heads, 100), bc.Mixture(spread="none"), method="em")
    for row, high in zip(table_with(result, "optimum"), [heads > 50, heads > 5], strict=True):
        theta, weights = (
            [heads[high].mean() / 100, heads[~high].mean() / 100],
            [high.mean(), 1 - high.mean()],
        )
        height = np.log(binom.pmf(heads[:, None], 100, theta) @ weights).sum()
        assert_shows(row[1:], [height, *theta, *weights], slack=0.001)


def test_bic_counts_units_and_not_patterns():
    fit = bc.compare(bc.Rounds([1, 5, 9], 10, counts=[20, 3, 17]), method="em").em
    assert fit.bic == pytest.approx(-2 * fit.log_likelihood + 3 * np.log(40))


def test_the_rows_with_the_highest_and_lowest_rates():
    result = bc.compare(bc.Rounds(range(30), 30), bc.Mixture(1, spread="shared"), seed=1)
    labels = result.labels()
    highest, lowest = (
        element.rows
        for element in document_of(result).elements
        if "rate" in getattr(element, "header", ())
    )
    assert [[row[1] for row in rows] for rows in (highest, lowest)] == [
        ["29", "28", "27", "26", "25"],
        list("01234"),
    ]
    assert_shows(
        highest[0][3:],
        labels.loc[29, ["posterior_rate", "rate_lower", "rate_upper"]].to_numpy(float),
    )


def test_the_expected_mistakes_count_every_flagged_unit():
    rounds = bc.Rounds([1, 3, 7, 9], 10, counts=[30, 20, 12, 25])
    result = bc.compare(rounds, bc.Mixture(spread="none"), flag="A", engine="gibbs", seed=1)
    table = result.labels().query("flagged")
    expected = [table["count"].sum(), 10, table["count"] @ (1 - table["posterior_A"])]
    assert_shows(between(result, "agrees with the posterior.", "should be mistakes"), expected)


def test_the_beta_binomial_in_its_own_terms():
    import em_baseline as em

    heads = np.array([1, 9, 4, 17, 12, 6])
    fit = em.fit_beta_binomial(bc.Rounds(heads, 20))
    assert betabinom.logpmf(heads, 20, fit.alpha, fit.beta).sum() == pytest.approx(
        fit.log_likelihood
    )


def test_how_many_rounds_a_floor_cut():
    made = bc.simulate([0.1], rounds=500, tosses=30, min_heads=2, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(1), method="em")
    expected = len(made.heads) * binom.cdf(1, 30, result.em.theta[0])
    slack = 4 * np.sqrt(expected / 20)  # it is counted in twenty replicates
    assert_shows(between(result, "expects about", "there"), expected, slack)


def test_how_far_a_units_rounds_differ():
    heads = bc.simulate([[0.5, 0.35]], rounds=100, tosses=100, seed=1).heads
    rounds = bc.Rounds(heads.ravel(), 100, same_coin=np.arange(100).repeat(2))
    g = [chi2_contingency([own, 100 - own], correction=False, lambda_=0).statistic for own in heads]
    result = bc.compare(rounds, bc.Mixture(1), method="em")
    assert_shows(between(result, "they differ", "times"), np.mean(g), slack=0.04 * np.mean(g))


def test_how_far_two_items_agree():
    """With one coin, the score test is about the root of Pearson's chi-square."""
    rounds = bc.Rounds([[0, 0], [0, 1], [1, 0], [1, 1]], 1, counts=[290, 210, 210, 290])
    result = bc.compare(rounds, bc.Mixture(1), method="em")
    z = np.sqrt(chi2_contingency([[290, 210], [210, 290]], correction=False).statistic)
    assert_shows(between(result, "together more often (z =", ")"), z, slack=0.1)


def test_a_studys_gap_and_the_error_of_its_rmse():
    study = bc.study(rounds=10, replicates=6, draws=400, seed=1, jobs=1)
    rows = study.replicates.query("parameter == 'theta[A]'").set_index(["method", "replicate"])
    em, posterior = rows.loc["em"], rows.loc["posterior"]
    shown = study.summary().query("method == 'em' and parameter == 'theta[A]'").set_index("metric")
    sd = (posterior["upper"] - posterior["lower"]) / 3.919928
    assert shown.loc["gap", "value"] == pytest.approx(
        (abs(em["estimate"] - posterior["estimate"]) / sd).mean()
    )
    squares = (em["estimate"] - em["truth"]) ** 2
    assert shown.loc["rmse", "mc_error"] == pytest.approx(
        squares.sem() / (2 * np.sqrt(squares.mean()))
    )
