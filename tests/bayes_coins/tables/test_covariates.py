"""Columns of covariates."""

import json

import pandas as pd
import pytest

import bayes_coins as bc
import em_baseline as em

DOSES = "unit,dose,site,same,twice,heads,tosses\n" + "".join(
    f"u{row // 2},{row % 5},{'xyz'[row % 3]},4,{2 * (row % 5)},{row % 7},10\n" for row in range(30)
)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (DOSES.replace("u1,3,", "u1,,"), {"covariates": "dose"}, "line 5.*'dose' is missing"),
        (DOSES.replace("u1,3,", "u1,NA,"), {"covariates": "dose"}, "line 5.*'dose' is missing"),
        (DOSES.replace("u1,3,", "u1,3 mg,"), {"covariates": "dose"}, "line 5.*'3 mg'"),
        (DOSES, {"covariates": "same"}, "'same' is the same in every round"),
        (DOSES, {"covariates": "dose,twice"}, "'twice'.*redundant"),
        (DOSES, {"weight_covariates": "dose", "same_coin": "unit"}, "'dose'.*unit"),
        (DOSES, {"covariates": "__import__('os').getcwd()"}, "No column"),
        (DOSES, {"covariates": "dose*site"}, "No column"),
    ],
)
def test_covariates_that_get_a_sentence(table, text, options, message):
    with pytest.raises(bc.InputError, match=message):
        em.fit(bc.read_rounds(table(text), **options))


def test_a_missing_covariate_can_be_skipped(table):
    path = table(DOSES.replace("u1,3,", "u1,,"))
    assert bc.read_rounds(path, covariates="dose", skip_missing=True).n_rounds == 29


def test_text_and_marked_columns_are_categories(cli, table):
    printed = cli("em", table(DOSES), "--coins", 1, "--covariates", "C(dose),site", "--json").out
    terms = list(json.loads(printed)["em"]["slopes"])
    assert terms == ["dose=1", "dose=2", "dose=3", "dose=4", "site=y", "site=z"]


def test_a_new_level_gets_a_sentence(cli, table):
    cli("em", table(DOSES), "--covariates", "site", "--out", "r.nc")
    new = table("site,heads,tosses\nx,1,4\nw,2,4\n", "new.csv")
    assert "'w'" in cli("classify", "r.nc", new, status=2).err


def test_a_columns_name_is_never_evaluated(tmp_path, with_slopes):
    name = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame(
        {"heads": with_slopes.heads, "tosses": 15, name: with_slopes.columns["dose"]}
    )
    bc.compare(bc.read_rounds(frame, covariates=[name]), method="em").save(tmp_path / "r.nc")
    loaded = bc.load(tmp_path / "r.nc")
    assert loaded.em.terms == (name,)
    assert len(loaded.classify(frame)) == 200
    assert not (tmp_path / "ran").exists()
