"""Default settings against the exact answers that are kept outside the project."""

import json

import numpy as np
import pytest

import bayes_coins as bc
from tests import truth
from tests.conftest import DATA_SETS, SEEDS, SHARED, shared

pytestmark = pytest.mark.slow

CASES = [
    *("two_coins", "two_coins_equal", "all_labelled", "a_is_the_low_coin", "priors_name_coins"),
    *("weak_label", "unequal_fixed_weights", "three_clusters_two_coins", "never_heads"),
    *("all_alike", "single_tosses"),
]


def cases_in(name):
    path = SHARED / name
    return list(json.loads(path.read_text())) if path.exists() else []


SAVED_FILES = cases_in("files/expected.json")
WIDER = [
    (folder, case) for folder in ("wider", "further") for case in cases_in(f"{folder}/answers.json")
]
AS_ANSWERED = ("--spread", "none", "--labelled", "random")


def assert_moments(result, answer):
    theta, _ = result.draws()
    for coin, (mean, sd) in enumerate(zip(answer["theta_mean"], answer["theta_sd"], strict=True)):
        truth.assert_near(theta[..., coin], mean, sd, slack=0.15 * sd)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_hard_cases(cli, case, seed):
    answer = shared("cases/answers.json")[case]
    cli(
        "compare",
        shared(f"cases/{case}.csv"),
        *answer["options"].split(),
        *AS_ANSWERED,
        "--seed",
        seed,
        "--out",
        "r.nc",
    )
    result = bc.load("r.nc")
    assert_moments(result, answer)
    weight = result.draws()[1][..., 0]
    truth.assert_near(weight, answer["weight_a_mean"], slack=0.15 * weight.std() + 1e-12)


@pytest.mark.parametrize("case", CASES)
def test_evidence_of_hard_cases(cli, case):
    from bayes_coins.engines.base import Target
    from bayes_coins.posterior.sampling import run_sampler
    from bayes_coins.settings import Sampling
    from bayes_coins.workflows.scoring import evidence_from

    answer = shared("cases/answers.json")[case]
    cli(
        "sample",
        shared(f"cases/{case}.csv"),
        *answer["options"].split(),
        *AS_ANSWERED,
        "--engine",
        "exact",
        "--out",
        "r.nc",
    )
    result = bc.load("r.nc")
    assert result.posterior.log_evidence == pytest.approx(answer["log_evidence"], abs=1e-4)
    target = Target(result.problem)
    found = evidence_from(
        target, run_sampler(target, Sampling("gibbs", 1000, 4, 1)).draws, np.random.default_rng(1)
    )
    assert found.log_evidence == pytest.approx(answer["log_evidence"], abs=4 * found.error + 1e-4)


@pytest.mark.parametrize("name", DATA_SETS)
def test_real_data_with_two_coins(cli, name):
    printed = cli(
        "compare", shared(f"data/{name}.csv"), *AS_ANSWERED, "--seed", 1, "--json", "--out", "r.nc"
    )
    best = shared("data/reference.json")[name]["2"]["loglik"]
    assert json.loads(printed.out)["em"]["log_likelihood"] == pytest.approx(best, abs=1e-3)
    if answer := shared("data/posteriors.json").get(name):
        assert_moments(bc.load("r.nc"), answer)


@pytest.mark.parametrize("coins", [1, 3, 4])
@pytest.mark.parametrize("name", DATA_SETS)
def test_real_data_converges_with_other_numbers_of_coins(name, coins):
    rounds = bc.read_rounds(shared(f"data/{name}.csv"))
    assert bc.compare(rounds, bc.Mixture(coins, spread="none"), seed=1).posterior.converged


@pytest.mark.parametrize("name", ["rat_tumours", "thumbtacks", "toxoplasmosis", "surgical"])
def test_evidence_of_real_data(name):
    choice = bc.choose(bc.read_rounds(shared(f"data/{name}.csv")), max_coins=2, seed=1)
    two, exact = choice.models[1], shared("data/posteriors.json")[name]["log_evidence"]
    assert two.log_evidence == pytest.approx(exact, abs=4 * two.log_evidence_error + 1e-3)
    assert two.bic == pytest.approx(shared("data/reference.json")[name]["2"]["bic"], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "best"), [("wider/two_spread_groups", "2+spread"), ("defaults/rare", "2")]
)
def test_the_known_winners(name, best):
    choice = bc.choose(bc.read_rounds(shared(f"{name}.csv")), seed=1)
    assert choice.best == best
    assert choice.ranked[0].log_evidence_error < 0.03


@pytest.mark.parametrize("name", SAVED_FILES)
def test_files_as_people_save_them(cli, name):
    for run in shared("files/expected.json")[name]:
        words = ["em", shared(f"files/{name}"), *run["options"].split(), "--json"]
        printed = cli(*words, status=(0, 2) if "or_error" in run else 2 * ("error" in run))
        if not printed.out:
            assert run.get("error", run.get("or_error")) in printed.err
            continue
        found = json.loads(printed.out)
        assert all(found[key] == run[key] for key in ("data", "coins", "units") if key in run)


def picked(record, path):
    for name in path.split("/"):
        record = record[name]
    return record


@pytest.mark.parametrize(("folder", "case"), WIDER)
def test_the_wider_model(cli, folder, case):
    answer = shared(f"{folder}/answers.json")[case]
    words = [shared(f"{folder}/{answer['file']}"), *answer["options"].split(), "--seed", 1]
    command = "compare" if "posterior" in answer or folder == "wider" else "em"
    found = json.loads(cli(command, *words, "--json", "--out", "r.nc").out)
    if "log_likelihood" in answer:
        assert found["em"]["log_likelihood"] == pytest.approx(answer["log_likelihood"], abs=0.01)
    if "parameters" in answer:
        assert bc.load("r.nc").problem.space.n_free == answer["parameters"]
    if "sorted_weights" in answer:
        weights = sorted(found["em"]["weights"], reverse=True)
        assert weights == pytest.approx(answer["sorted_weights"], abs=2e-3)
    for path, values in answer.get("em", {}).items():
        assert np.array(picked(found["em"], path)) == pytest.approx(
            np.array(values), rel=2e-3, abs=2e-4
        )
    for path, moments in answer.get("posterior", {}).items():
        for ours, mean, sd in zip(
            *map(np.ravel, (picked(found["posterior"], path), *moments.values())), strict=True
        ):
            assert (ours["mean"], ours["sd"]) == pytest.approx((mean, sd), abs=0.15 * sd)
    assert json.loads(cli("report", "r.nc", "--json").out) == found
