"""EM from the user's own start."""

from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from tests.conftest import DATA, EQUAL_WEIGHTS, as_json, shared


def test_one_permutation_names_the_whole_trace(two_coins):
    fit = em.fit(two_coins, EQUAL_WEIGHTS, start=[0.5, 0.6], steps=3)
    assert fit.trace[0].theta.tolist() == [0.6, 0.5]
    assert len(fit.trace) == 4
    assert not fit.converged


def test_plain_em_does_not_stop_on_a_flat_ridge():
    fit = em.fit(bc.read_rounds(shared("data/saxony12.csv")), start=[0.6, 0.5])
    assert len(fit.trace) > 1000
    assert fit.theta == approx([0.61640, 0.48143], abs=5e-5)


def test_a_coin_that_gets_no_rounds_keeps_its_start():
    fit = em.fit(em.Rounds([90_000, 90_100], 100_000), start=[0.9, 0.1])
    assert fit.theta == approx([0.9005, 0.1])
    assert fit.converged


def test_a_start_never_stands_beside_an_interval_that_excludes_it(cli):
    fit = as_json(cli, "em", DATA / "stuck_start.csv", "--start", "0.15,0.15")["em"]
    for theta, (low, high) in zip(fit["theta"], fit["theta_interval"], strict=True):
        assert low <= theta <= high
    words = ["--start", "0.4,0.7", "--prior", "A=8,2", "--prior", "B=2,8"]
    assert as_json(cli, "em", "two.csv", *words)["em"]["trace"][0]["theta"] == [0.4, 0.7]
