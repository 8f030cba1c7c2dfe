"""A study that was stopped resumes, unless what it computes has changed."""

import os

import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins import progress
from tests.many_fits import QUICK_STUDY, SMALL_STUDY, timeless


def interrupt_after(share):
    def listen(doing, done):
        if doing.startswith("Fitting the data sets") and done > share:
            raise KeyboardInterrupt

    return progress.listening(listen)


def test_an_interrupted_study_resumes_unless_its_settings_changed(tmp_path):
    unseeded = SMALL_STUDY | {"seed": None, "checkpoint": tmp_path, "jobs": 1}
    with interrupt_after(0.6), pytest.raises(KeyboardInterrupt):
        bc.study(**unseeded)
    (kept,) = tmp_path.iterdir()
    kept.write_text(kept.read_text() + '\n[1, 4, [["cut sh')
    said = []
    with progress.listening(lambda doing, _: said.append(doing)):
        bc.study(**unseeded | {"level": 0.9})
        assert not any("resumed" in doing for doing in said)
        resumed = bc.study(**unseeded)
    assert "Fitting the data sets (resumed after 3)" in said
    pd.testing.assert_frame_equal(
        timeless(resumed), timeless(bc.study(**SMALL_STUDY | {"seed": resumed.seed}))
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("versions", "reruns"), [((None, None), True), (("1", "2"), True), (("1", "1"), False)]
)
def test_an_estimator_of_ones_own_resumes_only_under_its_version(tmp_path, versions, reruns):
    def run(theta, version):
        own = {"estimators": {"own": lambda *_: [theta, 0.1]}}
        own["estimator_versions"] = version and {"own": version}
        return bc.study(checkpoint=tmp_path, **own, **QUICK_STUDY)

    def interrupt(_, share):
        if share == 1:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        run(0.6, versions[0])
    rows = run(0.9, versions[1]).replicates.query("method == 'own' and parameter == 'theta[A]'")
    assert set(rows["estimate"]) == ({0.9} if reruns else {0.6, 0.9})


@pytest.mark.slow
def test_a_process_that_dies_gets_a_sentence_and_the_study_resumes(tmp_path):
    marker = tmp_path / "calls"

    def dying(rounds, mixture, seed):
        with marker.open("a") as file:
            file.write(".")
        if marker.stat().st_size == 30:
            os._exit(1)
        return [0.8, 0.5]

    def run():
        own = {"estimators": {"own": dying}, "estimator_versions": {"own": "1"}}
        return bc.study(rounds=5, replicates=40, jobs=2, checkpoint=tmp_path, draws=400, **own)

    with pytest.raises(bc.InputError, match=r"process died.*finished data sets are kept"):
        run()
    assert run().replicates["replicate"].nunique() == 40
    assert marker.stat().st_size < 30 + 40
