"""Each parameter's draws and estimates, from a comparison or from a plain tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree_groups import BY_DRAW, posterior_group, posterior_of
from bayes_coins.reports.figures.style import GREY, palette_colour
from bayes_coins.reports.names import em_name
from bayes_coins.reports.parameters import ReportedParameter, reported_parameters
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Block, Entry, Role

type ComparisonOrTree = Comparison | xr.DataTree

_POSTERIOR = "posterior"  # the name of the method that is not EM


class BlockKind(NamedTuple):
    """As much of a `Block` as can be known of a tree that comes without its model."""

    name: str
    noun: str
    role: Role

    @classmethod
    def of(cls, block: Block) -> Self:
        """Return the kind of one of a model's blocks."""
        return cls(block.name, block.noun, block.role)

    @property
    def is_theta(self) -> bool:
        """Whether this is the block of the thetas, or of the answers' chances in their place."""
        return self.name in ("theta", "chances")

    @property
    def is_weights(self) -> bool:
        """Whether this is the block of the weights."""
        return self.name == "weights"

    @property
    def modifies_theta(self) -> bool:
        """Whether it moves or scatters a coin's rate, as slopes and a spread do."""
        return self.role != Role.WEIGHT and not self.is_theta


# A plain tree may hold any variables of the user's, so those to draw are known by their names.
_KINDS_IN_A_PLAIN_TREE = (
    BlockKind("theta", "theta", Role.RATE),
    BlockKind("chances", "chance", Role.RATE),
    BlockKind("weights", "weight", Role.WEIGHT),
    BlockKind("spread", "spread", Role.DISPERSION),
    BlockKind("unit_sd", "unit sd", Role.DISPERSION),
    BlockKind("slopes", "slope", Role.RATE),
    BlockKind("weight_slopes", "weight slope", Role.WEIGHT),
)


class IntervalEstimate(NamedTuple):
    """What one method says about one parameter."""

    method: str  # "posterior", "EM" or "MAP"
    value: float
    interval: tuple[float, float]

    @property
    def is_posterior(self) -> bool:
        """Whether the value is a posterior median, and not an optimum."""
        return self.method == _POSTERIOR


@dataclass(frozen=True, eq=False, kw_only=True)
class PlottedParameter:
    """One number in the model, with all that a figure shows of it."""

    entry: Entry | None  # None if it was read from a tree
    kind: BlockKind
    name: str  # as in "rate A, relapse"
    noun: str  # the "rate" in that name
    coin: str
    label: str | None  # its item or term
    colour: str
    draws: Floats | None  # (chain, draw)
    estimates: list[IntervalEstimate]  # the posterior's comes first

    @property
    def is_item_theta(self) -> bool:
        """Whether it is a coin's theta in one of several items."""
        return self.kind.is_theta and self.label is not None

    def is_counterpart_of(self, other: PlottedParameter) -> bool:
        """Say whether the two differ at most in their coin."""
        return self.kind == other.kind and self.label == other.label


def plotted_parameters(
    source: ComparisonOrTree, *, fixed_too: bool = False
) -> list[PlottedParameter]:
    """Return the free parameters, or all of them, block by block and coin by coin."""
    if isinstance(source, Comparison):
        return _parameters_of_comparison(source, fixed_too=fixed_too)
    return parameters_of_tree(source, fixed_too=fixed_too)


def _parameters_of_comparison(comparison: Comparison, *, fixed_too: bool) -> list[PlottedParameter]:
    draws = None if comparison.tree is None else comparison.parameter_draws()
    parameters = []
    for reported in reported_parameters(comparison):
        if not reported.free and not fixed_too:
            continue
        entry = reported.entry
        parameters.append(
            PlottedParameter(
                entry=entry,
                kind=BlockKind.of(entry.block),
                name=reported.name,
                noun=reported.noun,
                coin=reported.coin,
                label=entry.label,
                colour=GREY if entry.block.shared else palette_colour(entry.coin),
                draws=None if draws is None else entry.of(draws),
                estimates=_estimates_of(reported, em_name(comparison)),
            )
        )
    return parameters


def _estimates_of(reported: ReportedParameter, em_method: str) -> list[IntervalEstimate]:
    estimates = []
    if reported.posterior:
        estimates.append(IntervalEstimate(_POSTERIOR, reported.value, reported.interval))
    if reported.em is not None and reported.em_interval:
        estimates.append(IntervalEstimate(em_method, reported.em, reported.em_interval))
    return estimates


def parameters_of_tree(
    tree: xr.DataTree, blocks: Iterable[Block] = (), *, fixed_too: bool = False
) -> list[PlottedParameter]:
    """Read the parameters from the draws alone. `blocks` are the model's, if that is known."""
    posterior = posterior_group(tree)
    if "chances" not in posterior:
        posterior = posterior_of(tree)  # which refuses a tree without thetas
    kinds = {kind.name: kind for kind in _KINDS_IN_A_PLAIN_TREE}
    kinds |= {block.name: BlockKind.of(block) for block in blocks}
    parameters: list[PlottedParameter] = []
    for kind in kinds.values():
        if kind.name not in posterior:
            continue
        variable = posterior[kind.name]
        if variable.ndim - len(BY_DRAW) in (1, 2):  # a coin, and perhaps an item or a term
            parameters += _parameters_of_variable(variable, kind, fixed_too=fixed_too)
    return parameters


def _parameters_of_variable(
    variable: xr.DataArray, kind: BlockKind, *, fixed_too: bool
) -> Iterator[PlottedParameter]:
    leading_dims = (*BY_DRAW, "coin") if "coin" in variable.dims else BY_DRAW
    variable = variable.transpose(*leading_dims, ...)
    coin_names = _names_along(variable, axis=2)
    labels: list[str | None] = [None]
    if variable.ndim == 4:
        labels = list(_names_along(variable, axis=3))
    values = variable.values.reshape(*variable.shape[:3], len(labels))  # (chain, draw, coin, label)

    # A tree repeats a shared value for every coin.
    shared = kind.modifies_theta and bool((values == values[:, :, :1]).all())
    if shared:
        coin_names = coin_names[:1]

    for coin, coin_name in enumerate(coin_names):
        for place, label in enumerate(labels):
            draws = values[:, :, coin, place]
            is_free = np.ptp(draws) > 0
            if not is_free and not fixed_too:
                continue
            subscripts = [] if shared else [coin_name]
            if label is not None:
                subscripts.append(label)
            median, lower, upper = np.quantile(draws, [0.5, 0.025, 0.975]).tolist()
            yield PlottedParameter(
                entry=None,
                kind=kind,
                name=f"{kind.noun} {', '.join(subscripts)}".strip(),
                noun=kind.noun,
                coin=coin_name,
                label=label,
                colour=GREY if shared else palette_colour(coin),
                draws=draws,
                estimates=[IntervalEstimate(_POSTERIOR, median, (lower, upper))],
            )


def _names_along(variable: xr.DataArray, axis: int) -> list[str]:
    return [str(name) for name in variable[variable.dims[axis]].values]
