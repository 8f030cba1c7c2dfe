"""A part that supplies only its block and its term is fitted or refused, and never ignored."""

from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from em_baseline.model import parts
from em_baseline.model.blocks import Block, Normal, Role
from em_baseline.model.part import Part
from em_baseline.model.transforms import Scaled


@dataclass(frozen=True)
class Trend(Part):
    """Each item's log odds are higher than the last one's by the same step, in all coins."""

    name = "a trend"

    @classmethod
    def of(cls, mixture, columns):
        return cls()

    def block(self, coins):
        return Block(
            name="trend",
            noun="trend",
            role=Role.RATE,
            transform=Scaled(np.ones(1)),
            prior=Normal(2.5),
            fixed=np.full((len(coins), 1), np.nan),
            shared=True,
        )

    def rate_loadings(self, item, covariates):
        return item[None].astype(float)


@pytest.fixture
def with_a_trend(monkeypatch):
    monkeypatch.setattr(parts, "PARTS", (*parts.PARTS, Trend))
    rounds = em.Rounds([20, 50, 20, 50], 100, same_coin=[1, 1, 2, 2], items=["a", "b", "a", "b"])
    return rounds, em.Mixture(1, fixed=[0.2], spread="none")


@pytest.mark.parametrize("start", [None, [0.2]])
def test_em_fits_it(with_a_trend, start):
    fit = em.fit(*with_a_trend, start=start)
    assert fit.parameters["trend"] == approx([np.log(4)], abs=1e-4)  # from odds of 1/4 to 1


@pytest.mark.parametrize("engine", ["exact", "textbook", "gibbs", "nuts"])
def test_an_engine_that_does_not_know_it_names_it(with_a_trend, engine):
    with pytest.raises(em.InputError, match="a trend"):
        bc.sample(*with_a_trend, engine=engine)


def test_there_is_no_pymc_model_without_it(with_a_trend):
    with pytest.raises(em.InputError, match="a trend"):
        bc.build_model(*with_a_trend)
