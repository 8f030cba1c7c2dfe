"""Labels for new rounds, from a fit that they do not update."""

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc


def test_classify_repeats_the_fit_on_its_own_rounds(rich_result):
    fitted = rich_result.labels().dropna(subset="em_A").reset_index(drop=True)
    again = rich_result.classify(fitted[["heads", "tosses", "count", "coin", "unit"]])
    pd.testing.assert_frame_equal(again.iloc[:, -12:], fitted.iloc[:, -12:])


def test_a_round_that_em_finds_impossible_still_gets_a_posterior_answer():
    result = bc.compare(bc.Rounds([0, 0, 10, 10], 10), engine="exact", seed=1)
    new = result.classify(bc.Rounds([5, 10], 10))
    assert new["em_coin"].tolist() == ["impossible", "A"]
    assert new["em_A"].isna().tolist() == [True, False]
    assert new["posterior_A"][0] == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(4000))  # by symmetry
    with pytest.raises(ValueError, match="coins are A, B"):
        result.classify(bc.Rounds([5], 10, labels=["Z"]))
