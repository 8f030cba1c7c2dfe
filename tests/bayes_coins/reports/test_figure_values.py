"""The values that each figure draws, read back from its artists."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from scipy.special import expit, logit
from scipy.stats import beta, betabinom, binom

import bayes_coins as bc
from tests.conftest import HEADS

ENDS = [0.025, 0.975]


def lines(ax):
    return [np.asarray(line.get_xydata(), dtype=float) for line in ax.lines]


def draws_a_line(ax, x=None, y=None, tolerance=1e-6):
    """Say whether some line has these x, or these y, or both."""

    def matches(values, expected):
        if expected is None:
            return True
        expected = np.ravel(expected)
        return values.shape == expected.shape and np.allclose(values, expected, 0, tolerance)

    return any(matches(line[:, 0], x) and matches(line[:, 1], y) for line in lines(ax))


def dots(ax):
    return [c.get_offsets().data for c in ax.collections if isinstance(c, PathCollection)]


@pytest.fixture(scope="module")
def two():
    mixture = bc.Mixture(weights="equal")
    return bc.compare(bc.Rounds(HEADS, 10), mixture, start=[0.6, 0.5], engine="exact", seed=1)


def test_each_posterior_with_both_intervals(two):
    for coin, ax in enumerate(bc.plot_posterior(two).axes):
        draws = two.draws()[0][..., coin]
        assert draws_a_line(ax, np.quantile(draws, ENDS))
        assert draws_a_line(ax, np.median(draws))
        assert draws_a_line(ax, two.em.theta[coin])
        assert draws_a_line(ax, np.clip(two.em.intervals().theta[coin], *ax.get_xlim()))
        x, density = lines(ax)[0].T
        assert np.average(x, weights=density) == pytest.approx(draws.mean(), abs=0.005)


def test_ems_path_and_the_draws(two):
    ax = bc.plot_joint(two).axes[0]
    assert draws_a_line(ax, *two.em.path.theta.T)
    assert dots(ax)[0].mean(axis=0) == pytest.approx(two.draws()[0].mean(axis=(0, 1)), abs=0.01)
    heights = [step.log_likelihood for step in two.em.trace]
    assert draws_a_line(bc.plot_steps(two).axes[0], range(len(heights)), heights)


def test_the_chains(two):
    for coin, ax in enumerate(bc.plot_chains(two).axes):
        assert all(draws_a_line(ax, y=chain) for chain in two.draws()[0][..., coin])


def test_label_probabilities(two):
    table, ax = two.labels(), bc.plot_labels(two).axes[0]
    assert draws_a_line(ax, range(5), table["em_A"])
    assert draws_a_line(ax, range(5), table["posterior_A"])

    many = bc.compare(bc.Rounds(range(30), 30), bc.Mixture(spread="none"), engine="gibbs", seed=1)
    table = many.labels()
    expected = np.column_stack([table["em_A"], table["posterior_A"] - table["em_A"]])
    assert dots(bc.plot_labels(many).axes[0])[0] == pytest.approx(expected)


def test_the_histogram_and_its_band():
    made = bc.simulate([0.7, 0.3], [0.4, 0.6], rounds=400, tosses=12, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), engine="gibbs", seed=1)
    ax = bc.plot_fit(result).axes[0]
    assert [bar.get_height() for bar in ax.containers[0]] == np.bincount(
        made.heads, minlength=13
    ).tolist()
    by_coin = 400 * result.em.weights * binom.pmf(np.arange(13)[:, None], 12, result.em.theta)
    for expected in (by_coin.sum(axis=1), *by_coin.T):  # each is a mean of 400 replicates
        assert draws_a_line(ax, y=expected, tolerance=4 * np.sqrt(expected.max() / 400))

    theta, weights = (draws.reshape(-1, 2) for draws in result.draws())
    chances = (weights * binom.pmf(np.arange(13)[:, None, None], 12, theta)).sum(axis=2)
    low, high = np.quantile(np.random.default_rng(0).binomial(400, chances), ENDS, axis=1)
    top, _, bottom = ax.patches[-1].get_data()
    assert (top - bottom).sum() == pytest.approx((high - low).sum(), rel=0.06)
    assert (top + bottom).sum() == pytest.approx((high + low).sum(), rel=0.02)


@pytest.mark.parametrize("spread", [0, 0.02])
def test_the_funnels_band_holds_what_it_says(spread):
    rng = np.random.default_rng(0)
    tosses = np.geomspace(20, 5000, 200).astype(int)
    rates = rng.beta(0.3 / spread, 0.7 / spread, 200) if spread else 0.3
    mixture = bc.Mixture(1, spread="shared" if spread else "none")
    result = bc.compare(
        bc.Rounds(rng.binomial(tosses, rates), tosses), mixture, method="em", seed=1
    )
    (sizes, low), (_, high), (_, middle) = (line.T for line in lines(bc.plot_fit(result).axes[0]))
    theta, law = result.em.theta[0], binom(sizes, result.em.theta[0])
    if spread:
        size = 1 / result.em.spread[0] - 1
        law = betabinom(sizes, theta * size, (1 - theta) * size)
    assert middle == pytest.approx([theta, theta])
    assert (low * sizes - law.ppf(0.025)) / law.std() == pytest.approx(0, abs=0.5)
    assert ((high - low) * sizes).sum() == pytest.approx(
        np.diff(law.interval(0.95), axis=0).sum(), rel=0.02
    )


def test_curves_over_covariates():
    design = {"slopes": {"dose": 0.6}, "weight_slopes": {"age": -1.0}}
    made = bc.simulate([0.7, 0.25], rounds=200, tosses=25, **design, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), seed=1)
    posterior = result.tree["posterior"].to_dataset().stack(sample=["chain", "draw"])
    for plot, column, level, slope in (
        (bc.plot_covariates, "dose", "theta", "slopes"),
        (bc.plot_weights, "age", "weights", "weight_slopes"),
    ):
        ax, values = plot(result).axes[0], made.columns[column]
        x = np.linspace(values.min(), values.max(), 60)
        step = x - values.mean()
        by_em = expit(logit(result.em.parameters[level][0]) + result.em.parameters[slope][0] * step)
        by_draw = expit(
            logit(posterior[level].values[0]) + posterior[slope].values[0] * step[:, None]
        )
        assert draws_a_line(ax, x, by_em)
        assert draws_a_line(ax, x, np.median(by_draw, axis=1), tolerance=0.01)
        band = next(c for c in ax.collections if not isinstance(c, PathCollection))
        corners = band.get_paths()[0].vertices
        middle = np.sort(corners[np.isclose(corners[:, 0], x[30]), 1])
        assert middle == pytest.approx(np.quantile(by_draw[30], ENDS), abs=0.01)
    seen = dots(bc.plot_covariates(result).axes[0])[0]
    assert sorted(map(tuple, seen)) == sorted(
        zip(made.columns["dose"], made.heads / 25, strict=True)
    )


def test_profiles_and_pairs():
    made = bc.simulate([[0.6, 0.1, 0.5], [0.2, 0.4, 0.1]], rounds=60, tosses=30, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), method="em")
    ax = bc.plot_profiles(result).axes[0]
    for coin, bars in enumerate(ax.collections):
        assert draws_a_line(ax, y=result.em.theta[coin])
        ends = np.array(bars.get_segments())[..., 1]
        assert ends == pytest.approx(result.em.intervals().theta[coin])
    ax = bc.plot_pairs(result).axes[1]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("share in item1", "share in item3")
    assert {*map(tuple, dots(ax)[0])} == {*map(tuple, made.heads[:, [0, 2]] / 30)}
    assert draws_a_line(ax, *result.em.theta[:, [0, 2]].T)


def test_models_behind_the_best():
    choice = bc.choose(bc.Rounds(HEADS, 10), bc.Mixture(spread="none"), max_coins=3, seed=1)
    table, ax = choice.summary(), bc.plot_choice(choice).axes[0]
    for scores in (np.log(table["probability"]), table["elpd_loo"], -table["bic"] / 2):
        assert draws_a_line(ax, scores.max() - scores)


def test_groups():
    table = pd.DataFrame({"by": list("xxxyy"), "heads": HEADS, "tosses": 10})
    groups = bc.compare_by(table, "by", bc.Mixture(1), method="em")
    ax = bc.plot_groups(groups).axes[0]
    assert draws_a_line(ax, [22 / 30, 11 / 20], [0, 1])
    ends = [fit.em.intervals().theta[0] for fit in groups.values()]
    assert np.array(ax.collections[0].get_segments())[..., 0] == pytest.approx(np.array(ends))


def test_a_studys_errors():
    study = bc.study(rounds=[10, 30], replicates=4, draws=400, seed=1, jobs=1)
    rows = study.replicates.query("method == 'em' and parameter.str.startswith('theta')")
    squares = (rows["estimate"] - rows["truth"]) ** 2
    rmse = np.sqrt(squares.groupby([rows["rounds"], rows["parameter"]]).mean()).groupby("rounds")
    assert draws_a_line(bc.plot_study(study).axes[0], [10, 30], rmse.mean())


def test_a_prior_that_is_not_flat():
    result = bc.compare(bc.Rounds(HEADS, 10), bc.Mixture(1, prior=(8, 3)), engine="exact", seed=1)
    x, height = lines(bc.plot_posterior(result).axes[0])[1].T
    peak = beta.pdf(40 / 59, 41, 20)  # the posterior's, which is drawn at a height of 1
    assert height == pytest.approx(beta.pdf(x, 8, 3) / peak, rel=0.08)


def test_a_profile_is_by_one_method_with_its_sizes():
    made = bc.simulate([[0.8, 0.7, 0.9], [0.2, 0.3, 0.1]], rounds=40, tosses=3, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), engine="gibbs", seed=1)
    theta, weights = (np.median(draws, axis=(0, 1)) for draws in result.draws())
    by_method = {"posterior": (theta, weights), "em": (result.em.theta, result.em.weights)}
    for method, (profiles, sizes) in by_method.items():
        ax = bc.plot_profiles(result, method=method).axes[0]
        assert np.array(lines(ax))[..., 1] == pytest.approx(profiles)
        texts = [text.get_text() for text in ax.get_legend().get_texts()]
        assert texts == [f"A ({sizes[0]:.0%})", f"B ({sizes[1]:.0%})"]


def test_stacked_answers_and_confusions():
    answers = {"tea": list("aaabcc"), "cake": list("abbbbc")}
    rounds = bc.Rounds.from_answers(answers, labels=list("aaabbc"))
    result = bc.compare(rounds, bc.Mixture(3), method="em")
    bars = bc.plot_answers(result).axes[0].containers  # the first coin's, answer by answer
    widths = np.array([[bar.get_width() for bar in of_answer] for of_answer in bars])
    assert pytest.approx(np.array([[1, 0, 0], [1 / 3, 2 / 3, 0]]), abs=1e-6) == widths.T
    assert [bar.get_x() for bar in bars[1]] == pytest.approx([1, 1 / 3], abs=1e-6)

    result = bc.compare(rounds, bc.Mixture(3, raters=True), method="em")
    table = bc.plot_answers(result).axes[1].images[0].get_array().data
    assert table == pytest.approx(np.array([[1 / 3, 2 / 3, 0], [0, 1, 0], [0, 0, 1]]), abs=1e-6)


@pytest.mark.parametrize("dose", [1, 2000])
def test_an_odds_ratio_is_that_of_the_table(dose):
    rounds = bc.Rounds([20, 40], 100, covariates={"dose": [0, dose]})
    result = bc.compare(rounds, bc.Mixture(1, spread="none"), method="em")
    ax = bc.plot_odds_ratios(result).axes[0]
    ratio = (40 / 60) / (20 / 80)
    name = ax.get_yticklabels()[0].get_text()
    if dose == 1:
        assert (name, ax.get_xscale()) == ("dose", "log")
        assert draws_a_line(ax, ratio, tolerance=1e-4)
    else:
        assert name == "dose, per 1,000"
        assert draws_a_line(ax, np.sqrt(ratio), tolerance=1e-4)
    assert draws_a_line(ax, [1, 1])


def test_a_histogram_for_each_item():
    made = bc.simulate([[0.8, 0.1], [0.2, 0.4]], rounds=300, tosses=8, seed=1)
    result = bc.compare(made.rounds, bc.Mixture(spread="none"), method="em", seed=1)
    for item, ax in enumerate(bc.plot_fit(result).axes):
        heights = [bar.get_height() for bar in ax.containers[0]]
        assert heights == np.bincount(made.heads[:, item], minlength=9).tolist()
        chances = binom.pmf(np.arange(9)[:, None], 8, result.em.theta[:, item])
        expected = 300 * chances @ result.em.weights
        assert draws_a_line(ax, y=expected, tolerance=4 * np.sqrt(expected.max() / 400))


def test_yes_or_no_items_that_copy_each_other_leave_their_band():
    heads = np.random.default_rng(0).binomial(1, 0.5, (600, 3))
    heads[:, 1] = heads[:, 0]
    result = bc.compare(bc.Rounds(heads, 1), bc.Mixture(1), method="em", seed=1)
    ax = bc.plot_fit(result).axes[0]
    others = heads[:, 1:].sum(axis=1)
    assert draws_a_line(ax, y=[heads[others == total, 0].mean() for total in range(3)])
    # One coin makes the items independent, so the band is a binomial's round the item's share.
    share = heads[:, 0].mean()
    lower, upper = ax.collections[0].get_segments()[1][:, 1]
    assert (lower + upper) / 2 == pytest.approx(share, abs=0.015)
    assert upper - lower == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 300), rel=0.2)


def test_answers_are_split_by_the_other_items():
    answers = {"tea": list("xxyzzz"), "cake": list("ppqqqp")}
    rounds = bc.Rounds.from_answers(answers, labels=list("AAABBB"))
    ax = bc.plot_fit(bc.compare(rounds, method="em", seed=1)).axes[0]
    # Cake p points to A, and q to B.
    assert lines(ax)[0][:, 1] == pytest.approx([2 / 3, 0, 1 / 3])
    assert lines(ax)[1][:, 1] == pytest.approx([0, 1 / 3, 2 / 3])


def test_each_chain_has_a_panel_in_which_its_coins_swap():
    raw = bc.sample(bc.Rounds(HEADS, 10), engine="textbook", named=False, seed=1)
    axes = np.reshape(bc.plot_label_switching(raw).axes, (-1, 2))
    for theta, (as_drawn, named) in zip(raw["posterior/theta"].values, axes, strict=True):
        shown = theta[: len(lines(as_drawn)[0])]
        assert draws_a_line(as_drawn, y=shown[:, 0])
        assert draws_a_line(named, y=shown.max(axis=1))


def test_a_path_that_starts_far_away_is_cut_at_the_window():
    made = bc.simulate([0.7, 0.3], rounds=2000, tosses=20, seed=1)
    ax = bc.plot_joint(bc.compare(made.rounds, start=[0.99, 0.9], method="em")).axes[0]
    x = np.concatenate([line[:, 0] for line in lines(ax)])
    assert ax.get_xlim()[0] <= x.min() <= x.max() <= ax.get_xlim()[1] < 0.9
