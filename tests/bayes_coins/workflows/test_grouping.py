"""A separate fit for each value of a column."""

import json
from pathlib import Path

import pandas as pd
import pytest

import bayes_coins as bc
from tests.many_fits import sites


def test_a_groups_result_depends_on_nothing_else():
    few = bc.compare_by(sites("bb"), "site", seed=1, jobs=1)
    more = bc.compare_by(sites("a", "bb", "ccc"), "site", seed=1, jobs=2)
    assert list(more) == ["a", "bb", "ccc"]
    assert few["bb"].to_dict() == more["bb"].to_dict()
    alone = bc.compare(bc.read_rounds(sites("bb")), engine="gibbs", seed=few["bb"].seed)
    assert alone.posterior == few["bb"].posterior
    assert more.summary().loc[("bb", "theta[A]"), "em"] == alone.em.theta[0]


@pytest.mark.parametrize("command", ["em", "sample", "compare", "choose"])
def test_a_failed_group_is_reported_and_the_others_are_kept(cli, command):
    frame = sites("a/b", "bad!", "")
    frame.loc[frame.index[frame["site"] == "bad!"][:3], "coin"] = list("xyz")
    frame.to_csv("t.csv", index=False)
    outputs = [word for ending in ("nc", "csv", "html", "md") for word in ("--out", f"r.{ending}")]
    size = "--max-coins" if command == "choose" else "--coins"
    printed = cli(
        command, "t.csv", "--by", "site", size, 2, "--seed", 1, "--json", *outputs, status=3
    )
    groups = json.loads(printed.out)["groups"]
    assert "x, y, z" in groups["bad!"]["error"]
    assert groups["a/b"]["data"]["rounds"] == groups[""]["data"]["rounds"] == 25
    labels = pd.read_csv("r.csv")
    assert labels["heads"].tolist() == frame["heads"].tolist()
    assert labels.iloc[:, -1].isna().tolist() == (frame["site"] == "bad!").tolist()
    assert cli("report", "r.nc", "--json", status=3).out == printed.out
    cli("classify", "r.nc", "t.csv", "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("r.csv").read_text()
    assert "name that column with --by" in cli("classify", "r.nc", "two.csv", status=2).err
