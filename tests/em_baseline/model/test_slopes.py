"""Covariates on theta and on the weights."""

import numpy as np
import pytest
from scipy.special import logit

import bayes_coins as bc
import em_baseline as em
from tests import truth


def test_one_coin_is_logistic_regression(with_slopes):
    import statsmodels.api as sm

    dose, arm = with_slopes.columns["dose"], np.where(with_slopes.true_labels, "placebo", "treated")
    fit = em.fit(
        bc.Rounds(with_slopes.heads, 15, covariates={"dose": dose, "arm": arm}), em.Mixture(1)
    )
    design = sm.add_constant(np.column_stack([dose - dose.mean(), arm == "treated"]))
    peer = sm.GLM(
        np.column_stack([with_slopes.heads, 15 - with_slopes.heads]), design, sm.families.Binomial()
    ).fit()
    assert fit.terms == ("dose", "arm=treated")
    assert [logit(fit.theta[0]), *fit.slopes[0]] == pytest.approx(peer.params, abs=1e-5)
    assert fit.log_likelihood == pytest.approx(peer.llf)
    assert fit.intervals().slopes[0] == pytest.approx(peer.conf_int()[1:], abs=0.005)


@pytest.mark.parametrize(("scale", "shift"), [(1000, 2500), (1e-6, 0), (-3, 1e9)])
def test_nothing_depends_on_a_columns_units_or_origin(with_slopes, scale, shift):
    def compared(scale, shift):
        dose, height = (with_slopes.columns[name] * scale + shift for name in ("dose", "height"))
        columns = {"covariates": {"dose": dose}, "weight_covariates": {"height": height}}
        return bc.compare(bc.Rounds(with_slopes.heads, 15, **columns), seed=1)

    plain, moved = compared(1, 0), compared(scale, shift)
    assert moved.em.log_likelihood == pytest.approx(plain.em.log_likelihood, abs=1e-4)
    assert moved.em.theta == pytest.approx(plain.em.theta, abs=1e-5)
    for block in ("slopes", "weight_slopes"):
        assert moved.em.parameters[block] * scale == pytest.approx(
            plain.em.parameters[block], abs=1e-4
        )
        first, second = plain.parameter_draws()[block], moved.parameter_draws()[block] * scale
        truth.assert_near(first[..., 0, 0] - second[:, ::-1, 0, 0], 0)
