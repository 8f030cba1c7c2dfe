"""DataFrames and Parquet files, whose columns have types."""

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import HEADS


def test_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(
        {"Heads": np.array(HEADS, float), "tosses": 10, "coin": [1, None, 2, None, None]}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    mixed = frame.assign(other=[1, "a", None, 2.5, (1,)], Heads=[5, "9", 8.0, 4, 7])
    for source in (
        frame,
        tmp_path / "t.parquet",
        mixed,
        frame.convert_dtypes(),
        frame.astype("category"),
    ):
        rounds = bc.read_rounds(source)
        assert_is_clean(rounds)
        assert rounds.label_names == ("1", "2")
    with pytest.raises(ValueError, match="row 2, column 'Heads' is empty"):
        bc.read_rounds(frame.assign(Heads=[5, None, 8, 4, 7]))
    with pytest.raises(ValueError, match="leading zeros"):
        bc.read_rounds(pd.DataFrame({"sequence": [101, 11]}))


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2024-01", periods=5, freq="M"),
        pd.to_timedelta(range(5), unit="D"),
        pd.cut([1, 3, 5, 7, 9], range(0, 11, 2)),
    ],
)
def test_typed_columns_read_as_pandas_prints_them(tmp_path, column):
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10, "when": column})
    printed = [str(cell) for cell in column]
    sources = [frame]
    if column.dtype != "category":  # Parquet cannot hold bins
        frame.to_parquet(tmp_path / "t.parquet")
        sources.append(tmp_path / "t.parquet")
    for source in sources:
        assert list(bc.read_rounds(source, label="when").label_names) == printed
        result = bc.compare(bc.read_rounds(source), method="em")
        assert result.labels()["when"].tolist() == printed


def test_a_named_range_index_survives_parquet(tmp_path):
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10}, index=pd.RangeIndex(11, 16, name="lot"))
    frame.to_parquet(tmp_path / "t.parquet")
    result = bc.compare(bc.read_rounds(tmp_path / "t.parquet", id="lot"), method="em")
    assert [int(lot) for lot in result.labels()["lot"]] == [11, 12, 13, 14, 15]


def test_categorical_sequences_of_numbers_are_refused():
    with pytest.raises(bc.InputError, match="leading zeros"):
        bc.read_rounds(pd.DataFrame({"sequence": pd.Categorical([101, 11])}))
