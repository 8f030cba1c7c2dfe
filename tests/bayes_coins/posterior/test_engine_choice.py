"""When "auto" leaves one engine for another, and when an engine refuses a problem."""

import numpy as np
import pytest

import bayes_coins as bc
from bayes_coins.engines import gibbs
from bayes_coins.engines.base import Draws


def test_auto_goes_on_with_gibbs_when_nuts_keeps_failing(two_coins, monkeypatch):
    from bayes_coins.engines import nuts

    def diverging(target, request):
        good = gibbs.draw(target, request)
        return Draws(good.points, np.ones(good.points.shape[:2], dtype=int))

    monkeypatch.setattr(nuts, "draw", diverging)
    attrs = bc.sample(two_coins, seed=1)["posterior"].attrs
    assert (attrs["engine"], attrs["history"].count("diverged")) == ("gibbs", 2)


def test_auto_leaves_nuts_where_coins_can_trade_places():
    """On these rounds NUTS passes its diagnostics with sds a fifth to a third too small."""
    heads, tosses = [6, 25, 51, 50, 13, 9, 48, 47, 44, 6], [6, 26, 52, 58, 14, 8, 53, 58, 59, 12]
    problem = bc.Rounds(heads, np.multiply(tosses, 10**4)), bc.Mixture(weights=[0.49, 0.51])
    assert "can trade places" in bc.sample(*problem, seed=1).posterior.attrs["history"]


def test_auto_leaves_nuts_on_a_thin_ridge():
    """There NUTS takes forty times as long."""
    tree = bc.sample(bc.Rounds([0, 1], 1, counts=[700_000, 300_000]), seed=1)
    assert "thin, bent ridge" in tree.posterior.attrs["history"]


@pytest.mark.parametrize("engine", ["exact", "textbook"])
def test_engines_for_plain_coins_refuse_in_a_sentence(two_coins, engine):
    with pytest.raises(bc.InputError, match=f"{engine} engine.*spread"):
        bc.sample(two_coins, bc.Mixture(spread="shared"), engine=engine)
