"""Each parameter's draws and estimates, from a comparison or from a plain tree."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree import BY_DRAW, posterior_of
from bayes_coins.reports.figures.style import GREY, colour
from bayes_coins.reports.names import em_name
from bayes_coins.reports.parameters import reported_parameters
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.model.blocks import Beta, Dirichlet, Entry

type Source = Comparison | xr.DataTree
type Bar = tuple[str, float, tuple[float, float]]  # a method, its value and its interval

_BLOCKS = {
    "theta": "theta",
    "weights": "weight",
    "spread": "spread",
    "slopes": "slope",
    "weight_slopes": "weight slope",
}


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    block: str
    coin: str
    label: str | None  # its item or term
    shade: str
    draws: Floats | None  # (chain, draw)
    bars: list[Bar]  # the posterior's first
    prior: tuple[float, float] | None = None  # its Beta, where that is not flat


def series_of(source: Source, *, fixed_too: bool = False) -> list[Series]:
    if not isinstance(source, Comparison):
        return _of_tree(source, fixed_too)
    draws, found = None if source.tree is None else source.parameter_draws(), []
    for p in reported_parameters(source):
        bars: list[Bar] = [("posterior", p.value, p.interval)] if p.posterior else []
        if p.em is not None and p.em_interval:
            bars.append((em_name(source), p.em, p.em_interval))
        shade = GREY if p.entry.block.shared else colour(p.entry.coin)
        own = None if draws is None else p.entry.of(draws)
        if p.free or fixed_too:
            found.append(
                Series(
                    p.name,
                    p.entry.block.name,
                    p.coin,
                    p.entry.label,
                    shade,
                    own,
                    bars,
                    _prior(p.entry),
                )
            )
    return found


def with_draws(source: Source) -> list[Series]:
    if not (found := [series for series in series_of(source) if series.draws is not None]):
        raise InputError("This result has no draws of a free parameter.")
    return found


def _prior(entry: Entry) -> tuple[float, float] | None:
    match entry.block.prior:
        case Beta(heads, tails):
            counts = float(heads[entry.coin, entry.place]), float(tails[entry.coin, entry.place])
            return None if counts == (1, 1) else counts
        case Dirichlet(concentration) if (concentration != 1).any():
            return float(concentration[entry.coin]), float(
                concentration.sum() - concentration[entry.coin]
            )
    return None


def _of_tree(tree: xr.DataTree, fixed_too: bool) -> list[Series]:
    posterior, found = posterior_of(tree), []
    for block, kind in _BLOCKS.items():
        if block not in posterior or not 2 < posterior[block].ndim < 5:
            continue
        variable = posterior[block].transpose(
            *BY_DRAW, *["coin"] * ("coin" in posterior[block].dims), ...
        )
        names = [[str(name) for name in variable[dim].values] for dim in variable.dims[2:]]
        values = variable.values
        shared = block in ("spread", "slopes") and (values == values[:, :, :1]).all()
        for index in np.ndindex(1 if shared else values.shape[2], *values.shape[3:]):
            coin, *label = (own[place] for own, place in zip(names, index, strict=True))
            draws = values[:, :, *index]
            if fixed_too or np.ptp(draws) > 0:
                middle, low, high = np.quantile(draws, [0.5, 0.025, 0.975]).tolist()
                name = f"{kind} {', '.join([coin] * (not shared) + label)}".strip()
                shade = GREY if shared else colour(index[0])
                found.append(
                    Series(
                        name,
                        block,
                        coin,
                        next(iter(label), None),
                        shade,
                        draws,
                        [("posterior", middle, (low, high))],
                    )
                )
    return found
