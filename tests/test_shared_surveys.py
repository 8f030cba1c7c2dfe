"""Surveys and field records as people save them, against outcomes kept outside the project."""

import json
import re
import shlex

import numpy as np
import pytest

from tests.conftest import SHARED, flowing, shared

pytestmark = pytest.mark.slow

_EXPECTED = SHARED / "surveys/expected.json"
RUNS = [
    pytest.param(name, run, id=f"{name} {run['options']}")
    for name, runs in (json.loads(_EXPECTED.read_text()) if _EXPECTED.exists() else {}).items()
    for run in runs
]


def assert_near(fitted, expected, tolerance):
    for key, values in expected.items():
        allowed = 0.05 if key == "all_units" else tolerance  # which is given to one decimal
        assert np.array(fitted[key]) == pytest.approx(np.array(values), abs=allowed), key


@pytest.mark.parametrize(("name", "run"), RUNS)
def test_surveys_as_people_save_them(cli, name, run):
    words = ["em", shared(f"surveys/{name}"), *shlex.split(run["options"]), "--seed", 1]
    printed = cli(*words, "--json", status=(0, 2) if "or_error" in run else 0)
    if not printed.out:
        assert re.search(run["or_error"], flowing(printed.err))
        return

    result = json.loads(printed.out)
    tolerance = run.get("tolerance", 0.003)
    for part in run.keys() & {"data", "em"}:
        assert_near(result[part], run[part], tolerance)
    if "log_likelihood_at_least" in run:
        assert result["em"]["log_likelihood"] >= run["log_likelihood_at_least"]
    if "slope" in run:
        [slopes] = result["em"]["slopes"].values()
        assert slopes[0] == pytest.approx(run["slope"], abs=tolerance)
    if "with_count" in run:
        counted = json.loads(cli(*words, "--count", "Freq", "--json").out)
        assert_near(counted["em"], run["with_count"], tolerance)
    if "text" in run:
        assert re.search(run["text"], flowing(cli(*words).out))
    if "text_lacks" in run:
        assert not re.search(run["text_lacks"], flowing(cli(*words).out))
