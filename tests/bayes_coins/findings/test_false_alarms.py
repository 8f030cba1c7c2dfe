"""Right models on which a finding was once raised."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

import bayes_coins as bc
from tests.conftest import DATA
from tests.raised_findings import findings


def test_workers_who_answered_once_can_be_identified():
    path = DATA / "one-time-workers.csv"
    rounds = bc.read_rounds(path, heads="answer", tosses=1, same_coin="task", item="worker")
    assert not {"not_identified", "one_coin_suffices"} & set(findings(rounds))


def exact_rank(panels, n_workers, rng):
    """That of the derivatives of every outcome's chance, for two coins and yes-or-no workers."""

    def chances(vector):
        theta, weight = expit(vector[1:]).reshape(2, n_workers), expit(vector[0])
        return np.array(
            [
                [weight, 1 - weight] @ np.where(said, theta[:, panel], 1 - theta[:, panel]).prod(1)
                for panel in panels
                for said in itertools.product([0, 1], repeat=len(panel))
            ]
        )

    point, steps = rng.normal(size=2 * n_workers + 1), 1e-5 * np.eye(2 * n_workers + 1)
    jacobian = np.array([chances(point + step) - chances(point - step) for step in steps]) / 2e-5
    return np.linalg.matrix_rank(jacobian, tol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_crowd_is_identified_as_far_as_the_rank_of_its_information(seed):
    rng = np.random.default_rng(seed)
    panels = [rng.choice(5, 3, replace=False).tolist() for _ in range(60)]
    for newcomer in range(5, 17):  # each answers one task, beside two others or, rarely, alone
        panels.append([newcomer, *rng.choice(5, rng.choice([2] * 7 + [0]), replace=False)])
    task = np.repeat(np.arange(len(panels)), [len(panel) for panel in panels])
    heads = rng.random(task.size) < rng.choice([0.15, 0.85], len(panels))[task]
    rounds = bc.Rounds(heads, 1, same_coin=task, items=np.concatenate(panels))
    rank, message = exact_rank(panels, 17, rng), findings(rounds).get("not_identified")
    assert message is None if rank == 35 else f"only {rank} of the 35" in message


@pytest.mark.parametrize("labelled", ["random", "auto"])
@pytest.mark.parametrize("seed", range(4))
def test_labels_that_were_picked_by_their_counts_are_no_poor_fit(seed, labelled):
    made = bc.simulate([0.6, 0.3], [0.2, 0.8], rounds=400, tosses=15, seed=seed)
    labels = np.where(made.heads >= 8, np.array(["A", "B"])[made.true_labels], None)
    rounds = bc.Rounds(made.heads, 15, labels=labels)
    assert "poor_fit" not in findings(rounds, bc.Mixture(labelled=labelled))


def test_labels_do_not_hide_a_third_coin():
    made = bc.simulate([0.6, 0.3, 0.02], rounds=400, tosses=30, seed=1)
    labels = np.where(made.heads >= 20, np.array(["A", "B", "B"])[made.true_labels], None)
    mixture = bc.Mixture(labelled="random", fixed={"A": 0.6, "B": 0.3}, spread="none")
    assert "poor_fit" in findings(bc.Rounds(made.heads, 30, labels=labels), mixture)


def test_rare_variants_under_a_floor_fit_as_they_should():
    from bayes_coins.results.predictive import histogram

    rounds = bc.read_rounds(DATA / "rare_seen.csv")
    result = bc.compare(rounds, bc.Mixture(min_heads=3), seed=1)
    assert {finding.kind for finding in result.findings} <= {"methods_disagree", "spread_possible"}
    bars = histogram(result)
    many = bars.edges[1:] * 60 > 10
    share = bars.expected.sum(axis=0)[many].sum() / len(rounds)
    assert share == pytest.approx((rounds.heads >= 10).mean(), abs=0.01)
    assert ((bars.observed < bars.band[0]) | (bars.observed > bars.band[1])).sum() <= 3
