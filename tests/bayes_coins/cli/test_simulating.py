"""The commands that make their own data: `simulate` and `study`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from tests.conftest import run_command


def test_simulated_labels_are_not_read_as_known(cli):
    options = ("--theta", "0.9,0.1", "--rounds", 50, "--tosses", "20-30", "--seed", 1)
    Path("s.csv").write_text(run_command("simulate", *options).stdout)
    assert "label" not in json.loads(cli("em", "s.csv", "--json", "--out", "l.csv").out)["columns"]
    labels = pd.read_csv("l.csv")
    assert labels["em_coin"].tolist() == labels["true_coin"].tolist()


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


def test_the_study_command(cli):
    options = ("--rounds", "5,20", "--replicates", 3, "--seed", 1, "--rows", "rows.csv")
    first = cli("study", *options, "--out", "s.nc", "--out", "s.csv", "--out", "s.html").out
    assert cli("report", "s.nc").out == first
    assert len(pd.read_csv("rows.csv")) == 2 * 3 * 2 * 4
    assert set(pd.read_csv("s.csv")["metric"]) == {
        "bias",
        "rmse",
        "coverage",
        "width",
        "gap",
        "brier",
        "seconds",
    }


def test_a_study_keeps_its_progress_until_its_outputs_are_safe(cli, monkeypatch, tmp_path):
    words = ["study", "--rounds", 10, "--replicates", 2, "--seed", 1, "--out", "s.json"]
    with monkeypatch.context() as broken:
        broken.setattr(bc.Study, "to_json", lambda _: 1 / 0)
        cli(*words, status=2)
    assert len(list(tmp_path.glob("*.partial"))) == 1
    cli(*words)
    assert not list(tmp_path.glob("*.partial"))
