"""Sources that are packed, piped or damaged."""

import gzip
import io
import subprocess
import sys

import pytest

import bayes_coins as bc
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import TWO_COINS_CSV


def test_gzip(table):
    packed = gzip.compress(TWO_COINS_CSV.encode())
    assert_is_clean(bc.read_rounds(table(packed, "t.csv.gz")))
    with pytest.raises(bc.InputError, match="Cannot read"):
        bc.read_rounds(table(packed[:-12], "t.csv.gz"))


def test_a_table_through_a_named_pipe():
    command = f'"{sys.executable}" -m bayes_coins em <(printf "{TWO_COINS_CSV}") --json'
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout
    assert b'"heads": 33' in printed


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_binary_file_is_named(table, name):
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        bc.read_rounds(table(TWO_COINS_CSV, name))


def test_a_file_called_dash_is_not_standard_input(table, monkeypatch):
    monkeypatch.chdir(table(TWO_COINS_CSV, "-").parent)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"heads,tosses\n1,2\n")))
    assert_is_clean(bc.read_rounds("./-"))
    assert bc.read_rounds("-").n_rounds == 1
