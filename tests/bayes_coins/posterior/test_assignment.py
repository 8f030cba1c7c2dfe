"""Drawing the coin that made each round."""

import bayes_coins as bc


def test_labels_are_drawn_on_request_past_a_million():
    rounds = bc.Rounds([1, 9, 9], 10, counts=[200, 100, 2], same_coin=[None, None, "u"])
    tree = bc.sample(rounds, engine="gibbs", seed=1)
    assert "label" not in tree["posterior"]
    labels = bc.draw_labels(tree.isel(draw=slice(50)), rounds)
    assert labels.shape == (4, 50, 302)
    assert labels[..., :200].mean() > 0.99 > 0.01 > labels[..., 200:].mean()
