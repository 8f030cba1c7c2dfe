"""Estimates that a covariate sends to infinity."""

import json


def test_separation_is_a_finding_with_a_one_sided_interval(cli, table):
    rows = "".join(f"control,{h},20\ntreated,0,20\n" for h in (3, 5, 4, 7))
    words = [table("arm,heads,tosses\n" + rows), "--coins", 1, "--covariates", "arm"]
    found = json.loads(cli("compare", *words, "--json", "--out", "r.html").out)
    assert "separation" in [finding["kind"] for finding in found["findings"]]
    low, high = found["em"]["slopes_interval"]["arm=treated"][0]
    assert low is None
    assert -4 < high < -1
    assert found["posterior"]["converged"]
