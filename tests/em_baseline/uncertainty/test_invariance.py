"""How a table is written changes no estimate, interval or finding of EM's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayes_coins as bc
from tests.conftest import DATA, SEEDS

ITEMS = ["first", "second", "third"]


def random_table(seed):
    """Return a wide table and its settings. Often an arm has no heads, or a site just one coin."""
    rng = np.random.default_rng([seed, 20])
    n_units, n_items = 60, rng.choice([1, 3])
    arm, site = rng.integers(rng.choice([2, 3]), size=n_units), rng.integers(2, size=n_units)
    effect = np.array([rng.choice([0, -40, 40]), 0.4, -0.4])
    coin = rng.random(n_units) < np.array([rng.choice([0.3, 0]), 0.6])[site]
    log_odds = np.where(coin[:, None], 1, -1.5) + rng.normal(0, 0.3, n_items) + effect[arm, None]
    table = pd.DataFrame(rng.binomial(12, expit(log_odds)), columns=ITEMS[:n_items])
    table["arm"] = np.array(["a", "b", "c"])[arm]
    table["site"] = np.array(["north", "south"])[site]
    table["count"] = rng.choice([1, 1, 2], n_units)
    roles = {"covariates": ["arm"], "weight_covariates": ["site"] if seed % 2 else []}
    return table, roles, bc.Mixture(spread=rng.choice(["none", "none", "shared"]))


def fitted(table, roles, mixture):
    if "item" in table:
        heads, layout = table["heads"], {"same_coin": table["unit"], "items": table["item"]}
    else:
        items = [name for name in table if name in ITEMS]
        heads = table[items] if len(items) > 1 else table[items[0]]
        layout = {"counts": table["count"]}
    columns = {role: table[names] for role, names in roles.items()}
    return bc.compare(bc.Rounds(heads, 12, **layout, **columns), mixture, method="em")


def expanded(table):
    return table.loc[table.index.repeat(table["count"])].assign(count=1).reset_index(drop=True)


def assert_alike(result, other, leaving_out=()):
    assert other.em.log_likelihood == pytest.approx(result.em.log_likelihood, abs=1e-5)
    assert [f.kind for f in other.findings] == [f.kind for f in result.findings]
    ours, theirs = numbers(result), numbers(other)
    for name in ours:
        if name[0] not in leaving_out:
            assert theirs[name] == pytest.approx(ours[name], abs=0.01, rel=0.005), name


def numbers(result):
    """Return each parameter's estimate and ends, with a runaway estimate at its limit."""
    fit, found = result.em, {}
    for entry in fit.problem.space.entries:
        estimate = fit.limits().get(entry, entry.of(fit.parameters))
        ends = fit.intervals().parameters[entry.block.name][entry.index]
        found[entry.block.name, entry.coin, entry.label] = np.array([estimate, *ends])
    return found


@pytest.mark.parametrize("seed", range(4 * len(SEEDS)))
def test_the_order_and_layout_of_a_table_change_nothing(seed):
    table, roles, mixture = random_table(seed)
    result = fitted(table, roles, mixture)
    assert_alike(result, fitted(table.sample(frac=1, random_state=1).iloc[:, ::-1], roles, mixture))
    assert_alike(result, fitted(expanded(table), roles, mixture))
    if "second" in table:
        units = expanded(table).reset_index(names="unit")
        long = units.melt(["unit", "arm", "site"], ITEMS[::-1], "item", "heads")
        assert_alike(result, fitted(long, roles, mixture))


@pytest.mark.parametrize("seed", range(8 * len(SEEDS)))
def test_the_names_of_levels_change_only_what_is_the_reference(seed):
    table, roles, mixture = random_table(seed)
    result = fitted(table, roles, mixture)

    other = fitted(table.replace({"a": "z"}), roles, mixture)
    assert_alike(result, other, leaving_out=("theta", "slopes"))
    b_against_a = numbers(result)["slopes", 0, "arm=b"]
    a_against_b = numbers(other)["slopes", 0, "arm=z"]
    assert -a_against_b[[0, 2, 1]] == pytest.approx(b_against_a, abs=0.01, rel=0.005)
    assert other.em.label_probabilities == pytest.approx(result.em.label_probabilities, abs=1e-3)

    if roles["weight_covariates"]:
        other = fitted(table.replace({"north": "west"}), roles, mixture)
        assert_alike(result, other, leaving_out=("weights", "weight_slopes"))
        south = numbers(result)["weight_slopes", 0, "site=south"]
        west = numbers(other)["weight_slopes", 0, "site=west"]
        assert -west[[0, 2, 1]] == pytest.approx(south, abs=0.01, rel=0.005)


def test_a_reference_level_with_no_events(cli):
    rounds = bc.read_rounds(DATA / "no_events.csv", covariates="arm")
    result = bc.compare(rounds, bc.Mixture(spread="none"), method="em")
    assert result.em.intervals().weights[0] == pytest.approx([0.391, 0.709], abs=0.001)
    assert [finding.kind for finding in result.findings] == ["separation", "few_units"]
    assert "multiplied by ∞ (80 to ∞)" in " ".join(str(result).split())
    assert "0.00000000" not in str(result)
