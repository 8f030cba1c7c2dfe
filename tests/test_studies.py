"""Simulating the wider model, and studies of a model that is wrong."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins import progress

QUICK = {"replicates": 3, "rounds": 40, "seed": 1, "jobs": 1}


@pytest.mark.slow
def test_a_simulation_of_everything_is_recovered_from_its_file(cli):
    truth = "--theta 0.7/0.5/0.6,0.1/0.3/0.05 --weights 0.4,0.6 --spread 0.03 --slope dose=0.5"
    truth += " --weight-slope C(site)=1 --missing 0.2 --min-heads 2 --rounds 4000 --tosses 10-30"
    cli("simulate", *truth.split(), "--seed", 1, "--out", "s.csv")
    model = "--heads heads_* --tosses tosses_* --covariates dose --weight-covariates site"
    printed = cli("em", "s.csv", *model.split(), "--min-heads", 2, "--level", 0.9999, "--json")
    fit = json.loads(printed.out)["em"]
    for true, ends in [
        ([0.03] * 2, fit["spread_interval"]),
        ([0.5] * 2, fit["slopes_interval"]["dose"]),
        ([1, 0], fit["weight_slopes_interval"]["site"]),
        ([0.4, 0.6], fit["weights_interval"]),
        (4000, fit["all_units_interval"]),
    ]:
        low, high = np.moveaxis(ends, -1, 0)
        assert np.all((low <= true) & (true <= high))
    assert np.array(fit["theta"]).ravel() == pytest.approx(
        [0.7, 0.5, 0.6, 0.1, 0.3, 0.05], abs=0.02
    )


def test_a_spread_gives_the_variance_that_it_should(cli):
    words = ["--theta", 0.3, "--spread", 0.1, "--rounds", 40_000, "--tosses", 21, "--seed", 1]
    heads = pd.read_csv(io.StringIO(cli("simulate", *words).out))["heads"]
    error = ((heads - heads.mean()) ** 2).std() / 200
    assert heads.var() == pytest.approx(21 * 0.3 * 0.7 * (1 + 20 * 0.1), abs=4 * error)


@pytest.mark.parametrize(
    ("truth", "allowed_for"),
    [({"spread": 0.1}, {"spread": "shared"}), ({"min_heads": 5}, {"min_heads": 5})],
)
def test_a_wrong_model_loses_its_coverage(truth, allowed_for):
    def coverage(**model):
        design = {"rounds": 200, "tosses": 100, "replicates": 30, "seed": 1, "jobs": 1}
        rows = bc.study([0.06], mixture=bc.Mixture(**model), **design, **truth).summary()
        return rows.query("metric == 'coverage' and parameter == 'theta[A]'")["value"]

    # Three standard errors below 95%, and above the 45% that a variance 11 times too small gives.
    assert (coverage(**allowed_for) > 0.83).all()
    assert (coverage() < 0.72).all()


def test_coins_with_items_are_matched_by_their_profiles():
    mirrored = [[0.36, 0.04], [0.04, 0.36]]
    rows = bc.study([mirrored], tosses=100, **QUICK).replicates
    assert set(rows["parameter"]) >= {"theta[A,item1]", "theta[B,item2]"}
    thetas = rows[rows["parameter"].str.startswith("theta")]
    assert (thetas["estimate"] - thetas["truth"]).abs().max() < 0.06


@pytest.mark.slow
def test_the_command_in_a_studys_report_repeats_it(cli):
    study = bc.study(
        [[[0.8, 0.6], [0.2, 0.1]]],
        spread=[0, [0.05, 0.01]],
        min_heads=1,
        missing=0.1,
        mixture=bc.Mixture(spread="shared", min_heads=1, prior=(2, 2)),
        estimate="map",
        estimators={"guess": lambda rounds, mixture, seed: np.full((2, 2), 0.5)},
        **QUICK,
    )
    text = str(study)
    assert "repeats all but guess" in text
    words = shlex.split(next(line for line in text.splitlines() if "bayes-coins study" in line))
    again = json.loads(cli(*words[1:], "--json").out)["replicates"]
    ours = study.replicates.query("method != 'guess'")
    assert [row["estimate"] for row in again] == ours["estimate"].tolist()
    assert list(dict.fromkeys(ours["method"])) == ["em", "map", "posterior"]


@pytest.mark.parametrize(
    ("versions", "reruns"), [((None, None), True), (("1", "2"), True), (("1", "1"), False)]
)
def test_an_estimator_of_ones_own_resumes_only_under_its_version(tmp_path, versions, reruns):
    def run(theta, version):
        own = {"estimators": {"own": lambda *_: [theta, 0.1]}}
        own["estimator_versions"] = version and {"own": version}
        return bc.study(checkpoint=tmp_path, **own, **QUICK)

    def interrupt(_, share):
        if share == 1:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        run(0.6, versions[0])
    rows = run(0.9, versions[1]).replicates.query("method == 'own' and parameter == 'theta[A]'")
    assert set(rows["estimate"]) == ({0.9} if reruns else {0.6, 0.9})
