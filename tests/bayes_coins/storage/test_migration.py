"""Files that earlier releases wrote still open whole."""

import json

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from tests.conftest import RELEASED


def assert_holds(found, released):
    """Everything that a release wrote is still there; later releases may add to it."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(found[key], value)
    elif isinstance(released, list):
        for mine, theirs in zip(found, released, strict=True):
            assert_holds(mine, theirs)
    else:
        assert found == (pytest.approx(released) if isinstance(released, float) else released)


@pytest.mark.parametrize("kind", ["comparison", "groups", "study"])
@pytest.mark.parametrize("version", [1, 2])
def test_released_files_open_whole(version, kind, tmp_path):
    """These files were written by releases 0.1.0 and 0.2.0. Never write them again."""
    stem = RELEASED / f"format-{version}-{kind}"
    loaded = bc.load(stem.with_suffix(".nc"))
    assert_holds(loaded.to_dict(), json.loads(stem.with_suffix(".json").read_text()))
    loaded.save(tmp_path / "table.csv")
    released = pd.read_csv(stem.with_suffix(".csv"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv")[released.columns], released)
    if kind == "comparison":
        assert loaded.draws()[0].mean(axis=(0, 1)).ravel() == pytest.approx(
            [t.mean for t in np.ravel(loaded.posterior.theta)]
        )


def test_a_released_floor_stays_on_the_sum_of_a_units_rounds():
    loaded = bc.load(RELEASED / "format-2-floor.nc")
    assert_holds(loaded.to_dict(), json.loads((RELEASED / "format-2-floor.json").read_text()))
    released = pd.read_csv(RELEASED / "format-2-floor.csv")
    pd.testing.assert_frame_equal(loaded.labels()[released.columns], released, check_dtype=False)
    assert "--floor-on sum" in str(loaded)
