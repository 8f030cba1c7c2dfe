"""What a report says where there are covariates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

import bayes_coins as bc
from tests.conftest import DATA, flowing

SEASONS = ["--heads=dead", "--tosses=total", "--covariates=dose", "--coins=1", "--by=season"]


def test_groups_share_one_reference(cli):
    table = pd.read_csv(DATA / "by-season.csv")
    text = flowing(cli("em", DATA / "by-season.csv", *SEASONS, "--out=r.json").out)
    assert f"at the reference, dose = {table['dose'].mean():g}." in text
    groups = json.loads(Path("r.json").read_text())["groups"]
    for season, rows in table.groupby("season"):
        own = bc.Rounds(rows["dead"], rows["total"], covariates=rows[["dose"]])
        alone = bc.compare(own, bc.Mixture(1), method="em").em
        shift = alone.slopes.item() * (table["dose"].mean() - rows["dose"].mean())
        assert groups[season]["em"]["theta"] == pytest.approx(expit(logit(alone.theta) + shift))


def test_a_group_that_lacks_the_reference_level_is_named():
    arms = {"north": "abc", "south": "abc", "west": "bc", "east": "ac"}
    rows = [(by, arm, 3 + ord(arm) % 7, 20) for by, own in arms.items() for arm in own]
    table = pd.DataFrame(rows, columns=["by", "arm", "heads", "tosses"])
    options = {"method": "em", "covariates": "arm"}
    assert "the reference, arm = c." in flowing(
        bc.compare_by(table, "by", bc.Mixture(1), **options)
    )
    named = bc.compare_by(table, "by", bc.Mixture(1, reference={"arm": "a"}), **options)
    assert "the reference, arm = a; but for west it is arm = b." in flowing(named)


@pytest.mark.parametrize("method", ["em", "sample"])
@pytest.mark.parametrize("floor", [0, 1])
def test_the_opening_gives_the_samples_weight_and_not_the_references(method, floor):
    rng = np.random.default_rng(0)
    forest = rng.random(2000) < 0.6
    heads = rng.binomial(12, np.where(rng.random(2000) < np.where(forest, 0.83, 0.03), 0.8, 0.1))
    forest, heads = forest[heads >= floor], heads[heads >= floor]
    rounds, mixture = (
        bc.Rounds(heads, 12, weight_covariates={"forest": forest}),
        bc.Mixture(min_heads=floor),
    )
    fit = bc.compare(rounds, mixture, method="em").em
    weight = expit(logit(fit.weights[0]) + fit.weight_slopes[0, 0] * forest)
    seen = np.column_stack([weight, 1 - weight]) @ binom.sf(floor - 1, 12, fit.theta)
    share = np.average(weight, weights=1 / seen)

    result = bc.compare(rounds, mixture, method=method, seed=1)
    assert result.sample_weights()[0] == pytest.approx(share, abs=1e-9 if method == "em" else 0.002)
    assert f"makes about {result.sample_weights()[0]:.0%} of" in flowing(result)
    assert 0.48 < share < 0.54


def test_the_opening_gives_both_readings_of_the_labels():
    text = flowing(bc.compare(bc.read_rounds(DATA / "labelled_by_counts.csv"), method="em"))
    both = "they are 0 and 1 if the 35 labelled rounds are added controls, and 0.166 and 0.834 if"
    assert text.index(both) < text.index("makes none of the rounds")
