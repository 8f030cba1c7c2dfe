"""The command at the end of a report repeats its run."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import bayes_coins as bc
from tests.conftest import HEADS, as_json
from tests.many_fits import QUICK_STUDY


def test_the_printed_command_repeats_a_run_without_a_seed(cli):
    Path("odd name.csv").write_text('k,coin\n5,"x,1"\n9,\n8,\n,\n')
    options = [
        "--heads",
        "k",
        "--tosses",
        10,
        "--label",
        "coin",
        "--engine",
        "gibbs",
        "--level",
        0.9,
    ]
    options += ["--prior", "x,1=2,8", "--fix", "B=0.5", "--weights", "A=0.2,B=0.3,x,1=0.5"]
    first = cli("compare", "odd name.csv", *options).out
    command = re.search(r"^  bayes-coins (.*)", first, re.MULTILINE)[1]
    assert cli(*shlex.split(command)).out == first


def repeated(cli, printed):
    line = next(line for line in printed.splitlines() if line.startswith("  bayes-coins "))
    return shlex.split(line)[1:]


@pytest.mark.parametrize(
    "settings",
    [
        {"fixed": [None, 0.5]},
        {"weights": {"A": 0.3, "B": 0.7}, "prior": [(2, 1), (1, 3)], "weight_prior": [1, 2]},
        {"spread": "by-coin", "spread_prior": (1, 9), "min_heads": 2, "min_share": 0.1},
        {"coins": 3, "fixed": {"C": 0}, "labelled": "random"},
    ],
)
def test_the_command_repeats_a_run_from_python(cli, settings):
    result = bc.compare(bc.read_rounds("two.csv"), bc.Mixture(**settings), engine="gibbs")
    again = as_json(cli, *repeated(cli, str(result)))
    assert (again["em"], again["posterior"]) == (
        result.to_dict()["em"],
        result.to_dict()["posterior"],
    )


@pytest.mark.parametrize("command", [["em"], ["sample"], ["choose", "--max-coins", 2]])
def test_the_command_repeats_a_run_by_group(cli, table, command):
    table("site,heads,tosses\n" + "".join(f"{s},{h},10\n" for s in "xy" for h in HEADS))
    first = cli(*command, "table.csv", "--by", "site").out
    assert cli(*repeated(cli, first)).out == first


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
        **QUICK_STUDY,
    )
    text = str(study)
    assert "repeats all but guess" in text
    words = shlex.split(next(line for line in text.splitlines() if "bayes-coins study" in line))
    again = json.loads(cli(*words[1:], "--json").out)["replicates"]
    ours = study.replicates.query("method != 'guess'")
    assert [row["estimate"] for row in again] == ours["estimate"].tolist()
    assert list(dict.fromkeys(ours["method"])) == ["em", "map", "posterior"]
