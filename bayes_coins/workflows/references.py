"""One reference for each covariate over all groups, so that the groups' rates can be compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from em_baseline.arrays import Ints
from em_baseline.data.covariates import Column, Covariates, values_of
from em_baseline.data.names import Coded, as_name
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture


def with_common_references(mixture: Mixture, groups: Sequence[Rounds]) -> Mixture:
    """Give the mixture a reference for each covariate for which it has none."""
    columns: dict[str, list[Column]] = defaultdict(list)
    counts: dict[str, list[Ints]] = defaultdict(list)
    for rounds in groups:
        for covariates in _covariates_of(rounds):
            for name, column in covariates.by_row().items():
                if covariates.of_row.ndim == 2:  # a value for each item
                    columns[name].append(column[rounds.measured])
                    counts[name].append(np.repeat(rounds.counts, rounds.measured.sum(axis=1)))
                else:
                    columns[name].append(column)
                    counts[name].append(rounds.counts)
    references = {name: _common_reference(columns[name], counts[name]) for name in columns}
    references |= mixture.reference or {}
    return replace(mixture, reference=references or None)


def without_absent_levels(mixture: Mixture, rounds: Rounds) -> Mixture:
    """Let a group that lacks a reference level, and so has no rate there, take its first level."""
    references = dict(mixture.reference or {})
    for covariates in _covariates_of(rounds):
        for name, column in covariates.distinct.items():
            if isinstance(column, Coded) and as_name(references.get(name)) not in column.names:
                references.pop(name, None)
    return replace(mixture, reference=references or None)


def _covariates_of(rounds: Rounds) -> Iterator[Covariates]:
    for covariates in (rounds.covariates, rounds.weight_covariates):
        if covariates is not None:
            yield covariates


def _common_reference(columns: list[Column], counts: list[Ints]) -> str | float:
    """Choose a covariate's reference, from its column and the rows' counts in each group."""
    levels = [level for column in columns if isinstance(column, Coded) for level in column.names]
    if levels:
        n_groups_with = Counter(levels)
        return max(levels, key=lambda level: n_groups_with[level])  # of several, the first
    values = np.concatenate([values_of(column) for column in columns])
    mean = np.average(values, weights=np.concatenate(counts))
    is_yes_or_no = np.isin(values, [0, 1]).all()
    return 0.0 if is_yes_or_no else float(mean)
