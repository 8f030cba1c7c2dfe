"""From a posterior to its arrays, and to the stages that add up to its log density."""

import numba
import numpy as np

from bayes_coins.kernel import likelihood, normaliser, prior
from bayes_coins.kernel.arrays import (
    BATCH,
    CellFeatures,
    CellKinds,
    Conditions,
    Members,
    Model,
    Places,
    PriorTables,
    Scratch,
    Shortfalls,
)
from bayes_coins.kernel.compiling import Routine
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.parts import binomial, floor, spread, unit_effect
from em_baseline.arrays import Codes, distinct_rows
from em_baseline.data.patterns import Cells, Patterns, log_choose
from em_baseline.model.density import LogDensity
from em_baseline.model.design import conditions_of, features_of
from em_baseline.model.likelihood import Membership, needs_a_normaliser, normaliser_shapes
from em_baseline.model.parts.binomial import Binomial
from em_baseline.model.parts.floor import Floor, least_seen
from em_baseline.model.parts.slopes import Slopes
from em_baseline.model.parts.spread import Spread
from em_baseline.model.parts.unit_effect import UnitEffect
from em_baseline.model.parts.weight_slopes import WeightSlopes
from em_baseline.model.parts.weights import Weights
from em_baseline.model.problem import Problem
from em_baseline.model.shapes import distinct_sizes

# The parts whose density the kernel states. Any other is refused.
STATED = (Binomial, Weights, Spread, Slopes, WeightSlopes, UnitEffect, Floor)

# Features are held as a table by unit if they are few, or if the table is small and mostly filled.
# Otherwise it is quicker to look each cell's value up.
_FEW_FEATURES = 16
_SMALL_TABLE = 2e6
_ENTRIES_FOR_A_CELL = 4


def _stages(problem: Problem) -> list[Routine]:
    """List the routines that work out the log density, in the order in which they must run."""
    space = problem.space
    if space.part(UnitEffect):
        stages = [unit_effect.mix_units]
    elif space.part(Spread):
        stages = [spread.fill_terms, likelihood.mix_units, spread.add_gradient]
    else:
        stages = [binomial.fill_terms, likelihood.mix_units, binomial.add_gradient]
    if problem.floor:
        fill_missed = floor.fill_missed_with_a_spread if space.part(Spread) else floor.fill_missed
        stages += [fill_missed, normaliser.subtract, floor.add_gradient]
    elif needs_a_normaliser(problem):
        stages.append(normaliser.subtract)
    return [*stages, prior.add]


def model_of(objective: LogDensity, layout: Layout) -> Model:
    """Lay out a log posterior density, and compile whichever of its stages have not been."""
    problem = objective.problem
    space = objective.space
    patterns = objective.patterns
    units = _members(problem, patterns, patterns.members)
    features = _features(problem, patterns)

    no_units = patterns[:0]
    shapes = normaliser_shapes(problem, patterns)[0] if needs_a_normaliser(problem) else no_units
    example, size_of_cell = distinct_sizes(shapes if problem.floor else no_units)
    shortfalls = _shortfalls(problem, patterns.kinds.take(example))

    unit_sd = space.block("unit_sd")
    integrated = units if unit_sd else _members(problem, no_units, no_units.members)
    # One grid pays where many cells share a condition. With a spread they share too little.
    n_conditions = features.conditions.item.size
    with_grid = not space.part(Spread) and 3 * n_conditions <= min(integrated.cells.size, BATCH)
    stages = _stages(problem)
    model = Model(
        layout=layout,
        places=Places(
            n_items=space.theta.width,
            spread=space.dispersion_columns.start if space.part(Spread) else -1,
            unit_sd=unit_sd.columns.start if unit_sd else -1,
            weight=space.weights.columns.start,
        ),
        units=units,
        features=features,
        kinds=_kinds(patterns if unit_sd else no_units),
        shapes=_members(problem, shapes, size_of_cell),
        shortfalls=shortfalls,
        prior=_prior_tables(objective, units),
        scratch=Scratch.of(layout, features, shortfalls, integrated, with_grid=with_grid),
        stages=np.zeros(len(stages), dtype=np.int64),
    )
    model_type = numba.typeof(model)
    model.stages[:] = [stage.address(model_type) for stage in stages]
    return model


def _members(problem: Problem, units: Patterns, cells: Codes) -> Members:
    membership = Membership.of(problem, units)
    label = units.label[:0] if membership.log_mask is None else units.label
    return Members(
        counts=membership.counts,
        loadings=membership.loadings,
        label=label.copy(),
        starts=units.starts,
        cells=cells,
    )


def _conditions(problem: Problem, cells: Cells) -> Conditions:
    covariates = problem.patterns.covariates[cells.setting]
    return Conditions(cells.item, np.ascontiguousarray(covariates.T))


def _features(problem: Problem, patterns: Patterns) -> CellFeatures:
    conditions, features = features_of(problem.space, patterns.kinds)
    of_cell = features.of_cell
    amount = features.amount
    by_unit = np.empty((0, 0))

    n_features = features.side.size
    most_entries = min(_SMALL_TABLE, _ENTRIES_FOR_A_CELL * patterns.members.size)
    if n_features <= _FEW_FEATURES or n_features * len(patterns) <= most_entries:
        by_unit = np.zeros((n_features, len(patterns)))
        for feature, times in zip(of_cell, amount, strict=True):
            np.add.at(by_unit, (feature[patterns.members], patterns.owner), times[patterns.members])
        of_cell = of_cell[:, :0].copy()
        amount = amount[:, :0].copy()

    return CellFeatures(
        conditions=_conditions(problem, conditions),
        side_starts=np.searchsorted(features.side, np.arange(2 * conditions.item.size + 2)),
        run=features.run,
        of_cell=of_cell,
        amount=amount,
        by_unit=by_unit,
    )


def _kinds(units: Patterns) -> CellKinds:
    cells = units.kinds if len(units) else units.kinds.take(units.members)
    heads = cells.heads.astype(float)
    tails = cells.tosses - heads
    return CellKinds(
        heads=heads,
        tails=tails,
        condition=conditions_of(cells)[1],
        log_odds=np.log((heads + 0.5) / (tails + 0.5)),
        precision=(heads + 0.5) * (tails + 0.5) / (heads + tails + 1),
        most_tosses=float(units.tosses.max(initial=0)),
    )


def _shortfalls(problem: Problem, cells: Cells) -> Shortfalls:
    example, condition = distinct_rows(cells.item, cells.setting)
    fewest_heads = problem.floor.heads(cells.tosses) if problem.floor else 0
    fewest_heads = np.minimum(fewest_heads, cells.tosses + 1)
    return Shortfalls(
        conditions=_conditions(problem, cells.take(example)),
        condition_starts=np.searchsorted(condition, np.arange(example.size + 1)),
        tosses=cells.tosses.astype(float),
        floor=fewest_heads.astype(float),
        log_choose=log_choose(cells.tosses, np.minimum(fewest_heads, cells.tosses)),
        least_seen=least_seen(problem.space),
    )


def _prior_tables(objective: LogDensity, units: Members) -> PriorTables:
    tables = objective.prior
    assert tables is not None
    all_units = tables.units.sum()
    if not needs_a_normaliser(objective.problem):
        all_units += units.counts @ units.loadings[0]
    return PriorTables(
        heads=tables.heads,
        tails=tables.tails,
        units=tables.units + tables.sd_power,
        sd_precision=tables.sd_precision,
        precision=tables.precision,
        zero_sum=tables.zero_sum,
        all_units=all_units,
    )
