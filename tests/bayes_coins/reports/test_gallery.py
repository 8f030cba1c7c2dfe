"""What the public figures accept: a user's axes, and a plain tree of draws."""

import pytest
from matplotlib.figure import Figure

import bayes_coins as bc


def test_figures_draw_on_the_axes_given(two_coins):
    result = bc.compare(two_coins, engine="gibbs", seed=1)
    for plot in (bc.plot_joint, bc.plot_steps, bc.plot_labels, bc.plot_fit):
        ax = Figure().subplots()
        assert plot(result, ax) is ax.figure
        assert ax.lines
    axes = Figure().subplots(2, 2)
    bc.plot_posterior(result, axes)
    assert [ax.get_title("left") for ax in axes.flat] == [
        "theta A",
        "theta B",
        "weight A",
        "weight B",
    ]


@pytest.mark.parametrize("figure", ["plot_posterior", "plot_chains", "plot_joint"])
def test_figures_of_a_posterior_accept_a_plain_tree(two_coins, figure):
    drawn = getattr(bc, figure)(bc.sample(two_coins, engine="gibbs", seed=1))
    assert any(ax.has_data() for ax in drawn.get_figure().axes)
