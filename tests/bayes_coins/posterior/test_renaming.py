"""Naming the coins in a tree of draws."""

import numpy as np
import pytest
import xarray as xr

import bayes_coins as bc


def test_naming_sorts_only_within_exchangeable_sets():
    dims = ("chain", "draw", "coin")
    posterior = xr.Dataset(
        {
            "theta": (dims, [[[0.2, 0.1, 0.9]]]),
            "weights": (dims, [[[0.5, 0.3, 0.2]]]),
            "mine": (("chain", "draw", "other"), [[[1, 2, 3]]]),
            "label": (("chain", "draw", "round"), [[[1, 0, 2]]]),
        }
    )
    rounds = bc.Rounds([2, 1, 9], 10, labels=[None, "B", None])
    named = bc.name_coins(
        xr.DataTree.from_dict({"posterior": posterior}), rounds, bc.Mixture(3), carry=["mine"]
    )
    found = {
        name: values.values.ravel().tolist()
        for name, values in named["posterior"].data_vars.items()
    }
    assert found == {
        "theta": [0.9, 0.1, 0.2],
        "weights": [0.2, 0.3, 0.5],
        "mine": [3, 2, 1],
        "label": [1, 2, 0],
    }
    with pytest.raises(ValueError, match="for 3 coins"):
        bc.compare(rounds, tree=named)


@pytest.mark.parametrize("engine", ["gibbs", "textbook", "exact", "nuts"])
def test_draws_before_naming_are_the_same_draws_in_another_order(two_coins, engine):
    settings = {"engine": engine, "draws": 3000, "seed": 1}
    named, raw = (bc.sample(two_coins, named=named, **settings) for named in (True, False))
    theta = raw["posterior/theta"].values
    in_order = (theta[..., 0] > theta[..., 1]).mean()
    assert in_order == 1 if engine == "gibbs" else 0.2 < in_order < 0.8  # gibbs sorts as it goes
    assert -np.sort(-theta) == pytest.approx(named["posterior/theta"].values)
    for tree in (named, raw):
        assert "R-hat" in " ".join(
            text.get_text()
            for text in bc.plot_label_switching(tree).findobj(lambda a: hasattr(a, "get_text"))
        )
