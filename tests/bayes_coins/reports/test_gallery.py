"""What the public figures accept: a user's axes, and a plain tree of draws."""

import io

import pytest
from matplotlib.figure import Figure

import bayes_coins as bc


def test_figures_draw_on_the_axes_given(two_coins):
    result = bc.compare(two_coins, engine="gibbs", seed=1)
    for plot in (bc.plot_joint, bc.plot_steps, bc.plot_labels, bc.plot_fit):
        ax = Figure().subplots()
        assert plot(result, ax) is ax.figure
        assert ax.lines
    axes = Figure().subplots(3)
    bc.plot_posterior(result, axes)
    assert [ax.get_title("left") for ax in axes.flat] == [
        "theta A",
        "theta B",
        "weight B (A has the rest)",
    ]


@pytest.mark.parametrize("figure", ["plot_posterior", "plot_chains", "plot_joint"])
def test_figures_of_a_posterior_accept_a_plain_tree(two_coins, figure):
    drawn = getattr(bc, figure)(bc.sample(two_coins, engine="gibbs", seed=1))
    assert any(ax.has_data() for ax in drawn.get_figure().axes)


@pytest.fixture(scope="module")
def survey():
    answers = {"tea": list("aabbccab"), "cake": [*"xxyyyyx", None], "jam": list("ppqqrrpp")}
    rounds = bc.Rounds.from_answers(answers, counts=[9, 8, 7, 9, 8, 7, 2, 3])
    return bc.compare(rounds, engine="gibbs", seed=1)


@pytest.mark.parametrize(
    "figure",
    ["answers", "chains", "fit", "label_switching", "labels", "posterior", "profiles", "steps"],
)
def test_figures_of_answers_take_a_papers_options(survey, figure):
    drawn = getattr(bc, f"plot_{figure}")(survey, size=(5, 4), title="Tea", font_size=8)
    drawn.savefig(io.BytesIO(), format="png")
    assert drawn.get_size_inches().tolist() == [5, 4]
    assert drawn.get_suptitle() == "Tea"
    assert drawn.axes[-1].xaxis.label.get_fontsize() == 8


@pytest.mark.parametrize("figure", ["covariates", "joint", "odds_ratios", "pairs", "weights"])
def test_the_other_figures_refuse_answers(survey, figure):
    with pytest.raises(bc.InputError):
        getattr(bc, f"plot_{figure}")(survey)


def test_a_title_goes_on_the_axes_given(survey):
    ax = Figure().subplots(2)[1]
    bc.plot_profiles(survey, ax, title="Tea")
    assert (ax.get_title(), ax.figure.get_suptitle()) == ("Tea", "")


def test_bad_options_are_refused(survey):
    for options in ({"size": 5}, {"size": (5, 0)}, {"font_size": "big"}, {"method": "ml"}):
        with pytest.raises(bc.InputError, match=next(iter(options))):
            bc.plot_profiles(survey, **options)
    with pytest.raises(TypeError, match="figsize"):
        bc.plot_profiles(survey, figsize=(5, 4))
