"""The copy of a user's table that goes into the labels file and into a saved result."""

import csv
import io

import pandas as pd
import pytest

import bayes_coins as bc
from tests.conftest import HEADS


def test_the_labels_file_has_every_row_and_keeps_text_as_text(table, tmp_path):
    cells = ["=1+1", "-2", '@a,"b"', "+x\ny", "007"]
    written = io.StringIO()
    csv.writer(written).writerows(
        [["=id", "heads", "em_A"], *zip(cells, [5, "", 8, 4, 7], "vwxyz", strict=True)]
    )
    result = bc.compare(
        bc.read_rounds(table(written.getvalue()), tosses=10, skip_missing=True),
        engine="exact",
        seed=1,
    )
    result.save(tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    results = ["em_A", "em_B", "posterior_A", "posterior_B", "em_coin", "posterior_coin"]
    results += ["em_rate", "posterior_rate", "rate_lower", "rate_upper"]
    results += ["rank", "rank_lower", "rank_upper"]
    assert header == ["'=id", "heads", "input_em_A", *results]
    assert [row[0] for row in rows] == ["'=1+1", "-2", '\'@a,"b"', "'+x\ny", "007"]
    assert rows[1][3:] == [""] * len(results)
    written_probabilities = [float(row[3]) for row in rows if row[3]]
    assert written_probabilities == pytest.approx(result.em.label_probabilities[:, 0], rel=1e-14)
    assert result.labels()["=id"].tolist() == cells
    assert result.to_dict()["skipped_rows"] == 1


@pytest.mark.parametrize("command", [["em"], ["em", "--by", "ward"], ["choose", "--max-coins", 1]])
def test_a_saved_result_holds_only_the_columns_that_were_used(cli, table, command):
    rows = "".join(f"p{i},Secret Name,w{i % 2},{h},10\n" for i, h in enumerate(HEADS))
    path = table("patient,full_name,ward,heads,tosses\n" + rows)
    for options, kept in [((), False), (("--keep-columns",), True)]:
        cli(*command, path, "--id", "patient", *options, "--out", f"{kept}.nc")
        cli("report", f"{kept}.nc", "--out", f"{kept}.csv")
        labels = pd.read_csv(f"{kept}.csv")
        assert ("full_name" in labels) == kept
        assert "patient" in labels
    assert b"full_name" not in (path.parent / "False.nc").read_bytes()
