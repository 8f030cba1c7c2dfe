"""Which column plays which part."""

import pytest

import bayes_coins as bc


def test_options(table):
    path = table("k,n,count,coin,failures\n1,5,3,x,4\n2,5,1,y,3\n".encode("utf-16"))
    rounds = bc.read_rounds(path, heads="K", tosses="n", encoding="utf-16")
    assert (rounds.n_rounds, rounds.label_names) == (2, ())
    rounds = bc.read_rounds(
        path, heads="failures", tosses=5, count="count", label="coin", encoding="utf-16"
    )
    assert (rounds.total_heads, rounds.label_names) == (15, ("x", "y"))
    path = table("heads,tosses,count,coin\n1,5,3,x\n")
    assert bc.read_rounds(path, count="none", label="none").source.columns == {
        "heads": "heads",
        "tosses": "tosses",
    }
    with pytest.raises(ValueError, match="do not agree"):
        bc.read_rounds(path, tosses=6)


def test_a_count_column_that_is_left_out_is_noted(cli, table):
    path = table("a,b,c,Count\n1,1,1,30\n0,0,0,60\n1,0,1,9\n")
    words = ("em", path, "--heads", "a,b,c", "--tosses", 1)
    assert "'Count' was not used" in cli(*words).out
    assert "was not used" not in cli(*words, "--count", "none").out
    assert "99 rows" in cli(*words, "--count", "Count").out
    cli(*words, "--count", "none", "--out", "fit.nc")
    assert "was not used" not in cli("classify", "fit.nc", path).out


@pytest.mark.parametrize("option", ["--heads", "--percent", "--covariates", "--weight-covariates"])
def test_a_list_with_no_names_gets_a_message(cli, option):
    assert f"{option} is ','" in cli("em", "two.csv", option, ",", status=2).err
